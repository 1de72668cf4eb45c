"""Sheets that list files, and the findings about many files that are told in one go."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from geardiag.errors import InputError
from geardiag.readers.column import Column
from geardiag.readers.recording import Recording

LISTED_BEFORE = "is already listed"


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    bad_rows: dict[int, tuple[Path, str]] = field(default_factory=dict)  # By position in a sheet: its file, and why

    def refuse(self, path: Path, message: str, cycle: str | None = None) -> None:
        self.problems.append(f"{path}: cycle {cycle}, {message}" if cycle else f"{path}: {message}")

    @contextmanager
    def about(self, path: Path, cycle: str | None = None) -> Iterator[None]:
        """Put down an InputError as a problem with this file, and carry on after the block."""
        try:
            yield
        except InputError as error:
            self.refuse(path, str(error), cycle)

    def raise_problems(self) -> None:
        problems = list(dict.fromkeys(self.problems))
        if len(problems) == 1:
            raise InputError(problems[0])
        if problems:
            raise InputError("\n  ".join([f"The recordings have {len(problems):,} problems:", *problems]))


@dataclass
class Source:
    path: Path
    name: str  # The start of its cycles' ids
    positions: dict[str | None, int] = field(default_factory=dict)  # In the sheet, by cycle; None is all
    recordings: list[Recording] | None = None  # Where the file has been read already

    def row_of(self, cycle: str | None, alone: bool) -> int | None:
        """The sheet's row for one of the file's cycles. A lone cycle takes the file's only row, whatever its id."""
        if alone and len(self.positions) == 1:
            return next(iter(self.positions.values()))
        return self.positions.get(cycle, self.positions.get(None))

    def cycles_absent_from(self, present: Collection[str | None]) -> list[str]:
        if len(present) == len(self.positions) == 1:
            return []
        return [cycle for cycle in self.positions if cycle and cycle not in present]


def listed_files(files: Column, cycles: Column | None, sheet: Path, findings: Findings) -> list[Source]:
    """The files that a sheet lists, each once, with its rows."""
    sources: dict[Path, Source] = {}
    ids = cycles.labels() if cycles is not None else [""] * len(files)

    def refuse(position: int, file: Path, cause: str) -> None:
        findings.refuse(sheet, message := f"row {files.rows[position]}: {cause}")
        findings.bad_rows[position] = (file, message)

    for position, (cell, cycle) in enumerate(zip(files.cells, ids, strict=True)):
        name = str(cell).replace("\\", "/")
        path = Path(os.path.normpath(sheet.parent / name))
        if not name or not os.path.isfile(path):  # noqa: PTH113  Path.is_file raises for too long a name.
            refuse(position, path if name else sheet, f"there is no file {path}." if name else "file is empty.")
            continue
        source = sources.setdefault(path, Source(path, Path(name).as_posix()))
        first = source.positions.setdefault(cycle or None, position)
        if first != position:
            what = f"cycle {cycle} of {name}" if cycle else name
            refuse(position, path, f"{what} {LISTED_BEFORE} in row {files.rows[first]}.")
    return list(sources.values())
