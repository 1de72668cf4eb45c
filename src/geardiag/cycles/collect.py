"""Reading the labelled cycles of a layout, in channels, units and a rate that are chosen from a sample of them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_high

import numpy as np

from geardiag.cycles.labels import RESERVED
from geardiag.cycles.layouts import recordings_in
from geardiag.cycles.triggers import is_switch
from geardiag.errors import InputError
from geardiag.inference.task import Channel
from geardiag.readers import limits
from geardiag.readers.column import Column, spread
from geardiag.readers.formats import is_data_file, is_hidden
from geardiag.readers.matrices import Matrix, channel_of, read_matrices, stack
from geardiag.readers.names import key, listed, natural_order
from geardiag.readers.recording import TIME, Recording
from geardiag.readers.sheets import Findings, Source
from geardiag.settings.recordings import Recordings

SURVEYED_CYCLES = 25
SURVEYED_BYTES = 200_000_000
NARROWEST_MATRIX = 10  # With fewer columns it is a table of labels or settings.

Progress = Callable[[int, int], None]
Survey = Callable[[Sequence[Recording], Recordings], tuple[list[Channel], float | None]]


@dataclass(frozen=True)
class LabelledCycle:
    id: str
    position: int  # Of its labels in the sheet
    path: Path
    cycle: str | None
    signals: np.ndarray


@dataclass
class Collected:
    channels: list[Channel]
    rate: float | None
    cycles: list[LabelledCycle] = field(default_factory=list)


def survey(sample: Sequence[Recording], settings: Recordings) -> tuple[list[Channel], float | None]:
    """The listed channels, or else every column that is a signal in half of the sample or more, and their rate."""
    signals: dict[str, list[Column]] = {}
    for recording in sample:
        for column in recording.table.columns:
            if settings.channels or not _why_no_channel(column, recording, settings):
                signals.setdefault(key(column.name), []).append(column)
    channels = []
    for name in settings.channels or [each[0].name for each in signals.values() if 2 * len(each) >= len(sample)]:
        units = Counter(column.unit for column in signals.get(key(name), []) if column.unit)
        channels.append(Channel(name, max(units, key=units.__getitem__, default=None)))
    return channels, settings.rate or choose_rate(sample, channels)


def choose_rate(sample: Sequence[Recording], channels: Sequence[Channel]) -> float | None:
    """The median rate of those that tell time in seconds."""
    rates = []
    for recording in sample if channels else ():
        with suppress(InputError):  # Reading it in earnest reports the cause.
            rates.append(recording.rate(channels))
    known = [rate for rate in rates if rate]
    return median_high(known) if known else None


def collect_tables(
    sources: Sequence[Source], settings: Recordings, findings: Findings, on_progress: Progress, survey: Survey
) -> Collected:
    """The cycles of files that hold one each, of long tables, or of logs."""
    sample = sample_of(sources, settings, findings)
    found = Collected(*survey(sample, settings))
    if sample and not found.channels:
        raise InputError(f"{sources[0].path}: no column holds numbers in most rows and in most files.")
    sample.clear()
    expected, longest = sum(len(source.positions) for source in sources), 0
    remarks: dict[str, list[str]] = {}
    for done, source in enumerate(sources, 1):
        for n, (recording, position) in enumerate(_labelled_recordings(source, settings, findings)):
            name = f"{source.name}#{recording.cycle}" if recording.cycle else source.name
            with findings.about(source.path, recording.cycle):
                signals, notes = _read(recording, found)
                found.cycles.append(LabelledCycle(name, position, source.path, recording.cycle, signals))
                longest = max(longest, signals.shape[1])
                if not n:
                    _note_unused_columns(recording, found.channels, settings, findings)
                for note in notes:
                    remarks.setdefault(note, []).append(name)
            limits.check_table_size(max(expected, len(found.cycles)), len(found.channels), longest)
        on_progress(done, len(sources))
    if not (found.cycles or findings.problems):
        raise InputError("\n  ".join([f"{settings.labels}: no whole cycle was found.", *findings.notes]))
    findings.notes += [f"{remark}: {listed(names, 3)}." for remark, names in remarks.items()]
    found.cycles.sort(key=lambda cycle: cycle.position)
    return found


def sample_of(sources: Sequence[Source], settings: Recordings, findings: Findings) -> list[Recording]:
    """Cycles from all over the set. Their files stay in memory until their turn comes."""
    sample, budget = [], SURVEYED_BYTES
    for source in (sources[position] for position in spread(len(sources), SURVEYED_CYCLES)):
        with suppress(InputError):  # Reading it in earnest reports the cause.
            recordings = recordings_in(source, settings, findings)
            sample += [recordings[position] for position in spread(len(recordings), SURVEYED_CYCLES)]
            if (budget := budget - source.path.stat().st_size) < 0:
                break
    return sample


def _labelled_recordings(source: Source, settings: Recordings, findings: Findings) -> Iterator[tuple[Recording, int]]:
    findings.files.append(source.path)
    recordings = []
    with findings.about(source.path):
        recordings = recordings_in(source, settings, findings)
    source.recordings = None
    if recordings and (absent := source.cycles_absent_from({recording.cycle for recording in recordings})):
        findings.refuse(source.path, f"it has no cycle {listed(absent)}, which the label sheet lists.")
    for recording in recordings:
        position = source.row_of(recording.cycle, alone=len(recordings) == 1)
        if position is None:
            findings.left_out[f"{source.name}#{recording.cycle}"] = f"no row in {settings.labels.name}"
        else:
            yield recording, position


def _read(recording: Recording, found: Collected) -> tuple[np.ndarray, list[str]]:
    """A cycle's signals, and what was converted or assumed."""
    if not found.channels:
        return np.empty((0, 0)), []
    (cycle,) = recording.stretches(found.channels, found.rate)
    remedy = "Lower the rate, or cut the recording into cycles with a trigger."
    limits.check_size(cycle.signals.shape[1], limits.MAX_CYCLE_SAMPLES, "samples in a cycle", remedy)
    units = {c: column.unit_as(c) for c, column in zip(found.channels, recording.require(found.channels), strict=True)}
    notes = [
        f"{c.name} is converted from {u} to {c.unit}" for c, u in units.items() if c.unit and u not in (None, c.unit)
    ]
    notes += [f"Resampled to {found.rate:g} Hz"] if found.rate and cycle.is_resampled else []
    return cycle.signals, notes + cycle.notes


