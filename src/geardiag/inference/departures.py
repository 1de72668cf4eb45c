"""How far a recorded cycle departs from those that a model learned from, and in which channel and stretch."""

from dataclasses import dataclass, fields
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

STRETCHES = 8
FEWEST_SAMPLES = 6  # Of a stretch
FAINTEST = 1e-3  # Of a channel's scale. Smaller movements are all alike.
LEVEL = 0  # Its place among a stretch's statistics
BATCH = 64  # Cycles measured at once, to bound memory
MOST_NAMED = 3  # Channels
NOTABLE = 0.5  # Of the largest departure


class Stretch(NamedTuple):
    channel: int
    start: int
    stop: int


def stretch_edges(samples: int) -> list[int]:
    return np.linspace(0, samples, np.clip(samples // FEWEST_SAMPLES, 1, STRETCHES) + 1).astype(int).tolist()


def describe(signals: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """(cycles, channels, stretches, statistics), where the first stretch is the whole cycle.

    The statistics are the level, the lowest and highest value, and the logarithms of the deviation and the mean step.
    """

    def of_batch(scaled: np.ndarray) -> np.ndarray:
        parts = [scaled, *(scaled[:, :, start:stop] for start, stop in pairwise(stretch_edges(scaled.shape[2])))]
        return np.stack([of_stretch(part) for part in parts], axis=2)

    def of_stretch(part: np.ndarray) -> np.ndarray:
        movements = np.log(np.array([part.std(axis=2), np.abs(np.diff(part)).mean(axis=2)]) + FAINTEST)
        return np.stack([part.mean(axis=2), part.min(axis=2), part.max(axis=2), *movements], axis=2)

    return np.concatenate([of_batch(signals[n : n + BATCH] / scale[:, None]) for n in range(0, len(signals), BATCH)])


def _rms(values: np.ndarray) -> np.ndarray:
    return np.sqrt((values**2).mean(axis=-1))


def whitened(scores: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Standard scores, less the part of them that usually varies together. Each axis's length says how much."""
    flat = scores.reshape(len(scores), -1)
    return flat - (flat @ axes.T) @ axes


@dataclass(frozen=True)
class Modes:
    """A machine's ways of running, such as its operating points, each a Gaussian over `describe`'s statistics."""

    centres: np.ndarray  # (modes, channels, stretches, statistics)
    spreads: np.ndarray
    level_axes: np.ndarray  # (modes, rank, channels × stretches)
    axes: np.ndarray  # (modes, rank, all statistics)

    def signs(self, statistics: np.ndarray) -> np.ndarray:
        """(modes, cycles, 3): the Mahalanobis distance of the levels, that of all statistics, and the worst stretch."""
        signs = []
        for centre, spread, level_axes, axes in zip(
            self.centres, self.spreads, self.level_axes, self.axes, strict=True
        ):
            scores = (statistics - centre) / spread
            distances = _rms(whitened(scores[..., LEVEL], level_axes)), _rms(whitened(scores, axes))
            signs.append(np.column_stack([*distances, _rms(scores).max(axis=(1, 2))]))
        return np.array(signs)


@dataclass(frozen=True)
class Departures:
    """Three signs, each as a multiple of its limit, add in quadrature to say how strange a cycle is."""

    modes: Modes
    scale: np.ndarray  # By channel
    limits: np.ndarray
    threshold: float

    def score(self, signals: np.ndarray) -> np.ndarray:
        """One number for each of (cycles, channels, samples). Past `threshold` a cycle is unfamiliar."""
        return self.combine(self.modes.signs(describe(signals, self.scale)).min(axis=0))

    def combine(self, signs: np.ndarray) -> np.ndarray:
        return np.linalg.norm(signs / self.limits, axis=-1)

    def differences(self, cycle: np.ndarray) -> list[Stretch]:
        """Where a (channels, samples) array lies furthest from its nearest mode, the furthest first."""
        statistics, edges = describe(cycle[None], self.scale), stretch_edges(cycle.shape[1])
        mode = self.combine(self.modes.signs(statistics)).argmin()
        sizes = _rms((statistics[0] - self.modes.centres[mode]) / self.modes.spreads[mode])[:, 1:]
        found = []
        for channel in np.argsort(-sizes.max(axis=1))[:MOST_NAMED].tolist():
            own = sizes[channel]
            if own.max() >= NOTABLE * sizes.max():
                # The stretch runs between the calm ones on either side of the worst.
                calm = [-1, *np.flatnonzero(own < NOTABLE * own.max()), len(own)]
                after = np.searchsorted(calm, own.argmax())
                found.append(Stretch(channel, edges[calm[after - 1] + 1], edges[calm[after]]))
        return found

    def save(self, path: Path) -> None:
        np.savez(path, scale=self.scale, limits=self.limits, threshold=self.threshold, **vars(self.modes))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            modes = Modes(*(file[field.name] for field in fields(Modes)))
            return cls(modes, file["scale"], file["limits"], file["threshold"].item())
