"""Which files hold the cycles, and which row of labels belongs to each."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from geardiag.errors import InputError
from geardiag.files import below_common_folder, relative_path
from geardiag.readers.column import Column
from geardiag.readers.findings import Findings
from geardiag.readers.formats import files_under, is_data_file
from geardiag.readers.names import key, label_key, listed
from geardiag.readers.recording import Recording, describes_cycles, split_cycles
from geardiag.settings.recordings import Recordings

FILE_NAMES = ("file", "file_name", "file_path", "path")
FOLDER = "folder"  # The column of subfolders' names, where they are no target
LIKE_A_LABEL = "constant within each cycle, like a label"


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


def from_folders(settings: Recordings, findings: Findings) -> tuple[list[Column], list[Source]]:
    """A sheet of one column, made from the subfolders' names, and the files in them."""
    if len(settings.targets) > 1 or (settings.group and settings.targets):
        raise InputError("folders give one target and no group. For more, write a label sheet.")
    sources: list[Source] = []
    classes = []
    for path in files_under(settings.labels):
        name = path.relative_to(settings.labels)
        if len(name.parts) == 1 and settings.targets:
            findings.left_out[name.as_posix()] = "not in a class's folder, so it has no label"
        elif not is_data_file(path):
            findings.left_out[name.as_posix()] = "not a known format"
        else:
            sources.append(Source(path, name.as_posix(), {None: len(sources)}))
            classes.append(name.parts[0] if len(name.parts) > 1 else "")
    if not (sources or settings.targets):
        raise InputError("the folder holds no recordings.")
    if not sources:
        raise InputError("no subfolder holds recordings. Name a subfolder for each class, or give a label sheet.")
    return [Column.from_array([*settings.targets, FOLDER][0], np.array(classes, object))], sources


def from_sheet(files: Column, cycles: Column | None, sheet: Path, findings: Findings) -> list[Source]:
    sources: dict[Path, Source] = {}
    ids = cycles.labels() if cycles is not None else [""] * len(files)
    for position, (row, cell, cycle) in enumerate(zip(files.rows, files.cells, ids, strict=True)):
        name = str(cell).replace("\\", "/")
        path = Path(os.path.normpath(sheet.parent / name))
        if not name or not os.path.isfile(path):  # noqa: PTH113  Path.is_file raises for too long a name.
            findings.refuse(sheet, f"row {row}: " + (f"there is no file {path}." if name else "file is empty."))
            continue
        source = sources.setdefault(path, Source(path, Path(name).as_posix()))
        first = source.positions.setdefault(cycle or None, position)
        if first != position:
            what = f"cycle {cycle} of {name}" if cycle else name
            findings.refuse(sheet, f"row {row}: {what} is already listed in row {files.rows[first]}.")
    return list(sources.values())


def from_long_table(
    table: Sequence[Column], labels: Collection[str], settings: Recordings, findings: Findings
) -> tuple[list[Column], list[Source]]:
    """A sheet of the columns that are constant within each cycle, and the table itself."""
    recordings = split_cycles(table)
    sheet = []
    for parts in zip(*(recording.columns for recording in recordings), strict=True):
        name = parts[0].name
        if name in labels:
            sheet.append(_one_a_cycle(parts, settings.labels, findings))
        elif key(name) not in map(key, settings.channels or []) and describes_cycles(parts):
            sheet.append(_one_a_cycle(parts, settings.labels, findings))
            findings.left_out[name] = LIKE_A_LABEL
    in_sheet = {column.name for column in sheet}
    signals = [Recording([c for c in r.columns if c.name not in in_sheet], r.cycle) for r in recordings]
    sheet = sheet or [Column.from_array(FOLDER, np.full(len(recordings), "", object))]
    positions = {recording.cycle: position for position, recording in enumerate(recordings)}
    return sheet, [Source(settings.labels, settings.labels.name, positions, signals)]


def _one_a_cycle(parts: Sequence[Column], path: Path, findings: Findings) -> Column:
    chosen = [_label_cell(part, path, findings) for part in parts]
    cells, rows = np.concatenate([c.cells for c in chosen]), np.concatenate([c.rows for c in chosen])
    return replace(parts[0], cells=cells, rows=rows)


def _label_cell(column: Column, path: Path, findings: Findings) -> Column:
    """A cell with the cycle's label, which may stand on every row or only on some."""
    labels = column.labels()
    stated = Counter(filter(None, labels)) or Counter([""])
    first, *others = stated
    if other := next((label for label in others if label_key(label) != label_key(first)), None):
        change = f"{column.name} changes from {first} to {other} within a cycle"
        findings.refuse(path, f"row {column.rows[labels.index(other)]}: {change}.")
    return column.take(np.array([labels.index(stated.most_common(1)[0][0])]))


def note_unlisted(paths: Sequence[Path], sheet: Path, findings: Findings) -> None:
    """Name the recordings that lie among `paths` but have no row in the sheet."""
    if (folder := below_common_folder(paths)[0]) is None:
        return
    known = {path.resolve() for path in [*paths, sheet]}
    suffixes = {path.suffix.lower() for path in paths}
    unlisted = [
        relative_path(path, sheet.parent).as_posix()
        for path in files_under(folder)
        if (is_data_file(path) or path.suffix.lower() in suffixes) and path.resolve() not in known
    ]
    findings.left_out |= dict.fromkeys(unlisted, f"no row in {sheet.name}")
    if unlisted:
        findings.notes.append(f"Left out for want of a row in {sheet.name}: {listed(unlisted, 5)}.")
