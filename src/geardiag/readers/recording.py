"""One cycle or log as its file holds it, and the way from there to a model's channels and rate."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np

from geardiag.errors import InputError
from geardiag.inference.task import Channel
from geardiag.readers import limits
from geardiag.readers.clock import Clock, Clocks
from geardiag.readers.column import Column, Rows, Table, find_column, is_number, runs, spread
from geardiag.readers.names import CYCLE_NAMES, key, listed
from geardiag.readers.resample import TIME_SLACK, evened, is_steady, own_rate, resample, sample_count
from geardiag.readers.units import convert, is_absolute
from geardiag.settings.recordings import Reading

TIME = "time"
GAP_STEPS = 5  # A steady clock that jumps by more steps than this has lost data, or has paused.


@dataclass(frozen=True)
class Stretch:
    """The samples between two gaps of a recording, or all of them."""

    signals: np.ndarray  # Float32 (channels, samples)
    rate: float | None  # The file's own, if it tells time in seconds
    start: float  # Seconds from the file's first row, or samples
    timestamp: datetime | None
    notes: list[str]  # What was assumed or left out


@dataclass
class _Timeline:
    """A clock in one recording, checked and mended."""

    times: np.ndarray  # From its first sample
    first: float  # That sample's time on the clock
    present: Rows  # Among the recording's rows, those that have a time
    gaps: dict[int, str] = field(default_factory=dict)  # By the position after each, where it is in the file
    is_held: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Recording:
    table: Table
    clocks: Clocks
    reading: Reading
    cycle: str | None = None  # Its id in a long table
    rows: Rows = field(default_factory=lambda: slice(None))
    length: int | None = None  # Of the columns that `rows` count in, where the table has slower or faster ones too

    def part(self, column: Column) -> Column:
        """A column of the table, cut to this recording."""
        return column.take(self._rows(len(column))) if self.cycle else column

    def why_no_signal(self, whole: Column) -> str | None:
        if whole in self.clocks.columns:
            return TIME
        if (column := self.part(whole)).cells.ndim > 1:
            return "a matrix among vectors"
        if not (filled := int(column.filled.sum())):
            return "empty"
        texts = [column.text(i) for i in np.flatnonzero(column.filled)[spread(filled, 20)]]
        if 2 * np.isfinite(column.numbers).sum() < filled and not all(map(is_number, texts)):
            return "text"  # Numbers with an unclear decimal mark are a problem to report, not text to leave out.
        if 2 * filled < len(column) and not (self.reading.hold or _is_slow(column) or self._ends_with_its_clock(whole)):
            return "a sparse logger column, filled in under half of the rows"
        return None

    def require(self, channels: Sequence[Channel]) -> list[Column]:
        found = {channel.name: self.table.find(channel) for channel in channels}
        if missing := [name for name, column in found.items() if column is None]:
            present = listed(column.header[:40] for column in self.table.columns)
            spare = [c for c in self.table.columns if c not in (*found.values(), *self.clocks.columns)]
            raise InputError(
                f"it has no channel {listed(missing)}. Its columns are {present}. {self._advice(missing, spare)}"
            )
        return [column for column in found.values() if column is not None]

    def rate(self, channels: Sequence[Channel]) -> float | None:
        """That of its fastest channel, or None if it does not tell time in seconds."""
        clock, line = max(self._timelines(self.require(channels))[1].items(), key=lambda each: len(each[1].times))
        return _own_rate(line, max(np.split(line.times, list(line.gaps)), key=len)) if clock.scale else None

    def stretches(
        self, channels: Sequence[Channel], rate: float | None, longest_cycle: float = np.inf
    ) -> list[Stretch]:
        """Its samples at `rate`, which a recording without seconds is taken to have already.

        One that spans more samples than `longest_cycle` is a log, and is parted at its gaps. Any other must have none.
        """
        columns = self.require(channels)
        clocks, lines = self._timelines(columns)
        clock, main = max(lines.items(), key=lambda each: len(each[1].times))
        notes = [*self.table.notes, *self.clocks.notes, *(note for line in lines.values() for note in line.notes)]
        notes += [f"Without seconds, so taken to be at {rate:g} Hz"] if rate and not clock.scale else []
        tracks = []
        for channel, column, line in zip(channels, columns, map(lines.__getitem__, clocks), strict=True):
            times, values = self._samples(column, line)
            unit = column.unit_as(channel)
            tracks.append((times + (line.first - main.first), convert(values, unit, channel.unit, column.name)))
            notes += unit_notes(channel, unit)
        grid = (rate or self.rate(channels) or 1.0) if clock.scale else 1.0
        for line in lines.values():
            if line.gaps and (main.times[-1] * grid <= longest_cycle or len(line.gaps) > len(main.gaps)):
                raise InputError(next(iter(line.gaps.values())))
        found, names = [], [channel.name for channel in channels]
        first_row = float(np.nan_to_num(clock.values[0], nan=main.first / (clock.scale or 1))) * (clock.scale or 1)
        for begin, end in pairwise([0, *main.gaps, len(main.times)]):
            times, near = main.times[begin:end], [g for g in (begin, end) if g in main.gaps]
            signals, skipped, more = _on_grid(dict(zip(names, tracks, strict=True)), times, grid, main)
            more += [
                main.gaps[g].rstrip(".") for g in near if (main.times[g] - main.times[g - 1]) * grid < longest_cycle / 4
            ]
            own = (grid if is_steady(times - times[0], grid) else _own_rate(main, times)) if clock.scale else None
            start = main.first + times[0] + skipped
            timestamp = clock.zero + timedelta(seconds=start) if clock.zero and clock.scale else clock.zero
            found.append(Stretch(signals, own, float(start - first_row), timestamp, [*dict.fromkeys(notes + more)]))
        return found

    def _rows(self, length: int) -> Rows:
        if self.length in (None, length) or not isinstance(self.rows, slice):
            return self.rows
        return slice(*(round(row * length / (self.length or 1)) for row in (self.rows.start, self.rows.stop)))

    def _ends_with_its_clock(self, column: Column) -> bool:
        return any(np.array_equal(clock.filled, column.filled) for clock in self.clocks.columns)

    def _advice(self, missing: Sequence[str], spare: Sequence[Column]) -> str:
        """The option that would give it the missing channels."""
        if groups := [c.group for c in spare if key(c.name) == key(f"{c.group}.{missing[0]}")]:
            return f"Choose a group, as in --table {shlex.quote(groups[0])}."
        options = []
        for name in missing[:5]:
            alike = [
                c.name
                for c in spare
                if any(len(w) > 2 and w in key(name)[: len(w)] for w in c.name.casefold().replace("_", " ").split())
            ]
            options.append(f"--rename '{alike[0] if len(alike) == 1 else 'COLUMN'}={name}'")
        no_header = "No header was found; --header ROW can point to it. " * self.table.header.startswith("none")
        return f"{no_header}Name each, as in {' '.join(options)}."

    def _timelines(self, columns: Sequence[Column]) -> tuple[list[Clock], dict[Clock, _Timeline]]:
        if any(column.cells.ndim > 1 for column in columns):
            raise InputError("it holds matrices, where one cycle needs a vector for each channel.")
        if (count := min(len(self.part(column)) for column in columns)) < 2:
            raise InputError(f"it has {count} sample, which is too short to judge.")
        clocks = self.clocks.of(columns)
        followers = {clock: [c for c, its in zip(columns, clocks, strict=True) if its is clock] for clock in clocks}
        return clocks, {clock: self._timeline(clock, channels) for clock, channels in followers.items()}

    def _timeline(self, clock: Clock, channels: Sequence[Column]) -> _Timeline:
        values, present = clock.values[self._rows(len(clock.values))], slice(None)
        column = self.part(clock.column or replace(channels[0], name="time", cells=clock.values))
        if not np.isfinite(values).all():  # A channel with its own time may end before the others do.
            present = np.any([self.part(each).filled for each in (clock.column or channels[0], *channels)], axis=0)
            values, column = values[present], column.take(present)
            if (
                len(bad := np.flatnonzero(~np.isfinite(values)))
                and column.is_text
                and ":" in column.text(len(column) // 2)
            ):
                raise InputError(f"row {column.rows[bad[0]]}: {column.name} is {column.text(bad[0])!r}, not a time.")
            if len(bad):
                column.take(bad).require_numbers()
            if len(bad) or len(values) < 2:
                raise InputError(f"{column.name} lacks times where {channels[0].name} has values.")
        scale = clock.scale or 1.0
        line = _Timeline((values - values[0]) * scale, values[0] * scale, present, is_held=bool(self.reading.hold))
        steps = np.diff(line.times)
        if steps.max() >= 1.5 * steps.min():
            _mend(line, column, self.reading.hold)
        elif scale >= 60 or column.cells.dtype == np.float32:  # Such a clock's last digits are noise.
            line.times = line.times if (even := evened(line.times, steps.min() / 3)) is None else even
        return line

    def _samples(self, whole: Column, line: _Timeline) -> tuple[np.ndarray, np.ndarray]:
        """A channel's own times and values."""
        column, times = self.part(whole).take(line.present), line.times
        if np.isnan(column.numbers).any() and (self.reading.hold or _is_slow(column, times)) and column.filled.any():
            column, times = column.take(column.filled), times[column.filled]
        return times, column.require_numbers()


