"""Which clock each channel follows, and what is made of a clock's repeats, gaps and strides."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from geardiag.errors import InputError
from geardiag.readers.clock import Clock, first_steps, holds_timestamps, read_clock, time_unit
from geardiag.readers.column import Column, Table
from geardiag.readers.names import INDEX_NAMES, TIME_NAMES, TIME_WORD, UNNAMED, key, listed
from geardiag.readers.resample import evened, own_rate
from geardiag.settings.recordings import Reading
from geardiag.units import spell

GAP_STEPS = 5  # A steady clock that jumps by more steps than this has lost data, or has paused.


class Clocks:
    """A table's clocks. Each is read once, for all the table's cycles."""

    def __init__(self, table: Table, reading: Reading) -> None:
        self._table, self._read = table, dict[object, Clock]()
        vectors = [column for column in table.columns if column.cells.ndim == 1 and len(column) > 1]
        ranks = {column: rank for column in vectors if (rank := _rank(column, column is vectors[0])) is not None}
        self._milliseconds = next((c for c in vectors if spell(c.name) == "ms" and not (c.numbers > 999).any()), None)
        if self._milliseconds and any(map(holds_timestamps, ranks)):
            ranks[self._milliseconds] = 9  # It completes timestamps that end at the second.
        named = [column for column in vectors if key(reading.clock or "") in (key(column.name), key(column.header))]
        self.columns = [*named, *sorted(ranks, key=ranks.__getitem__)]  # All that tell time, the most telling first
        self._followed = [] if reading.clock == "none" or reading.file_rate else named or self.columns
        is_absent = reading.clock not in (None, "none") and not named
        self.notes = [f"It has no column {reading.clock}, which the setting `clock` names"] if is_absent else []

    @cached_property
    def run_on(self) -> bool:
        """Whether the clocks that have been read never start again, as they do with each cycle of some tables."""
        return not any((np.diff(each.values[~np.isnan(each.values)]) < 0).any() for each in self._read.values())

    def of(self, channels: Sequence[Column]) -> list[Clock]:
        """Each channel's clock. One without its own spans the same time as the longest."""
        longest, columns = max(channels, key=len), [each for each in self._followed if each not in channels]
        if not (main := self._own(longest, columns)) and columns:
            if len(column := max(columns, key=len)) < len(longest):
                raise InputError(f"{column.name} has {len(column):,} values, but {longest.name} {len(longest):,}.")
            main = self._in(column)
        main = main or self._steady(len(longest), None, 0)
        return [self._own(channel, columns) or _slower(main, channel) for channel in channels]

    def _own(self, channel: Column, columns: Sequence[Column]) -> Clock | None:
        columns = [column for column in columns if len(column) == len(channel)]
        columns = [column for column in columns if column.group == channel.group] or columns
        clock = self._in(self._beside(channel, columns)) if columns else None
        if channel.step and not (clock and clock.scale):
            return self._steady(len(channel), channel.step, channel.offset)
        return clock

    def _beside(self, channel: Column, clocks: Sequence[Column]) -> Column:
        """The clock next to a channel if that is its own, as in `time, p1, time, p2`, or else the most telling."""
        columns, best = self._table.columns, clocks[0]
        order = columns[::-1] if columns[-1] in clocks and columns[0] not in clocks else columns
        near = next((column for column in order[order.index(channel) :: -1] if column in clocks), best)
        is_twin = re.sub(r"[\d.]", "", key(near.name)) == re.sub(r"[\d.]", "", key(best.name))
        is_own = is_twin or key(channel.name) in key(near.name)
        return near if is_own or near.filled.sum() == channel.filled.sum() != best.filled.sum() else best

    def _in(self, column: Column) -> Clock:
        if column not in self._read:
            dates = (each for each in self._table.columns if key(each.name) in ("date", "datum") and each.is_text)
            clock = read_clock(column, next(dates, None))
            if self._milliseconds and holds_timestamps(column) and not np.nansum(clock.values % 1):
                clock = replace(clock, values=clock.values + self._milliseconds.numbers / 1000)
            self._read[column] = replace(clock, zero=clock.zero or self._table.started)
        return self._read[column]

    def _steady(self, count: int, step: float | None, offset: float) -> Clock:
        description = f"steps of {step:g} s from {offset:g} s" if step else "none"
        clock = Clock(description, np.arange(count) + offset / (step or 1), step, self._table.started)
        return self._read.setdefault((count, step, offset), clock)


