"""Times and dates as people and loggers write them."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from geardiag.errors import InputError
from geardiag.readers.column import MISSING, TEXT, Column
from geardiag.readers.names import INDEX_NAMES, TIME_WORD, key
from geardiag.units import SECONDS, spell, split_suffix, split_unit

UNIX_ZERO, EXCEL_ZERO = datetime(1970, 1, 1), datetime(1899, 12, 30)
EPOCHS = [  # A large number gives its unit away: from, to, the seconds in one, and a value with its date
    (6.2e17, 6.5e17, 1e-7, 621355968e9, UNIX_ZERO),  # .NET
    (1.2e17, 1.5e17, 1e-7, 116444736e9, UNIX_ZERO),  # Windows
    (3e9, 4.2e9, 1.0, 0, datetime(1904, 1, 1)),  # LabVIEW
    *((1e9 / unit, 3e9 / unit, unit, 0, UNIX_ZERO) for unit in (1.0, 1e-3, 1e-6, 1e-9)),
    (3e4, 6e4, 86400.0, 0, EXCEL_ZERO),
    (7.2e5, 7.6e5, 86400.0, 719529, UNIX_ZERO),  # MATLAB
]
LONGEST_DAY_STEP = 1.2e-5  # Just over a second. With longer steps, such a number counts seconds.
TIMESTAMP = re.compile(r"(.*?)[T\s_]*(?:(\d+):)?(\d+):(\d+)(?:[.,: ](\d+))?(\D.*)?")
NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
MONTH = re.compile(r"(?i)\b(jan|feb|m[aä]r|mrz|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*")
FAR_LONGER = 3  # Times the span of the dates, between two readings of them
GERMAN_MONTHS = {"mär": "mar", "mrz": "mar", "mai": "may", "okt": "oct", "dez": "dec"}


@dataclass(frozen=True, eq=False)
class Clock:
    """The time of each row."""

    description: str
    values: np.ndarray  # NaN where a row has none
    scale: float | None  # The seconds in one of its values, or None where they count samples
    zero: datetime | None = None  # When they were 0
    column: Column | None = None


def read_clock(column: Column, dates: Column | None = None) -> Clock:
    """The times in a column of numbers or timestamps. Times of day may have their `dates` in another."""
    if column.is_text and (match := re.fullmatch(r"[\d.]+( ?\w+)", column.text(0))) and spell(match[1]) in SECONDS:
        column = replace(
            column, cells=np.array([cell.removesuffix(match[1]) for cell in column.cells], TEXT), unit=spell(match[1])
        )  # 0.01 sec
    if not holds_timestamps(column):
        return _from_numbers(column)
    stamps, is_dated = column.cells, column.cells.dtype.kind == "M"
    if column.is_text:
        is_apart = dates and dates.filled.all() and ":" not in dates.text(0) and re.match(r"\d+:", column.text(0))
        stamps, is_dated = _parse_timestamps(dates.cells + " " + stamps if dates and is_apart else stamps)
    first = stamps[np.argmax(~np.isnat(stamps))]
    zero = first.astype("datetime64[us]").item() if is_dated else None
    return Clock(f"{column.name}, as timestamps", (stamps - first) / np.timedelta64(1, "s"), 1.0, zero, column)


def holds_timestamps(column: Column) -> bool:
    texts = [*column.cells[:20], *column.cells[len(column) // 2 :][:20]] if column.is_text else []
    count = sum(":" in text and len(text) < 60 and bool(TIMESTAMP.fullmatch(text)) for text in texts)
    return column.cells.dtype.kind in "mM" or count > len(texts) / 3


def time_unit(column: Column) -> str | None:
    """The column's unit of time, which may be in its name, as in `time_ms` or `msec`."""
    in_name = TIME_WORD.search(column.name) and (split_unit(column.name)[1] or split_suffix(column.name)[1])
    as_name = len(column.name) > 1 and key(column.name) not in ("min", "day", "days") and spell(column.name)
    return unit if (unit := column.unit or in_name or as_name) in SECONDS else None


