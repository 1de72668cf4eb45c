"""Reading the labelled cycles of files that hold one each, or of long tables."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from geardiag.errors import InputError
from geardiag.inference.task import Channel
from geardiag.readers import limits
from geardiag.readers.collected import Collected, LabelledCycle, Progress
from geardiag.readers.findings import Findings
from geardiag.readers.formats import read_columns
from geardiag.readers.names import key, listed
from geardiag.readers.numerals import spread
from geardiag.readers.recording import Recording, split_cycles
from geardiag.readers.sources import Source
from geardiag.readers.survey import CLOCK, Survey, why_no_signal
from geardiag.settings.recordings import Recordings

SURVEYED_CYCLES = 25
SURVEYED_BYTES = 200_000_000


def collect_tables(
    sources: Sequence[Source], settings: Recordings, findings: Findings, on_progress: Progress, survey: Survey
) -> Collected:
    sample = _sample(sources, settings)
    channels, rate = survey(sample, settings)
    if sample and not channels:
        raise InputError(f"{sources[0].path}: no column holds numbers in most rows and in most files.")
    found = Collected(channels, rate)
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


def _sample(sources: Sequence[Source], settings: Recordings) -> list[Recording]:
    """Cycles from all over the set. Their files stay in memory until their turn comes."""
    sample: list[Recording] = []
    budget = SURVEYED_BYTES
    for position in spread(np.arange(len(sources)), SURVEYED_CYCLES):
        source = sources[position]
        with suppress(InputError):  # Reading it in earnest reports the cause.
            source.recordings = source.recordings or split_cycles(read_columns(source.path, settings.rename))
            sample += [source.recordings[i] for i in spread(np.arange(len(source.recordings)), SURVEYED_CYCLES)]
            if (budget := budget - source.path.stat().st_size) < 0:
                break
    return sample


def _labelled_recordings(source: Source, settings: Recordings, findings: Findings) -> Iterator[tuple[Recording, int]]:
    recordings, source.recordings = source.recordings or [], None
    findings.files.append(source.path)
    with findings.about(source.path):
        recordings = recordings or split_cycles(read_columns(source.path, settings.rename))
    if recordings and (absent := source.cycles_absent_from([recording.cycle for recording in recordings])):
        findings.refuse(source.path, f"it has no cycle {listed(absent)}, which the label sheet lists.")
    for recording in recordings:
        position = source.row_of(recording.cycle, alone=len(recordings) == 1)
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
            usual = "not in recordings.channels" if settings.channels else "a signal in under half of the files"
            findings.left_out[column.name] = why or usual


def _remarks(recording: Recording, found: Collected) -> Iterator[str]:
    """What was converted or assumed."""
    for channel, column in zip(found.channels, recording.require(found.channels), strict=True):
        if channel.unit and not column.unit:
            yield f"{channel.name} states no unit and is taken to be in {channel.unit}"
        elif column.unit != channel.unit:
            yield f"{channel.name} is converted from {column.unit} to {channel.unit}"
    if found.rate and found.channels and (rate := recording.rate(found.channels)) != found.rate:
        yield (f"Resampled to {found.rate:g} Hz" if rate else f"Without seconds, so taken to be at {found.rate:g} Hz")
