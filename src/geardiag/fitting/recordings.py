"""Healthy recordings as the fit sees them, and what they say of their sensors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.ndimage import median_filter

from geardiag.cycles.gear import COMMANDS
from geardiag.cycles.table import CycleTable
from geardiag.plant.schematic import Schematic

# What a channel may show of a stroke: the travel, the supply, and the sides of the cylinder that extend and retract
POSITION, SUPPLY, EXTENDING, RETRACTING = range(4)
SMOOTHING = 0.1  # s
DEVIATIONS_A_MEDIAN = 1.4826  # For Gaussian noise
PILE = 3  # So many readings at the very top or bottom show that a sensor stops there.


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    signals: np.ndarray  # (the gear's sensors, samples)
    rate: float
    roles: tuple[int | None, ...]  # The channel that has each role, if any does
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

    @cached_property
    def by_role(self) -> np.ndarray:
        """The smooth signal of each role, or 0. With no sensor on it, the supply is taken from the sides."""
        signals = np.array([0 * self.times if row is None else self.smooth[row] for row in self.roles])
        if self.roles[SUPPLY] is None:
            signals[SUPPLY] = np.quantile(signals[EXTENDING:].max(axis=0), 0.8)
        return signals

    def swapping(self, one: int, other: int) -> Self:
        signals = self.signals.copy()
        signals[[one, other]] = signals[[other, one]]
        return replace(self, signals=signals)


def recordings_of(schematic: Schematic, table: CycleTable) -> list[Recording]:
    assert table.rate
    names, roles, recordings = [channel.name for channel in table.channels], roles_of(schematic), []
    for position, name in enumerate(table.rows["id"]):
        channels = dict(zip(names, table.cycle(position).astype(float), strict=True))
        signals = np.array([channels[sensor.name] for sensor in schematic.sensors])
        recordings.append(Recording(name, signals, table.rate, roles, _command(channels)))
    return recordings


def roles_of(schematic: Schematic) -> tuple[int | None, ...]:
    """The sensor that has each role. That of a side is the nearest to it, unless the other side has the same."""
    at, leg = schematic.plumbing.at, schematic.first_leg
    rows = list(enumerate(schematic.sensors))
    position = next((row for row, sensor in rows if sensor.places == [leg.name]), None)
    by_junction = {at[each.places[0]]: row for row, each in rows if each.unit == "bar" and len(each.places) == 1}
    sides = [
        next((by_junction[each] for each in schematic.plumbing.nearest(at[port]) if each in by_junction), None)
        for port in (f"{leg.name}.{leg.opposing}", f"{leg.name}.{leg.driving}")
    ]
    if sides[0] == sides[1]:
        sides = [None, None]
    return position, next((by_junction[each] for each in schematic.supply if each in by_junction), None), *sides


def _command(channels: Mapping[str, np.ndarray]) -> np.ndarray | None:
    """The command channels, however they are scaled, as three levels."""
    position, up, down = (channels.get(name, np.zeros(1)) for name in COMMANDS)
    command = position + up - down
    return np.round(2 * (command - command.min()) / np.ptp(command)) if np.ptp(command) else None


@dataclass(frozen=True)
class Sensors:
    """Each array has an entry for each channel."""

    is_pressure: np.ndarray
    span: np.ndarray  # The highest pressure that lasts, or a displacement's travel
    noise: np.ndarray
    floor: np.ndarray  # Where readings stop, or else infinite
    ceiling: np.ndarray
    step: np.ndarray  # The logger's resolution, or 0

    @property
    def working_pressure(self) -> float:
        """In bar, or 0 if no pressure is recorded."""
        return float(self.span[self.is_pressure].max(initial=0))

    @classmethod
    def of(cls, schematic: Schematic, recordings: Sequence[Recording]) -> Self:
        readings = np.concatenate([each.signals for each in recordings], axis=1)
        is_pressure = np.array([sensor.unit == "bar" for sensor in schematic.sensors])
        low, high, top = np.median(
            [np.quantile(each.smooth, [0.02, 0.85, 0.98], axis=1) for each in recordings], axis=0
        )
        supply = recordings[0].roles[SUPPLY]
        pressure = high[is_pressure].max(initial=0) if supply is None else high[supply]
        span = np.where(is_pressure, abs(pressure), top - low)
        span[span == 0] = 1
        # Differences over several samples also see noise that a filter has smoothed.
        lag = max(1, round(SMOOTHING * recordings[0].rate / 2))
        bends = np.abs(readings[:, 2 * lag :] - 2 * readings[:, lag:-lag] + readings[:, : -2 * lag])
        noise = DEVIATIONS_A_MEDIAN * np.median(bends, axis=1) / np.sqrt(6)
        levels = [np.unique(each, return_counts=True) for each in readings]
        floor, ceiling = ([_saturation(*each, end) for each in levels] for end in (0, -1))
        steps = [np.median(np.diff(v)) if 1 < len(v) < 0.5 * counts.sum() else 0.0 for v, counts in levels]
        return cls(is_pressure, span, noise, np.array(floor), np.array(ceiling), np.array(steps))


def _saturation(values: np.ndarray, counts: np.ndarray, end: int) -> float:
    """The lowest (0) or highest (-1) reading if they pile up there, or else infinity."""
    inwards = counts[1:4] if end == 0 else counts[-4:-1]
    is_pile = len(values) > 1 and counts[end] >= max(PILE, 3 * inwards.max())
    return float(values[end]) if is_pile else (np.inf if end else -np.inf)
