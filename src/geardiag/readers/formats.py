"""Each file format, read through its usual library."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from geardiag.errors import InputError
from geardiag.readers import limits
from geardiag.readers.column import Column, apply_names
from geardiag.readers.grid import Grid, parse_text, read_text_grid, read_workbook_grid
from geardiag.readers.header import UNNAMED, to_columns
from geardiag.readers.names import key, natural_order

if TYPE_CHECKING:
    import pandas as pd

UNREAD_WORKBOOKS = {".xls", ".ods"}
TEXT_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".dat", ".asc", ".lvm"}
RATE_VARIABLES = {"fs", "rate", "samplerate", "samplingrate"}


def read_columns(path: Path, rename: Mapping[str, str], expected: Collection[str] = ()) -> list[Column]:
    content = read_file(path)
    columns = to_columns(content, expected) if isinstance(content, Grid) else _unpack_matrix(content)
    return apply_names(columns, rename)


def frame_columns(frame: "pd.DataFrame", rename: Mapping[str, str]) -> list[Column]:
    """The columns of a DataFrame, with its index if that has a name or tells time."""
    if frame.empty:
        raise InputError("it holds no data.")
    if frame.index.dtype.kind in "mM" or any(frame.index.names):
        frame = frame.reset_index(names=[name or "time" for name in frame.index.names], allow_duplicates=True)
    if frame.columns.nlevels > 1 or not any(dtype.kind in "iuf" for dtype in frame.dtypes):
        # Its units or its header are still among the rows.
        return apply_names(to_columns(parse_text(frame.to_csv(index=False, sep="\t"))), rename)
    return apply_names([Column.from_array(str(name), cells.to_numpy()) for name, cells in frame.items()], rename)


def read_file(path: Path) -> Grid | list[Column]:
    """Cells still in need of a header, or the columns that the format names."""
    suffix = path.suffix.lower()
    if suffix in UNREAD_WORKBOOKS:
        raise InputError(f"{suffix} workbooks are not read. Save it as .xlsx or .csv.")
    with _reading(path):
        content = READERS.get(suffix, read_text_grid)(path)
    if not (content.cells.size if isinstance(content, Grid) else any(map(len, content))):
        raise InputError("the file holds no data.")
    return content


def is_data_file(path: Path) -> bool:
    return path.suffix.lower() in {*TEXT_SUFFIXES, *READERS}


def files_under(folder: Path) -> list[Path]:
    """The files in natural order, but for hidden ones, Excel's locks, and a project with its copies."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = [name for name in folders if not (is_hidden(name) or Path(parent, name, "dvc.yaml").exists())]
        found += [Path(parent, name) for name in names if not is_hidden(name)]
    return sorted(found, key=natural_order)


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX")) or name in {"Thumbs.db", "desktop.ini"}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        if not path.is_file():
            raise InputError("it is not a file." if path.exists() else "there is no such file.")
        limits.check_size(path.stat().st_size, limits.MAX_FILE_BYTES, "bytes")
        yield
    except InputError:
        raise
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise InputError(f"it cannot be read as {path.suffix or 'text'} ({error}).") from error


def _read_parquet(path: Path) -> list[Column]:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(path)
    limits.check_size(file.metadata.num_rows * file.metadata.num_columns, limits.MAX_FILE_VALUES, "cells")
    table = file.read()
    return [
        Column.from_array(name, values.to_numpy())
        for name, values in zip(table.column_names, table.columns, strict=True)
    ]


def _read_tdms(path: Path) -> list[Column]:
    from nptdms import TdmsFile

    file = TdmsFile.read(path)
    if file.file_status.incomplete_final_segment:
        raise InputError("the file is cut short: its last segment is incomplete.")
    return [
        Column.from_array(
            channel.name,
            channel[:],
            str(channel.properties.get("unit_string", "")),
            channel.properties.get("wf_increment") or None,
        )
        for group in file.groups()
        for channel in group.channels()
    ]


def _read_matlab(path: Path) -> list[Column]:
    """A column for each vector or matrix, whether a variable or a struct's field."""
    from scipy.io import matlab

    if matlab.matfile_version(str(path))[0] == 2:
        raise InputError("MATLAB's version 7.3 is not read. Save it with save(..., '-v7').")
    values = sum(prod(shape) for _, shape, _ in matlab.whosmat(str(path)))
    limits.check_size(values, limits.MAX_FILE_VALUES, "values")
    arrays = list(_matlab_arrays(matlab.loadmat(str(path), simplify_cells=True)))
    rates = [float(a) for name, a in arrays if key(name) in RATE_VARIABLES and not a.ndim and _is_real(a)]
    step = 1 / rates[0] if rates and rates[0] > 0 else None
    usable = [(name, a) for name, a in arrays if a.ndim == 1 or (a.ndim == 2 and _is_real(a))]
    if not usable:
        raise InputError("it holds no numeric vector or matrix. Save tables with table2struct first.")
    return [Column.from_array(name, array, step=step) for name, array in usable]


def _matlab_arrays(variables: Mapping[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _matlab_arrays(value)
        elif not name.startswith("__") and isinstance(value, np.ndarray | float | int):
            yield name, np.asarray(value)


def _unpack_matrix(columns: list[Column]) -> list[Column]:
    """A cycle's only matrix holds its channels, named by a list of as many texts or else by number."""
    matrices = [column for column in columns if column.cells.ndim == 2]
    if len(matrices) != 1 or any(len(c) > max(matrices[0].cells.shape) for c in columns):
        return columns
    (matrix,) = matrices
    vectors = min(matrix.cells, matrix.cells.T, key=len)
    names = next((column for column in columns if column.is_text and len(column) == len(vectors)), None)
    headers = names.cells.tolist() if names else [f"{UNNAMED}{i + 1}" for i in range(len(vectors))]
    unpacked = [Column.from_array(h, v, step=matrix.step) for h, v in zip(headers, vectors, strict=True)]
    return [column for column in columns if column not in (matrix, names)] + unpacked


def _is_real(array: np.ndarray) -> bool:
    return array.dtype.kind in "biuf"


READERS: dict[str, Callable[[Path], Grid | list[Column]]] = {
    ".xlsx": read_workbook_grid,
    ".xlsm": read_workbook_grid,
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".mat": _read_matlab,
    ".tdms": _read_tdms,
}
