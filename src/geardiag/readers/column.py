"""A named column, which is what every file format is read into."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from geardiag.errors import InputError
from geardiag.readers.names import key, renamed
from geardiag.readers.numerals import MISSING, TEXT, is_number, to_numbers
from geardiag.readers.units import spell, split_unit

LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True, eq=False)
class Column:
    header: str  # As the file has it, unit and all
    name: str
    unit: str | None
    cells: np.ndarray  # Text, numbers or timestamps
    rows: np.ndarray  # Each cell's row in the file, counted from 1
    decimal: str | None = "."
    step: float | None = None  # Seconds a sample, where the format states it

    @classmethod
    def from_array(cls, header: str, cells: np.ndarray, unit: str = "", step: float | None = None) -> Self:
        if cells.dtype.kind not in "biufmM":
            cells = np.array(["" if cell is None else str(cell).strip() for cell in cells], TEXT)
        name, stated = split_unit(header)
        return cls(header, name, stated or spell(unit), cells, np.arange(1, len(cells) + 1), step=step)

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, positions: np.ndarray | slice) -> Self:
        return replace(self, cells=self.cells[positions], rows=self.rows[positions])

    @property
    def is_text(self) -> bool:
        return self.cells.dtype.kind == "T"

    @cached_property
    def numbers(self) -> np.ndarray:
        """NaN where a cell holds no number."""
        if self.is_text:
            return to_numbers(self.cells, self.decimal)
        return np.full(len(self), np.nan) if self.cells.dtype.kind in "mM" else self.cells.astype(np.float64)

    @cached_property
    def filled(self) -> np.ndarray:
        if not self.is_text:
            return ~np.isnan(self.cells)
        filled = self.cells != ""
        doubtful = np.flatnonzero(filled & np.isnan(self.numbers))
        filled[doubtful] = [cell.casefold() not in MISSING for cell in self.cells[doubtful].tolist()]
        return filled

    def labels(self) -> list[str]:
        """Cells as names: `100.0` is `100`, and a missing one is empty."""
        texts = self.cells.astype(TEXT).tolist()
        tidy = {text: _tidy_label(text, self.decimal) for text in set(texts)}
        return [tidy[text] for text in texts]

    def require_numbers(self) -> np.ndarray:
        bad = np.flatnonzero(~(np.abs(self.numbers) <= LARGEST))
        if len(bad):
            others = f" ({len(bad) - 1:,} more rows are bad too)" if len(bad) > 1 else ""
            cause = describe_bad_cell(str(self.cells[bad[0]]))
            raise InputError(f"row {self.rows[bad[0]]}: {self.name} {cause}{others}.")
        return self.numbers


def describe_bad_cell(cell: str) -> str:
    if cell.casefold() in MISSING:
        return "has a gap: the value is missing" if not cell else f"has a gap: the value is {cell!r}"
    if is_number(cell) and re.fullmatch(r"[-+\d.,]+", cell):
        return f"is {cell!r}, whose decimal mark is unclear; save numbers with one mark and no grouping"
    return f"is {cell[:40]!r}, which is not a usable number"


def apply_names(columns: Sequence[Column], rename: Mapping[str, str]) -> list[Column]:
    """Rename columns, and let `p (A)` and `p (B)` keep the brackets that tell them apart."""
    stems = Counter(key(header.split("(")[0]) for header in {column.header for column in columns})
    named = []
    for column in columns:
        if column.header.endswith(")") and stems[key(column.header.split("(")[0])] > 1:
            column = replace(column, name=column.header, unit=None)
        new = renamed(column.header, rename)
        named.append(replace(column, name=renamed(column.name, rename) if new == column.header else new))
    return named


def find_column(columns: Iterable[Column], *names: str) -> Column | None:
    """The column with the first of these names that any has."""
    for name in names:
        found = [column for column in columns if key(name) in (key(column.name), key(column.header))]
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are named {name}. Rename all but one.")
        if found:
            return found[0]
    return None


def _tidy_label(text: str, decimal: str | None) -> str:
    text = " ".join(text.split())
    if decimal == "," and re.fullmatch(r"-?\d+,\d+", text):
        text = text.replace(",", ".")
    return "" if text.casefold() in MISSING else re.sub(r"^(-?\d+)\.0+$", r"\1", text)
