"""Reading files to diagnose, in the channels, units and rate of a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from geardiag.errors import InputError
from geardiag.inference.manifest import Manifest
from geardiag.inference.task import Channel
from geardiag.inference.window import USUAL_MULTIPLE, Window
from geardiag.readers.column import Column, Table, find_column
from geardiag.readers.formats import files_under, frame_table, is_data_file, read_file, read_table
from geardiag.readers.matrices import Matrix, channel_of, read_matrices, stack
from geardiag.readers.names import CYCLE_NAMES, FILE_NAMES, key, listed
from geardiag.readers.recording import Recording, split_cycles
from geardiag.readers.sheets import Findings, Source, listed_files
from geardiag.settings.recordings import Reading
from geardiag.units import assumptions

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class ReadCycle:
    file: str
    cycle: str | None  # Its id in a long table, or its row in the matrices
    signals: np.ndarray  # Float32 (channels, samples)
    sheet_row: Mapping[str, str] = field(default_factory=dict)  # The other cells of the sheet that listed it
    notes: Sequence[str] = ()  # What was assumed or left out in reading it, as sentences
    timestamp: datetime | None = None  # Of its first sample, where the file tells
    start: float | None = None  # Where it is part of a longer log: the seconds, or else samples, from its start
    row: int | None = None  # Of the sheet that listed it

    @property
    def title(self) -> str:
        return _title(self.file, self.cycle, self.start)


@dataclass(frozen=True)
class _Unread:
    file: str
    message: str  # The cause, without the file's name
    cycle: str | None = None
    start: float | None = None
    sheet_row: Mapping[str, str] = field(default_factory=dict)
    timestamp: datetime | None = None
    row: int | None = None

    @property
    def title(self) -> str:
        return _title(self.file, self.cycle, self.start)


class BadFile(_Unread):
    """A recording, or one cycle of it, that cannot be judged."""


class SkippedFile(_Unread):
    """A file that was taken for something other than a recording."""


Read = ReadCycle | BadFile | SkippedFile


@dataclass(frozen=True)
class CycleReader:
    """Gives every cycle in what it reads, and names all else. One that is bad does not stop the others."""

    channels: Sequence[Channel]
    rate: float | None
    reading: Reading = field(default_factory=Reading)
    window: Window | None = None  # The model's. A recording that outlasts it is a log, whose clock may pause.

    @classmethod
    def for_model(cls, manifest: Manifest, reading: Reading) -> Self:
        """The reader of a model's channels, with its settings unless `reading` overrules them."""
        carried, given = manifest.reading, reading.carried()
        settings = carried | given
        for name in ("rename", "units"):  # The first match counts.
            settings[name] = given.get(name, {}) | carried.get(name, {}) | given.get(name, {})
        return cls(manifest.channels, manifest.rate, Reading(**settings), manifest.window)

    def read(self, paths: Sequence[Path]) -> Iterator[Read]:
        """A folder stands for the files under it, and a sheet for those that it lists."""
        files: list[Path] = []
        for path in paths:
            found = files_under(path) if path.is_dir() else [path]
            if path.is_dir() and not any(map(is_data_file, found)):
                yield BadFile(str(path), "the folder holds no recordings.")
            files += found
        named, sets = set(paths), dict[Path, list[Path]]()
        for file in dict.fromkeys(files):
            if (file in named or is_data_file(file)) and self._is_channel_matrix(file):
                sets.setdefault(file.parent, []).append(file)
        for file in files:
            if matrices := sets.get(file.parent):
                if file == matrices[0]:
                    yield from self._read_matrices(file.parent, matrices)
                elif file not in matrices:
                    yield SkippedFile(str(file), "it lies beside the model's matrices, and is not one of them.")
            elif file in named or is_data_file(file):
                yield from self._read_file(file, was_named=file in named)
            else:
                yield SkippedFile(str(file), "its format is not known. Name the file itself to read it as text.")

    def read_frame(self, frame: "pd.DataFrame", name: str) -> Iterator[Read]:
        """The same for a table as pandas reads such a file."""
        try:
            yield from self._read_table(Path(name), frame_table(frame, self.reading), was_named=True)
        except InputError as error:
            yield BadFile(name, str(error))

    def _is_channel_matrix(self, path: Path) -> bool:
        """Whether the file is named after a channel, and is not a table with that channel as a column."""
        name = key(channel_of(path.stem, self.reading).name)
        if name not in {key(channel.name) for channel in self.channels}:
            return False
        try:
            vectors = [column for column in read_file(path, self.reading).columns if column.cells.ndim == 1]
        except InputError:
            return True
        return name not in {key(channel_of(column.header, self.reading).name) for column in vectors}

    def _read_file(self, path: Path, was_named: bool) -> Iterator[Read]:
        try:
            table = read_table(path, self.reading, [channel.name for channel in self.channels])
            if sum(column.cells.ndim == 2 for column in table.columns) > len(table.columns) / 2:
                yield from self._read_matrices(path, [path])
            else:
                yield from self._read_table(path, table, was_named)
        except InputError as error:
            yield BadFile(str(path), str(error))

    def _read_table(self, path: Path, table: Table, was_named: bool) -> Iterator[Read]:
        if (files := self._files_listed(table)) is not None:
            if was_named:
                yield from self._read_sheet(path, table.columns, files)
            else:
                yield SkippedFile(str(path), "it is a sheet that lists other files.")
            return
        recordings = split_cycles(table, self.reading)
        recordings[0].require(self.channels)
        for recording in recordings:
            try:
                yield from self._read_recording(str(path), recording)
            except InputError as error:
                yield BadFile(str(path), str(error), recording.cycle)

    def _read_recording(self, file: str, recording: Recording) -> Iterator[ReadCycle]:
        longest = USUAL_MULTIPLE * self.window.length if self.window and not recording.cycle else np.inf
        stretches = recording.stretches(self.channels, self.rate, longest)
        for each in stretches:
            has_start = len(stretches) > 1 or (recording.cycle and recording.clocks.run_on)
            notes, start = [f"{note}." for note in each.notes], each.start if has_start else None
            yield ReadCycle(file, recording.cycle, each.signals, notes=notes, timestamp=each.timestamp, start=start)

    def _files_listed(self, table: Table) -> Column | None:
        """A sheet's column of files. A recording may have one too, but it repeats one name, or has our channels."""
        files = find_column(table.columns, *FILE_NAMES)
        if files is None or all(table.find(channel) for channel in self.channels):
            return None
        cycles = find_column(table.columns, *CYCLE_NAMES) or files
        return files if 10 * len({*zip(files.labels(), cycles.labels(), strict=False)}) > len(files) else None

    def _read_sheet(self, path: Path, columns: Sequence[Column], files: Column) -> Iterator[Read]:
        """Every row gives something, and all that it gives carries the row's other cells."""
        findings, cycles = Findings(), find_column(columns, *CYCLE_NAMES)
        cells = {each.name: each.labels() for each in columns if each is not files}
        sources = listed_files(files, cycles, path, findings)
        bad_rows = [(row, BadFile(str(file), cause)) for row, (file, cause) in findings.bad_rows.items()]
        for row, read in chain(bad_rows, chain.from_iterable(map(self._read_listed, sources))):
            named = cycles.name if cycles is not None and read.cycle else None  # The cycle has it already.
            sheet_row = {name: each[row] for name, each in cells.items() if name != named}
            yield replace(read, sheet_row=sheet_row, row=int(files.rows[row]))

    def _read_listed(self, source: Source) -> Iterator[tuple[int, Read]]:
        """What a listed file gives, each after the position of its row."""
        reads = list(self._read_file(source.path, was_named=False))
        present, answered = {read.cycle for read in reads}, set()
        for read in reads:
            if (row := source.row_of(read.cycle, alone=len(present) == 1)) is not None:
                answered.add(row)
                yield row, read
        whole_file = next((each.message for each in reads if isinstance(each, _Unread) and not each.cycle), None)
        for cycle, row in source.positions.items():
            if row not in answered:
                yield (
                    row,
                    BadFile(str(source.path), whole_file or f"it has no cycle {cycle}, which the sheet lists.", cycle),
                )

    def _read_matrices(self, place: Path, files: Sequence[Path]) -> Iterator[Read]:
        found: list[Matrix] = []
        for file in files:
            try:
                found += read_matrices(file, self.reading)
            except InputError as error:
                yield BadFile(str(file), str(error))
        try:
            matrices = _one_for_each(self.channels, found)
            signals = stack(matrices, self.channels)
        except InputError as error:
            yield BadFile(str(place), str(error))
            return
        notes = [
            f"{note}."
            for c, m in zip(self.channels, matrices, strict=True)
            for note in assumptions(c.name, m.unit, c.unit)
        ]
        for position, cycle in enumerate(signals):
            problems = [BadFile(str(m.path), m.problems[position]) for m in matrices if position in m.problems]
            yield from problems
            if not problems:
                yield ReadCycle(str(place), str(position + 1), cycle, notes=notes)


def _title(file: str, cycle: str | None, start: float | None) -> str:
    if cycle or start is None:
        return f"{file}, cycle {cycle}" if cycle else file
    return f"{file}, at sample {start + 1}" if isinstance(start, int) else f"{file}, at {start:.1f} s"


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
