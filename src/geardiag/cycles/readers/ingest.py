"""A user's labelled recordings, in any of the three layouts, as one cycle table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from geardiag.cycles.readers import limits, sources
from geardiag.cycles.readers.collect_matrices import collect_matrices, files_beside
from geardiag.cycles.readers.collect_tables import collect_tables
from geardiag.cycles.readers.collected import Collected, LabelledCycle, Progress
from geardiag.cycles.readers.column import Column, find_column
from geardiag.cycles.readers.findings import Findings
from geardiag.cycles.readers.formats import is_data_file, read_columns
from geardiag.cycles.readers.labels import RESERVED, label_columns, read_labels
from geardiag.cycles.readers.names import key, listed
from geardiag.cycles.readers.recording import CYCLE_NAMES
from geardiag.cycles.table import CycleTable
from geardiag.errors import InputError
from geardiag.inference.task import Target
from geardiag.settings.recordings import Recordings

FILE_NAMES = ("file", "file_name", "file_path", "path")
SHORTEST_SHARE = 0.5  # Of the median length: anything shorter was cut off.
FEWEST_PEERS = 3
MOST_NUMBERED_CLASSES = 20


@dataclass(frozen=True)
class Ingested:
    table: CycleTable
    left_out: dict[str, str]  # Column or file: why
    notes: list[str]
    files: list[Path]


def ingest(settings: Recordings, on_progress: Progress | None = None) -> Ingested:
    """Read every cycle, or raise one InputError that lists every problem. Progress counts files."""
    findings = Findings()
    progress = on_progress or (lambda done, total: None)
    _check_names(settings.targets, RESERVED, "target")
    with _about_labels(settings):
        sheet, files = _open_layout(settings, findings)
        labels = read_labels(sheet, settings, findings)
    if files is None:
        found = collect_matrices(len(sheet[0]), settings, findings, progress)
    else:
        found = collect_tables(files, settings, findings, progress)
    _check_names([channel.name for channel in found.channels], [*RESERVED, *settings.targets], "channel")
    positions, ids = [cycle.position for cycle in found.cycles], [cycle.id for cycle in found.cycles]
    rows = labels.for_cycles(positions, ids, found.channels, findings)
    if found.cycles and found.channels:
        _check_lengths(found.cycles, rows, labels.targets, findings)
    findings.raise_problems()
    findings.notes += _lone_classes(rows, labels.targets)
    table = _table(rows, found, labels.targets)
    return Ingested(table, findings.left_out, findings.notes, list(dict.fromkeys(findings.files)))


def files_to_read(settings: Recordings) -> list[Path]:
    """Every file that bears on what `ingest` returns, found by reading the labels alone."""
    findings = Findings()
    with _about_labels(settings):
        tables = _open_layout(settings, findings)[1]
    matrices = filter(is_data_file, files_beside(settings.labels)) if tables is None else []
    return list(dict.fromkeys([*findings.files, *(table.path for table in tables or []), *matrices]))


def targets_like_numbers(settings: Recordings) -> list[str]:
    """Those whose labels are numbers, of too many values to be classes."""
    with _about_labels(settings):
        columns = label_columns(_open_layout(settings, Findings())[0], settings)
    values = {name: columns[name].numbers[columns[name].filled] for name in settings.targets}
    # A few cells that are not numbers are slips, which reading then names.
    numeric = {name: each for name, each in values.items() if np.isfinite(each).sum() > 0.9 * len(each)}
    return [name for name, each in numeric.items() if len(np.unique(each)) > MOST_NUMBERED_CLASSES]


@contextmanager
def _about_labels(settings: Recordings) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{settings.labels}: {error}") from error


def _open_layout(settings: Recordings, findings: Findings) -> tuple[list[Column], list[sources.Source] | None]:
    """The labels, and the tables that hold the cycles, or None where matrices do."""
    if settings.labels.is_dir():
        return sources.from_folders(settings, findings)
    expected = [*FILE_NAMES, *CYCLE_NAMES, *settings.targets, *settings.rename]
    sheet = read_columns(settings.labels, settings.rename, expected)
    findings.files.append(settings.labels)
    label_columns(sheet, settings)
    files, cycles = find_column(sheet, *FILE_NAMES), find_column(sheet, *CYCLE_NAMES)
    if cycles is not None and _is_long_table(cycles, files):
        return sources.from_long_table(sheet, settings, findings)
    return sheet, None if files is None else sources.from_sheet(files, cycles, settings.labels, findings)


def _is_long_table(cycles: Column, files: Column | None) -> bool:
    """A sheet has a row for each cycle, where a long table has many."""
    ids = cycles.cells.tolist()
    distinct = set(ids if files is None else zip(files.cells.tolist(), ids, strict=True))
    return len(ids) >= 10 * len(distinct)


def _check_names(names: Sequence[str], taken: Sequence[str], kind: str) -> None:
    if clashes := [name for name in names if key(name) in map(key, taken)]:
        raise InputError(
            f"A {kind} cannot be named {listed(clashes)}: the names {listed(taken)} are taken. "
            "Give it another with recordings.rename."
        )


def _check_lengths(
    cycles: Sequence[LabelledCycle], rows: pd.DataFrame, targets: Sequence[Target], findings: Findings
) -> None:
    """A fault may shorten a cycle, so one is also measured against those with the same labels."""
    lengths = pd.Series([cycle.signals.shape[1] for cycle in cycles], dtype=float)
    peers = lengths.groupby([rows[target.name] for target in targets if target.is_class] or lengths * 0)
    among_peers = peers.transform("median").where(peers.transform("size") >= FEWEST_PEERS)
    usual = among_peers.clip(upper=lengths.median()).fillna(lengths.median())
    if len(cycles) > 1 and lengths.max() < limits.MIN_SAMPLES:
        cause = f"no cycle has over {lengths.max():.0f} samples, and {limits.MIN_SAMPLES} are needed."
        findings.refuse(cycles[0].path, cause)
        return
    for cycle, length, median in zip(cycles, lengths, usual, strict=True):
        if length < limits.MIN_SAMPLES:
            cause = f"{length:.0f} samples are too few to judge; {limits.MIN_SAMPLES} are needed."
            findings.refuse(cycle.path, cause, cycle.cycle)
        elif length < SHORTEST_SHARE * median:
            cause = f"it looks cut off: {length:,.0f} samples are under half of the usual {median:,.0f}."
            findings.refuse(cycle.path, cause, cycle.cycle)


def _lone_classes(rows: pd.DataFrame, targets: Sequence[Target]) -> list[str]:
    counts = {target.name: rows[target.name].value_counts() for target in targets if target.is_class}
    return [
        f"{name} has only one cycle of {listed(count.index[count == 1])}. Check the spelling."
        for name, count in counts.items()
        if count.min() == 1
    ]


def _table(rows: pd.DataFrame, found: Collected, targets: Sequence[Target]) -> CycleTable:
    signals = [cycle.signals for cycle in found.cycles]
    return CycleTable.from_cycles(rows, signals, found.channels, targets, found.rate)