class Timeline:
    """A clock's times in one recording, checked and mended. `column` has the same rows, as the file shows them."""

    def __init__(self, clock: Clock, values: np.ndarray, column: Column, hold: bool | None) -> None:
        if len(bad := np.flatnonzero(~np.isfinite(values))):
            if holds_timestamps(column):
                raise InputError(f"row {column.rows[bad[0]]}: {column.name} is {column.text(bad[0])!r}, not a time.")
            column.require_numbers()
        if len(values) < 2:
            raise InputError(f"it has {len(values)} sample, which is too short to judge.")
        scale = clock.scale or 1.0
        self.clock, self._column, self.is_held, self.notes = clock, column, bool(hold), list[str]()
        self.first, self.times = values[0] * scale, (values - values[0]) * scale
        self.gaps: dict[int, str] = {}  # By the position after each, where it is in the file
        steps = np.diff(self.times)
        if steps.max() >= 1.5 * steps.min():
            self._check(steps)
            self.is_held = _is_by_change(steps) if hold is None else hold
            self._mend(steps)
        elif scale >= 60 or column.cells.dtype == np.float32:  # Such a clock's last digits are noise.
            self.times = evened(self.times, steps.min() / 3)

    def rate(self) -> float | None:
        """That of its longest stretch, or None if it does not tell seconds."""
        times = max(np.split(self.times, list(self.gaps)), key=np.ptp)
        if not (self.clock.scale and np.ptp(times)):
            return None
        return float(f"{1 / np.diff(np.unique(times)).min():.3g}") if self.is_held else own_rate(times - times[0])

    def _check(self, steps: np.ndarray) -> None:
        if (steps < 0).any():
            raise InputError(f"{self._at(np.argmax(steps < 0))}: time runs backwards.")
        if 2 * np.count_nonzero(steps) < len(steps) - 1 or not steps.any():
            raise InputError(
                f"{self._at(np.argmin(steps))}: most rows repeat the time before. "
                "Save time with more digits or, if the rate is steady, state it with --file-rate."
            )

    def _mend(self, steps: np.ndarray) -> None:
        """Find the gaps, spread out rows whose time lacks digits, and note whatever else is uneven."""
        if self.is_held:
            self.notes.append("Rows are taken to be logged only on change, so each value is held until the next")
            return
        rises, after_repeats = steps[steps > 0], steps[1:][(steps[:-1] == 0) & (steps[1:] > 0)]
        digit, usual = np.median(after_repeats) if len(after_repeats) > 3 else 0, np.median(rises)
        is_even = np.mean(np.abs(rises - usual) <= 0.5 * usual) > 0.9
        # A solver with variable steps may stride over a quiet stretch; a logger may not.
        stride = 0 if is_even else min(rises.sum() / 10, max(1, 20 * np.quantile(rises, 0.95)))
        is_gap = steps > 1.001 * max(GAP_STEPS * usual, stride, digit)
        advice = "" if is_even else ". If rows are logged only on change, say so with --hold"
        self.gaps = {n + 1: f"{self._at(n)}: the recording has a gap{advice}" for n in np.flatnonzero(is_gap).tolist()}
        if digit:
            self.times = np.concatenate([evened(times, digit) for times in np.split(self.times, list(self.gaps))])
        repeats, lost = self._rows(np.diff(self.times) == 0), self._rows((steps > 1.75 * usual) & ~is_gap)
        if repeats:
            self.notes.append(f"Left out, as the next row has the same time: row {repeats}")
        if digit and not repeats:
            self.notes.append(f"{self._column.name} has too few digits to tell rows apart, so they are spaced evenly")
        elif lost and rises.max() > 2.1 * rises.min() - is_even * usual:
            self.notes.append(f"Its steps are uneven, so values are interpolated after row {lost}")

    def _at(self, step: int | np.intp) -> str:
        column, step = self._column, int(step)
        return f"row {column.rows[step + 1]}: {column.name} goes from {column.text(step)} to {column.text(step + 1)}"

    def _rows(self, steps: np.ndarray) -> str:
        return listed(map(str, self._column.rows[:-1][steps]), 3)


def _rank(column: Column, is_first: bool) -> float | None:
    """How surely a column tells time, lowest first, or None. `T` may be a temperature, so its values decide."""
    name, unit, is_worded = key(column.name), time_unit(column), bool(TIME_WORD.search(column.name))
    is_nameless = name in INDEX_NAMES or (is_first and re.fullmatch(rf"x|{key(UNNAMED)}1|unnamed:0", name))
    if not (unit or name in TIME_NAMES or holds_timestamps(column) or (not column.unit and (is_worded or is_nameless))):
        return None
    changes = np.mean(column.cells[1:2000] != column.cells[:-1][:1999])
    if name in TIME_NAMES or (unit and re.fullmatch(rf"(t|{'|'.join(TIME_NAMES)})\W*({unit}\W*)?", name)):
        return (0 if unit else 1 + TIME_NAMES.index(name) / 10) + 5 * (changes < 0.5) if column.filled.any() else None
    if holds_timestamps(column):
        return 3 + 2 * (changes < 0.5) if changes else None
    if not ((steps := first_steps(column)) > 0).any() or np.mean(steps >= 0) < 0.95:
        return None
    if unit or name == "t":
        return 4 - changes - is_worded if changes > (0.05 if unit else 0.5) else None
    usual = np.mean(steps[(steps >= 0) & (steps < 10 * np.median(steps))] if np.median(steps) else np.nan)
    return (3 if is_worded else 7) + (usual == 1) if np.mean(np.abs(steps / usual - 1) <= 0.7) > 0.95 else None


def _is_by_change(steps: np.ndarray) -> bool:
    """Whether a steady clock wrote rows only now and then: in bursts at its own step, between long silences."""
    if not steps.all():
        return False
    ticks = steps / steps.min()
    return bool(
        np.abs(ticks - ticks.round()).max() < 0.01 and 0.2 < np.mean(ticks < 1.5) < 0.9 and np.mean(ticks > 20) > 0.02
    )


def _slower(clock: Clock, channel: Column) -> Clock:
    """Every Nth time, for a channel with an Nth of the samples."""
    if (count := len(clock.values)) == len(channel):
        return clock
    for ends in (0, 1):  # The last moment is sampled too, or not.
        if len(channel) > 2 and (count - ends) % (len(channel) - ends) == 0:
            return replace(clock, values=clock.values[:: (count - ends) // (len(channel) - ends)], column=None)
    raise InputError(f"{channel.name} has {len(channel):,} values, where others have {count:,}.")
