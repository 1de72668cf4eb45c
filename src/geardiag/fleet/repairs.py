"""What a sheet's `repaired` column says. Only what is plainly a repair may clear a warning."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

from geardiag.errors import InputError
from geardiag.fleet.rows import Row
from geardiag.inference.task import Target, part_names
from geardiag.readers.clock import are_dates, parse_dates
from geardiag.readers.names import key

YES = {"yes", "y", "true", "t", "1", "1.0", "x", "✓", "✔", "repaired", "ja", "j", "wahr", "oui", "vrai", "si", "sí"}
NO = {"", "0", "0.0", "no", "n", "false", "f", "-", "none", "nan", "n/a", "na", "nein", "falsch", "non"}
BESIDE_PARTS = {"and", "the", "yes", "new", "repaired", "replaced", "renewed", "fixed", "changed"}


@dataclass(frozen=True)
class Repair:
    parts: frozenset[str] = frozenset()  # With none named, all was repaired.

    def covers(self, *names: str) -> bool:
        return not self.parts or not self.parts.isdisjoint(names)


def repairable(targets: Sequence[Target]) -> set[str]:
    """The names that a repair may have: a gear's parts, or else each target and each class of fault."""
    faults = {name for target in targets for name in target.classes if name != target.healthy_class}
    return part_names(targets) or faults | {target.name for target in targets}


def read_repairs(rows: Sequence[Row], names: set[str]) -> tuple[dict[int, list[Repair]], list[str]]:
    """By position, the repairs just before that row; and a note for each text that changes nothing.

    A mark that is repeated down the rows is one repair.
    """
    repairs, notes, position = dict[int, list[Repair]](), [], 0
    for mark, run in groupby(row.cells.get("repaired", "") for row in rows):
        word = mark.casefold().removesuffix(".")
        if word in NO:
            pass
        elif word in YES or (parts := _parts_named(mark, names)):
            repairs.setdefault(position, []).append(Repair() if word in YES else Repair(parts))
        elif not are_dates([mark]):
            notes.append(f'Row {rows[position].number} says "{mark}" under repaired, which restarts nothing.')
        elif (first := _first_after(mark, rows, position)) < len(rows):
            repairs.setdefault(first, []).append(Repair())
        else:
            notes.append(f"No cycle has been recorded since its repair on {mark}.")
        position += len(list(run))
    return repairs, notes


def _parts_named(mark: str, names: Iterable[str]) -> frozenset[str]:
    """The parts, if the text says no more than that they were repaired."""
    rest, named = mark.casefold(), set()
    for name in sorted(filter(key, names), key=len, reverse=True):
        spelt = r"[\s_-]*".join(map(re.escape, key(name)))
        rest, count = re.subn(rf"(?<!\w){spelt}(?!\w)", " ", rest)
        if count:
            named.add(name)
    return frozenset(named if set(re.findall(r"[^\s,;:+&/.]+", rest)) <= BESIDE_PARTS else ())


def _first_after(mark: str, rows: Sequence[Row], position: int) -> int:
    """The position of the first row after a repair's date, or else that of the mark if the dates cannot tell."""
    with suppress(InputError):  # The sheet's dates tell whether the day or the month comes first.
        day = parse_dates([mark, *(row.cells["date"] for row in rows)])[0]
        marked = rows[position].date
        if day and any(row.date for row in rows) and not (marked and marked.date() == day.date()):
            return next((n for n, row in enumerate(rows) if row.date and row.date >= day), len(rows))
    return position
