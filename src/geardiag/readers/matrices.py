"""The layout with one matrix a channel and one row a cycle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from geardiag.inference.task import Channel
from geardiag.readers import limits
from geardiag.readers.column import LARGEST, Column, describe_bad_cell
from geardiag.readers.formats import read_file
from geardiag.readers.grid import Grid
from geardiag.readers.names import key, renamed
from geardiag.readers.numerals import TEXT, is_number, spread, to_numbers
from geardiag.readers.recording import CYCLE_NAMES
from geardiag.readers.resample import resample
from geardiag.readers.units import convert, split_unit

ID_HEADERS = {"", "id", "index", *map(key, CYCLE_NAMES)}
ROWS_AT_ONCE = 128


@dataclass(frozen=True)
class Matrix:
    path: Path
    name: str
    unit: str | None
    values: np.ndarray  # (cycles, samples)
    problems: Mapping[int, str]  # What is wrong with a cycle, by its position

    @property
    def width(self) -> int:
        return self.values.shape[1]


def channel_name(label: str, rename: Mapping[str, str]) -> tuple[str, str | None]:
    name, unit = split_unit(label)
    return renamed(name, rename), unit


def read_matrices(path: Path, rename: Mapping[str, str]) -> list[Matrix]:
    """The file's matrix, named by the file, or a MATLAB file's several. A file of text gives none."""
    content = read_file(path)
    if isinstance(content, Grid):
        return _from_grid(content, path, rename)
    arrays = [column for column in content if column.cells.ndim == 2]
    if len(arrays) > 1:
        return [_matrix(path, array.header, rename, array.cells, array.rows) for array in arrays]
    if arrays or (len(content) == 1 and path.suffix.lower() == ".mat"):
        values = arrays[0].cells if arrays else content[0].numbers[None]
        return [_matrix(path, path.stem, rename, values, np.arange(1, len(values) + 1))]
    return _from_columns(content, path, rename)


def stack(matrices: Sequence[Matrix], channels: Sequence[Channel]) -> np.ndarray:
    """Float32 (cycles, channels, samples). Every row spans the same time, at the widest matrix's rate."""
    cycles, width = len(matrices[0].values), max(matrix.width for matrix in matrices)
    limits.check_size(width, limits.MAX_SAMPLES, "samples in a cycle")
    limits.check_table_size(cycles, len(channels), width)
    signals = np.empty((cycles, len(channels), width), np.float32)
    for position, (matrix, channel) in enumerate(zip(matrices, channels, strict=True)):
        times = np.arange(matrix.width) * _stride(matrix.width, width)
        for start in range(0, cycles, ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            values = convert(matrix.values[rows].astype(np.float64), matrix.unit, channel.unit, matrix.name)
            signals[rows, position] = resample(times, values, 1.0, width)
    return signals


def _stride(width: int, widest: int) -> float:
    """601 samples beside 6,001 include the last moment, while 600 beside 6,000 do not."""
    includes_end = width > 1 and widest % width and (widest - 1) % (width - 1) == 0
    return (widest - 1) / (width - 1) if includes_end else widest / width


def _from_columns(columns: Sequence[Column], path: Path, rename: Mapping[str, str]) -> list[Matrix]:
    columns = [column for column in columns if key(column.name) not in {*ID_HEADERS, "indexlevel0"}]
    if len({len(column) for column in columns}) != 1 or any(column.is_text for column in columns):
        return []
    if _is_table_header([column.name for column in columns]):
        return []
    values = np.column_stack([column.numbers for column in columns])
    return [_matrix(path, path.stem, rename, values, columns[0].rows)]


def _from_grid(grid: Grid, path: Path, rename: Mapping[str, str]) -> list[Matrix]:
    used = np.flatnonzero((grid.cells != "").any(axis=0))
    cells = grid.cells[:, used[0] : used[-1] + 1]
    start = next((i for i, row in enumerate(cells[:50]) if _is_mostly_numbers(row)), None)
    if start is None or (start and _is_table_header(cells[start - 1])):
        return []
    if start + 1 < len(cells) and _is_ruler(cells[start], grid) and not _is_ruler(cells[start + 1], grid):
        start += 1
    has_ids = start > 0 and key(cells[start - 1, 0]) in ID_HEADERS and cells.shape[1] > 1
    cells = cells[start:, int(has_ids) :]
    return [_matrix(path, path.stem, rename, to_numbers(cells, grid.decimal), grid.rows[start:], cells)]


def _is_mostly_numbers(row: np.ndarray) -> bool:
    sample = spread(row, 20).tolist()
    return 2 * sum(is_number(cell) or cell.casefold() == "nan" for cell in sample) > len(sample)


def _is_table_header(names: Sequence[str] | np.ndarray) -> bool:
    """A matrix's columns are numbered, if named at all."""
    return 2 * sum(bool(name) and not any(map(str.isdigit, name)) for name in names) > len(names)


def _is_ruler(row: np.ndarray, grid: Grid) -> bool:
    """A header of sample numbers or times: 0, 1, 2... or 0, 0.01, 0.02..."""
    marks = to_numbers(row[1:], grid.decimal)
    steps = np.diff(marks)
    return len(steps) > 1 and 0 <= marks[0] <= 2.01 * steps[0] and bool(np.ptp(steps) < 0.01 * steps[0])


def _matrix(
    path: Path,
    label: str,
    rename: Mapping[str, str],
    values: np.ndarray,
    rows: np.ndarray,
    cells: np.ndarray | None = None,
) -> Matrix:
    name, unit = channel_name(label, rename)
    bad = ~(np.abs(values) <= LARGEST)
    problems = {}
    for cycle in np.flatnonzero(bad.any(axis=1)).tolist():
        sample = int(np.argmax(bad[cycle]))
        cell = (values[cycle].astype(TEXT) if cells is None else cells[cycle])[sample]
        problems[cycle] = f"row {rows[cycle]}, column {sample + 1}: {name} {describe_bad_cell(cell)}."
    return Matrix(path, name, unit, np.where(bad, 0, values).astype(np.float32), problems)
