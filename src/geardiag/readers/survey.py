"""Choosing channels, units and rate from a sample of the recordings."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from statistics import median_high

import numpy as np

from geardiag.errors import InputError
from geardiag.inference.task import Channel
from geardiag.readers.column import Column
from geardiag.readers.labels import RESERVED
from geardiag.readers.names import key
from geardiag.readers.numerals import is_number, spread
from geardiag.readers.recording import Recording, slow_stride
from geardiag.settings.recordings import Recordings

CLOCK = "time"

Survey = Callable[[Sequence[Recording], Recordings], tuple[list[Channel], float | None]]


def survey(sample: Sequence[Recording], settings: Recordings) -> tuple[list[Channel], float | None]:
    """The channels and the rate in which to read all the recordings."""
    channels = choose_channels(sample, settings)
    return channels, settings.rate or choose_rate(sample, channels)


def choose_channels(sample: Sequence[Recording], settings: Recordings) -> list[Channel]:
    """The listed channels, or else every column that is a signal in half of the sample or more."""
    signals: dict[str, list[Column]] = {}
    for recording in sample:
        for column in recording.columns:
            if settings.channels or not why_no_signal(column, recording, settings):
                signals.setdefault(key(column.name), []).append(column)
    names = settings.channels or [c[0].name for c in signals.values() if 2 * len(c) >= len(sample)]
    return [Channel(name, _usual_unit(signals.get(key(name), []))) for name in names]


def choose_rate(sample: Sequence[Recording], channels: Sequence[Channel]) -> float | None:
    """The median rate of those that tell time in seconds."""
    rates = []
    for recording in sample:
        with suppress(InputError):  # Reading it in earnest reports the cause.
            rates.append(recording.rate(channels))
    known = [rate for rate in rates if rate]
    return median_high(known) if known else None


def why_no_signal(column: Column, recording: Recording, settings: Recordings) -> str | None:
    if any(clock.name == column.name for clock in recording.clocks):
        return CLOCK
    if key(column.name) in map(key, [*RESERVED, *settings.targets, settings.group or "group"]):
        return "a label"
    if column.cells.ndim > 1:
        return "a matrix among vectors"
    filled = int(column.filled.sum())
    if not filled:
        return "empty"
    if 2 * np.count_nonzero(~np.isnan(column.numbers)) < filled and not _holds_numerals(column):
        return "text"
    if 2 * filled < len(column) and not slow_stride(column):
        return "a sparse logger column, filled in under half of the rows"
    return None


def _holds_numerals(column: Column) -> bool:
    """Numbers with an unclear decimal mark are a problem to report, not text to leave out."""
    return column.is_text and all(map(is_number, spread(column.cells[column.filled], 20).tolist()))


def _usual_unit(columns: Sequence[Column]) -> str | None:
    units = Counter(column.unit for column in columns if column.unit)
    return units.most_common(1)[0][0] if units else None
