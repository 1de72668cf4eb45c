"""One cycle or log as its file holds it, and the way from there to a model's channels and rate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from geardiag.errors import InputError
from geardiag.inference.task import Channel
from geardiag.readers import limits
from geardiag.readers.column import ALL, LARGEST, Column, Rows, Table, find_column, is_number, runs, spread
from geardiag.readers.names import CYCLE_NAMES, key, listed
from geardiag.readers.resample import TIME_SLACK, held, is_steady, own_rate, resample, sample_count
from geardiag.readers.timing import Clocks, Timeline
from geardiag.settings.recordings import Reading
from geardiag.units import assumptions, convert

TIME = "a clock"
MOST_BAD_SHARE = 0.01  # Of a log's cells in one channel


class Segment(NamedTuple):
    """The samples between two gaps of a recording, or all of them."""

    signals: np.ndarray  # Float32 (channels, samples)
    start: float | None  # Seconds from the file's first row
    timestamp: datetime | None
    notes: list[str]  # What was assumed or left out
    is_resampled: bool


class _Track(NamedTuple):
    """One channel's samples, timed from the recording's start."""

    name: str
    times: np.ndarray
    values: np.ndarray

    @property
    def step(self) -> float:
        return (self.times[-1] - self.times[0]) / max(len(self.times) - 1, 1)

    def within(self, times: np.ndarray) -> "_Track":
        """The samples in that span, or else the last one before it."""
        begin, end = np.searchsorted(self.times, [times[0] - 1e-9, times[-1] + 1e-9])
        rows = slice(begin, end) if end > begin else slice(max(begin - 1, 0), max(begin, 1))
        return _Track(self.name, self.times[rows], self.values[rows])


@dataclass(frozen=True, eq=False)
class Recording:
    table: Table
    clocks: Clocks
    reading: Reading
    cycle: str | None = None  # Its id in a long table, or its number in a log
    rows: Rows = field(default_factory=lambda: ALL)
    length: int | None = None  # Of the columns that `rows` count in, where the table has slower or faster ones too

    def part(self, column: Column) -> Column:
        """A column of the table, cut to this recording."""
        return column.take(self._rows(len(column)))

    def why_no_signal(self, whole: Column) -> str | None:
        if whole in self.clocks.columns:
            return TIME
        if (column := self.part(whole)).cells.ndim > 1:
            return "a matrix among vectors"
        if not (filled := int(column.filled.sum())):
            return "empty"
        texts = (column.text(i) for i in np.flatnonzero(column.filled)[spread(filled, 20)])
        if 2 * np.isfinite(column.numbers).sum() < filled and not all(map(is_number, texts)):
            return "text"  # Numbers with an unclear decimal mark are a problem to report, not text to leave out.
        has_own_time = (np.array_equal(clock.filled, whole.filled) for clock in self.clocks.columns)
        if 2 * filled < len(column) and not (self.reading.hold or _is_slow(column) or any(has_own_time)):
            return "a sparse logger column, filled in under half of the rows"
        return None

    def require(self, channels: Sequence[Channel]) -> list[Column]:
        """The table's column for each channel, or an InputError with the option that would find the missing."""
        found = {channel.name: self.table.find(channel) for channel in channels}
        if missing := [name for name, column in found.items() if column is None]:
            present = listed(column.header[:40] for column in self.table.columns)
            advice = _advice(missing, self.table, [each for each in self.table.columns if each not in found.values()])
            raise InputError(f"it has no channel {listed(missing)}. Its columns are {present}. {advice}.")
        return [column for column in found.values() if column is not None]

    def rate(self, channels: Sequence[Channel]) -> float | None:
        """That of its fastest channel, or None if it does not tell time in seconds."""
        return max((line for line, _ in self._timed(channels)), key=lambda line: len(line.times)).rate()

    def stretches(self, channels: Sequence[Channel], rate: float | None, longest: float = np.inf) -> list[Segment]:
        """Its samples at `rate`, which a recording without seconds is taken to have already.

        One that spans more than `longest` samples is a log, and is parted at its gaps. Any other must have none.
        A log's empty cells become NaN, and so do a few bad ones.
        """
        timed = self._timed(channels)
        main = max((line for line, _ in timed), key=lambda line: len(line.times))
        clock, tracks, notes = main.clock, [], [*self.table.notes, *self.clocks.notes]
        notes += [f"Without seconds, so taken to be at {rate:g} Hz"] if rate and not clock.scale else []
        rate = (rate or main.rate() or 1.0) if clock.scale else 1.0
        is_log = main.times[-1] * rate > longest
        for channel, (line, column) in zip(channels, timed, strict=True):
            if line.gaps and (not is_log or len(line.gaps) > len(main.gaps)):
                raise InputError(f"{next(iter(line.gaps.values()))}.")
            times, unit = line.times + (line.first - main.first), column.unit_as(channel)
            if np.isnan(column.numbers).any() and column.filled.any() and (line.is_held or _is_slow(column, times)):
                column, times = column.take(column.filled), times[column.filled]
            is_bad = ~(np.abs(column.numbers) <= LARGEST)
            is_misspelt = is_bad & column.filled
            if is_log and 0 < is_bad.mean() < 1 and is_misspelt.mean() < MOST_BAD_SHARE:  # Only their cycles are lost.
                values = np.where(is_bad, np.nan, column.numbers)
                notes.append(f"The log has no usable {column.name} in row {listed(map(str, column.rows[is_bad]), 3)}")
            else:
                values = column.require_numbers()
            tracks.append(_Track(channel.name, times, convert(values, unit, channel.unit, column.name)))
            notes += line.notes + assumptions(channel.name, unit, channel.unit)
        found, first_row = [], float(np.fmin(clock.values[0] * (clock.scale or 1), main.first))
        # A short gap is no pause between cycles, and may have cut one in two.
        lapses = {n: gap for n, gap in main.gaps.items() if np.ptp(main.times[n - 1 : n + 1]) * rate < longest / 4}
        for begin, end in pairwise([0, *main.gaps, len(main.times)]):
            times = main.times[begin:end]
            parts = [track.within(times) for track in tracks] if main.gaps else tracks
            signals, after, more = _on_grid(parts, times, rate, main.is_held)
            told = list(dict.fromkeys(notes + more + [lapses[n] for n in (begin, end) if n in lapses]))
            seconds = float(main.first + after) if clock.scale else 0.0
            start, timestamp = seconds - first_row, clock.zero and clock.zero + timedelta(seconds=seconds)
            found.append(
                Segment(signals, start if clock.scale else None, timestamp, told, len(times) != len(signals.T))
            )
        return found

    def _rows(self, length: int) -> Rows:
        if self.length in (None, length) or not isinstance(self.rows, slice):
            return self.rows
        return slice(*(round(row * length / (self.length or 1)) for row in (self.rows.start, self.rows.stop)))

    def _timed(self, channels: Sequence[Channel]) -> list[tuple[Timeline, Column]]:
        """Each channel's timeline, and its cells at those times."""
        wholes = self.require(channels)
        if any(column.cells.ndim > 1 for column in wholes):
            raise InputError("it holds matrices, where one cycle needs a vector for each channel.")
        clocks, timed = self.clocks.of(wholes), dict[int, tuple[Timeline, Column]]()
        for clock in dict.fromkeys(clocks):
            columns = {n: self.part(whole) for n, whole in enumerate(wholes) if clocks[n] is clock}
            values, used = clock.values[self._rows(len(clock.values))], ALL
            shown = self.part(clock.column) if clock.column else Column.of("time", values)
            if np.isnan(values).any():  # A channel with its own time may end before the others do.
                used = np.any([each.filled for each in (shown, *columns.values())], axis=0)
            line = Timeline(clock, values[used], shown.take(used), self.reading.hold)
            timed |= {n: (line, column.take(used)) for n, column in columns.items()}
        return [timed[n] for n in range(len(wholes))]