def split_cycles(table: Table, reading: Reading) -> list[Recording]:
    """The cycles of a long table in order of appearance, or else the file as one. Rows without a cycle are idle."""
    ids = find_column(table.columns, *CYCLE_NAMES)
    if ids is None or not (ids.cells.ndim == 1 and ids.filled.any()):
        return [Recording(table, Clocks(table, reading), reading)]
    starts, lengths = runs(ids.cells)
    names = ids.take(starts).labels()
    if "" not in names and 2 * len(set(names)) > len(ids):  # A controller's scan counter
        table = replace(table, columns=[column for column in table.columns if column is not ids])
        return [Recording(table, Clocks(table, reading), reading)]
    table = replace(
        table, columns=[column for column in table.columns if column is not ids and len(column) == len(ids)]
    )
    clocks, parts = Clocks(table, reading), dict[str, list[slice]]()
    for n, (start, length, name) in enumerate(zip(starts.tolist(), lengths.tolist(), names, strict=True)):
        if not name and n and (lengths[n - 1] == 1 or names[n - 1 : n] == names[n + 1 : n + 2]):
            raise InputError(f"row {ids.rows[start]}: {ids.name} is empty. Give its id in each row of a cycle.")
        if name in parts and name and not clocks.columns and name != names[n - 1]:
            raise InputError(f"row {ids.rows[start]}: cycle {name} starts again. Give each cycle its own id.")
        parts.setdefault(name, []).append(slice(start, start + length))
    idle = sum(part.stop - part.start for part in parts.pop("", []))
    table = replace(
        table, left_out=table.left_out | ({f"{idle:,} rows": f"idle, as {ids.name} is empty"} if idle else {})
    )
    return [
        Recording(table, clocks, reading, name, at[0] if len(at) == 1 else np.r_[*at]) for name, at in parts.items()
    ]


