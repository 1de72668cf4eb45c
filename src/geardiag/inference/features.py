"""What a kind of model sees of a cycle. Each transform turns (cycles, channels, samples) into a graph's input."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

LARGEST_DEVIATION = 1e4  # Scaled signals stop here, so that a wild reading cannot overflow.
SLOPE_SPAN = 5  # Samples
TAPS = 9
# Each way to weigh three of nine taps by 2, and the others by -1
PATTERNS = np.array([[2 if tap in three else -1 for tap in range(TAPS)] for three in combinations(range(TAPS), 3)], "f")
FAINTEST = 1e-4  # Of a kernel's output. Anything less may be rounding.


@dataclass(frozen=True)
class Samples:
    """The signals as they are, for a network."""

    def __call__(self, signals: np.ndarray) -> np.ndarray:
        return signals


@dataclass(frozen=True)
class SegmentStatistics:
    """The mean, deviation, minimum and maximum of each channel in equal segments."""

    segments: int

    def __call__(self, signals: np.ndarray) -> np.ndarray:
        parts = np.array_split(signals, min(self.segments, signals.shape[2]), axis=2)
        columns = [statistic(part, axis=2) for part in parts for statistic in (np.mean, np.std, np.min, np.max)]
        return np.concatenate(columns, axis=1, dtype=np.float32)


@dataclass(frozen=True)
class Quantiles:
    """Quantiles over the whole, the halves, the quarters and so on of each signal and of three views of it.

    After QUANT (Dempster, Schmidt and Webb, 2024).
    """

    mean: np.ndarray  # By channel
    mixing: np.ndarray  # (signals, channels): each signal is a weighted sum of the centred channels.
    depth: int
    samples_per_quantile: int

    def __call__(self, signals: np.ndarray) -> np.ndarray:
        mixed = _bounded(self.mixing @ (signals - self.mean[:, None]))
        columns = [
            self._quantiles(view[:, :, start:stop])
            for view in views(mixed)
            for start, stop in intervals(view.shape[2], self.depth)
        ]
        return np.concatenate(columns, axis=2, dtype=np.float32).reshape(len(signals), -1)

    def _quantiles(self, interval: np.ndarray) -> np.ndarray:
        """Every second one is measured from the mean, so that it tells the spread whatever the level."""
        found = np.sort(interval)[:, :, ranks(interval.shape[2], self.samples_per_quantile)]
        found[:, :, 1::2] -= interval.mean(axis=2, keepdims=True)
        return found


def views(signals: np.ndarray) -> Iterator[np.ndarray]:
    """The signals, their slope, their curvature and their spectrum."""
    yield signals
    if signals.shape[2] > SLOPE_SPAN:
        yield signals[:, :, SLOPE_SPAN:] - signals[:, :, :-SLOPE_SPAN]
        yield np.diff(signals, 2)
        yield np.abs(np.fft.rfft(signals))


@cache
def intervals(length: int, depth: int) -> list[tuple[int, int]]:
    """The whole, its halves, its quarters and so on, and the intervals that straddle each cut."""
    found: list[tuple[int, int]] = []
    for level in range(min(depth, length.bit_length())):
        edges = np.linspace(0, length, 2 ** (level + 1) + 1).astype(int).tolist()
        found += zip(edges, edges[2:], strict=False)
    return list(dict.fromkeys(found))


@cache
def ranks(length: int, samples_per_quantile: int) -> np.ndarray:
    """Evenly spaced places among that many sorted values, or the middle one if there is room for no more."""
    count = 1 + (length - 1) // samples_per_quantile
    return np.linspace(0, length - 1, count).round().astype(int) if count > 1 else np.array([length // 2])


@dataclass(frozen=True)
class Kernels:
    """For each of many dilated kernels: how often its output passes each of a few biases, and how large it is.

    After MiniRocket (Dempster, Schmidt and Webb, 2021). The kernels come in banks that share a dilation and a
    weighted sum of the channels, so a bank is one product of matrices however many channels there are.
    """

    mean: np.ndarray  # By channel
    mixing: np.ndarray  # (banks, channels)
    dilations: np.ndarray  # By bank
    differenced: np.ndarray  # By bank: whether it reads the steps between samples
    padded: np.ndarray  # By bank: whether it reaches past the ends, where it reads zeros
    patterns: np.ndarray  # (banks, kernels): rows of PATTERNS
    biases: np.ndarray  # (banks, kernels, biases)

    def __call__(self, signals: np.ndarray) -> np.ndarray:
        columns = []
        for outputs, biases in zip(self.outputs(signals), self.biases, strict=True):
            passed = np.packbits(outputs[:, :, None] > biases[:, :, None], axis=3)
            shares = np.einsum("...i->...", np.bitwise_count(passed), dtype=np.float32) / outputs.shape[2]
            size = np.einsum("...i->...", np.abs(outputs, out=outputs)) / outputs.shape[2]
            columns += [shares.reshape(len(signals), -1), np.log(size + FAINTEST)]
        return np.concatenate(columns, axis=1, dtype=np.float32)

    def outputs(self, signals: np.ndarray) -> Iterator[np.ndarray]:
        """Each bank's (cycles, kernels, positions)."""
        centred = signals - self.mean[:, None]
        for bank, dilation in enumerate(self.dilations):
            summed, reach = _bounded(self.mixing[bank] @ centred), (TAPS - 1) * dilation
            if self.differenced[bank]:
                summed = np.diff(summed, prepend=summed[:, :1])
            if self.padded[bank]:
                summed = np.pad(summed, ((0, 0), (reach // 2, reach // 2)))
            taps = sliding_window_view(summed, summed.shape[1] - reach, axis=1)[:, ::dilation]
            yield PATTERNS[self.patterns[bank]] @ np.ascontiguousarray(taps)


def _bounded(scaled: np.ndarray) -> np.ndarray:
    return scaled.clip(-LARGEST_DEVIATION, LARGEST_DEVIATION, out=scaled)


Transform = Samples | SegmentStatistics | Quantiles | Kernels
_BY_NAME: dict[str, type] = {kind.__name__: kind for kind in (Samples, SegmentStatistics, Quantiles, Kernels)}


def to_json(transform: Transform) -> str:
    return json.dumps([type(transform).__name__, vars(transform)], default=np.ndarray.tolist)


def from_json(text: str) -> Transform:
    name, fields = json.loads(text)
    return _BY_NAME[name](**{key: _array(each) if isinstance(each, list) else each for key, each in fields.items()})


def _array(values: list) -> np.ndarray:
    array = np.array(values)
    return array.astype(np.float32) if array.dtype == float else array
