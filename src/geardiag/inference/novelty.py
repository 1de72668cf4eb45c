"""How far a cycle lies from those that a model learned from."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

from .departures import Departures, Stretch
from .motifs import Motifs
from .novelty_features import Measure

BATCH = 32  # Cycles measured at once, to bound memory
SORTING_GAIN = 6  # Sorting turns noise into a slope, so it moves the levels more than the outline
SILENCE = 0.05  # Of a channel's least noise in training; anything quieter is equally silent


@dataclass(frozen=True)
class Clusters:
    """Gaussian clusters, each with its own principal axes (probabilistic PCA)."""

    centres: np.ndarray  # (clusters, features)
    axes: np.ndarray  # (clusters, features, rank)
    variances: np.ndarray  # (clusters, rank + 1): along each axis, and last in every other direction

    def distance(self, points: np.ndarray, noise_variance: np.ndarray) -> np.ndarray:
        """Each cycle's Mahalanobis distance at its best alignment to the nearest cluster, noise included."""
        squares = squares_along(points - self.centres[:, None, None], self.axes[:, None])
        variances = self.variances[:, None, None] + noise_variance[:, None, None]
        return np.sqrt((squares / variances).sum(axis=3).min(axis=(0, 2)))


def squares_along(offsets: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Each offset's squared length along each axis, and last whatever is left of it."""
    along = (offsets @ axes) ** 2
    left = (offsets**2).sum(axis=-1, keepdims=True) - along.sum(axis=-1, keepdims=True)
    return np.concatenate([along, left.clip(0)], axis=-1)


_PARTS: dict[str, type] = {"measure": Measure, "outline": Clusters, "levels": Clusters, "motifs": Motifs}


@dataclass(frozen=True)
class Novelty:
    """Up to four signs, each as a multiple of its limit, add in quadrature to say how strange a cycle is.

    Its outline is rare among the training cycles; its levels fit no cluster of them; one sensor's noise has stopped
    while another's goes on; or some short stretch is like none of theirs.
    """

    measure: Measure
    outline: Clusters
    levels: Clusters
    usual_noise_variance: float  # In training. A quieter cycle differs from those by their noise
    least_noise: np.ndarray  # By channel, in training. Zero where silence is usual
    limits: np.ndarray
    threshold: float
    motifs: Motifs | None = None

    def score(self, signals: np.ndarray) -> np.ndarray:
        """One number for each of (cycles, channels, samples). Past `threshold` a cycle is unfamiliar."""
        return self.combine(self.signs(signals))

    def differences(self, cycle: np.ndarray) -> list[Stretch]:
        """None, as its signs are of the whole cycle."""
        return []

    def combine(self, signs: np.ndarray) -> np.ndarray:
        return np.linalg.norm(signs / self.limits, axis=-1)

    def signs(self, signals: np.ndarray) -> np.ndarray:
        """(cycles, signs), before the limits apply."""
        signs = np.empty((len(signals), len(self.limits)))
        for start in range(0, len(signals), BATCH):
            signs[start : start + BATCH] = self._signs(signals[start : start + BATCH])
        return signs

    def _signs(self, signals: np.ndarray) -> np.ndarray:
        features = self.measure(signals)
        noise_variance = features.noise_variance.clip(self.usual_noise_variance)
        outline = self.outline.distance(features.outline, noise_variance)
        levels = self.levels.distance(features.levels, SORTING_GAIN * noise_variance)
        motifs = [self.motifs.strangeness(signals / self.measure.scale[:, None])] if self.motifs else []
        return np.column_stack([outline, levels, self._silence(features.quietest), *motifs])

    def _silence(self, quietest: np.ndarray) -> np.ndarray:
        """Near 1 while all sensors are noisy, and also when all are exact."""
        watched = self.least_noise > 0
        noise = (quietest[:, watched] / self.least_noise[watched]).clip(SILENCE, 1)
        return noise.max(axis=1, initial=SILENCE) / noise.min(axis=1, initial=1)

    def save(self, path: Path) -> None:
        arrays = dict(vars(self))
        for part in _PARTS:
            if held := arrays.pop(part):
                arrays |= {f"{part}.{name}": value for name, value in vars(held).items()}
        np.savez(path, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            arrays = {name: array if array.ndim else array.item() for name, array in file.items()}
        for part, kind in _PARTS.items():
            if f"{part}.{fields(kind)[0].name}" in arrays:
                arrays[part] = kind(*(arrays.pop(f"{part}.{field.name}") for field in fields(kind)))
        return cls(**arrays)


Detector = Novelty | Departures  # For simulated cycles, and for recorded ones since format 3


def load_detector(path: Path) -> Detector:
    with np.load(path) as file:
        return Departures.load(path) if "level_axes" in file else Novelty.load(path)
