"""Reading files to diagnose, in the channels, units and rate of a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from geardiag.cycles.readers.column import find_column
from geardiag.cycles.readers.formats import files_under, is_data_file, read_columns, read_file
from geardiag.cycles.readers.grid import Grid
from geardiag.cycles.readers.matrices import Matrix, channel_name, read_matrices, stack
from geardiag.cycles.readers.names import key, listed
from geardiag.cycles.readers.recording import split_cycles
from geardiag.errors import InputError
from geardiag.inference.task import Channel


@dataclass(frozen=True)
class ReadCycle:
    file: str
    cycle: str | None  # Its id in a long table, or its row in the matrices
    signals: np.ndarray  # Float32 (channels, samples)


@dataclass(frozen=True)
class BadFile:
    file: str
    message: str  # The row and cause, without the file's name


def read_cycles(
    paths: Sequence[Path], channels: Sequence[Channel], rate: float | None, rename: Mapping[str, str] = {}
) -> Iterator[ReadCycle | BadFile]:
    """Every cycle in the files and folders. One that is bad does not stop the others."""
    files: list[Path] = []
    for path in paths:
        found = [file for file in files_under(path) if is_data_file(file)] if path.is_dir() else [path]
        if not found:
            yield BadFile(str(path), "the folder holds no recordings.")
        files += found
    sets: dict[Path, list[Path]] = {}
    for file in dict.fromkeys(files):
        if _is_channel_matrix(file, channels, rename):
            sets.setdefault(file.parent, []).append(file)
    named = set(paths)
    for file in files:
        if file.parent not in sets:
            yield from _read_file(file, channels, rate, rename, was_named=file in named)
        elif matrices := sets[file.parent]:  # Files beside matrices are other channels, or notes.
            sets[file.parent] = []
            yield from _read_matrix_set(file.parent, matrices, channels, rename)


def _is_channel_matrix(path: Path, channels: Sequence[Channel], rename: Mapping[str, str]) -> bool:
    """Named after a channel, and not a table with that channel as a column."""
    name = key(channel_name(path.stem, rename)[0])
    if name not in {key(channel.name) for channel in channels}:
        return False
    try:
        content = read_file(path)
    except InputError:
        return True
    if isinstance(content, Grid):
        headers = content.cells[:20, :200].ravel().tolist()
    else:
        headers = [column.header for column in content if column.cells.ndim == 1]
    return name not in {key(channel_name(header, rename)[0]) for header in headers}


def _read_file(
    path: Path, channels: Sequence[Channel], rate: float | None, rename: Mapping[str, str], was_named: bool
) -> Iterator[ReadCycle | BadFile]:
    try:
        columns = read_columns(path, rename)
        if sum(column.cells.ndim == 2 for column in columns) > len(columns) / 2:
            yield from _read_matrix_set(path, [path], channels, rename)
            return
        is_label_sheet = find_column(columns, "file") and not find_column(columns, channels[0].name)
        if is_label_sheet and not was_named:
            return
        recordings = split_cycles(columns)
        recordings[0].require(channels)
    except InputError as error:
        yield BadFile(str(path), str(error))
        return
    for recording in recordings:
        try:
            yield ReadCycle(str(path), recording.cycle, recording.signals(channels, rate))
        except InputError as error:
            yield BadFile(str(path), f"cycle {recording.cycle}, {error}" if recording.cycle else str(error))


def _read_matrix_set(
    place: Path, files: Sequence[Path], channels: Sequence[Channel], rename: Mapping[str, str]
) -> Iterator[ReadCycle | BadFile]:
    found: list[Matrix] = []
    for file in files:
        try:
            found += read_matrices(file, rename)
        except InputError as error:
            yield BadFile(str(file), str(error))
    try:
        matrices = _one_for_each(channels, found)
        signals = stack(matrices, channels)
    except InputError as error:
        yield BadFile(str(place), str(error))
        return
    for position, cycle in enumerate(signals):
        faults = [BadFile(str(m.path), m.faults[position]) for m in matrices if position in m.faults]
        yield from faults
        if not faults:
            yield ReadCycle(str(place), str(position + 1), cycle)


def _one_for_each(channels: Sequence[Channel], found: Sequence[Matrix]) -> list[Matrix]:
    matches = {channel.name: [m for m in found if key(m.name) == key(channel.name)] for channel in channels}
    if missing := [name for name, matrices in matches.items() if not matrices]:
        raise InputError(f"there is no matrix for channel {listed(missing)}.")
    if repeated := [name for name, matrices in matches.items() if len(matrices) > 1]:
        raise InputError(f"there are several matrices for channel {listed(repeated)}.")
    matrices = [matrix for (matrix,) in matches.values()]
    if len({len(matrix.values) for matrix in matrices}) > 1:
        counts = listed(f"{matrix.name} {len(matrix.values):,}" for matrix in matrices)
        raise InputError(f"each matrix needs a row for every cycle, but their rows number {counts}.")
    return matrices
