"""How far a cycle lies from those that a model learned from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

STRETCHES = 32


def outline(signals: np.ndarray) -> np.ndarray:
    stretches = np.array_split(signals, min(STRETCHES, signals.shape[2]), axis=2)
    return np.concatenate([stretch.mean(axis=2, dtype=float) for stretch in stretches], axis=1)


@dataclass(frozen=True)
class Novelty:
    mean: np.ndarray
    whitening: np.ndarray
    threshold: float

    def score(self, signals: np.ndarray) -> np.ndarray:
        """One number for each of (cycles, channels, samples). Higher is stranger."""
        return np.linalg.norm((outline(signals) - self.mean) @ self.whitening, axis=1)

    def save(self, path: Path) -> None:
        np.savez(path, **vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            return cls(file["mean"], file["whitening"], float(file["threshold"]))