def _is_slow(column: Column, times: np.ndarray | None = None) -> bool:
    """Whether a column is filled at a regular step from start to end, in rows or else in time."""
    for marks in (np.arange(len(column)), *([] if times is None else [times])):
        steps = np.diff(filled := marks[column.filled])
        if (
            len(steps) > 1
            and max(2 * np.ptp(steps), filled[0] - marks[0], marks[-1] - filled[-1]) < 0.999 * steps.min()
        ):
            return True
    return False


def _mend(line: _Timeline, column: Column, hold: bool | None) -> None:
    """Check a clock whose steps differ, find its gaps, and note what is made of its repeats and strides."""

    def step_at(step: int) -> str:
        return f"row {column.rows[step + 1]}: {column.name} goes from {column.text(step)} to {column.text(step + 1)}"

    steps = np.diff(line.times)
    if (steps < 0).any():
        raise InputError(f"{step_at(int(np.argmax(steps < 0)))}: time runs backwards.")
    repeats, rises = np.flatnonzero(steps == 0), steps[steps > 0]
    if 2 * len(rises) < len(steps) - 1 or not len(rises):
        raise InputError(
            f"{step_at(repeats[0])}: most rows repeat the time before. "
            "Save time with more digits or, if the rate is steady, state it with --file-rate."
        )
    after_repeats = steps[1:][(steps[:-1] == 0) & (steps[1:] > 0)]
    digit, usual = np.median(after_repeats) if len(repeats) > 3 and len(after_repeats) else 0, np.median(rises)
    is_even = np.mean(np.abs(rises - usual) <= 0.5 * usual) > 0.9
    ticks = rises / rises.min()
    is_by_change = not (is_even or len(repeats)) and np.abs(ticks - ticks.round()).max() < 0.01
    is_by_change = is_by_change and np.mean(ticks < 1.5) > 0.2 and np.mean(ticks > 20) > 0.02
    if hold or (is_by_change and hold is None):
        line.is_held = True
        line.notes.append("Rows are taken to be logged only on change, so each value is held until the next")
        return
    # A solver with variable steps may stride over a quiet stretch; a logger may not.
    stride = 0 if is_even else min(rises.sum() / 10, max(1, 20 * np.quantile(rises, 0.99)))
    advice = "" if is_even else " If rows are logged only on change, say so with --hold."
    for step in np.flatnonzero(steps > 1.001 * max(GAP_STEPS * usual, stride, digit)).tolist():
        line.gaps[step + 1] = f"{step_at(step)}: the recording has a gap.{advice}"
    for times in np.split(line.times, list(line.gaps)) if digit else ():
        if times[-1] > times[0] and (even := evened(times, digit)) is not None:
            times[:] = times[0] + even
            line.notes.append(f"{column.name} has too few digits to tell all rows apart, so they are spaced evenly")
    if len(repeats := np.flatnonzero(np.diff(line.times) == 0)):
        rows = listed(map(str, column.rows[repeats]), 3)
        line.notes.append(f"Left out, as the next row has the same time: row {rows}")
    lost = [step for step in np.flatnonzero(steps > 1.75 * usual) if step + 1 not in line.gaps] if not digit else []
    if lost and is_even:
        line.notes.append(f"Lost samples are interpolated before row {listed(map(str, column.rows[1:][lost]), 3)}")
    elif len(lost) and rises.max() > 2.1 * rises.min():
        line.notes.append("Its steps are uneven, so values between them are interpolated")


