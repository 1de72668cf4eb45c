"""Which files hold the cycles, and which row of labels belongs to each."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from geardiag.cycles.labels import label_columns
from geardiag.cycles.triggers import cut
from geardiag.errors import InputError
from geardiag.files import below_common_folder, relative_path
from geardiag.readers.column import Column, Table, find_column, runs
from geardiag.readers.formats import files_under, is_data_file, read_table
from geardiag.readers.names import CYCLE_NAMES, FILE_NAMES, key, label_key, listed
from geardiag.readers.recording import Recording, split_cycles
from geardiag.readers.sheets import Findings, Source, listed_files
from geardiag.settings.recordings import Recordings

FOLDER = "folder"  # The column of subfolders' names, where they are no target
LIKE_A_LABEL = "constant within each cycle, like a label"


@dataclass(frozen=True)
class Layout:
    sheet: list[Column]  # The labels
    sources: list[Source] | None  # The tables that hold the cycles, or None where matrices do
    findings: Findings


def open_layout(settings: Recordings) -> Layout:
    """Find the labels and the files, reading only what `settings.labels` points at."""
    findings = Findings()
    try:
        return Layout(*(_from_folders if settings.labels.is_dir() else _from_table)(settings, findings), findings)
    except InputError as error:
        raise InputError(f"{settings.labels}: {error}") from error


def recordings_in(
    source: Source, settings: Recordings, findings: Findings, table: Table | None = None
) -> list[Recording]:
    """A file's cycles: by its cycle column, or else by the trigger, or else the file as one."""
    if source.recordings is None:
        recordings = split_cycles(table or read_table(source.path, settings, settings.channels or ()), settings)
        findings.left_out |= recordings[0].table.left_out
        if settings.trigger and not recordings[0].cycle:
            recordings, notes = cut(recordings[0], settings.trigger)
            findings.notes += [f"{source.name}: {note}." for note in notes]
        source.recordings = recordings
    return source.recordings


def _from_folders(settings: Recordings, findings: Findings) -> tuple[list[Column], list[Source] | None]:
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
    return [Column.of([*settings.targets, FOLDER][0], np.array(classes, object))], sources


def _from_table(settings: Recordings, findings: Findings) -> tuple[list[Column], list[Source] | None]:
    """The labels in a sheet or a long table, and the files that they belong to."""
    table = read_table(settings.labels, settings, [*FILE_NAMES, *CYCLE_NAMES])
    findings.files.append(settings.labels)
    labels = [column.name for column in label_columns(table.columns, settings).values()]
    files, cycles = find_column(table.columns, *FILE_NAMES), find_column(table.columns, *CYCLE_NAMES)
    if _is_long_table(cycles, files) if cycles else settings.trigger and not files:
        source = Source(settings.labels, settings.labels.name)
        if not (recordings := recordings_in(source, settings, findings, table)):
            raise InputError(" ".join(["the trigger finds no whole cycle.", *findings.notes]))
        sheet, source.recordings = _labels_apart(recordings, labels, settings, findings)
        source.positions = {recording.cycle: position for position, recording in enumerate(recordings)}
        return sheet, [source]
    if files is None:
        return table.columns, None
    sources = listed_files(files, cycles, settings.labels, findings)
    _note_unlisted([source.path for source in sources], settings.labels, findings)
    return table.columns, sources


def _is_long_table(cycles: Column, files: Column | None) -> bool:
    """A sheet has a row for each cycle, where a long table has many."""
    columns = [column.cells for column in (cycles, files) if column]
    starts = np.unique(np.concatenate([runs(cells)[0] for cells in columns]))
    return len(cycles) >= 10 * len({*zip(*(cells[starts] for cells in columns), strict=True)})


def _labels_apart(
    recordings: Sequence[Recording], labels: Collection[str], settings: Recordings, findings: Findings
) -> tuple[list[Column], list[Recording]]:
    """A sheet of a long table's columns that are constant within each cycle, and its cycles without them."""
    table, sheet = recordings[0].table, {}
    for column in table.columns:
        is_listed = key(column.name) in map(key, settings.channels or [])
        if column.name in labels or (not is_listed and _describes_cycles(column, recordings)):
            cells = [_label_cell(recording.part(column), settings.labels, findings) for recording in recordings]
            joined = {name: np.concatenate([getattr(cell, name) for cell in cells]) for name in ("cells", "rows")}
            sheet[column] = replace(column, cells=joined["cells"], rows=joined["rows"])
            findings.left_out |= {} if column.name in labels else {column.name: LIKE_A_LABEL}
    table = replace(table, columns=[column for column in table.columns if column not in sheet])
    columns = list(sheet.values()) or [Column.of(FOLDER, np.full(len(recordings), "", object))]
    return columns, [replace(recording, table=table) for recording in recordings]


def _describes_cycles(column: Column, recordings: Sequence[Recording]) -> bool:
    """Whether a column is constant in each cycle but not in all. As a channel it would give labels away."""
    if not all(len(runs(recording.part(column).cells)[0]) == 1 for recording in recordings):
        return False
    return len({recording.part(column).text(0) for recording in recordings}) > 1


def _label_cell(column: Column, path: Path, findings: Findings) -> Column:
    """A cell with the cycle's label, which may stand on every row or only on some."""
    starts, lengths = runs(column.cells) if not column.words else (np.arange(len(column)), np.ones(len(column)))
    labels, stated = column.take(starts).labels(), Counter[str]()
    for label, length in zip(labels, lengths.tolist(), strict=True):
        stated[label] += int(length)
    first, *others = [label for label in stated if label] or [""]
    if other := next((label for label in others if label_key(label) != label_key(first)), None):
        change = f"{column.name} changes from {first} to {other} within a cycle"
        findings.refuse(path, f"row {column.rows[starts[labels.index(other)]]}: {change}.")
    return column.take(starts[[labels.index(max([first, *others], key=stated.__getitem__))]])


def _note_unlisted(paths: Sequence[Path], sheet: Path, findings: Findings) -> None:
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
