"""Time in a recording: seconds, timestamps or a sample index."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from geardiag.errors import InputError
from geardiag.readers.column import Column, find_column
from geardiag.readers.header import UNNAMED
from geardiag.readers.names import key
from geardiag.readers.units import SECONDS, split_suffix

TIME_NAMES = ["time", "elapsedtime", "elapsed", "seconds", "reltime", "tout", "xvalue", "timestamp", "datetime"]
INDEX_NAMES = ["sample", "sampleindex", "sampleno", "samplenumber", "index", "idx", "row", "indexlevel0"]
GAP_STEPS = 5  # A steady clock that jumps by more steps than this has lost data.
EPOCH_UNITS = {1e17: "ns", 1e14: "us", 1e11: "ms"}  # Times since 1970 give their unit away by their size.
WITH_SECONDS = r"(\d:\d\d):([0-5]\d(?:\.\d+)?)"


@dataclass(frozen=True)
class Clock:
    times: np.ndarray  # From the first sample
    in_seconds: bool  # Otherwise in samples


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
