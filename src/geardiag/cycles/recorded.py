"""A user's labelled recordings, in any of the three layouts, as one cycle table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from geardiag.cycles.collect import (
    Collected,
    LabelledCycle,
    Progress,
    Survey,
    collect_matrices,
    collect_tables,
    files_beside,
    survey,
)
from geardiag.cycles.labels import RESERVED, label_columns, read_labels
from geardiag.cycles.layouts import LIKE_A_LABEL, Layout, open_layout
from geardiag.cycles.lengths import length_if_cut_off, runs_on
from geardiag.cycles.table import CycleTable
from geardiag.errors import InputError
from geardiag.inference.task import Target
from geardiag.readers import limits
from geardiag.readers.formats import is_data_file
from geardiag.readers.names import key, listed
from geardiag.readers.sheets import Findings
from geardiag.settings.recordings import Recordings

FLAT = 1e-5  # Of a value: what resampling may add to a constant


@dataclass(frozen=True)
class Ingested:
    table: CycleTable
    left_out: dict[str, str]  # Column or file: why
    notes: list[str]
    files: list[Path]


def ingest(
    settings: Recordings, on_progress: Progress | None = None, survey: Survey = survey, layout: Layout | None = None
) -> Ingested:
    """Read every cycle, or raise one InputError that lists every problem. Progress counts files."""
    progress = on_progress or (lambda done, total: None)
    _check_names(settings.targets, RESERVED, "target")
    layout = layout or open_layout(settings)
    findings = layout.findings
    labels = read_labels(layout.sheet, settings, findings)
    if layout.sources is None:
        found = collect_matrices(len(layout.sheet[0]), settings, findings, progress)
    else:
        found = collect_tables(layout.sources, settings, findings, progress, survey)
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
    layout = open_layout(settings)
    matrices = filter(is_data_file, files_beside(settings.labels)) if layout.sources is None else []
    return list(dict.fromkeys([*layout.findings.files, *(source.path for source in layout.sources or []), *matrices]))


def numeric_targets(layout: Layout, settings: Recordings) -> dict[str, int]:
    """The targets whose labels are numbers, with the count of their different values."""
    columns = label_columns(layout.sheet, settings)
    values = {name: columns[name].numbers[columns[name].filled] for name in settings.targets}
    # A few cells that are not numbers are slips, which reading then names.
    return {name: len(np.unique(each)) for name, each in values.items() if np.isfinite(each).sum() > 0.9 * len(each)}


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
