"""Which columns tell time, which of them each channel follows, and times and dates as people write them."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property

import numpy as np

from geardiag.errors import InputError
from geardiag.readers.column import MISSING, Column, Table
from geardiag.readers.names import TIME_WORD, UNNAMED, key
from geardiag.readers.units import SECONDS, split_suffix, split_unit
from geardiag.settings.recordings import Reading

TIME_NAMES = ["time", "elapsedtime", "elapsed", "seconds", "reltime", "tout", "xvalue", "timestamp", "datetime"]
INDEX_NAMES = {"sample", "sampleindex", "sampleno", "samplenumber", "index", "idx", "row", "scan"}
JUDGED_ROWS = 2000
UNIX_ZERO, EXCEL_ZERO = datetime(1970, 1, 1), datetime(1899, 12, 30)
EPOCHS = [  # A large number gives its unit away: from, to, seconds in one, and a known value with its date
    (6.2e17, 6.5e17, 1e-7, 621355968e9, UNIX_ZERO),  # .NET
    (1.2e17, 1.5e17, 1e-7, 116444736e9, UNIX_ZERO),  # Windows
    (3e9, 4.2e9, 1.0, 0, datetime(1904, 1, 1)),  # LabVIEW
    *((1e9 / unit, 3e9 / unit, unit, 0, UNIX_ZERO) for unit in (1.0, 1e-3, 1e-6, 1e-9)),
    (3e4, 6e4, 86400.0, 0, EXCEL_ZERO),
    (7.2e5, 7.6e5, 86400.0, 719529, UNIX_ZERO),  # MATLAB
]
TIME_OF_DAY = re.compile(r"(.*?)[T\s_]*(?:(\d+):)?(\d+):(\d+)(?:[.,: ](\d+))?(\D.*)?")
NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
MONTHS = {"mär": "mar", "mrz": "mar", "mai": "may", "okt": "oct", "dez": "dec"}  # Where German differs


@dataclass(frozen=True, eq=False)
class Clock:
    """The time of each row."""

    description: str
    values: np.ndarray  # NaN where a row has none
    scale: float | None  # The seconds in one of its values, or None where they count samples
    zero: datetime | None = None  # When they were 0
    column: Column | None = None


class Clocks:
    """A table's clocks. Each is read once, for all the table's cycles."""

    def __init__(self, table: Table, reading: Reading) -> None:
        self._table, self._reading = table, reading
        self._read: dict[object, Clock] = {}

    @cached_property
    def columns(self) -> list[Column]:
        """The columns that tell time, the most telling first."""
        vectors = [column for column in self._table.columns if column.cells.ndim == 1 and len(column) > 1]
        ranks = {column: rank for column in vectors if (rank := _rank(column, column is vectors[0])) is not None}
        ranks |= {column: -2 for column in vectors if self._is_set(column)}
        return sorted(ranks, key=ranks.__getitem__)

    @cached_property
    def notes(self) -> list[str]:
        name, rate = self._reading.clock, self._reading.file_rate
        if rate:
            return [f"Taken to be at {rate:g} Hz, as the setting `file_rate` says, whatever time it tells"] * any(
                self._all
            )
        is_absent = name and name != "none" and not any(map(self._is_set, self.columns))
        return [f"It has no column {name}, which the setting `clock` names"] if is_absent else []

    @cached_property
    def run_on(self) -> bool:
        """Whether the clocks that have been read never start again, as they do with each cycle of some tables."""
        return not any((np.diff(each.values[~np.isnan(each.values)]) < 0).any() for each in self._read.values())

    def of(self, channels: Sequence[Column]) -> list[Clock]:
        """Each channel's clock. One without its own spans the same time as the longest."""
        longest = max(channels, key=len)
        candidates = [column for column in self._all if column not in channels and not self._reading.file_rate]
        if (main := self._own(longest, candidates)) is None and candidates:
            column = max(candidates, key=len)
            if len(column) < len(longest):
                raise InputError(f"{column.name} has {len(column):,} values, but {longest.name} {len(longest):,}.")
            main = self._of_column(column)
        main = main or self._steady(len(longest), self._reading.file_rate and 1 / self._reading.file_rate)
        return [self._own(channel, candidates) or _slower(main, channel) for channel in channels]

    @property
    def _all(self) -> list[Column]:
        return [] if self._reading.clock == "none" else [c for c in self.columns if self._is_set(c)] or self.columns

    def _is_set(self, column: Column) -> bool:
        return key(self._reading.clock or "") in (key(column.name), key(column.header))

    def _own(self, channel: Column, candidates: Sequence[Column]) -> Clock | None:
        fitting = [column for column in candidates if len(column) == len(channel)]
        fitting = [column for column in fitting if column.group == channel.group] or fitting
        clock = self._of_column(self._beside(channel, fitting)) if fitting else None
        if (
            channel.step
            and not (clock and clock.scale)
            and not (self._reading.file_rate or self._reading.clock == "none")
        ):
            return self._steady(len(channel), channel.step, channel.offset)
        return clock

    def _beside(self, channel: Column, clocks: Sequence[Column]) -> Column:
        """The clock next to a channel if that is its own, as in `time, p1, time, p2`, or else the most telling."""
        columns, best = self._table.columns, clocks[0]
        if len(clocks) == 1:
            return best
        order = columns[::-1] if columns[-1] in clocks and columns[0] not in clocks else columns
        near = next((column for column in order[order.index(channel) :: -1] if column in clocks), best)
        is_twin = re.sub(r"[\d.]", "", key(near.name)) == re.sub(r"[\d.]", "", key(best.name))
        is_own = is_twin or key(channel.name) in key(near.name)
        return near if is_own or near.filled.sum() == channel.filled.sum() != best.filled.sum() else best

    def _of_column(self, column: Column) -> Clock:
        if column not in self._read:
            dates = (each for each in self._table.columns if key(each.name) in ("date", "datum") and each.is_text)
            clock = _from_timestamps(column, next(dates, column)) if _has_timestamps(column) else _from_numbers(column)
            self._read[column] = replace(clock, zero=clock.zero or self._table.started)
        return self._read[column]

    def _steady(self, count: int, step: float | None, offset: float = 0.0) -> Clock:
        if (count, step, offset) not in self._read:
            description = f"a step of {step:g} s" + f" from {offset:g} s" * bool(offset) if step else "none"
            values = np.arange(count) + (offset / step if step else 0.0)
            self._read[count, step, offset] = Clock(description, values, step, self._table.started)
        return self._read[count, step, offset]


