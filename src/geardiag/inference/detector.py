"""How unlike a model's training cycles a cycle is.

Each channel is summarised over the whole cycle and over each eighth. The anomaly score is the root sum of squares of
these terms, each as a multiple of its limit:

- `levels`, the Mahalanobis distance of each quarter's means, sees channels that no longer move together.
- `neighbours`, the largest differences from the most similar training cycles, sees what is local or is not a level.
- `motifs` sees a brief shape wherever it lies. It needs many independent cycles, as each of a few units has its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import numpy as np

from .differences import Difference, Profiles
from .motifs import Motifs, noise_level

SEGMENTS = 8
FEWEST_SAMPLES = 6  # Of a segment
NEIGHBOURS = 8
LARGEST_SHARE = 0.05  # Of a cycle's differences from its neighbours, which make that term
COMMON_SCATTER = 0.2  # The weight of all cycles' scatter, beside that of the few neighbours
BATCH = 64  # Cycles measured at once, to bound memory


def statistics(framed: np.ndarray, margin: int) -> np.ndarray:
    """(cycles, channels, 1 + segments, 5): the mean, minimum, maximum, deviation and mean step, the whole's first.

    `margin` samples at each end are left out, as they depend on when the recording started.
    """
    samples = framed.shape[2] - 2 * margin
    edges = np.linspace(0, samples, np.clip(samples // FEWEST_SAMPLES, 1, SEGMENTS) + 1).astype(int).tolist()
    found = np.empty((len(framed), framed.shape[1], len(edges), 5))
    for first in range(0, len(framed), BATCH):
        batch = framed[first : first + BATCH, :, margin : margin + samples].astype(float)
        for n, part in enumerate([batch, *(batch[:, :, start:stop] for start, stop in pairwise(edges))]):
            steps = np.abs(np.diff(part)).mean(axis=2)
            each = [part.mean(axis=2), part.min(axis=2), part.max(axis=2), part.std(axis=2), steps]
            found[first : first + BATCH, :, n] = np.stack(each, axis=2)
    return found


def noise_by_channel(framed: np.ndarray) -> np.ndarray:
    """(cycles, channels): the deviation of each one's noise."""
    return noise_level(framed.reshape(-1, 1, framed.shape[2])).reshape(framed.shape[:2])


def levels(statistics: np.ndarray) -> np.ndarray:
    """(cycles, channels × quarters). Finer means would follow the timing of each event too closely."""
    means = statistics[:, :, 1:, 0]
    quarters = [part.mean(axis=2) for part in np.array_split(means, min(4, means.shape[2]), axis=2)]
    return np.concatenate(quarters, axis=1)


def squared_distances(points: np.ndarray, references: np.ndarray) -> np.ndarray:
    """(points, references), less each point's own squared length, which ranks nothing."""
    return (references**2).sum(axis=1) - 2 * points @ references.T


def nearest(distances: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(distances, count - 1, axis=1)[:, :count]


@dataclass(frozen=True)
class Detector:
    margin: int
    level_mean: np.ndarray
    whitening: np.ndarray  # Turns levels into independent standard scores
    mean: np.ndarray  # Of each statistic, as are the next two
    deviation: np.ndarray
    scatter: np.ndarray  # How far training cycles typically lie from their neighbours, in deviations
    references: np.ndarray  # (training cycles, statistics), standardised
    own_scatter: np.ndarray  # The same shape: how far each lies from its neighbours, in `scatter`s
    neighbours: int
    limits: np.ndarray  # By term
    healthy: np.ndarray  # The `Profiles` of healthy training cycles
    least_noise: np.ndarray  # By channel: what a quieter cycle's is raised to, as better sensors are no fault
    motifs: Motifs | None = None

    def score(self, framed: np.ndarray) -> np.ndarray:
        """The anomaly score of each of (cycles, channels, samples). Past 1 a cycle is unfamiliar."""
        return self.combine(self.terms(framed))

    def combine(self, terms: np.ndarray) -> np.ndarray:
        return np.linalg.norm(terms / self.limits, axis=-1)

    def terms(self, framed: np.ndarray) -> np.ndarray:
        """(cycles, terms), before their limits apply."""
        terms = self.terms_of_statistics(statistics(self._as_noisy_as_training(framed), self.margin))
        if not self.motifs:
            return terms
        batches = np.array_split(framed, 1 + len(framed) // BATCH)
        return np.column_stack([terms, np.concatenate([self.motifs.term(batch) for batch in batches])])

    def terms_of_statistics(self, statistics: np.ndarray) -> np.ndarray:
        """(cycles, 2): `levels` and `neighbours`."""
        whitened = (levels(statistics) - self.level_mean) @ self.whitening
        points = (statistics.reshape(len(statistics), -1) - self.mean) / self.deviation
        batches = np.array_split(points, 1 + len(points) // BATCH)
        return np.column_stack([np.sqrt((whitened**2).mean(axis=1)), np.concatenate([*map(self._neighbours, batches)])])

    def differences(self, framed: np.ndarray) -> list[Difference]:
        """Where one (channels, samples) cycle differs from the healthy ones, the most first."""
        return Profiles(self.healthy).differences(framed)

    def arrays(self) -> dict[str, np.ndarray]:
        own = {name: np.asarray(value) for name, value in vars(self).items() if name != "motifs"}
        return own | ({f"motifs.{name}": value for name, value in vars(self.motifs).items()} if self.motifs else {})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        own: dict = {field.name: arrays[field.name] for field in fields(cls) if field.name != "motifs"}
        own |= {"margin": int(own["margin"]), "neighbours": int(own["neighbours"])}
        if "motifs.scale" in arrays:
            own["motifs"] = Motifs(*(arrays[f"motifs.{field.name}"] for field in fields(Motifs)))
        return cls(**own)

    def _as_noisy_as_training(self, framed: np.ndarray) -> np.ndarray:
        """The same noise is added to every cycle, so that an answer never depends on the cycles beside it."""
        if not self.least_noise.any():
            return framed
        own = noise_by_channel(framed).clip(max=self.least_noise)
        missing = np.sqrt(self.least_noise**2 - own**2).astype(np.float32)
        return framed + missing[:, :, None] * np.random.default_rng(0).standard_normal(framed.shape[1:], np.float32)

    def _neighbours(self, points: np.ndarray) -> np.ndarray:
        """Each difference is scaled by how much such cycles differ among themselves, as they may be noisy or rare."""
        near = nearest(squared_distances(points.clip(-1e12, 1e12).astype(np.float32), self.references), self.neighbours)
        local = (self.own_scatter[near].astype(np.float32) ** 2).mean(axis=1)
        scatter = self.scatter * np.sqrt((1 - COMMON_SCATTER) * local + COMMON_SCATTER)
        offsets = points[:, None] - self.references[near]
        # Midway between two operating points, a cycle lies at its neighbours' mean and far from each of them.
        differences = np.maximum(np.abs(offsets.mean(axis=1)), np.abs(offsets).min(axis=1)) / scatter
        return np.sort(differences)[:, -max(1, int(LARGEST_SHARE * points.shape[1])) :].mean(axis=1)
