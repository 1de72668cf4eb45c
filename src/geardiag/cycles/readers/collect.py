"""Reading all the labelled cycles, from tables or from matrices."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from geardiag.cycles.readers import limits
from geardiag.cycles.readers.findings import Findings
from geardiag.cycles.readers.formats import is_data_file, is_hidden, read_columns
from geardiag.cycles.readers.matrices import Matrix, channel_name, read_matrices, stack
from geardiag.cycles.readers.names import key, listed, natural_order
from geardiag.cycles.readers.numerals import spread
from geardiag.cycles.readers.recording import Recording, split_cycles
from geardiag.cycles.readers.sources import Source
from geardiag.cycles.readers.survey import CLOCK, choose_channels, choose_rate, why_no_signal
from geardiag.errors import InputError
from geardiag.inference.task import Channel
from geardiag.settings.recordings import Recordings

SURVEYED_CYCLES = 25
SURVEYED_BYTES = 200_000_000
NARROWEST_MATRIX = 10  # With fewer columns it is a table of labels or settings.

Progress = Callable[[int, int], None]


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


def collect_tables(
    sources: Sequence[Source], settings: Recordings, findings: Findings, on_progress: Progress
) -> Collected:
    sample = _sample(sources, settings)
    channels = choose_channels(sample, settings)
    if sample and not channels:
        raise InputError(f"{sources[0].path}: no column holds numbers in most rows and in most files.")
    found = Collected(channels, settings.rate or choose_rate(sample, channels))
    expected, longest = sum(len(source.positions) for source in sources), 0
    remarks: dict[str, list[str]] = {}
    for done, source in enumerate(sources, 1):
        for recording, position in _labelled_recordings(source, settings, findings):
            name = f"{source.name}#{recording.cycle}" if recording.cycle else source.name
            with findings.about(source.path, recording.cycle):
                signals = recording.signals(channels, found.rate) if channels else np.empty((0, 0))
                found.cycles.append(LabelledCycle(name, position, source.path, recording.cycle, signals))
                longest = max(longest, signals.shape[1])
                _note_unused_columns(recording, channels, settings, findings)
                for remark in _remarks(recording, found):
                    remarks.setdefault(remark, []).append(name)
            limits.check_table_size(max(expected, len(found.cycles)), len(channels), longest)
        on_progress(done, len(sources))
    findings.notes += [f"{remark}: {listed(names, 3)}." for remark, names in remarks.items()]
    found.cycles.sort(key=lambda cycle: cycle.position)
    return found


def collect_matrices(
    count: int, settings: Recordings, findings: Findings, on_progress: Progress
) -> Collected:
    """The matrices beside a sheet of `count` rows."""
    sheet = settings.labels
    files = [p for p in sheet.parent.iterdir() if p.is_file() and p != sheet and not is_hidden(p.name)]
    matrices: list[Matrix] = []
    for done, path in enumerate(sorted(files, key=natural_order), 1):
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
        findings.notes.append(
            f"Interpolated to the widest matrix's {signals.shape[2]:,} samples: {listed(slower)}."
        )
    cycles = [LabelledCycle(str(i + 1), i, sheet, str(i + 1), cycle) for i, cycle in enumerate(signals)]
    return Collected(channels, settings.rate, cycles)


def _sample(sources: Sequence[Source], settings: Recordings) -> list[Recording]:
    """Cycles from all over the set. Their files stay in memory until their turn comes."""
    sample: list[Recording] = []
    budget = SURVEYED_BYTES
    for position in spread(np.arange(len(sources)), SURVEYED_CYCLES):
        source = sources[position]
        with suppress(InputError):  # Reading it in earnest reports the cause.
            source.recordings = source.recordings or split_cycles(read_columns(source.path, settings.rename))
            sample += [
                source.recordings[i] for i in spread(np.arange(len(source.recordings)), SURVEYED_CYCLES)
            ]
            if (budget := budget - source.path.stat().st_size) < 0:
                break
    return sample


def _labelled_recordings(
    source: Source, settings: Recordings, findings: Findings
) -> Iterator[tuple[Recording, int]]:
    recordings, source.recordings = source.recordings or [], None
    findings.files.append(source.path)
    with findings.about(source.path):
        recordings = recordings or split_cycles(read_columns(source.path, settings.rename))
    if len(recordings) == len(source.positions) == 1:
        yield recordings[0], *source.positions.values()
        return
    present = {recording.cycle for recording in recordings}
    if recordings and (absent := [cycle for cycle in source.positions if cycle and cycle not in present]):
        findings.refuse(source.path, f"it has no cycle {listed(absent)}, which the label sheet lists.")
    for recording in recordings:
        position = source.positions.get(recording.cycle, source.positions.get(None))
        if position is None:
            findings.left_out[f"{source.name}#{recording.cycle}"] = f"no row in {settings.labels.name}"
        else:
            yield recording, position


def _note_unused_columns(
    recording: Recording, channels: Sequence[Channel], settings: Recordings, findings: Findings
) -> None:
    known = {key(column.name) for column in recording.require(channels)} | set(map(key, findings.left_out))
    for column in recording.columns:
        if key(column.name) not in known and (why := why_no_signal(column, recording, settings)) != CLOCK:
            usual = (
                "not in recordings.channels" if settings.channels else "a signal in under half of the files"
            )
            findings.left_out[column.name] = why or usual


def _remarks(recording: Recording, found: Collected) -> Iterator[str]:
    """What was converted or assumed."""
    for channel, column in zip(found.channels, recording.require(found.channels), strict=True):
        if channel.unit and not column.unit:
            yield f"{channel.name} states no unit and is taken to be in {channel.unit}"
        elif column.unit != channel.unit:
            yield f"{channel.name} is converted from {column.unit} to {channel.unit}"
    if found.rate and found.channels and (rate := recording.rate(found.channels)) != found.rate:
        yield (
            f"Resampled to {found.rate:g} Hz"
            if rate
            else f"Without seconds, so taken to be at {found.rate:g} Hz"
        )


def _channel_matrices(path: Path, settings: Recordings, findings: Findings) -> list[Matrix]:
    listed_keys = {key(name) for name in settings.channels or []}
    is_wanted = not listed_keys or key(channel_name(path.stem, settings.rename)[0]) in listed_keys
    if not is_data_file(path) or not (is_wanted or path.suffix.lower() == ".mat"):
        findings.left_out[path.name] = (
            "not in recordings.channels" if is_data_file(path) else "not a known format"
        )
        return []
    matrices = read_matrices(path, settings.rename)
    if not matrices:
        findings.left_out[path.name] = "text, not a matrix of numbers"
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


def _checked(
    matrices: Sequence[Matrix], count: int, settings: Recordings, findings: Findings
) -> list[Matrix]:
    """In the order of recordings.channels."""
    sheet = settings.labels
    by_name: dict[str, Matrix] = {}
    for matrix in matrices:
        if (first := by_name.setdefault(key(matrix.name), matrix)) is not matrix:
            findings.refuse(matrix.path, f"{first.path.name} holds the channel {matrix.name} already.")
        if len(matrix.values) != count:
            findings.refuse(
                matrix.path, f"it has {len(matrix.values):,} rows, but {sheet.name} labels {count:,} cycles."
            )
        if faults := list(matrix.faults.values()):
            others = f" {len(faults) - 1:,} more rows are bad too." if len(faults) > 1 else ""
            findings.refuse(matrix.path, faults[0] + others)
    if not matrices:
        findings.refuse(sheet, "it has no `file` column, and no channel's matrix lies beside it.")
    elif missing := [name for name in settings.channels or [] if key(name) not in by_name]:
        findings.refuse(sheet, f"no matrix for channel {listed(missing)} lies beside it.")
    return [by_name[name] for name in map(key, settings.channels or by_name) if name in by_name]