def parse_dates(texts: Sequence[str]) -> list[datetime | None]:
    """Dates as people write them, and None for blanks. One with a time zone comes in UTC, without the zone.

    Whether the day or the month comes first is decided over all the texts. An InputError says where that cannot
    be told, or names a text that is no date.
    """
    first, *others = _readings_of_dates(texts)
    if others and (text := next((t for t, a, b in zip(texts, first, others[0], strict=True) if a != b), None)):
        raise InputError(f"{text!r} may have the day or the month first. Write dates as 2026-03-31.")
    return first


def _readings_of_dates(texts: Sequence[str]) -> list[list[datetime | None]]:
    """The dates with the day first and with the month first, as far as each order fits them all."""
    parts = [match.groups() for match in map(NUMERIC_DATE.search, texts) if match]
    orders = [day_first for day_first in (True, False) if all(int(part[2 * day_first]) <= 12 for part in parts)]
    if not orders:
        odd = [next(part for part in parts if int(part[i]) > 12) for i in (0, 2)]
        day, month = (mark.join([a, b, year]) for a, mark, b, year in odd)
        raise InputError(f"{day} cannot have the month first, and {month} not the day. Write dates as 2026-03-31.")
    if all(mark == "." for _, mark, _, _ in parts):  # Nobody who writes points puts the month first.
        orders = orders[:1]
    readings = [{text: _date(text.strip(), day_first) for text in dict.fromkeys(texts)} for day_first in orders]
    return [[dates[text] for text in texts] for dates in readings]


