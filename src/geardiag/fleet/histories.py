"""Each unit's diagnosed cycles in the order of its life, from a sheet of files."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from typing import Any

from geardiag.errors import InputError
from geardiag.readers.batch import Diagnosis
from geardiag.readers.clock import parse_dates
from geardiag.readers.names import key, label_key, listed, natural_order

NOT_REPAIRED = {"", "0", "0.0", "no", "n", "false", "f", "-", "none", "nan", "n/a", "na", "nein", "falsch", "non"}
RECENT = 60  # Cycles, over which the pace of use is measured


@dataclass(frozen=True)
class Entry:
    """One diagnosed cycle of a unit."""

    file: str
    answer: dict[str, Any]
    age: float  # The unit's count of cycles
    date: datetime | None = None
    repair: str = ""  # What the sheet says was repaired just before it


@dataclass(frozen=True)
class History:
    unit: str
    entries: Sequence[Entry]
    notes: Sequence[str] = ()

    @property
    def cycles_a_day(self) -> float | None:
        """Its recent pace of use, where the dates tell."""
        last = self.entries[-1]
        for first in (self.entries[-RECENT:][0], self.entries[0]):
            if first.date and last.date and (days := (last.date - first.date).total_seconds() / 86400) >= 1:
                return (last.age - first.age) / days
        return None


@dataclass(frozen=True)
class _Row:
    """A diagnosis without its signals, and with its sheet's cells by `key`."""

    file: str
    answer: dict[str, Any]
    cells: dict[str, str]
    timestamp: datetime | None
    date: datetime | None = None

    @property
    def count(self) -> float | None:
        if not (text := self.cells.get("cyclecount")):
            return None
        if not text.removesuffix(".0").isdecimal():
            raise InputError(f"The cycle_count of {self.file} is {text!r}, which is no whole number.")
        return float(text)


def histories(diagnoses: Iterable[Diagnosis]) -> list[History]:
    """Those of the units that the diagnoses' sheet names."""
    rows = []
    for each in diagnoses:
        cells = {key(name): cell.strip() for name, cell in each.read.sheet_row.items()}
        if "unit" not in cells:
            others = f" Its other columns are {listed(each.read.sheet_row)}." if cells else ""
            raise InputError(f"A trend needs a sheet with the columns `file` and `unit`.{others}")
        if not cells["unit"]:
            raise InputError(f"The sheet names no unit for {each.read.file}.")
        rows.append(_Row(each.read.file, each.answer, cells, each.read.timestamp))
    try:
        dates = parse_dates([row.cells.get("date", "") for row in rows])
    except InputError as error:
        raise InputError(f"In the sheet's dates, {error}") from error
    units: dict[str, list[_Row]] = {}
    for row, date in zip(rows, dates, strict=True):
        units.setdefault(label_key(row.cells["unit"]), []).append(replace(row, date=date or row.timestamp))
    return [_history(own) for own in units.values()]


def _history(rows: Sequence[_Row]) -> History:
    unit, notes = min(row.cells["unit"] for row in rows), []
    counted, dated = ([row for row in rows if getattr(row, name) is not None] for name in ("count", "date"))
    for name, known in (("cycle_count", counted), ("date", [] if counted else dated)):
        if 0 < len(known) < len(rows):
            lacking = next(row.file for row in rows if row not in known)
            raise InputError(f"{lacking} has no {name}, so its place in the history of {unit} is not known.")
    # The sheet's `cycle` and then the files' names settle ties, whatever the rows' order.
    by_name = sorted(rows, key=lambda row: (natural_order(row.cells.get("cycle", "")), natural_order(row.file)))
    if counted:
        rows = sorted(by_name, key=lambda row: row.count or 0)
    elif dated:
        rows = sorted(by_name, key=lambda row: (row.date, row.timestamp or row.date))
    elif len({row.cells.get("cycle") for row in rows}) == len(rows):
        rows = by_name
    elif [row.file for row in rows] != [row.file for row in by_name]:
        notes.append("With no dates, its cycles are taken in the order of the sheet's rows, and not of their names.")
    entries, age = [], 0.0
    for row, repair in zip(rows, _repairs(rows), strict=True):
        age = max(age + 1, row.count or -math.inf)
        entries.append(Entry(row.file, row.answer, age, row.date, repair))
    return History(unit, entries, notes)


def _repairs(rows: Sequence[_Row]) -> list[str]:
    """By cycle, what was repaired just before it. A mark that is repeated down the rows is one repair."""
    repairs, position = [""] * len(rows), 0
    for mark, run in groupby(row.cells.get("repaired", "") for row in rows):
        if mark.casefold() not in NOT_REPAIRED:
            day = _as_date(mark, rows) if all(row.date for row in rows) else None
            first = next((n for n, row in enumerate(rows) if row.date and row.date >= day), None) if day else position
            if first is not None:
                repairs[first] = mark
        position += len(list(run))
    return repairs


def _as_date(mark: str, rows: Sequence[_Row]) -> datetime | None:
    """The day that the mark is, if it is one. The sheet's dates tell whether the day or the month comes first."""
    try:
        return parse_dates([mark, *(row.cells.get("date", "") for row in rows)])[0]
    except InputError:
        return None
