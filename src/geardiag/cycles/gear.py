"""A user's recordings of their gear, in the plant's channels and units."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from geardiag.cycles.collect import Progress, choose_rate
from geardiag.cycles.labels import HEALTHY_NAMES
from geardiag.cycles.layouts import FOLDER
from geardiag.cycles.recorded import Ingested, ingest
from geardiag.cycles.table import CycleTable
from geardiag.errors import InputError
from geardiag.inference.task import Channel
from geardiag.plant.faults import faults_of
from geardiag.plant.gear_file import read_schematic
from geardiag.readers.names import key, label_key, listed
from geardiag.readers.recording import Recording
from geardiag.settings.recordings import OwnGear, Recordings

COMMANDS = ("command", "up_command", "down_command")  # The selector's position, or a channel for each solenoid
HELD_OUT = "held_out"  # The column that says which healthy cycles the fit never sees
FEWEST_CYCLES, MOST_FITTED = 3, 16
HIGHEST_RATE, MOST_SAMPLES = 100.0, 5000  # More would only slow the training.
PLAUSIBLE = {"m": (0.005, 5.0), "bar": (1.0, 1000.0)}  # The range of a channel's readings


def read_healthy(settings: OwnGear, on_progress: Progress | None = None) -> Ingested:
    """The healthy cycles, each once, with the last of them marked as held out. Of the rest, only some are fitted."""
    sensors = [Channel(each.name, each.unit) for each in read_schematic(settings.drawings, for_fit=True).sensors]
    found = ingest(settings.reading(settings.healthy), on_progress, partial(_survey, sensors))
    table = found.table.take(np.flatnonzero(~found.table.rows["hash"].duplicated()))
    _check_channels(table, sensors, settings.healthy)
    if len(table) < FEWEST_CYCLES:
        raise InputError(f"{settings.healthy}: the fit needs {FEWEST_CYCLES} different cycles, not {len(table)}.")
    # Cycles between fitted ones would be too like them to show how the model will do later.
    earlier = len(table) - max(math.floor(settings.held_out * len(table) + 1e-9), 1)
    fitted = np.linspace(0, earlier - 1, min(earlier, MOST_FITTED)).round().astype(int)
    kept, notes = np.append(fitted, np.arange(earlier, len(table))), list(found.notes)
    if earlier > MOST_FITTED:
        notes.append(f"Of the first {earlier:,} cycles, {MOST_FITTED} are fitted. The rest of those are not used.")
    table = table.take(kept)
    return replace(found, table=replace(table, rows=table.rows.assign(**{HELD_OUT: kept >= earlier})), notes=notes)


def read_labelled(settings: OwnGear, healthy: CycleTable, on_progress: Progress | None = None) -> Ingested:
    """The cycles whose condition is known, with `condition` spelt as the plant's faults are."""
    assert settings.labelled
    channels = [channel for channel in healthy.channels if channel.name not in COMMANDS]
    schematic = read_schematic(settings.drawings, for_fit=True)
    faults = faults_of(schematic, schematic.nominal(), settings.drawings)
    found = ingest(settings.reading(settings.labelled), on_progress, lambda *_: (channels, healthy.rate))
    rows = found.table.rows
    column = next((name for wanted in ("condition", FOLDER) for name in rows if key(name) == wanted), None)
    if column is None or (rows[column] == "").any():
        raise InputError(f"{settings.labelled}: each cycle needs its condition, as a column or as its folder's name.")
    ours = {label_key(name): name for name in faults} | dict.fromkeys(HEALTHY_NAMES, "normal")
    conditions = [ours.get(label_key(label), label) for label in rows[column]]
    notes = found.notes + [
        f"The plant has no fault named {name}, so those cycles need only be found not ok. It has {listed(faults)}."
        for name in sorted(set(conditions) - set(ours.values()))
    ]
    rows = rows[["id", "hash", "samples"]].assign(condition=conditions)
    return replace(found, table=replace(found.table, rows=rows), notes=notes)


def _survey(
    sensors: list[Channel], sample: Sequence[Recording], settings: Recordings
) -> tuple[list[Channel], float | None]:
    """The gear's pressures, whichever other channels all the recordings have, and a rate that is quick to train at."""
    channels = sensors + [Channel(name) for name in COMMANDS]

    def is_recorded(channel: Channel) -> bool:
        columns = [recording.table.find(channel) for recording in sample]
        return all(column is not None and np.isfinite(column.numbers).any() for column in columns)

    needed = [sensor for sensor in sensors if sensor.unit == "bar"] or sensors
    channels = [channel for channel in channels if channel in needed or is_recorded(channel)]
    if sample and not all(any(each.table.find(channel) for each in sample) for channel in channels):
        try:
            sample[0].require(channels)
        except InputError as error:
            raise InputError(f"{settings.labels}: {error}") from error
    if settings.rate or not (rate := choose_rate(sample, channels)):
        return channels, settings.rate
    seconds = max(len(each.part(column)) for each in sample for column in each.table.columns) / rate
    return channels, min(rate, HIGHEST_RATE, max(math.floor(MOST_SAMPLES / seconds), 1))


def _check_channels(table: CycleTable, sensors: list[Channel], place: Path) -> None:
    if not table.rate:
        raise InputError(f"{place}: the fit needs the recordings' time in seconds, in a column such as `time [s]`.")
    names = [channel.name for channel in table.channels]
    if missing := [each.name for each in sensors if each.unit == "bar" and each.name not in names]:
        raise InputError(f"{place}: the recordings have no channel {listed(missing)}.")
    for channel, signals in zip(table.channels, table.signals.swapaxes(0, 1), strict=True):
        reach = np.median(np.ptp(signals, axis=1) if channel.unit == "m" else signals.max(axis=1))
        if channel.unit in PLAUSIBLE and not PLAUSIBLE[channel.unit][0] <= reach <= PLAUSIBLE[channel.unit][1]:
            raise InputError(
                f"{place}: {channel.name} reaches {reach:.3g} {channel.unit}, which no landing gear's does. "
                f"Check its sensor, and that its header states its unit, as in `{channel.label}`."
            )