def split_cycles(table: Table, reading: Reading) -> list[Recording]:
    """The cycles of a long table in order of appearance, or else the file as one. Rows without a cycle are idle."""
    ids = find_column(table.columns, *CYCLE_NAMES)
    if ids is None or not (ids.cells.ndim == 1 and ids.filled.any()):
        return [Recording(table, Clocks(table, reading), reading)]
    starts, lengths = runs(ids.cells)
    names = ids.take(starts).labels()
    is_counter = "" not in names and 2 * len(set(names)) > len(ids)  # Of a controller's scans
    columns = [column for column in table.columns if column is not ids and (is_counter or len(column) == len(ids))]
    idle = {f"{lengths[np.equal(names, '')].sum():,} rows": f"idle, as {ids.name} is empty"} if "" in names else {}
    table = replace(table, columns=columns, left_out=table.left_out | idle)
    clocks, parts = Clocks(table, reading), dict[str, list[slice]]()
    if is_counter:
        return [Recording(table, clocks, reading)]
    for n, (start, length, name) in enumerate(zip(starts.tolist(), lengths.tolist(), names, strict=True)):
        if not name and n and names[n - 1] and (lengths[n - 1] == 1 or names[n - 1 : n] == names[n + 1 : n + 2]):
            raise InputError(f"row {ids.rows[start]}: {ids.name} is empty. Give its id in each row of a cycle.")
        if name in parts and name != names[n - 1] and not clocks.columns:
            raise InputError(f"row {ids.rows[start]}: cycle {name} starts again. Give each cycle its own id.")
        if name:
            parts.setdefault(name, []).append(slice(start, start + length))
    return [Recording(table, clocks, reading, name, np.r_[*at] if at[1:] else at[0]) for name, at in parts.items()]


