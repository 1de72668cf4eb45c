"""A user's labelled recordings, in any of the three layouts, as one cycle table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from geardiag.cycles.lengths import length_if_cut_off, runs_on
from geardiag.cycles.table import CycleTable
from geardiag.errors import InputError
from geardiag.inference.task import Target
from geardiag.readers import limits, sources
from geardiag.readers.collect_matrices import collect_matrices, files_beside
from geardiag.readers.collect_tables import collect_tables
from geardiag.readers.collected import Collected, LabelledCycle, Progress
from geardiag.readers.column import Column, find_column
from geardiag.readers.findings import Findings
from geardiag.readers.formats import is_data_file, read_columns
from geardiag.readers.labels import RESERVED, label_columns, read_labels
from geardiag.readers.names import key, listed
from geardiag.readers.recording import CYCLE_NAMES
from geardiag.readers.sources import FILE_NAMES, LIKE_A_LABEL
from geardiag.readers.survey import Survey, survey
from geardiag.settings.recordings import Recordings

FLAT = 1e-5  # Of a value: what resampling may add to a constant
MOST_NUMBERED_CLASSES = 20


@dataclass(frozen=True)
class Ingested:
    table: CycleTable
    left_out: dict[str, str]  # Column or file: why
    notes: list[str]
    files: list[Path]


def ingest(settings: Recordings, on_progress: Progress | None = None, survey: Survey = survey) -> Ingested:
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
        found = collect_tables(files, settings, findings, progress, survey)
    if not settings.channels and not findings.problems:
        found = _without_labels_in_disguise(found, findings)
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
    labels = [column.name for column in label_columns(sheet, settings).values()]
    files, cycles = find_column(sheet, *FILE_NAMES), find_column(sheet, *CYCLE_NAMES)
    if cycles is not None and _is_long_table(cycles, files):
        return sources.from_long_table(sheet, labels, settings, findings)
    if files is None:
        return sheet, None
    listed_files = sources.from_sheet(files, cycles, settings.labels, findings)
    sources.note_unlisted([source.path for source in listed_files], settings.labels, findings)
    return sheet, listed_files


def _without_labels_in_disguise(found: Collected, findings: Findings) -> Collected:
    """Leave out each channel that is constant in every cycle but not in all. It could give the answer away."""
    low, high = (np.array([end(cycle.signals, axis=1) for cycle in found.cycles]) for end in (np.min, np.max))
    slack = FLAT * np.abs(high)
    disguised = (high - low <= slack).all(axis=0) & (np.ptp(high, axis=0) > slack.max(axis=0))
    if not (names := [channel.name for channel in compress(found.channels, disguised)]):
        return found
    findings.left_out |= dict.fromkeys(names, LIKE_A_LABEL)
    findings.notes.append(f"Not used, as it is {LIKE_A_LABEL}: {listed(names)}. recordings.channels can ask for it.")
    if disguised.all():
        raise InputError(f"No signal is left to learn from. {findings.notes[-1]}")
    cycles = [replace(cycle, signals=cycle.signals[~disguised]) for cycle in found.cycles]
    return Collected(list(compress(found.channels, ~disguised)), found.rate, cycles)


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
    """Refuse cycles that are too short or cut off, and name those that run on."""
    lengths = np.array([cycle.signals.shape[1] for cycle in cycles])
    if strays := [
        f"{c.id} ({c.signals.shape[1]:,} samples)" for c in compress(cycles, runs_on(lengths, rows, targets))
    ]:
        findings.notes.append(f"Far longer than the others, so only its start is used: {listed(strays, 5)}.")
    if len(cycles) > 1 and lengths.max() < limits.MIN_SAMPLES:
        cause = f"no cycle has over {lengths.max():.0f} samples, and {limits.MIN_SAMPLES} are needed."
        findings.refuse(cycles[0].path, cause)
        return
    for cycle, length, median in zip(cycles, lengths, length_if_cut_off(lengths, rows, targets), strict=True):
        if length < limits.MIN_SAMPLES:
            cause = f"{length:.0f} samples are too few to judge; {limits.MIN_SAMPLES} are needed."
            findings.refuse(cycle.path, cause, cycle.cycle)
        elif median:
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