def _date(text: str, day_first: bool) -> datetime | None:
    from dateutil import parser

    if text.casefold() in MISSING:
        return None
    if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", text):  # A spreadsheet's day number
        return EXCEL_ZERO + timedelta(seconds=round(86400 * float(text.replace(",", "."))))

    def as_iso(match: re.Match[str]) -> str:
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        return f"{match[4] if len(match[4]) == 4 else datetime.strptime(match[4], '%y').year}-{month}-{day} "

    plain = re.sub(r"(?i)\b(jan|feb|m[aä]r|mrz|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*", _month, text)
    plain = NUMERIC_DATE.sub(as_iso, plain).replace("_", " ")
    try:
        with warnings.catch_warnings(action="ignore"):  # Of zones such as CET, which are left as local time
            date, other = (parser.parse(plain, default=datetime(year, year % 10, year % 10)) for year in (2001, 2003))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{text!r} is not a date. Write dates as 2026-03-31.") from error
    if date != other:
        raise InputError(f"{text!r} lacks its day, month or year. Write dates as 2026-03-31.")
    return date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date


def _month(match: re.Match[str]) -> str:
    return MONTHS.get(match[1].lower(), match[1])


def start_time(text: str) -> datetime | None:
    """The moment in a header's lines about the start, if they leave no doubt."""
    dates = re.findall(r"\d{1,4}[./-]\d\d?[./-]\d{1,4}|\d\d?[. -]+[^\W\d]{3,}[. -]+\d{4}", text)
    times = re.findall(r"\d\d?:\d\d(?::\d\d(?:[.,]\d{1,6})?)?(?: ?[AP]M)?", text)
    with suppress(InputError):
        return parse_dates([" ".join(dates[-1:] + times[-1:])])[0] if dates else None
    return None


def _rank(column: Column, is_first: bool) -> float | None:
    """How surely a column tells time, lowest first, or None. `T` may be a temperature, so its values decide."""
    name, unit = _name_and_unit(column)
    if key(name) in {*TIME_NAMES, "t"} and unit in SECONDS:
        return -1
    if key(column.name) in TIME_NAMES:
        return TIME_NAMES.index(key(column.name)) / 10 if column.filled.any() else None
    if _has_timestamps(column):
        return 2 if column.cells[0] != column.cells[min(len(column), JUDGED_ROWS) - 1] else None
    is_named = unit in SECONDS or (column.unit is None and TIME_WORD.search(name))
    is_nameless = key(name) in INDEX_NAMES or (is_first and re.fullmatch(rf"(?i)x|{UNNAMED}\d+|unnamed: 0", name))
    if not (is_named or (is_nameless and column.unit is None)) or not len(steps := _first_steps(column)):
        return None
    if is_named:
        rises = np.mean(steps >= 0) > 0.95 and np.mean(steps > 0) > (0.05 if column.unit else 0.5)
        return 2 - np.mean(steps > 0) - 0.5 * bool(TIME_WORD.search(name)) + 0.5 if rises else None
    usual = np.mean(steps[steps >= 0]) if (steps > 0).any() else -1  # Rounding makes steps differ by a digit.
    return 3 + _counts(column) if np.mean(np.abs(steps - usual) <= 0.7 * usual) > 0.95 and usual > 0 else None


def _name_and_unit(column: Column) -> tuple[str, str | None]:
    if column.unit:
        return column.name, column.unit
    return next(
        (found for found in (split_unit(column.name), split_suffix(column.name)) if found[1]), (column.name, None)
    )


def _first_steps(column: Column) -> np.ndarray:
    values = column.numbers[:JUDGED_ROWS]
    return np.diff(values[np.isfinite(values)])


def _counts(column: Column) -> bool:
    return bool(not np.nansum(column.numbers[:JUDGED_ROWS] % 1) and np.median(_first_steps(column)) == 1)


