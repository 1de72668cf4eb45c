"""Healthy recordings as the fit sees them, and what they say of their sensors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.ndimage import median_filter

from geardiag.cycles.gear import COMMANDS
from geardiag.cycles.table import CycleTable
from geardiag.plant.quantities import CHANNEL_UNITS

DISPLACEMENT, SYSTEM, RIGHT, LEFT = range(4)
CHANNELS = tuple(CHANNEL_UNITS)
SMOOTHING = 0.1  # s
DEVIATIONS_A_MEDIAN = 1.4826  # For Gaussian noise
PILE = 3  # So many readings at the very top or bottom show that a sensor stops there.


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    signals: np.ndarray  # (4, samples). A displacement that was not recorded is 0 throughout.
    rate: float
    command: np.ndarray | None = None  # The selector's position at each sample as 0, 1 or 2, in any order

    @property
    def duration(self) -> float:
        return (self.signals.shape[1] - 1) / self.rate

    @property
    def times(self) -> np.ndarray:
        return np.arange(self.signals.shape[1]) / self.rate

    @cached_property
    def smooth(self) -> np.ndarray:
        """The signals with less noise, and with their steps kept."""
        width = 2 * max(1, round(SMOOTHING * self.rate / 2)) + 1
        return np.array([median_filter(each, width, mode="nearest") for each in self.signals])

    def swapping(self, one: int, other: int) -> Self:
        signals = self.signals.copy()
        signals[[one, other]] = signals[[other, one]]
        return replace(self, signals=signals)


def recordings_of(table: CycleTable) -> list[Recording]:
    assert table.rate
    names, recordings = [channel.name for channel in table.channels], []
    for position, name in enumerate(table.rows["id"]):
        channels = dict(zip(names, table.cycle(position).astype(float), strict=True))
        signals = np.array([channels.get(each, np.zeros_like(channels[CHANNELS[SYSTEM]])) for each in CHANNELS])
        recordings.append(Recording(name, signals, table.rate, _command(channels)))
    return recordings


def _command(channels: Mapping[str, np.ndarray]) -> np.ndarray | None:
    """The command channels, however they are scaled, as three levels."""
    position, up, down = (channels.get(name, np.zeros(1)) for name in COMMANDS)
    command = position + up - down
    return np.round(2 * (command - command.min()) / np.ptp(command)) if np.ptp(command) else None


@dataclass(frozen=True)
class Sensors:
    """Each array has an entry for each channel."""

    recorded: np.ndarray  # Whether the recordings have it
    span: np.ndarray  # The supply's pressure at rest, or the displacement's travel
    noise: np.ndarray
    floor: np.ndarray  # Where readings stop, or else infinite
    ceiling: np.ndarray
    step: np.ndarray  # The logger's resolution, or 0

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> Self:
        readings = np.concatenate([each.signals for each in recordings], axis=1)
        travel = np.median([np.ptp(np.quantile(each.smooth[DISPLACEMENT], [0.02, 0.98])) for each in recordings])
        pressure = np.median([np.quantile(each.smooth[SYSTEM], 0.9) for each in recordings])
        span = np.array([travel or 1.0, *[abs(pressure) or 1.0] * 3])
        # Differences over several samples also see noise that a filter has smoothed.
        lag = max(1, round(SMOOTHING * recordings[0].rate / 2))
        bends = np.abs(readings[:, 2 * lag :] - 2 * readings[:, lag:-lag] + readings[:, : -2 * lag])
        noise = DEVIATIONS_A_MEDIAN * np.median(bends, axis=1) / np.sqrt(6)
        levels = [np.unique(each, return_counts=True) for each in readings]
        floor, ceiling = ([_saturation(*each, end) for each in levels] for end in (0, -1))
        steps = [np.median(np.diff(v)) if 1 < len(v) < 0.5 * counts.sum() else 0.0 for v, counts in levels]
        return cls(np.ptp(readings, axis=1) > 0, span, noise, np.array(floor), np.array(ceiling), np.array(steps))


def _saturation(values: np.ndarray, counts: np.ndarray, end: int) -> float:
    """The lowest (0) or highest (-1) reading if they pile up there, or else infinity."""
    inwards = counts[1:4] if end == 0 else counts[-4:-1]
    is_pile = len(values) > 1 and counts[end] >= max(PILE, 3 * inwards.max())
    return float(values[end]) if is_pile else (np.inf if end else -np.inf)
