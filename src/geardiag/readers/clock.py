"""Time in a recording: seconds, timestamps or a sample index."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from geardiag.errors import InputError
from geardiag.readers.column import Column, find_column
from geardiag.readers.header import UNNAMED
from geardiag.readers.names import key
from geardiag.readers.numerals import MISSING
from geardiag.readers.units import SECONDS, split_suffix

TIME_NAMES = ["time", "elapsedtime", "elapsed", "seconds", "reltime", "tout", "xvalue", "timestamp", "datetime"]
INDEX_NAMES = ["sample", "sampleindex", "sampleno", "samplenumber", "index", "idx", "row", "indexlevel0"]
GAP_STEPS = 5  # A steady clock that jumps by more steps than this has lost data.
EPOCH_UNITS = {1e17: "ns", 1e14: "us", 1e11: "ms"}  # Times since 1970 give their unit away by their size.
WITH_SECONDS = r"(\d:\d\d):([0-5]\d(?:\.\d+)?)"
NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
MONTHS = {"mär": "mar", "mrz": "mar", "mai": "may", "okt": "oct", "dez": "dec"}  # Where German differs
EXCEL_ZERO = datetime(1899, 12, 30)


@dataclass(frozen=True)
class Clock:
    times: np.ndarray  # From the first sample
    in_seconds: bool  # Otherwise in samples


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


def clock_columns(columns: Sequence[Column]) -> list[Column]:
    """The columns that tell time, the most telling first."""
    ranked = []
    for column in columns:
        name, unit = (column.name, column.unit) if column.unit else split_suffix(column.name)
        if key(name) in {*TIME_NAMES, "t"} and unit in SECONDS:
            ranked.append((-1, replace(column, unit=unit)))
        elif key(column.name) in TIME_NAMES:
            ranked.append((TIME_NAMES.index(key(column.name)), column))
        elif column.cells.dtype.kind in "mM" or (column.unit is None and _looks_like_time(column)):
            ranked.append((len(TIME_NAMES) + (key(column.name) in INDEX_NAMES or _counts(column)), column))
    return [column for _, column in sorted(ranked, key=lambda pair: pair[0])]


def choose_clock(clocks: Sequence[Column]) -> Column | None:
    """Two time columns of one name are fine if they agree."""
    twins = [column for column in clocks if key(column.name) == key(clocks[0].name)]
    if any(twin.unit == clocks[0].unit and not np.array_equal(twin.cells, clocks[0].cells) for twin in twins[1:]):
        find_column(twins, clocks[0].name)
    return clocks[0] if clocks else None


def read_clock(column: Column) -> Clock:
    clock = _from_timestamps(column) if _holds_timestamps(column) else _from_numbers(column)
    steps = np.diff(clock.times)
    if (steps < 0).any():
        raise InputError(f"{_step_at(column, int(np.argmax(steps < 0)))}: time runs backwards.")
    if 2 * np.count_nonzero(steps) < len(steps) - 1 or not steps.any():
        raise InputError(
            f"{_step_at(column, int(np.argmin(steps)))}: most rows repeat the time before. "
            "Save time with more digits, or remove the column if the rate is steady."
        )
    if (gaps := steps > _longest_step(steps[steps > 0])).any():
        raise InputError(f"{_step_at(column, int(np.argmax(gaps)))}: the recording has a gap.")
    return clock


def _looks_like_time(column: Column) -> bool:
    """`T` may be a temperature and `sample` a specimen, so their values decide."""
    name = key(column.name)
    if name == "date":
        return ":" in str(column.cells[0])
    unnamed = column.name == f"{UNNAMED}1"
    if not (name == "t" or name in INDEX_NAMES or unnamed) or len(column) < 2:
        return False
    if _holds_timestamps(column):
        return True
    steps = np.diff(column.numbers)
    steady = np.abs(steps - steps[0]) < 0.1 * steps[0]
    return bool(np.mean(steps > 0 if name == "t" else steady) > 0.9)


def _counts(column: Column) -> bool:
    return bool(np.all(column.numbers % 1 == 0) and np.median(np.diff(column.numbers)) == 1)


def _holds_timestamps(column: Column) -> bool:
    return column.cells.dtype.kind in "mM" or (column.is_text and ":" in column.cells[len(column) // 2])


def _from_numbers(column: Column) -> Clock:
    values = column.require_numbers()
    times = values - values[0]
    if column.unit in SECONDS:
        return Clock(times * SECONDS[column.unit], in_seconds=True)
    if column.unit and key(column.unit) not in {*INDEX_NAMES, "samples", "counts"}:
        raise InputError(f"{column.name} is in {column.unit}, but time must be in {', '.join(SECONDS)}.")
    if unit := next((unit for size, unit in EPOCH_UNITS.items() if values[0] > size), None):
        return Clock(times * SECONDS[unit], in_seconds=True)
    if column.unit or key(column.name) in INDEX_NAMES or (_counts(column) and values[0] < 1e9):
        return Clock(times / (abs(np.median(np.diff(times))) or 1), in_seconds=False)
    return Clock(times, in_seconds=True)


def _from_timestamps(column: Column) -> Clock:
    stamps = _parse_timestamps(column.cells) if column.is_text else column.cells
    if (bad := np.isnan(stamps)).any():
        first = int(np.argmax(bad))
        raise InputError(f"row {column.rows[first]}: {column.name} is '{column.cells[first]}', not a time.")
    return Clock((stamps - stamps[0]) / np.timedelta64(1, "s"), in_seconds=True)


def _parse_timestamps(cells: np.ndarray) -> np.ndarray:
    """Parse timestamps. Of day-first and month-first, the one that gives the shorter recording is right."""
    import pandas as pd

    texts = pd.Series(cells.tolist()).str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    if texts.str.fullmatch(r"(\d+:)?\d+:[\d.]+").mean() > 0.5:
        with_hours = texts.str.replace(r"^(\d+:[\d.]+)$", r"0:\1", regex=True)
        of_day = pd.to_timedelta(with_hours, errors="coerce")
        midnights = (of_day.diff() < pd.Timedelta(hours=-23)).cumsum()
        return (of_day + pd.to_timedelta(midnights, "D")).to_numpy()
    stamps = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    if stamps.isna().mean() > 0.5:
        # These formats are slow to parse, but without their seconds few texts differ, and pandas parses each once.
        seconds = pd.to_timedelta(texts.str.extract(WITH_SECONDS)[1].astype(float).fillna(0), "s")
        minutes = texts.str.replace(WITH_SECONDS, r"\1:00", n=1, regex=True)
        with warnings.catch_warnings(action="ignore"):
            readings = [
                pd.to_datetime(minutes, format="mixed", dayfirst=dayfirst, utc=True, errors="coerce") + seconds
                for dayfirst in (True, False)
            ]
        stamps = min(readings, key=lambda reading: reading.max() - reading.min())
    return stamps.dt.tz_localize(None).to_numpy()


def _longest_step(steps: np.ndarray) -> float:
    """A solver with variable steps may stride over a quiet stretch; a logger may not."""
    usual = np.median(steps)
    is_steady = np.mean(np.abs(steps - usual) <= 0.5 * usual) > 0.9
    return float(max(GAP_STEPS * usual * 1.001, 0 if is_steady else steps.sum() / 10))


def _step_at(column: Column, step: int) -> str:
    before, after = column.cells[step : step + 2]
    return f"row {column.rows[step + 1]}: {column.name} goes from {before} to {after}"
