"""One cycle as its file holds it, and the way from there to a model's channels and rate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from geardiag.errors import InputError
from geardiag.inference.task import Channel
from geardiag.readers import limits
from geardiag.readers.clock import Clock, choose_clock, clock_columns, read_clock
from geardiag.readers.column import Column, find_column
from geardiag.readers.names import key, listed
from geardiag.readers.resample import own_rate, resample, sample_count
from geardiag.readers.units import convert, split_suffix

CYCLE_NAMES = ("cycle", "cycle_id", "cycle_no", "cycle_number", "cycle_index")


@dataclass(frozen=True, eq=False)
class Recording:
    columns: Sequence[Column]
    cycle: str | None = None  # Its id in a long table

    @cached_property
    def clocks(self) -> list[Column]:
        return clock_columns([column for column in self.columns if len(column) and column.cells.ndim == 1])

    def find(self, channel: Channel) -> Column | None:
        if (column := find_column(self.columns, channel.name)) is not None:
            return column
        for column in self.columns if channel.unit else ():
            name, unit = split_suffix(column.name)
            if key(name) == key(channel.name):
                return replace(column, unit=column.unit or unit)
        return None

    def require(self, channels: Sequence[Channel]) -> list[Column]:
        found = {channel.name: self.find(channel) for channel in channels}
        if missing := [name for name, column in found.items() if column is None]:
            present = listed(column.header[:40] for column in self.columns)
            raise InputError(f"it has no channel {listed(missing)}. Its columns are {present}.")
        return [column for column in found.values() if column is not None]

    def rate(self, channels: Sequence[Channel]) -> float | None:
        """That of its fastest channel, or None if it does not tell time in seconds."""
        clock = self._clock(self.require(channels))
        return own_rate(clock.times) if clock.in_seconds else None

    def signals(self, channels: Sequence[Channel], rate: float | None) -> np.ndarray:
        """Float32 (channels, samples). A recording without seconds is taken to be at `rate` already."""
        columns = self.require(channels)
        clock = self._clock(columns)
        rate = (rate or own_rate(clock.times)) if clock.in_seconds else 1.0
        count = sample_count(clock.times, rate)
        if count > limits.MAX_UPSAMPLING * len(clock.times):
            raise InputError(
                f"its rate of {own_rate(clock.times):g} Hz is too low to make {rate:g} Hz from. "
                "If time is not in seconds, state its unit, as in `time [ms]`."
            )
        remedy = "Lower the rate, or cut the recording into cycles."
        limits.check_size(count, limits.MAX_SAMPLES, "samples in a cycle", remedy)
        signals = np.empty((len(channels), count), np.float32)
        for signal, channel, column in zip(signals, channels, columns, strict=True):
            times, values = _samples(column, clock)
            signal[:] = resample(times, convert(values, column.unit, channel.unit, column.name), rate, count)
        return signals

    def _clock(self, used: Sequence[Column]) -> Clock:
        longest = max(used, key=len)
        if any(column.cells.ndim > 1 for column in used):
            raise InputError("it holds matrices, where one cycle needs a vector for each channel.")
        if len(longest) < 2:
            raise InputError(f"it has {len(longest)} sample, which is too short to judge.")
        names = {column.name for column in used}
        column = choose_clock([clock for clock in self.clocks if clock.name not in names])
        if column is not None and len(column) < len(longest) and not longest.step:
            raise InputError(f"{column.name} has {len(column):,} values, but {longest.name} {len(longest):,}.")
        clock = read_clock(column) if column is not None and len(column) >= len(longest) else None
        if longest.step and not (clock and clock.in_seconds):
            return Clock(np.arange(len(longest)) * longest.step, in_seconds=True)
        return clock or Clock(np.arange(len(longest), dtype=float), in_seconds=False)


def split_cycles(columns: Sequence[Column]) -> list[Recording]:
    """The cycles of a long table in order of appearance, or else the file as one."""
    ids = find_column(columns, *CYCLE_NAMES)
    if ids is None or not (ids.cells.ndim == 1 and ids.filled.any()):
        return [Recording(columns)]
    if 2 * len(set(ids.cells.tolist())) > len(ids):  # A controller's scan counter
        return [Recording([column for column in columns if column is not ids])]
    positions = _positions_by_cycle(ids)
    columns = [column for column in columns if column is not ids and len(column) == len(ids)]
    recordings = [Recording([c.take(at) for c in columns], cycle) for cycle, at in positions.items()]
    for recording, at in zip(recordings, positions.values(), strict=True):
        if (breaks := np.diff(at) > 1).any() and not recording.clocks:
            row = ids.rows[at[np.argmax(breaks) + 1]]
            raise InputError(f"row {row}: cycle {recording.cycle} starts again. Give each cycle its own id.")
    return recordings


def slow_stride(column: Column) -> int | None:
    """N, where a slower channel fills every Nth row from start to end."""
    filled = np.flatnonzero(column.filled)
    if len(filled) < 3:
        return None
    stride = int(filled[1] - filled[0])
    reaches_ends = filled[0] < stride and len(column) - filled[-1] <= stride
    return stride if stride > 1 and reaches_ends and (np.diff(filled) == stride).all() else None


def describes_cycles(parts: Sequence[Column]) -> bool:
    """Whether a column is constant in each cycle but not in all. As a channel it would give labels away."""
    if not all((part.cells == part.cells[0]).all() for part in parts):
        return False
    return len({part.cells[0] for part in parts}) > 1


def _positions_by_cycle(ids: Column) -> dict[str, np.ndarray]:
    starts = np.flatnonzero(np.append(True, ids.cells[1:] != ids.cells[:-1]))
    runs: dict[str, list[np.ndarray]] = {}
    for start, end, cycle in zip(starts, [*starts[1:], len(ids)], ids.take(starts).labels(), strict=True):
        if not cycle:
            raise InputError(f"row {ids.rows[start]}: {ids.name} is empty.")
        runs.setdefault(cycle, []).append(np.arange(start, end))
    return {cycle: np.concatenate(parts) for cycle, parts in runs.items()}


def _samples(column: Column, clock: Clock) -> tuple[np.ndarray, np.ndarray]:
    """A channel's own times and values."""
    times = clock.times
    if column.step and not (len(column) == len(times) and column.step <= 1.01 * times[1]):
        times = _waveform_times(column, clock)
    elif len(column) != len(times):
        times = _slower_times(column, clock)
    elif np.isnan(column.numbers).any() and slow_stride(column):
        times, column = times[column.filled], column.take(column.filled)
    return times, column.require_numbers()


def _waveform_times(column: Column, clock: Clock) -> np.ndarray:
    step, duration = column.step or 0.0, clock.times[-1]
    if not len(column) or abs(len(column) * step - duration) > 2 * step:
        raise InputError(f"{column.name} lasts {len(column) * step:g} s, but the recording {duration:g} s.")
    return np.arange(len(column)) * step


def _slower_times(column: Column, clock: Clock) -> np.ndarray:
    for ends in (0, 1):  # The last moment is sampled too, or not.
        if len(column) > 2 and (len(clock.times) - ends) % (len(column) - ends) == 0:
            return clock.times[:: (len(clock.times) - ends) // (len(column) - ends)]
    raise InputError(f"{column.name} has {len(column):,} values, where others have {len(clock.times):,}.")
