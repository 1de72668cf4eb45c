"""Named columns, which are what every file format is read into, and the numbers in their cells."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Self

import numpy as np

from geardiag.errors import InputError
from geardiag.inference.task import Channel
from geardiag.readers.names import key
from geardiag.units import spell, split_suffix, split_unit

TEXT = np.dtype(object)  # Cells that share a string are far quicker and smaller than NumPy's own strings.
LARGEST = float(np.finfo(np.float32).max)
MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "<na>", "nat"}
TRUTHS = {"true": 1.0, "false": 0.0, "wahr": 1.0, "falsch": 0.0}
GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, '’])\d{3}(\1\d{3})*(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. '’])\d{3}(\1\d{3})*(,\d*)?"),
}

Rows = slice | np.ndarray
ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Column:
    header: str  # As the file has it, unit and all
    name: str
    unit: str | None
    cells: np.ndarray  # Numbers, timestamps or text
    rows: np.ndarray  # Each cell's row in the file, counted from 1
    words: Mapping[int, str] = field(default_factory=dict)  # By row: the text that stood among numbers
    decimal: str | None = "."  # The file's mark, if it shows one
    group: str = ""  # The TDMS or MDF group, or the MATLAB struct
    step: float | None = None  # Seconds a sample, where the file states it
    offset: float = 0.0  # And the time of the first

    @classmethod
    def of(cls, header: str, cells: np.ndarray, unit: str = "", rows: np.ndarray | None = None, **rest: Any) -> Self:
        if cells.dtype.kind not in "biufmMO":
            cells = np.array([str(cell).strip(" \0") for cell in cells], TEXT)
        name, stated = split_unit(header)
        rows = np.arange(1, len(cells) + 1, dtype=np.int32) if rows is None else rows
        return cls(header, name, stated or spell(unit), cells, rows, **rest)

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, rows: Rows) -> Self:
        return self if rows is ALL else replace(self, cells=self.cells[rows], rows=self.rows[rows])

    @property
    def is_text(self) -> bool:
        return self.cells.dtype.kind == "O"

    @cached_property
    def numbers(self) -> np.ndarray:
        """NaN where a cell holds no number."""
        if self.is_text:
            return to_numbers(self.cells, self.decimal)
        return np.full(len(self), np.nan) if self.cells.dtype.kind in "mM" else np.asarray(self.cells, np.float64)

    @cached_property
    def filled(self) -> np.ndarray:
        if not self.is_text:
            return ~np.isnan(self.cells) | np.isin(self.rows, list(self.words))
        starts, lengths = runs(self.cells)
        return np.repeat([cell.casefold() not in MISSING for cell in self.cells[starts].tolist()], lengths)

    def unit_as(self, channel: Channel) -> str | None:
        """Its unit, which may be the end of its name if the rest is the channel's."""
        is_suffixed = key(channel.name) not in (key(self.name), key(self.header))
        return self.unit or (split_suffix(self.name)[1] if is_suffixed else None)

    def text(self, position: int) -> str:
        """A cell as the file has it, but for the digits of a number."""
        return self.words.get(int(self.rows[position])) or str(self.cells[position]).replace("e+", "e")

    def labels(self) -> list[str]:
        """Cells as names: `100.0` is `100`, and a missing one is empty."""
        texts = [self.text(i) for i in range(len(self))] if self.words else list(map(str, self.cells))
        tidy = {text: _tidy_label(text, self.decimal) for text in set(texts)}
        return [tidy[text] for text in texts]

    def require_numbers(self) -> np.ndarray:
        bad = np.flatnonzero(~(np.abs(self.numbers) <= LARGEST))
        if len(bad):
            others = f" ({len(bad) - 1:,} more rows are bad too)" if len(bad) > 1 else ""
            raise InputError(f"row {self.rows[bad[0]]}: {self.name} {describe_bad_cell(self.text(bad[0]))}{others}.")
        return self.numbers


