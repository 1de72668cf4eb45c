"""The outcomes of a fleet's sheet, by unit and in the order of each unit's life."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Any

from geardiag.diagnosis import Diagnosis, Outcome, status_of
from geardiag.errors import InputError
from geardiag.readers.clock import are_dates, parse_dates
from geardiag.readers.column import is_number
from geardiag.readers.names import key, label_key, listed, natural_order

KNOWN_COLUMNS = ("unit", "date", "cycle", "cyclecount", "repaired")
DATE_WORDS = ("date", "datum", "day", "time")
THOUSANDS = re.compile(r"(?!\d+[.,]000$)[1-9]\d{0,2}([.,'\s]\d{3})+")  # 12.000 may be twelve.
PLAIN_NUMBER = re.compile(r"\d+(\.\d{1,2}|(\.\d+)?[eE]\+?\d+)?")
FEW_FALLS = 1 / 8  # Of a count's steps. With more, the rows are merely shuffled.


@dataclass(frozen=True)
class Row:
    """An outcome without its signals, and with its sheet's cells by `key`."""

    number: int  # In the sheet. A log's cycles share one.
    file: str
    status: str
    answer: dict[str, Any] | None
    cause: str  # Why it has no answer
    content: str | None  # A hash of its signals
    cells: dict[str, str]
    timestamp: datetime | None
    date: datetime | None = None

    @property
    def count(self) -> float | None:
        if not (text := self.cells.get("cyclecount")):
            return None
        if THOUSANDS.fullmatch(text):
            return float(re.sub(r"\D", "", text))
        if not (PLAIN_NUMBER.fullmatch(text) and float(text).is_integer()):
            raise InputError(f"The cycle_count of {self.file} is {text!r}. Write it as a plain whole number.")
        return float(text)


def rows_by_unit(outcomes: Iterable[Outcome]) -> list[list[Row]]:
    """Each unit's rows as the sheet has them, with their dates."""
    rows = sorted(map(_row_of, outcomes), key=lambda row: row.number)
    if not rows:
        raise InputError("The sheet lists no file.")
    column = _date_column(rows)
    try:
        dates = parse_dates([row.cells.get(column, "") for row in rows])
    except InputError as error:
        raise InputError(f"In the sheet's dates, {error}") from error
    units: dict[str, list[Row]] = {}
    for row, date in zip(rows, dates, strict=True):
        cells = row.cells | {"date": row.cells.get(column, "")}
        units.setdefault(label_key(cells["unit"]), []).append(replace(row, date=date or row.timestamp, cells=cells))
    return list(units.values())


def in_order(rows: Sequence[Row]) -> tuple[list[Row], list[str]]:
    """One unit's rows from first to last, and a note if that order is assumed."""
    is_counted = any(row.count is not None for row in rows)
    is_dated = any(row.date for row in rows)
    if not (is_counted or is_dated):
        return _without_dates(rows)
    placed, unplaced = list[Row](), list[Row]()
    for row in rows:
        if (row.count if is_counted else row.date) is not None:
            placed.append(row)
        elif row.answer is None:
            unplaced.append(row)
        else:
            lacking, unit = "cycle_count" if is_counted else "date", row.cells["unit"]
            raise InputError(f"{row.file} has no {lacking}, so its place in the history of {unit} is not known.")
    ordered = _sorted(placed)
    # What has no place stays between its neighbours if they are in order. Or else it may be the latest.
    return (list(rows) if ordered == placed else [*ordered, *unplaced]), []


def _row_of(outcome: Outcome) -> Row:
    read = outcome.read if isinstance(outcome, Diagnosis) else outcome
    cells = {key(name): cell.strip() for name, cell in read.sheet_row.items()}
    if read.row is None and not isinstance(outcome, Diagnosis):
        raise InputError(f"{outcome.title}: {outcome.message}")
    if read.row is None or "unit" not in cells:
        others = f" Its other columns are {listed(read.sheet_row)}." if cells else ""
        raise InputError(f"A trend needs a sheet with the columns `file` and `unit`.{others}")
    if not cells["unit"]:
        raise InputError(f"The sheet names no unit for {read.file}, in row {read.row}.")
    if isinstance(outcome, Diagnosis):
        content = hashlib.blake2b(outcome.read.signals.tobytes(), digest_size=16).hexdigest()
        return Row(read.row, read.file, status_of(outcome), outcome.answer, "", content, cells, read.timestamp)
    status = "incomplete" if status_of(outcome) == "incomplete" else "refused"
    return Row(read.row, read.file, status, None, outcome.message, None, cells, read.timestamp)


def _date_column(rows: Sequence[Row]) -> str:
    """`date`, or else the one other column whose dates change over a unit's life, unless the files tell theirs."""
    if any(row.cells.get("date") for row in rows) or all(row.timestamp for row in rows if row.answer):
        return "date"
    found = [name for name in rows[0].cells if name not in KNOWN_COLUMNS and _holds_dates_of_cycles(name, rows)]
    if len(found) > 1:
        raise InputError(f"The sheet has dates in {listed(found)}. Say which to use, as in --rename {found[0]}=date.")
    return found[0] if found else "date"


def _holds_dates_of_cycles(column: str, rows: Sequence[Row]) -> bool:
    filled = [(row.cells["unit"], row.cells[column]) for row in rows if row.cells.get(column)]
    texts = [text for _, text in filled]
    changes_within_a_unit = len(set(filled)) > len({unit for unit, _ in filled})
    if 2 * len(filled) <= len(rows) or not changes_within_a_unit:
        return False
    is_named_as_dates = any(word in column for word in DATE_WORDS)
    if any(map(is_number, texts)) and not is_named_as_dates:  # A spreadsheet's day numbers look like any others.
        return False
    return are_dates(texts)


def _sorted(rows: list[Row]) -> list[Row]:
    """Rows that each have a date or a count."""
    by_name = _by_name(rows)
    if all(row.date for row in rows):
        # Among the cycles of a day, one whose file told no time may be the latest.
        return sorted(by_name, key=lambda row: (row.date, row.count or 0, row.timestamp or datetime.max))
    if rows == by_name and 0 < _falls(rows) <= FEW_FALLS * len(rows):
        return rows  # The rows and the names agree on an order, in which the count starts again.
    return sorted(by_name, key=lambda row: row.count or 0)


def _by_name(rows: Sequence[Row]) -> list[Row]:
    """By the sheet's `cycle` and then the files' names, which settle ties whatever the rows' order."""
    return sorted(rows, key=lambda row: (natural_order(row.cells.get("cycle", "")), natural_order(row.file)))


def _falls(rows: Sequence[Row]) -> int:
    return sum((after.count or 0) < (before.count or 0) for before, after in pairwise(rows))


def _without_dates(rows: Sequence[Row]) -> tuple[list[Row], list[str]]:
    by_name = _by_name(rows)
    if len({row.cells.get("cycle") for row in rows}) == len({row.number for row in rows}):
        return by_name, []
    files, named = ([*dict.fromkeys(row.file for row in each)] for each in (rows, by_name))
    if files == named:
        return list(rows), []
    if len(files) > 2 and files == named[::-1]:
        raise InputError(
            f"The rows of {rows[0].cells['unit']} run against their files' names, from {files[0]} to {files[-1]}, so "
            "the newest may come first. Add a column `date` or `cycle_count`."
        )
    return list(rows), ["With no dates, its cycles are taken in the order of the sheet's rows, and not of their names."]
