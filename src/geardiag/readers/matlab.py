"""MATLAB files: vectors and matrices, as variables or among the fields of structs."""

import struct
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from geardiag.errors import InputError
from geardiag.readers import limits
from geardiag.readers.column import Column, Table
from geardiag.readers.names import UNNAMED, key, natural_order

RATE_VARIABLES = {"fs", "rate", "samplerate", "samplingrate"}
WRAPPERS = {"signals", "values", "value", "data"}  # Such a field of a struct takes the struct's name.
OBJECT_MARK, PACKED = 0xDD000000, 15  # The first word of an object in version 7.3, and a packed variable's type


def read_matlab(path: Path) -> Table:
    """A column for each vector or matrix, whether a variable or a struct's field."""
    from scipy.io import matlab

    limits.check_size(_unpacked_bytes(path) / 8, limits.MAX_FILE_VALUES, "values")
    with warnings.catch_warnings(action="ignore"):  # Of objects, which are named as left out
        if matlab.matfile_version(str(path))[0] == 2:
            from pymatreader import read_mat

            variables = _sorted(read_mat(path, ignore_fields=["#subsystem#"]))
        else:
            variables = matlab.loadmat(str(path), simplify_cells=True)
    arrays = [found for name, each in variables.items() if name[:2] != "__" for found in _arrays(each, name, (name,))]
    scalars = [(name, array) for name, _, _, array in arrays if not array.ndim and array.dtype.kind in "iuf"]
    step = next((1 / float(rate) for name, rate in scalars if key(name) in RATE_VARIABLES and rate > 0), None)
    columns, left_out = [], {}
    for name, group, unit, array in arrays:
        is_object = array.dtype.kind == "V" or (array.dtype == np.uint32 and OBJECT_MARK in array.flat[:1])
        if not is_object and (array.ndim == 1 or (array.ndim == 2 and array.dtype.kind in "biuf")):
            cells = array.astype(str) if array.dtype == object else array
            columns.append(Column.of(name, cells, unit, group=group, step=step))
        elif key(name) not in RATE_VARIABLES:
            left_out["a MATLAB object" if name == "None" else name] = "not a vector or matrix"
    if not columns:
        raise InputError("it holds no numeric vector or matrix. Save tables with table2struct first.")
    return Table(columns, "the variables' names", left_out=left_out)


def _arrays(
    value: Any, name: str, place: tuple[str, ...], unit: str = ""
) -> Iterator[tuple[str, str, str, np.ndarray]]:
    """The name, struct, unit and values of each array in a variable. Simulink wraps them in further structs."""
    if isinstance(value, list) and all(isinstance(each, dict) for each in value):
        for n, each in enumerate(value, 1):
            yield from _arrays(each, name, place if place[-1] in WRAPPERS else (*place[:-1], f"{place[-1]}({n})"))
    elif isinstance(value, dict):
        texts = {field.lower(): each for field, each in value.items() if isinstance(each, str)}
        label, unit = texts.get("label") or texts.get("name") or name, texts.get("unit") or texts.get("units", "")
        for field, each in value.items():
            is_wrapper = field.lower() in WRAPPERS
            yield from _arrays(each, label if is_wrapper else field, (*place, field), unit if is_wrapper else "")
    else:
        is_ragged = isinstance(value, list) and not all(isinstance(each, str | float | int) for each in value)
        group = ".".join(part for n, part in enumerate(place[:-1]) if not n or part not in WRAPPERS)
        yield name, group, unit, np.asarray(None if is_ragged else value)


def _sorted(value: Any) -> Any:
    """A struct with its fields in one order, where pymatreader gives them in any."""
    if not isinstance(value, dict):
        return value
    return {name: _sorted(value[name]) for name in sorted(value, key=natural_order)}


def _unpacked_bytes(path: Path) -> int:
    """The size of the variables once unpacked. MATLAB's objects and structs hide it from `whosmat`."""
    sizes: list[int] = []
    with path.open("rb") as file:
        if (version := file.read(128)[124:]) == b"\0\2IM":
            import h5py

            with h5py.File(path) as content:
                content.visititems(lambda _, each: sizes.append(8 * (getattr(each, "size", 0) or 0)))
        while version == b"\0\1IM" and len(tag := file.read(8)) == 8:
            (kind, length), start = struct.unpack("<II", tag), file.tell()
            inner_tag = zlib.decompressobj().decompress(file.read(999), 8) if kind == PACKED else tag
            sizes.append(struct.unpack("<II", inner_tag)[1])
            file.seek(start + length)
    return sum(sizes)


def unpack_matrix(table: Table) -> Table:
    """A cycle's only matrix holds its channels, with their names and units in lists of as many texts."""
    matrices = [column for column in table.columns if column.cells.ndim == 2]
    if len(matrices) != 1 or any(len(column) > max(matrices[0].cells.shape) for column in table.columns):
        return table
    (matrix,) = matrices
    vectors = min(matrix.cells, matrix.cells.T, key=len)
    lists = [column for column in table.columns if column.is_text and len(column) == len(vectors)]
    units = next((each.cells.tolist() for each in lists if "unit" in key(each.name)), [""] * len(vectors))
    numbered = [f"{UNNAMED}{i + 1}" for i in range(len(vectors))]
    names = next((each.cells.tolist() for each in lists if "unit" not in key(each.name)), numbered)
    unpacked = [Column.of(*each, step=matrix.step) for each in zip(names, vectors, units, strict=True)]
    return replace(table, columns=[column for column in table.columns if column not in (matrix, *lists)] + unpacked)