def _note_unused_columns(
    recording: Recording, channels: Sequence[Channel], settings: Recordings, findings: Findings
) -> None:
    used = recording.require(channels)
    known = {*map(key, findings.left_out), *(key(column.name) for column in used)}
    for column in recording.table.columns:
        if key(column.name) not in known and (why := _why_no_channel(column, recording, settings)) != TIME:
            usual = "not in recordings.channels" if settings.channels else "a signal in under half of the files"
            findings.left_out[column.name] = why or usual


def _why_no_channel(column: Column, recording: Recording, settings: Recordings) -> str | None:
    if key(column.name) in map(key, [*RESERVED, *settings.label_columns]):
        return "a label"
    is_trigger = settings.trigger and key(settings.trigger.condition[0]) == key(column.name)
    if is_trigger and is_switch(recording.part(column)):
        return "the trigger, which a file to diagnose need not have"
    return recording.why_no_signal(column)


def collect_matrices(count: int, settings: Recordings, findings: Findings, on_progress: Progress) -> Collected:
    """The matrices beside a sheet of `count` rows."""
    sheet, files = settings.labels, files_beside(settings.labels)
    matrices: list[Matrix] = []
    for done, path in enumerate(files, 1):
        with findings.about(path):
            matrices += _channel_matrices(path, settings, findings)
        limits.check_table_size(count, len(matrices), max((matrix.width for matrix in matrices), default=0))
        on_progress(done, len(files))
    matrices = _checked(matrices, count, settings, findings)
    findings.raise_problems()
    findings.files += dict.fromkeys(matrix.path for matrix in matrices)
    names = settings.channels or [matrix.name for matrix in matrices]
    channels = [Channel(name, matrix.unit) for name, matrix in zip(names, matrices, strict=True)]
    signals = stack(matrices, channels)
    if slower := [matrix.name for matrix in matrices if matrix.width < signals.shape[2]]:
        findings.notes.append(f"Interpolated to the widest matrix's {signals.shape[2]:,} samples: {listed(slower)}.")
    cycles = [LabelledCycle(str(i + 1), i, sheet, str(i + 1), cycle) for i, cycle in enumerate(signals)]
    return Collected(channels, settings.rate, cycles)


def files_beside(sheet: Path) -> list[Path]:
    files = (path for path in sheet.parent.iterdir() if path.is_file() and path != sheet and not is_hidden(path.name))
    return sorted(files, key=natural_order)


def _channel_matrices(path: Path, settings: Recordings, findings: Findings) -> list[Matrix]:
    listed_keys = {key(name) for name in settings.channels or []}
    is_wanted = not listed_keys or key(channel_of(path.stem, settings).name) in listed_keys
    if not is_data_file(path) or not (is_wanted or path.suffix.lower() == ".mat"):
        findings.left_out[path.name] = "not in recordings.channels" if is_data_file(path) else "not a known format"
        return []
    matrices = read_matrices(path, settings)
    if not matrices:
        findings.left_out[path.name] = "not a matrix of numbers"
    kept = []
    for matrix in matrices:
        name = path.name if len(matrices) == 1 else f"{path.name}: {matrix.name}"
        if listed_keys and key(matrix.name) not in listed_keys:
            findings.left_out[name] = "not in recordings.channels"
        elif not listed_keys and matrix.width < NARROWEST_MATRIX:
            findings.left_out[name] = f"{matrix.width} columns are too few for a channel"
        else:
            kept.append(matrix)
    return kept


def _checked(matrices: Sequence[Matrix], count: int, settings: Recordings, findings: Findings) -> list[Matrix]:
    """The matrices in the order of recordings.channels, with their problems put down in `findings`."""
    sheet = settings.labels
    by_name: dict[str, Matrix] = {}
    for matrix in matrices:
        if (first := by_name.setdefault(key(matrix.name), matrix)) is not matrix:
            findings.refuse(matrix.path, f"{first.path.name} holds the channel {matrix.name} already.")
        if len(matrix.values) != count:
            findings.refuse(
                matrix.path, f"it has {len(matrix.values):,} rows, but {sheet.name} labels {count:,} cycles."
            )
        if problems := list(matrix.problems.values()):
            others = f" {len(problems) - 1:,} more rows are bad too." if len(problems) > 1 else ""
            findings.refuse(matrix.path, problems[0] + others)
    if not matrices:
        findings.refuse(sheet, "it has no `file` column, and no channel's matrix lies beside it.")
    elif missing := [name for name in settings.channels or [] if key(name) not in by_name]:
        findings.refuse(sheet, f"no matrix for channel {listed(missing)} lies beside it.")
    return [by_name[name] for name in map(key, settings.channels or by_name) if name in by_name]