@dataclass(frozen=True)
class Table:
    """What a file holds."""

    columns: list[Column]
    header: str  # Where the names and units were found, in words
    started: datetime | None = None  # When its time was zero
    left_out: dict[str, str] = field(default_factory=dict)  # A worksheet, group or variable: why
    notes: list[str] = field(default_factory=list)  # What every answer should tell, such as rows that were left out
    problem: str | None = None  # Why its names cannot be trusted

    def find(self, channel: Channel) -> Column | None:
        """The column for a channel. `pressure_psi` will do for a `pressure` that has a unit."""
        if (column := find_column(self.columns, channel.name)) is not None or not channel.unit:
            return column
        return next((each for each in self.columns if key(split_suffix(each.name)[0]) == key(channel.name)), None)


def find_column(columns: Iterable[Column], *names: str) -> Column | None:
    """The column with the first of these names that any has."""
    for name in names:
        found = [column for column in columns if key(name) in (key(column.name), key(column.header))]
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are named {name}. Rename all but one.")
        if found:
            return found[0]
    return None


def runs(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal cells starts, and its length."""
    differs = cells[1:] != cells[:-1]
    if cells.dtype.kind == "f":
        differs &= ~(np.isnan(cells[1:]) & np.isnan(cells[:-1]))
    starts = np.flatnonzero(np.append(len(cells) > 0, differs))
    return starts, np.diff(starts, append=len(cells))


def spread(count: int, most: int) -> list[int]:
    """At most `most` positions from all over `count`. An even stride could miss a channel in every tenth row."""
    golden_ratio = (5**0.5 - 1) / 2
    return sorted({int(n * golden_ratio % 1 * count) for n in range(1, most + 1)} if count > most else range(count))


def describe_bad_cell(cell: str) -> str:
    if cell.casefold() in MISSING:
        return "has a gap: the value is missing"
    if is_number(cell) and "," in cell:
        return f"is {cell!r}, whose decimal mark is unclear; save numbers with one mark and no grouping"
    return f"is {cell[:40]!r}, which is not a usable number"


def parse_number(text: str, decimal: str) -> float:
    """NaN where the text is no number."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("+ ", "+").replace("- ", "-")
    if GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^\d+\-{decimal}]", "", text)
    if "_" in text or (decimal == "," and "." in text):
        return np.nan
    try:
        return float(text.replace(decimal, "."))
    except ValueError:
        return TRUTHS.get(text.casefold(), np.nan)


def is_number(text: str) -> bool:
    return any(not np.isnan(parse_number(text, mark)) for mark in GROUPED)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells prove, such as `0,5` and `12.25`. `1,234` proves nothing."""
    marked = [cell for cell in cells if "." in cell or "," in cell]
    votes = sum(int(np.isnan(parse_number(cell, ","))) - int(np.isnan(parse_number(cell, "."))) for cell in marked)
    return None if votes == 0 or (votes == -1 and len(marked) > 9) else "." if votes > 0 else ","


def to_numbers(cells: np.ndarray, decimal: str | None) -> np.ndarray:
    """Text as float64. `decimal` is the file's mark; without one, `1,234` is ambiguous and gives NaN."""
    if decimal != ",":
        try:
            return cells.astype(np.float64)
        except ValueError:
            pass
    starts, lengths = runs(cells)
    texts = cells[starts].tolist()
    decimal = decimal_mark(texts[i] for i in spread(len(texts), 50)) or decimal
    parsed = {c: parse_number(c, decimal or ".") if decimal or "," not in c else np.nan for c in set(texts)}
    return np.repeat(np.array([parsed[text] for text in texts], float), lengths)


def _tidy_label(text: str, decimal: str | None) -> str:
    text = " ".join(text.split())
    if decimal == "," and re.fullmatch(r"-?\d+,\d+", text):
        text = text.replace(",", ".")
    return "" if text.casefold() in MISSING else re.sub(r"^(-?\d+)\.0+$", r"\1", text)