def first_steps(column: Column) -> np.ndarray:
    """Enough of a column's steps to judge it by."""
    values = column.numbers[:2000]
    return np.diff(values[np.isfinite(values)])


def start_time(text: str) -> datetime | None:
    """The moment in a header's lines about the start, if they leave no doubt."""
    dates = re.findall(r"\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./ -]+(?:\d\d?|[^\W\d]{3,})[./ -]+\d{4}", text)
    times = re.findall(r"\d\d?:\d\d(?::\d\d(?:[.,]\d{1,6})?)?(?: ?[AP]M)?", text)
    with suppress(InputError):
        return parse_dates([" ".join(dates[-1:] + times[-1:])])[0] if dates else None
    return None


def parse_dates(texts: Sequence[str]) -> list[datetime | None]:
    """Dates as people write them, and None for blanks. One with a time zone comes in UTC, without the zone.

    Whether the day, the month or the year comes first is decided over all the texts. An InputError says where that
    cannot be told, or names a text that is no date.
    """
    first, *others = _readings_of_dates(texts)
    for other in others:
        for text, one, another in zip(texts, first, other, strict=True):
            if one and another and one != another:
                rival = "month" if one.year == another.year else "year"
                raise InputError(f"{text!r} may have the day or the {rival} first. Write dates as 2026-03-31.")
    return first


def are_dates(texts: Sequence[str]) -> bool:
    """Whether each text is a date or blank, even if it is not clear which date."""
    try:
        return any(_readings_of_dates(texts)[0])
    except InputError:
        return False


def _readings_of_dates(texts: Sequence[str]) -> list[list[datetime | None]]:
    """The dates with the day, the month and the year first, as far as each order fits them all."""
    parts = [match.groups() for match in map(NUMERIC_DATE.search, texts) if match]
    orders = [order for order in ("dmy", "mdy") if all(int(part[2 * order.index("m")]) <= 12 for part in parts)]
    if not orders:
        odd = [next(part for part in parts if int(part[i]) > 12) for i in (0, 2)]
        day, month = (mark.join([a, b, year]) for a, mark, b, year in odd)
        raise InputError(f"{day} cannot have the month first, and {month} not the day. Write dates as 2026-03-31.")
    if all(mark == "." for _, mark, _, _ in parts):  # Nobody who writes points puts the month first.
        orders = orders[:1]
    readings = [_read_dates(texts, order) for order in orders]
    if parts and all(len(first) == len(last) == 2 for first, _, _, last in parts):
        with suppress(InputError):
            return _with_year_first(readings, _read_dates(texts, "ymd"), mark=parts[0][1])
    return readings


def _with_year_first(
    year_last: list[list[datetime | None]], year_first: list[datetime | None], mark: str
) -> list[list[datetime | None]]:
    """The readings of dates such as 26-11-27. Taking the days for years scatters a month over decades."""
    first, last = _days_spanned(year_first), min(map(_days_spanned, year_last))
    if max(first, last) > max(365, FAR_LONGER * min(first, last)):
        return [year_first] if first < last else year_last
    return [*year_last, year_first] if mark == "-" else year_last  # With other marks the year seldom comes first.


def _days_spanned(dates: Sequence[datetime | None]) -> int:
    known = [date for date in dates if date]
    return (max(known) - min(known)).days


def _read_dates(texts: Sequence[str], order: str) -> list[datetime | None]:
    dates = {text: _date(text.strip(), order) for text in dict.fromkeys(texts)}
    return [dates[text] for text in texts]


