"""What is likely of a gear before the fit: its file, its parts' usual values, and what the recordings plainly show."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from geardiag.fitting.recordings import EXTENDING, POSITION, RETRACTING, SUPPLY, Recording, Sensors
from geardiag.fitting.strokes import Travel
from geardiag.plant.commands import RETRACTION
from geardiag.plant.faults import faults_of
from geardiag.plant.parts.kind import Sizing
from geardiag.plant.quantities import BAR, TO_SI, Quantity
from geardiag.plant.schematic import Schematic

GUESS_SPREAD = 0.3  # The most by which a value with ~ is doubted, unless the part has its own scale
SCATTER_TO_SPREAD = 1.6  # A uniform scatter's half width, over its deviation


@dataclass(frozen=True)
class Prior:
    """A parameter lies `spread` × z from where it starts, in its logarithm unless `additive`, with z standard."""

    quantity: Quantity
    spread: float
    additive: bool = False

    def move(self, value: float, z: float) -> float:
        return self.quantity.clip(
            value + self.spread * z if self.additive else value * math.exp(min(self.spread * z, 20))
        )


@dataclass(frozen=True)
class Priors:
    """Where the fit starts, and how far each parameter may move for the gear and for each of its cycles."""

    values: Mapping[str, float]
    of_gear: Mapping[str, Prior]
    of_cycle: Mapping[str, Prior]
    of_faults: frozenset[str]  # The parameters that faults set

    def moved(self, scores: np.ndarray) -> dict[str, float]:
        """The gear at these standard scores."""
        return moved(self.values, self.of_gear, scores)


def moved(values: Mapping[str, float], priors: Mapping[str, Prior], scores: np.ndarray) -> dict[str, float]:
    pairs = zip(priors.items(), scores.tolist(), strict=True)
    return {**values, **{name: prior.move(values[name], z) for (name, prior), z in pairs}}


def priors_for(
    schematic: Schematic,
    sensors: Sensors,
    travels: Mapping[Recording, Sequence[Travel]],
    layout: Mapping[str, float],
) -> Priors:
    """`layout` is one of the schematic's. What is drawn outranks it."""
    drawn = held_to(schematic)
    guessed = {name: value for name, value in schematic.guessed.items() if not schematic.parameters[name].wears}
    known = {
        **layout,
        **_measured(schematic, sensors, travels),
        **guessed,
        **drawn,
        **_of_the_logger(schematic, sensors, travels),
    }
    seconds = float(np.median([travel.seconds for each in travels.values() for travel in each]))
    sizing = schematic.sizing(known, sensors.working_pressure * BAR, seconds)
    values = schematic.completed(known, sizing, imperfect=True)
    faults = {fault.parameter: fault for fault in faults_of(schematic, values, Path("gear.toml")).values()}
    of_gear, of_cycle = dict[str, Prior](), dict[str, Prior]()
    for name, parameter in schematic.parameters.items():
        spread = parameter.spread
        if name in drawn:
            spread = min(spread, parameter.drawn) * (name not in schematic.fixed)
        elif name in guessed and not parameter.scale:
            spread = min(spread, GUESS_SPREAD)
        if parameter.stands_for and f"{name.rpartition('.')[0]}.{parameter.stands_for}" not in drawn:
            spread = 0  # The other is free to move.
        scatter = parameter.scatter
        if name in faults and values[name] and not parameter.scale:
            scatter = max(scatter, (faults[name].healthy[1] - faults[name].healthy[0]) / 2 / values[name])
        of_gear |= _prior(schematic, name, values, sizing, spread)
        of_cycle |= _prior(schematic, name, values, sizing, scatter / SCATTER_TO_SPREAD)
    return Priors(values, of_gear, of_cycle, frozenset(faults))


def held_to(schematic: Schematic) -> dict[str, float]:
    """The drawn values that the fit goes by. The cycle's times come from the recordings, and wear from the fit."""
    return {
        name: value
        for name, value in schematic.drawn.items()
        if not (schematic.parameters[name].wears or name in ("cycle.duration", "cycle.rate") or _is_command(name))
    }


def _is_command(name: str) -> bool:
    return name.startswith("lever.") and name.endswith("_time")


def _prior(
    schematic: Schematic, name: str, values: Mapping[str, float], sizing: Sizing, spread: float
) -> dict[str, Prior]:
    parameter = schematic.parameters[name]
    if not (deviation := schematic.deviation(name, values, sizing, spread)):
        return {}
    return {name: Prior(parameter.quantity, deviation if parameter.scale else spread, bool(parameter.scale))}


def _of_the_logger(
    schematic: Schematic, sensors: Sensors, travels: Mapping[Recording, Sequence[Travel]]
) -> dict[str, float]:
    values = {
        f"{each.name}.full_scale": float(span) for each, span in zip(schematic.sensors, sensors.span, strict=True)
    }
    values = {name: value for name, value in values.items() if name in schematic.parameters}
    return values | {"cycle.rate": next(iter(travels)).rate}


def _measured(
    schematic: Schematic, sensors: Sensors, travels: Mapping[Recording, Sequence[Travel]]
) -> dict[str, float]:
    """First guesses that the recordings give directly."""
    values, rows = dict[str, float](), next(iter(travels)).roles
    if (row := rows[POSITION]) is not None:
        sensor = schematic.sensors[row]
        down, up = _ends_of_travel(travels)
        values |= {f"{sensor.name}.zero": down, f"{sensor.name}.gain": math.copysign(1, up - down)}
        values[f"{sensor.places[0]}.stroke"] = sensors.span[row] / TO_SI["mm"]
    if rows[RETRACTING] is not None and rows[EXTENDING] is not None:
        tank = np.median([np.quantile(each.by_role[EXTENDING:].min(axis=0), 0.1) for each in travels])
        values["tank.pressure"] = float(np.clip(tank, 0.1, 50))
    if rows[SUPPLY] is not None and schematic.supply:
        values["supply.initial_pressure"] = max(float(np.median([each.by_role[SUPPLY, 0] for each in travels])), 0.1)
    return {name: float(value) for name, value in values.items() if name in schematic.parameters}


def _ends_of_travel(travels: Mapping[Recording, Sequence[Travel]]) -> tuple[float, float]:
    """The displacement's readings with the gear down, and up. It may read from either end, and from any zero."""
    readings: list[tuple[float, float]] = []
    for recording, (first, *_) in travels.items():
        position, rate = recording.by_role[POSITION], recording.rate
        margin = round(0.05 * first.seconds * rate) + 1
        start, end = round(first.departure * rate), round(first.arrival * rate)
        ends = np.median(position[max(start - margin, 0) : start + 1]), np.median(position[end : end + margin])
        readings.append(ends if first.stroke is RETRACTION else ends[::-1])
    down, up = np.median(readings, axis=0)
    return float(down), float(up)
