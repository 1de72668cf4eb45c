"""How far a cycle lies from those that a model learned from."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from .novelty_features import Features, Measure

BATCH = 64  # Cycles measured at once, to bound memory
SILENCE = 0.05  # Of a channel's least noise in training; anything quieter is equally silent


@dataclass(frozen=True)
class Clusters:
    """Gaussian clusters of outlines, each with its own principal axes (probabilistic PCA)."""

    centres: np.ndarray  # (clusters, terms, channels)
    axes: np.ndarray  # (clusters, terms × channels, rank)
    variances: np.ndarray  # (clusters, rank + 1): along each axis, and last in every other direction

    def distance(self, features: Features) -> np.ndarray:
        """Mahalanobis distance to the nearest cluster, once all are widened by the cycle's own noise."""
        clusters, terms, _ = self.centres.shape
        offsets = features.outline[:, :terms] - self.centres[:, None]
        squares = squares_along(offsets.reshape(clusters, len(features.outline), -1), self.axes)
        variances = self.variances[:, None] + features.noise_variance[:, None]
        return np.sqrt((squares / variances).sum(axis=2).min(axis=0))


def squares_along(offsets: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Each offset's squared length along each axis, and last whatever is left of it."""
    along = (offsets @ axes) ** 2
    left = (offsets**2).sum(axis=-1, keepdims=True) - along.sum(axis=-1, keepdims=True)
    return np.concatenate([along, left.clip(0)], axis=-1)


@dataclass(frozen=True)
class Novelty:
    """A cycle is as strange as the worst of three signs, each as a multiple of its limit.

    Its rough outline is rare among the training cycles; its finer outline fits no cluster of them; or one
    sensor's noise has stopped while another's goes on.
    """

    measure: Measure
    rough: Clusters
    fine: Clusters
    least_noise: np.ndarray  # By channel, in training. Zero where silence is usual
    limits: np.ndarray
    threshold: float

    def score(self, signals: np.ndarray) -> np.ndarray:
        """One number for each of (cycles, channels, samples). Past `threshold` a cycle is unfamiliar."""
        return (self.signs(signals) / self.limits).max(axis=1)

    def signs(self, signals: np.ndarray) -> np.ndarray:
        """(cycles, 3), before the limits apply."""
        signs = np.empty((len(signals), len(self.limits)))
        for start in range(0, len(signals), BATCH):
            features = self.measure(signals[start : start + BATCH])
            each = self.rough.distance(features), self.fine.distance(features), self._silence(features)
            signs[start : start + BATCH] = np.column_stack(each)
        return signs

    def _silence(self, features: Features) -> np.ndarray:
        """Near 1 while all sensors are noisy, and also when all are exact."""
        watched = self.least_noise > 0
        noise = (features.quietest[:, watched] / self.least_noise[watched]).clip(SILENCE, 1)
        return noise.max(axis=1, initial=SILENCE) / noise.min(axis=1, initial=1)

    def save(self, path: Path) -> None:
        arrays = dict(vars(self))
        for part in ("measure", "rough", "fine"):
            arrays |= {f"{part}.{name}": value for name, value in vars(arrays.pop(part)).items()}
        np.savez(path, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            arrays = {name: array if array.ndim else array.item() for name, array in file.items()}
        for part, kind in (("measure", Measure), ("rough", Clusters), ("fine", Clusters)):
            values: dict[str, Any] = {
                field.name: arrays.pop(f"{part}.{field.name}") for field in fields(kind)
            }
            arrays[part] = kind(**values)
        return cls(**arrays)