def _date(text: str, order: str) -> datetime | None:
    from dateutil import parser

    if text.casefold() in MISSING:
        return None
    if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", text):  # A spreadsheet's day number
        return EXCEL_ZERO + timedelta(seconds=round(86400 * float(text.replace(",", "."))))

    def as_iso(match: re.Match[str]) -> str:
        day, month, year = (match.group(1, 3, 4)[order.index(letter)] for letter in "dmy")
        return f"{year if len(year) == 4 else datetime.strptime(year, '%y').year}-{month}-{day} "

    plain = MONTH.sub(lambda match: GERMAN_MONTHS.get(match[1].lower(), match[1]), text)
    plain = NUMERIC_DATE.sub(as_iso, plain).replace("_", " ")
    try:
        with warnings.catch_warnings(action="ignore"):  # Of zones such as CET, which are left as local time
            date, other = (parser.parse(plain, default=datetime(year, year % 10, year % 10)) for year in (2001, 2003))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{text!r} is not a date. Write dates as 2026-03-31.") from error
    if date != other:
        raise InputError(f"{text!r} lacks its day, month or year. Write dates as 2026-03-31.")
    return date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date


def _from_numbers(column: Column) -> Clock:
    name, values, unit, steps = column.name, column.numbers, time_unit(column), first_steps(column)
    if column.unit and not unit and key(column.unit) not in {*INDEX_NAMES, "samples", "counts"}:
        raise InputError(f"{name} is in {column.unit}, but time must be in {', '.join(SECONDS)}.")
    first, rises = values[np.argmax(np.isfinite(values))], steps[steps > 0]
    step = float(np.median(rises)) if len(rises) and not unit else np.inf
    for low, high, scale, value, date in EPOCHS:
        if low < first < high and (SECONDS[unit] == scale if unit else scale <= 1 or step < LONGEST_DAY_STEP):
            zero = date + timedelta(seconds=(first - value) * scale)
            return Clock(f"{name}, a date in steps of {scale:g} s", values - first, scale, zero, column)
    if column.step and not unit:  # Its steps may be the one that the header states, in any unit.
        unit = next((each for each, size in SECONDS.items() if abs(step * size / column.step - 1) < 0.02), None)
    if unit:
        return Clock(f"{name}, in {unit}", values, SECONDS[unit], None, column)
    if column.unit or (not (rises % 1).any() and (step == 1 or key(name) in INDEX_NAMES)):
        return Clock(f"{name}, which counts samples", values / (step if len(rises) else 1), None, None, column)
    return Clock(f"{name}, taken to be in s", values, 1.0, None, column)


def _parse_timestamps(texts: np.ndarray) -> tuple[np.ndarray, bool]:
    """The times, and whether their date is sure. Of day first and month first, the shorter recording is right."""
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # Of zones, which become UTC
        if re.match(r"\d{4}-", texts[0]):
            return texts.astype("datetime64[ns]"), True
    minutes: dict[tuple[str, ...], int] = {}  # Dates are slow to parse, but without their seconds few texts differ.
    which, seconds = np.zeros(len(texts), int), np.full(len(texts), np.nan)
    for row, match in enumerate(map(TIMESTAMP.fullmatch, texts.tolist())):
        if match:
            date, hour, minute, second, fraction, rest = match.groups("")
            hour, minute, second = (minute, second, "0") if date and not hour else (hour or "0", minute, second)
            if date[:-5].isdecimal() and date.endswith(" days"):  # A duration from pandas
                date, hour = "", str(24 * int(date[:-4]) + int(hour))
            which[row] = minutes.setdefault((date, hour, minute, rest.lower()), len(minutes))
            seconds[row] = float(f"{second}.{fraction}")
    if not any(date for date, *_ in minutes):
        hours = [(int(h) % 12 + 12 * ("p" in rest) if "m" in rest else int(h), int(m)) for _, h, m, rest in minutes]
        seconds += np.dot(hours, [3600, 60])[which]
        midnights = np.cumsum(np.diff(seconds, prepend=0) < -12 * 3600)
        return (1e9 * (seconds + 86400 * midnights)).round().astype("timedelta64[ns]"), False
    readings = np.array(
        _readings_of_dates([f"{d} {h}:{m}{rest}".upper() for d, h, m, rest in minutes]), "datetime64[ns]"
    )
    best = min(readings, key=np.ptp)
    is_sure = all((each == best).all() or np.ptp(each) > np.ptp(best) for each in readings)
    return best[which] + (1e9 * seconds).round().astype("timedelta64[ns]"), is_sure