def _advice(missing: Sequence[str], table: Table, spare: Sequence[Column]) -> str:
    """What to type so that a table has the missing channels."""
    if groups := [column.group for column in spare if key(column.name) == key(f"{column.group}.{missing[0]}")]:
        return f"Choose a group, as in --table '{groups[0]}'"
    options = []
    for name in missing[:5]:
        alike = [c.name for c in spare if key(name).startswith(tuple(re.findall("[a-z]{3,}", c.name.lower())))]
        options.append(f"--rename '{alike[0] if len(alike) == 1 else 'COLUMN'}={name}'")
    lead = "It has no header, unless --header ROW points to one. " if table.header.startswith("none") else ""
    return f"{lead}Name each, as in {' '.join(options)}"


def _is_slow(column: Column, *times: np.ndarray) -> bool:
    """Whether a column is filled at a regular step from start to end, in rows or else in time."""
    for marks in (np.arange(len(column)), *times):
        steps = np.diff(filled := marks[column.filled])
        if len(steps) > 1 and max(2 * np.ptp(steps), filled[0] - marks[0], marks[-1] - filled[-1]) < 0.99 * min(steps):
            return True
    return False


def _on_grid(
    tracks: Sequence[_Track], times: np.ndarray, rate: float, hold: bool
) -> tuple[np.ndarray, float, list[str]]:
    """The tracks at `rate` over the part of `times` that all cover, the start of that part, and notes."""
    if all(np.array_equal(track.times, times) for track in tracks) and is_steady(times - times[0], rate):
        limits.check_size(len(times), limits.MAX_SAMPLES, "samples")
        return np.array([track.values for track in tracks], np.float32), times[0], []
    steady = [track for track in tracks if len(track.times) > 1 and not hold]
    shifted = [track for track in steady if abs(track.times[0] - times[0]) > 1.5 * track.step]
    short = [track for track in steady if track.times[-1] < times[-1] - 2.01 * track.step]
    begin, end = max([times[0], *(t.times[0] for t in shifted)]), min([times[-1], *(t.times[-1] for t in short)])
    if (short and not shifted) or end - begin < np.ptp(times) / 2:
        own, others = (f"from {each[0]:g} to {each[-1]:g} s" for each in ((short or shifted)[0].times, times))
        raise InputError(f"{(short or shifted)[0].name} lasts {own}, but other channels {others}.")
    count = int((end - begin) * rate + TIME_SLACK) + 1 if shifted or hold else sample_count(times - begin, rate)
    is_too_slow = count > limits.MAX_UPSAMPLING * len(times) and not hold
    if is_too_slow or (count < 3 and len(times) >= limits.MIN_SAMPLES):
        raise InputError(
            f"its rate of {own_rate(times - times[0]):g} Hz is too {'low' if is_too_slow else 'high'} to make "
            f"{rate:g} Hz from. If time is not in seconds, state its unit, as in `time [ms]` or --unit time=ms."
        )
    limits.check_size(count, limits.MAX_SAMPLES, "samples")
    signals = np.full((len(tracks), count), np.nan, np.float32)
    for signal, track in zip(signals, tracks, strict=True):
        known = np.isfinite(track.values)
        if known.any():
            signal[:] = (held if hold else resample)(track.times[known] - begin, track.values[known], rate, count)
        signal[((track.times[~known] - begin) * rate).round().astype(int).clip(0, count - 1)] = np.nan
    notes = [f"Its channels start apart, so only the {end - begin:g} s that all cover are used"] if shifted else []
    raised = {track.name: f"{1 / track.step:.3g} Hz" for track in steady if track.step * rate > 1.05}
    for slow in dict.fromkeys(raised.values()):
        names = [name for name in raised if raised[name] == slow]
        whose = "Its rate" if len(names) == len(tracks) else f"The rate of {listed(names)}"
        notes.append(f"{whose} is raised from {slow} to {rate:g} Hz, so quick changes may be missing")
    return signals, begin, notes
