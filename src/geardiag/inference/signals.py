"""Check a cycle's signals for faults of the recording, before anything is read into them.

The limits are learned from the training cycles, channel by channel. Every sample is looked at.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from .task import Channel

NEIGHBOURS = 8  # Readings on each side, against which a spike stands out
WIDEST_SPIKE = 3  # In readings. A repeated value is one reading, however long it lasts.
SPIKE_RATIO = 3  # To the neighbours' own range
LEAST_SPIKE = 0.05  # Of the channel's span
MOST_MENDED = 0.003  # Of a channel's samples, or one if that is more
SURE_SATURATION = 0.005  # Of the samples. Fewer may share the highest value by the chance of a coarse logger.
LEAST_NOISE = 1e-4  # Of the span
LEAST_MOVEMENT = 0.05  # Of the span, for a bandwidth to be measured
NOTED_BANDWIDTH = 0.25  # Of the typical one
EFFECT = {True: "which the model allows for", False: "which hides what the model needs"}


class Span(NamedTuple):
    start: int
    stop: int


@dataclass(frozen=True)
class Signal:
    """One channel of one cycle, and what can be measured on it."""

    values: np.ndarray
    span: float  # Of this channel in the training cycles

    @cached_property
    def _edges(self) -> np.ndarray:
        """Where each run of one value starts, and where the last one ends."""
        return np.concatenate([[0], np.flatnonzero(self.values[1:] != self.values[:-1]) + 1, [len(self.values)]])

    @cached_property
    def _readings(self) -> np.ndarray:
        return self.values[self._edges[:-1]]

    @cached_property
    def runs(self) -> np.ndarray:
        """For how many samples each reading lasts."""
        return self._edges[1:] - self._edges[:-1]

    @cached_property
    def _hold(self) -> int:
        """For how many samples a slow logger repeats each reading."""
        return int(self.runs[1:-1].min()) if len(self._readings) > NEIGHBOURS else 1

    @cached_property
    def _turns(self) -> int:
        steps = np.diff(self._readings)
        return int(np.count_nonzero((steps[1:] * steps[:-1] < 0) & (np.abs(steps[1:]) > LEAST_NOISE * self.span)))

    @cached_property
    def is_noisy(self) -> bool:
        """Whether it trembles by more than its resolution, so that a repeated value is no accident."""
        sizes = np.abs(np.diff(self._readings))
        return bool(self._turns >= max(10, 0.02 * len(sizes)) and np.median(sizes) > 1.5 * sizes.min())

    def spikes(self) -> list[tuple[Span, float]]:
        """Each stretch that jumps clear of calm neighbours and back, with its height above them."""
        readings, least = self._readings, LEAST_SPIKE * self.span
        jumps = np.flatnonzero(np.abs(np.diff(readings)) > least)
        if not len(jumps) or len(readings) <= 2 * WIDEST_SPIKE:
            return []
        starts, found = np.append(0, jumps + 1), []
        beyond = np.full(NEIGHBOURS + WIDEST_SPIKE, np.nan)
        around = np.concatenate([beyond, readings, beyond])[
            starts[:, None] + WIDEST_SPIKE + np.arange(2 * NEIGHBOURS + WIDEST_SPIKE)
        ]
        for width in range(1, WIDEST_SPIKE + 1):
            inside = around[:, NEIGHBOURS : NEIGHBOURS + width]
            beside = np.concatenate([around[:, :NEIGHBOURS], around[:, NEIGHBOURS + width :]], axis=1)
            low, high = np.fmin.reduce(beside, axis=1), np.fmax.reduce(beside, axis=1)
            heights = np.maximum(inside - high[:, None], low[:, None] - inside).min(axis=1)
            for n in np.flatnonzero(heights > np.maximum(SPIKE_RATIO * (high - low), least)):
                found.append((Span(*self._edges[[starts[n], starts[n] + width]].tolist()), float(heights[n])))
        return found

    def saturation(self, sign: int, share: float = SURE_SATURATION) -> float:
        """`sign` times the level at which that share pile up at the top (1) or bottom (-1), or infinity."""
        values = sign * self.values
        at_top = values == (top := values.max())
        if (count := np.count_nonzero(at_top)) < max(3 * self._hold, share * len(values)) or not self.is_noisy:
            return math.inf
        return float(top) if count > 2 * np.count_nonzero(values == values[~at_top].max()) else math.inf

    def longest_flat(self) -> Span:
        """The longest run of one value, other than at a level of saturation."""
        levels = [sign * self.saturation(sign) for sign in (1, -1)]
        longest = np.where(np.isin(self._readings, levels), 0, self.runs).argmax()
        return Span(*self._edges[longest : longest + 2].tolist())

    def flatness(self, cycle_is_noisy: bool) -> float:
        """How many turns of its noise its longest flat run lasts for. Exact signals may rest for any time."""
        if not self.is_noisy:
            return len(self.values) if cycle_is_noisy and len(self._readings) == 1 else 0
        start, stop = self.longest_flat()
        return (stop - start) / (self._hold * len(self._readings) / self._turns)

    def bandwidth(self) -> float:
        """The typical frequency of its finest detail, in cycles a sample. It is infinite if the signal hardly moves."""
        bends = np.diff(self.values[:: self._hold].astype(float), 2)
        if np.ptp(self.values) < LEAST_MOVEMENT * self.span or not bends[1:].any():
            return math.inf
        # Differencing scales a wave of frequency f by 2 sin(π f).
        gain = np.abs(np.diff(bends)).mean() / np.abs(bends).mean()
        return math.asin(min(gain / 2, 1)) / math.pi / self._hold


@dataclass(frozen=True)
class SignalLimits:
    """What one channel may do, going by the training cycles."""

    span: float
    lowest: float
    highest: float
    spike: float
    flatness: float
    bandwidth: float  # The least
    typical_bandwidth: float
    floor: float  # Saturation beyond these two levels does no harm.
    ceiling: float
    saturates: tuple[bool, bool]  # Whether that is too common for a note, at the bottom and at the top
    pile: float = SURE_SATURATION  # The share of samples at one level that is no chance


class Checked(NamedTuple):
    signals: np.ndarray  # With brief spikes mended
    notes: list[str]  # Of what is harmless
    problems: list[str]  # Any of these makes the cycle unfamiliar.


def check_signals(
    cycle: np.ndarray, limits: Sequence[SignalLimits], channels: Sequence[Channel], rate: float | None
) -> Checked:
    """Check (channels, samples). Each finding names its channel and time."""
    checked = Checked(cycle.astype(float), [], [])
    is_noisy = cache(
        lambda: any(Signal(values, each.span).is_noisy for values, each in zip(cycle, limits, strict=False))
    )
    for values, each, channel in zip(checked.signals, limits, channels, strict=False):
        for is_harmless, finding in _Inspection(values, each, channel, rate).findings(is_noisy):
            (checked.notes if is_harmless else checked.problems).append(f"{channel.name} {finding}.")
    return checked


@dataclass
class _Inspection:
    values: np.ndarray  # Mended in place
    limits: SignalLimits
    channel: Channel
    rate: float | None

    def findings(self, cycle_is_noisy: Callable[[], bool]) -> Iterator[tuple[bool, str]]:
        """Each finding, after whether it is harmless."""
        limits, signal = self.limits, Signal(self.values, self.limits.span)
        for finding in self._mend_spikes(signal):
            signal = Signal(self.values, limits.span)
            yield finding
        for sample in np.flatnonzero((self.values < limits.lowest) | (self.values > limits.highest))[:1]:
            yield False, f"reads {self._value(sample)} at {self._time(sample)}, far outside all that the model learned"
        yield from self._saturation(signal, -1, harmless_from=-limits.floor, is_common=limits.saturates[0])
        yield from self._saturation(signal, 1, harmless_from=limits.ceiling, is_common=limits.saturates[1])
        # No run lasts for more turns than samples, and that is far quicker to count.
        if signal.runs.max() > limits.flatness and signal.flatness(cycle_is_noisy()) > limits.flatness:
            start, stop = signal.longest_flat()
            yield False, f"is flat at {self._value(start)} from {self._time(start)} to {self._time(stop - 1)}"
        if (bandwidth := signal.bandwidth()) < max(limits.bandwidth, NOTED_BANDWIDTH * limits.typical_bandwidth):
            is_enough = bandwidth >= limits.bandwidth
            detail = f"{bandwidth * self.rate:.2g} Hz" if self.rate else f"{bandwidth:.2g} cycles a sample"
            stretch = f"from {self._time(0)} to {self._time(len(self.values) - 1)}"
            yield (
                is_enough,
                f"was filtered or logged slowly, with its detail near {detail} {stretch}, {EFFECT[is_enough]}",
            )

    def _saturation(
        self, signal: Signal, sign: int, harmless_from: float, is_common: bool
    ) -> Iterator[tuple[bool, str]]:
        if not math.isfinite(level := signal.saturation(sign, share=0)):
            return
        is_harmless = level >= harmless_from
        if is_harmless and is_common:
            return
        if not is_harmless and signal.saturation(sign, self.limits.pile) != level:
            return  # So few readings may share a level by chance.
        first = int((sign * self.values).argmax())
        yield is_harmless, f"saturates at {self._value(first)}, first at {self._time(first)}, {EFFECT[is_harmless]}"

    def _mend_spikes(self, signal: Signal) -> Iterator[tuple[bool, str]]:
        bad = np.zeros(len(self.values), bool)
        for (start, stop), height in signal.spikes():
            bad[start:stop] |= height > self.limits.spike
        if not bad.any():
            return
        count, first = int(bad.sum()), int(bad.argmax())
        finding = f"jumps to {self._value(first)} at {self._time(first)}"
        if count > 1:
            finding += f", and is off in {count} samples"
        if count > max(1, MOST_MENDED * len(bad)):
            yield False, finding
        else:
            self.values[bad] = np.interp(np.flatnonzero(bad), np.flatnonzero(~bad), self.values[~bad])
            yield True, f"{finding}; the neighbouring values were used instead"

    def _value(self, sample: int | np.integer) -> str:
        return f"{self.values[sample]:.4g} {self.channel.unit or ''}".strip()

    def _time(self, sample: int | np.integer) -> str:
        return f"{sample / self.rate:.6g} s" if self.rate else f"sample {sample + 1}"
