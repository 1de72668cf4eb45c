"""Each unit's history: every outcome of its files, whether or not it could be judged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from geardiag.diagnosis import Outcome
from geardiag.errors import InputError
from geardiag.fleet.repairs import Repair, read_repairs, repairable
from geardiag.fleet.rows import Row, in_order, rows_by_unit
from geardiag.inference.task import Target
from geardiag.readers.names import listed
from geardiag.readers.sheets import LISTED_BEFORE

RECENT = 60  # Cycles, over which the pace of use is measured


@dataclass(frozen=True)
class Entry:
    """One use of a unit."""

    file: str
    status: str  # Its answer's, or else `incomplete` or `refused`
    answer: dict[str, Any] | None
    age: float  # The unit's count of cycles
    date: datetime | None = None
    repairs: Sequence[Repair] = ()  # Just before it
    cause: str = ""  # Why it has no answer

    @property
    def targets(self) -> dict[str, Any]:
        """Its answer for each target, if they may be relied on."""
        return self.answer["targets"] if self.answer and self.status != "unfamiliar" else {}


@dataclass(frozen=True)
class History:
    unit: str
    entries: Sequence[Entry]
    notes: Sequence[str] = ()
    ends_in_copies: bool = False  # Whether its latest dates have only copies of earlier recordings

    @property
    def cycles_a_day(self) -> float | None:
        """Its recent pace of use, where the dates tell."""
        dated = [entry for entry in self.entries if entry.date]
        for first in (dated[-RECENT:][0], dated[0]) if dated else ():
            if first.date and self.last_date and (days := (self.last_date - first.date).total_seconds() / 86400) >= 1:
                return (dated[-1].age - first.age) / days
        return None

    @property
    def last_date(self) -> datetime | None:
        return next((entry.date for entry in reversed(self.entries) if entry.date), None)


def histories(outcomes: Iterable[Outcome], targets: Sequence[Target]) -> list[History]:
    """Those of the units that the outcomes' sheet names. `targets` are the model's, which a repair may name."""
    return [_history(rows, repairable(targets)) for rows in rows_by_unit(outcomes)]


def _history(rows: Sequence[Row], parts: set[str]) -> History:
    unit = min(row.cells["unit"] for row in rows)
    rows, notes = in_order(rows)
    repairs, remarks = read_repairs(rows, parts)
    copies, ages = _copies(rows), _Ages()
    entries, waiting = [], list[Repair]()
    for position, row in enumerate(rows):
        waiting += repairs.get(position, [])
        if position not in copies:
            age = ages.next(row, is_repaired=bool(waiting))
            entries.append(Entry(row.file, row.status, row.answer, age, row.date, waiting, row.cause))
            waiting = []
    if copies:
        files = listed(dict.fromkeys(rows[position].file for position in sorted(copies)), 3)
        notes.append(f"Copies of an earlier recording count only once: {files}.")
    last, listed_last = entries[-1].date, rows[-1].date
    return History(unit, entries, notes + remarks, bool(last and listed_last and listed_last.date() > last.date()))


def _copies(rows: Sequence[Row]) -> set[int]:
    """The positions of the rows that repeat an earlier cycle's signals, or that list a file again."""
    read = {row.file for row in rows if LISTED_BEFORE not in row.cause}
    copies, contents = set(), set()
    for position, row in enumerate(rows):
        is_listed_again = LISTED_BEFORE in row.cause and row.file in read
        if is_listed_again or (row.content and row.content in contents):
            copies.add(position)
        contents.add(row.content)
    return copies


@dataclass
class _Ages:
    """Gives each row its unit's count of cycles. Every row is one use at least."""

    age: float = 0
    offset: float = 0  # The cycles before the count last started again
    counted: Row | None = None

    def next(self, row: Row, is_repaired: bool) -> float:
        if row.count is not None:
            if self.counted and row.count < (self.counted.count or 0):
                if not is_repaired:
                    raise InputError(
                        f"Row {row.number}: the cycle_count of {row.cells['unit']} falls from {self.counted.count:g} "
                        f"to {row.count:g} at {row.file}. Correct it, or if the count starts again at an overhaul, "
                        "say yes under `repaired` in that row."
                    )
                self.offset = self.age
            self.counted = row
        self.age = max(self.age + 1, self.offset + (row.count or 0))
        return self.age