def _own_rate(line: _Timeline, times: np.ndarray) -> float | None:
    steps = np.diff(np.unique(times))
    return None if not len(steps) else float(f"{1 / steps.min():.3g}") if line.is_held else own_rate(times - times[0])


def _on_grid(
    tracks: dict[str, tuple[np.ndarray, np.ndarray]], times: np.ndarray, rate: float, line: _Timeline
) -> tuple[np.ndarray, float, list[str]]:
    """The channels at `rate` over the part of `times` that all cover, the time before that part, and notes."""
    begin, end, notes = times[0], times[-1], []
    if line.gaps:
        places = {name: slice(*np.searchsorted(t, [begin - 1e-9, end + 1e-9])) for name, (t, _) in tracks.items()}
        tracks = {name: (t[places[name]], values[places[name]]) for name, (t, values) in tracks.items()}
    if len(times) < 2 or not all(len(t) for t, _ in tracks.values()):
        return np.zeros((len(tracks), 1), np.float32), 0.0, []
    steps = {name: (t[-1] - t[0]) / max(len(t) - 1, 1) for name, (t, _) in tracks.items() if not line.is_held}
    late = {name: tracks[name][0][0] for name, step in steps.items() if abs(tracks[name][0][0] - begin) > 1.5 * step}
    early = {name: tracks[name][0][-1] for name, step in steps.items() if tracks[name][0][-1] < end - 2.01 * step}
    begin, end = max([begin, *late.values()]), min([end, *early.values()])
    if (early and not late) or end - begin < (times[-1] - times[0]) / 2:
        name = next(iter(early or late))
        spans = [f"{t[0]:g} to {t[-1]:g} s" for t in (tracks[name][0], times)]
        raise InputError(f"{name} lasts from {spans[0]}, but the recording from {spans[1]}.")
    if late:
        notes.append(f"Its channels start at different times, so only the {end - begin:g} s that all cover are used")
    count = int((end - begin) * rate + TIME_SLACK) + 1 if late or line.is_held else sample_count(times - begin, rate)
    if not (line.is_held or line.gaps) and (
        count > limits.MAX_UPSAMPLING * len(times) or 30 * count < min(len(times), 90)
    ):
        raise InputError(
            f"its rate of {own_rate(times - times[0]):g} Hz is too {'low' if count > len(times) else 'high'} to make "
            f"{rate:g} Hz from. If time is not in seconds, state its unit, as in `time [ms]` or --unit time=ms."
        )
    limits.check_size(count, limits.MAX_SAMPLES, "samples")
    signals = np.empty((len(tracks), count), np.float32)
    for signal, (t, values) in zip(signals, tracks.values(), strict=True):
        if line.is_held:
            signal[:] = values[np.maximum(np.searchsorted(t - begin, (np.arange(count) + TIME_SLACK) / rate) - 1, 0)]
        else:
            signal[:] = resample(t - begin, values, rate, count)
    return signals, begin - times[0], notes + list(_rate_notes(steps, rate))


def _rate_notes(steps: dict[str, float], rate: float) -> Iterator[str]:
    raised = {name: f"{1 / step:.3g}" for name, step in steps.items() if step * rate > 1.05}
    for own in dict.fromkeys(raised.values()):
        names = [name for name, each in raised.items() if each == own]
        whose = "Its rate" if len(names) == len(steps) else f"The rate of {listed(names)}"
        yield f"{whose} is raised from {own} Hz to {rate:g} Hz, so quick changes may be missing"


def unit_notes(channel: Channel, unit: str | None) -> list[str]:
    """What is assumed in reading values of this unit as the channel."""
    if channel.unit and not unit:
        return [f"{channel.name} states no unit and is taken to be in {channel.unit}"]
    if channel.unit and is_absolute(unit) != is_absolute(channel.unit):
        return [f"{channel.name} is converted from {unit} to {channel.unit} with no offset for the atmosphere"]
    return []
