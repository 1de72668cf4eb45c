"""Finding a grid's column names and units among titles and export details."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from geardiag.errors import InputError
from geardiag.readers.column import Column
from geardiag.readers.grid import Grid
from geardiag.readers.names import key
from geardiag.readers.numerals import MISSING, is_number, spread
from geardiag.readers.units import is_usual_unit, spell, split_unit

HEAD_ROWS = 200
DATA_RUN = 8  # So many rows of numbers in a row are data, not export details.
UNNAMED = "column_"


def to_columns(grid: Grid, expected: Collection[str] = ()) -> list[Column]:
    """`expected` names mark the header of a table that may hold no numbers, such as a label sheet."""
    numeric = _numeric_columns(grid.cells)
    header = _row_with_names(grid.cells, expected) if expected else None
    if header is None:
        header = _row_above_numbers(grid.cells, numeric)
    blank = [""] * grid.cells.shape[1]
    names, start = (blank, 0) if header is None else (grid.cells[header].tolist(), header + 1)
    units = blank
    if 0 < start < len(grid.cells) and _is_units_row(grid.cells[start].tolist(), numeric):
        units, start = grid.cells[start].tolist(), start + 1
    if start == len(grid.cells):
        raise InputError("it has a header but no rows of data.")
    grid = _without_comments(grid, start) if len(numeric) > 1 else grid
    columns = [_column(grid, i, start, names[i], units[i]) for i in range(len(names))]
    if header is not None:
        _check_alignment(columns[max(i for i, name in enumerate(names) if name) + 1 :], grid.separator)
    return [column for column, name in zip(columns, names, strict=True) if name or column.filled.any()]


def _column(grid: Grid, position: int, start: int, header: str, unit: str) -> Column:
    header = re.sub(r"^[#%]\s*" if position == 0 else "^$", "", header) or f"{UNNAMED}{position + 1}"
    name, stated = split_unit(header)
    cells = grid.cells[start:, position]
    return Column(header, name, stated or spell(unit), cells, grid.rows[start:], grid.decimal)


def _without_comments(grid: Grid, start: int) -> Grid:
    comments = np.strings.startswith(grid.cells[:, 0], "# ") & (np.arange(len(grid.cells)) > start)
    return replace(grid, cells=grid.cells[~comments], rows=grid.rows[~comments]) if comments.any() else grid


def _numeric_columns(cells: np.ndarray) -> list[int]:
    sample = spread(cells[len(cells) // 2 :], 7).T.tolist()
    return [i for i, column in enumerate(sample) if 2 * sum(map(is_number, column)) > len(column)]


def _row_with_names(cells: np.ndarray, expected: Collection[str]) -> int | None:
    keys = {key(name) for name in expected}
    rows = cells[:HEAD_ROWS].tolist()
    matches = [sum(key(re.split(r"[\[(]", cell)[0]) in keys or key(cell) in keys for cell in r) for r in rows]
    return int(np.argmax(matches)) if max(matches) else None


def _row_above_numbers(cells: np.ndarray, numeric: Sequence[int]) -> int | None:
    if not numeric:
        return int(np.argmax((cells[:HEAD_ROWS] != "").sum(axis=1)))
    worded: list[int] = []
    run = 0
    for position, row in enumerate(cells[:HEAD_ROWS]):
        texts = row[numeric].tolist()
        if 2 * sum(map(_is_word, texts)) >= len(texts):
            worded.append(position)
        run = run + 1 if 2 * sum(map(is_number, texts)) > len(texts) and position not in worded else 0
        if run == DATA_RUN:
            break
    # A row of data with a bad cell is no header.
    worded = [row for row in worded if not any(map(is_number, cells[row, numeric].tolist()))] or worded[:1]
    if len(worded) > 1 and worded[-2] == worded[-1] - 1 and _is_units_row(cells[worded[-1]].tolist(), numeric):
        return worded[-2]
    return worded[-1] if worded else None


def _is_word(cell: str) -> bool:
    return cell.casefold() not in MISSING and not is_number(cell)


def _is_units_row(row: Sequence[str], numeric: Sequence[int]) -> bool:
    cells = [row[i] for i in numeric if row[i]]
    if not cells or any(map(is_number, cells)):
        return False
    known = [is_usual_unit(cell) or cell[0] in "[(" for cell in row if cell]
    return 2 * sum(known) > len(known) or (len(known) > 2 and any(known) and len(set(cells)) < len(cells))


def _check_alignment(past_header: Sequence[Column], separator: str | None) -> None:
    """Numbers past the last name mean that a row's cells have moved out from under their names."""
    for column in past_header if separator else ():
        stray = np.flatnonzero(~np.isnan(column.numbers))
        if len(stray) == len(column) or (len(stray) and separator == ","):
            raise InputError(
                f"row {column.rows[stray[0]]} has more values than the header has names. "
                "Name every column, and separate with semicolons if numbers hold commas."
            )
