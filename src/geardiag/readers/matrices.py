"""The layout with one matrix a channel and one row a cycle."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from geardiag.inference.task import Channel
from geardiag.readers import limits
from geardiag.readers.column import LARGEST, describe_bad_cell
from geardiag.readers.formats import read_file
from geardiag.readers.names import CYCLE_NAMES, UNNAMED, key, look_up
from geardiag.readers.resample import resample
from geardiag.settings.recordings import Reading
from geardiag.units import convert, spell, split_unit

ID_HEADERS = {"id", "index", *map(key, CYCLE_NAMES)}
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


def channel_of(label: str, reading: Reading) -> Channel:
    """The channel that a file or variable is named after."""
    name, unit = split_unit(label)
    name = look_up(reading.rename, name) or name
    return Channel(name, spell(look_up(reading.units, name) or unit or ""))


def read_matrices(path: Path, reading: Reading) -> list[Matrix]:
    """The file's matrix, named by the file, or a MATLAB file's several. A file of text or a table gives none."""
    columns = read_file(path, reading.model_copy(update={"header": None})).columns
    arrays = [column for column in columns if column.cells.ndim == 2]
    if arrays or (len(columns) == 1 and path.suffix.lower() == ".mat"):
        named = {c.header if len(arrays) > 1 else path.stem: np.atleast_2d(c.cells) for c in arrays or columns}
        return [
            _matrix(path, channel_of(name, reading), each, 1 + np.arange(len(each))) for name, each in named.items()
        ]
    is_unnamed = [column.name.startswith(UNNAMED) for column in columns]
    columns = columns[int(key(columns[0].name) in ID_HEADERS or (is_unnamed[0] and not all(is_unnamed))) :]
    worded = sum(not any(map(str.isdigit, column.name)) for column in columns)
    if len({*map(len, columns)}) != 1 or 2 * worded > len(columns) or not len(columns[0]):
        return []
    values = np.column_stack([column.numbers for column in columns])
    if 2 * np.isnan(values).sum() >= values.size:
        return []
    top = int(len(values) > 1 and _is_ruler(values[0, 1:]) and not _is_ruler(values[1, 1:]))
    left = int(top and np.isnan(values[0, 0]))
    channel, rows = channel_of(path.stem, reading), columns[0].rows[top:]
    return [_matrix(path, channel, values[top:, left:], rows, lambda row, i: columns[left + i].text(top + row))]


def stack(matrices: Sequence[Matrix], channels: Sequence[Channel]) -> np.ndarray:
    """Float32 (cycles, channels, samples). Every row spans the same time, at the widest matrix's rate."""
    cycles, width = len(matrices[0].values), max(matrix.width for matrix in matrices)
    limits.check_size(width, limits.MAX_CYCLE_SAMPLES, "samples in a cycle")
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


def _is_ruler(marks: np.ndarray) -> bool:
    """Whether a row numbers the samples or gives their times: 0, 1, 2... or 0, 0.01, 0.02..."""
    steps = np.diff(marks)
    return len(steps) > 1 and 0 <= marks[0] <= 2.01 * steps[0] and bool(np.ptp(steps) < 0.01 * steps[0])


def _matrix(
    path: Path, channel: Channel, values: np.ndarray, rows: np.ndarray, text: Callable[[int, int], str] | None = None
) -> Matrix:
    bad, problems = ~(np.abs(values) <= LARGEST), {}
    for cycle in np.flatnonzero(bad.any(axis=1)).tolist():
        sample = int(np.argmax(bad[cycle]))
        cell = text(cycle, sample) if text else str(values[cycle, sample])
        problems[cycle] = f"row {rows[cycle]}, column {sample + 1}: {channel.name} {describe_bad_cell(cell)}."
    return Matrix(path, channel.name, channel.unit, np.where(bad, 0, values).astype(np.float32), problems)