def _has_timestamps(column: Column) -> bool:
    texts = column.cells[:20].tolist() + column.cells[len(column) // 2 :][:20].tolist() if column.is_text else []
    return (
        column.cells.dtype.kind in "mM"
        or sum(":" in text[:40] and bool(TIME_OF_DAY.fullmatch(text)) for text in texts) > len(texts) / 3
    )


def _from_numbers(column: Column) -> Clock:
    values, (name, unit), steps = column.numbers, _name_and_unit(column), _first_steps(column)
    first = next(iter(values[:JUDGED_ROWS][np.isfinite(values[:JUDGED_ROWS])]), 0.0)
    step = (
        float(np.mean(steps[(steps >= 0) & (steps <= np.quantile(steps, 0.95))]))
        if (steps > 0).any() and not unit
        else 0.0
    )
    if unit not in SECONDS and column.unit and key(column.unit) not in {*INDEX_NAMES, "samples", "counts"}:
        raise InputError(f"{column.name} is in {column.unit}, but time must be in {', '.join(SECONDS)}.")
    scale = SECONDS.get(unit or "")
    for low, high, seconds, known, date in EPOCHS:
        if low < first < high and (scale == seconds if scale else seconds <= 1 or 0 < step < 1.2e-5):
            description = f"{column.name}, a date in {'days' if seconds > 1 else f'steps of {seconds:g} s'}"
            return Clock(
                description, values - first, seconds, date + timedelta(seconds=(first - known) * seconds), column
            )
    if not scale and column.step:  # Its steps may be the stated one, in another unit.
        unit = next((each for each, size in SECONDS.items() if abs(step * size / column.step - 1) < 0.02), None)
        scale = SECONDS.get(unit or "")
    if scale or not (
        column.unit or (len(steps) and _counts(column)) or (key(name) in INDEX_NAMES and not first % 1 + step % 1)
    ):
        return Clock(
            f"{column.name}, in {unit if scale else 'seconds, as it states no unit'}",
            values,
            scale or 1.0,
            None,
            column,
        )
    return Clock(f"{column.name}, which counts samples", values / (abs(np.median(steps)) or 1), None, None, column)


def _from_timestamps(column: Column, dates: Column) -> Clock:
    stamps, is_dated = column.cells, True
    if column.is_text:
        is_apart = (
            len(dates) == len(column) and dates is not column and len(stamps[0]) < 19 and ":" not in dates.cells[0]
        )
        stamps, is_dated = _parse_timestamps(dates.cells + " " + stamps if is_apart and dates.filled.all() else stamps)
    first = stamps[np.argmax(~np.isnat(stamps))]
    zero = first.astype("datetime64[us]").item() if stamps.dtype.kind == "M" and is_dated else None
    return Clock(f"{column.name}, as timestamps", (stamps - first) / np.timedelta64(1, "s"), 1.0, zero, column)


def _parse_timestamps(texts: np.ndarray) -> tuple[np.ndarray, bool]:
    """The times, and whether their date is sure. Of day first and month first, the shorter recording is right."""
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # Of zones, which become UTC
        if re.match(r"\d{4}-", texts[0]):
            return texts.astype("datetime64[ns]"), True
    minutes: dict[tuple[str, ...], int] = {}  # Dates are slow to parse, but without their seconds few texts differ.
    which, seconds = np.zeros(len(texts), int), np.full(len(texts), np.nan)
    for row, match in enumerate(map(TIME_OF_DAY.fullmatch, texts.tolist())):
        if match:
            date, hour, minute, second, fraction, rest = match.groups("")
            if date and not hour:
                hour, minute, second = minute, second, "0"
            which[row] = minutes.setdefault((date, hour or "0", minute, rest), len(minutes))
            seconds[row] = float(f"{second}.{fraction}")
    if not any(date for date, *_ in minutes):
        hours = [
            int(h) % 12 + 12 * ("p" in rest.lower()) if "m" in rest.lower() else int(h) for _, h, _, rest in minutes
        ]
        seconds += 60 * np.array([60 * hour + int(each[2]) for hour, each in zip(hours, minutes, strict=True)])[which]
        midnights = np.cumsum(np.diff(seconds, prepend=0) < -12 * 3600)
        return (1e9 * (seconds + 86400 * midnights)).round().astype("timedelta64[ns]"), False
    readings = [
        np.array(each, "datetime64[ns]") for each in _readings_of_dates([f"{d} {h}:{m}{r}" for d, h, m, r in minutes])
    ]
    best = min(readings, key=np.ptp)
    is_sure = all((each == best).all() or np.ptp(each) > np.ptp(best) for each in readings)
    return best[which] + (1e9 * seconds).round().astype("timedelta64[ns]"), is_sure


def _slower(clock: Clock, channel: Column) -> Clock:
    """Every Nth time, for a channel with an Nth of the samples."""
    count = len(clock.values)
    if len(channel) == count:
        return clock
    for ends in (0, 1):  # The last moment is sampled too, or not.
        if len(channel) > 2 and (count - ends) % (len(channel) - ends) == 0:
            return replace(clock, values=clock.values[:: (count - ends) // (len(channel) - ends)], column=None)
    raise InputError(f"{channel.name} has {len(channel):,} values, where others have {count:,}.")
