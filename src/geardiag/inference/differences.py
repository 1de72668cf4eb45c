"""Where a cycle differs from the healthy ones that are most like it: in which channel, when and by how much."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

SLICES = 128  # Of a cycle
FEWEST_SAMPLES = 10  # Of a slice
COMPARED = 30  # The most healthy cycles that one is compared with
CLEAR = 4  # Deviations of those
LEAST_DEVIATION = {"level": 0.005, "tremor": 0.2}  # Of a channel's range, and of the logarithm
BRIDGED = 2  # Slices. So short a return to healthy ends no difference.
NOTABLE = 0.02  # Of the largest difference's weight
MOST_FOUND = 8


class Difference(NamedTuple):
    """Some samples in which one channel's `level`, or its `tremor` from sample to sample, is too high or too low."""

    channel: int
    start: int
    stop: int
    kind: str
    reading: float  # Typical of those samples
    healthy: float  # The same at that time in the healthy cycles
    weight: float  # It grows with both the size and the duration.


def profiles(framed: np.ndarray) -> np.ndarray:
    """(cycles, 2, channels, slices): the mean of each slice, and its mean step."""
    parts = [framed[:, :, start:stop] for start, stop in pairwise(_edges(framed.shape[2]))]
    by_slice = [[part.mean(axis=2, dtype=float), np.abs(np.diff(part)).mean(axis=2)] for part in parts]
    return np.array(by_slice, np.float32).transpose(2, 1, 3, 0)


@dataclass(frozen=True)
class Profiles:
    healthy: np.ndarray  # As `profiles` gives them. Steps that are NaN are not compared.

    def differences(self, framed: np.ndarray) -> list[Difference]:
        """Those of a (channels, samples) cycle, with each channel's largest before any other.

        Where none is clear, the largest stands alone.
        """
        (level, tremor), edges = profiles(framed[None])[0], _edges(framed.shape[1])
        span = np.ptp(self.healthy[:, 0], axis=(0, 2))
        span = np.where(span > 0, span, np.abs(self.healthy[0, 0, :, 0]).clip(1))[:, None]
        distances = np.abs((self.healthy[:, 0] - level) / span).sum(axis=(1, 2))
        levels, tremors = self.healthy[np.argsort(distances)[:COMPARED]].swapaxes(0, 1)
        of_level = _scores(level / span, levels / span, LEAST_DEVIATION["level"])
        faintest = 1e-4 * span
        of_tremor = _scores(np.log(tremor + faintest), np.log(tremors + faintest), LEAST_DEVIATION["tremor"])
        # A step that has only moved makes a tremor too.
        of_tremor = np.where(_widened(np.abs(of_level) >= CLEAR), 0, np.nan_to_num(of_tremor))
        least = min(CLEAR, max(np.abs(of_level).max(), np.abs(of_tremor).max()))
        found = [
            *_runs("level", of_level, level, np.median(levels, axis=0), least, edges),
            *_runs("tremor", of_tremor, tremor, np.median(tremors, axis=0), least, edges),
        ]
        found.sort(key=lambda each: -each.weight)
        found = [each for each in found if each.weight >= NOTABLE * found[0].weight]
        leading = {each.channel: each for each in reversed(found)}
        return sorted(found, key=lambda each: each is not leading[each.channel])[:MOST_FOUND]


def _edges(samples: int) -> list[int]:
    return np.linspace(0, samples, np.clip(samples // FEWEST_SAMPLES, 1, SLICES) + 1).astype(int).tolist()


def _scores(values: np.ndarray, others: np.ndarray, least_deviation: float) -> np.ndarray:
    return (values - np.median(others, axis=0)) / np.hypot(others.std(axis=0), least_deviation)


def _widened(mask: np.ndarray) -> np.ndarray:
    padded = np.pad(mask, ((0, 0), (1, 1)))
    return padded[:, :-2] | mask | padded[:, 2:]


def _runs(
    kind: str, scores: np.ndarray, values: np.ndarray, healthy: np.ndarray, least: float, edges: list[int]
) -> Iterator[Difference]:
    """Each run of slices whose scores, as (channels, slices), reach `least` on one side."""
    for channel, own in enumerate(scores):
        for sizes in (own, -own):
            outside = np.flatnonzero((sizes >= least) & (sizes > 0))
            for run in np.split(outside, 1 + np.flatnonzero(np.diff(outside) > 1 + BRIDGED)) if len(outside) else ():
                typical = run[np.argsort(sizes[run])[int(0.6 * len(run))]]
                reading, usual = float(values[channel, typical]), float(healthy[channel, typical])
                weight = float((np.log1p(sizes[run]) ** 2).sum())
                yield Difference(channel, edges[run[0]], edges[run[-1] + 1], kind, reading, usual, weight)
