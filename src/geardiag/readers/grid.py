"""The cells of delimited text and workbooks."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from bs4 import UnicodeDammit

from geardiag.errors import InputError
from geardiag.readers import limits
from geardiag.readers.numerals import TEXT, decimal_mark, is_number, spread

ENCODINGS = ["utf-8", "windows-1252"]  # In this order, unless a byte-order mark says otherwise
SEPARATORS = "\t;|,"  # Commas come last, because they may be decimal marks.
ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Grid:
    """Cells as text, without empty rows."""

    cells: np.ndarray
    rows: np.ndarray  # Each row's number in the file
    decimal: str | None
    separator: str | None = None


def read_text_grid(path: Path) -> Grid:
    decoded = UnicodeDammit(path.read_bytes() or b"\n", user_encodings=ENCODINGS)  # It fails on no bytes.
    text = decoded.unicode_markup or ""
    if decoded.contains_replacement_characters or "\0" in text.partition("\n")[0]:
        raise InputError("it is not text in UTF-8, UTF-16 with a byte-order mark, or Windows-1252.")
    return parse_text(text)


def parse_text(text: str) -> Grid:
    lines = text.splitlines(keepends=True)
    separator = _separator([line for line in lines[:300] if line.strip()][-20:])
    if separator == " ":
        lines = [re.sub(r"\s+(?=[\[(])", "", line).strip() for line in lines]
    cells, rows = _stack(_split(lines, separator))
    sample = spread(spread(cells, 20).T, 50).ravel().tolist()
    usual = {";": ",", ",": "."}.get(separator) if any("," in cell for cell in sample) else None
    return Grid(cells, rows, decimal_mark(sample) or usual, separator)


def read_workbook_grid(path: Path) -> Grid:
    """The worksheet with the most cells, since the others are usually notes."""
    import openpyxl

    with ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    limits.check_size(unpacked, limits.MAX_FILE_BYTES, "unpacked bytes")
    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = {sheet.title: _stack(_worksheet_rows(sheet)) for sheet in book.worksheets}
    title = max(sheets, key=lambda name: sheets[name][0].size)
    cells, rows = sheets[title]
    for other, (rival, _) in sheets.items():
        if other != title and rival.size and np.array_equal(rival[0], cells[0]):
            raise InputError(f"worksheets {title} and {other} have the same columns. Save each as a file.")
    return Grid(cells, rows, decimal_mark(spread(spread(cells, 20).T, 50).ravel().tolist()) or ".")


def _worksheet_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    for row in sheet.iter_rows(values_only=True):
        yield ["" if value is None else str(value) for value in row]


def _separator(lines: Sequence[str]) -> str:
    """The separator: of those in most lines, the one that leaves the most numbers whole."""
    tables = {separator: list(_split(lines, separator)) for separator in SEPARATORS}
    usable = [mark for mark, rows in tables.items() if 2 * sum(len(row) > 1 for row in rows) > len(rows)]
    if usable in ([], [","]) and lines and _is_spaced(lines[len(lines) // 2], has_commas=bool(usable)):
        return " "
    return max(usable or [","], key=lambda mark: sum(is_number(c) for r in tables[mark][-3:] for c in r[:9]))


def _is_spaced(line: str, has_commas: bool) -> bool:
    words = line.split()[:20]
    numbers = sum(is_number(word) and not word.endswith(",") for word in words)
    return numbers > 1 and (numbers == len(words) or not has_commas)


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _stack(rows: Iterator[list[str]]) -> tuple[np.ndarray, np.ndarray]:
    """Ragged rows as one array, and the numbers of those that are not empty."""
    blocks: list[np.ndarray] = [np.empty((0, 1), TEXT)]
    height, width = 0, 1
    while block := list(islice(rows, ROWS_AT_ONCE)):
        height, width = height + len(block), max(width, *map(len, block))
        limits.check_size(height * width, limits.MAX_FILE_VALUES, "or more cells")
        even = chain.from_iterable(row if len(row) == width else row + [""] * (width - len(row)) for row in block)
        blocks.append(np.array(list(map(str.strip, even)), TEXT).reshape(-1, width))
    cells = np.concatenate([_widen(block, width) for block in blocks])
    used = (cells != "").any(axis=1)
    return cells if used.all() else cells[used], np.flatnonzero(used) + 1


def _widen(block: np.ndarray, width: int) -> np.ndarray:
    lacking = width - block.shape[1]
    return np.hstack([block, np.full((len(block), lacking), "", TEXT)]) if lacking else block
