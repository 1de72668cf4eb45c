"""A gear as its owner describes it: parts, plumbing, sensors, and the values that are known.

A parameter is named `part.key`. Its value is in the unit of its quantity, and becomes SI only for the parts.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from geardiag.plant.network import ATMOSPHERE, FIRST_JUNCTION, TANK, Network, Tables
from geardiag.plant.parts.cylinders import Cylinder, Piston
from geardiag.plant.parts.general import Sensor
from geardiag.plant.parts.kind import InlinePart, Parameter, Part, Sizing
from geardiag.plant.parts.supply import PressureSwitch, Pump
from geardiag.plant.parts.valves import ReliefValve
from geardiag.plant.plumbing import TANK as TANK_NAME
from geardiag.plant.plumbing import Plumbing
from geardiag.plant.quantities import BAR, LITRES_A_MINUTE, TO_SI, disc

# Where nothing tells a gear's scale
USUAL_PRESSURE, USUAL_FLOW, USUAL_SECONDS, USUAL_STROKE = 207 * BAR, 25 * LITRES_A_MINUTE, 8.0, 0.3
SPARE_FLOW = 3  # How many times the flow of a stroke a pump usually has

Kind = TypeVar("Kind", bound=Part)


@dataclass(frozen=True)
class Schematic:
    parts: Mapping[str, Part]  # With the file's headings, the junctions and the sensors
    plumbing: Plumbing
    legs: tuple[str, ...]  # The cylinders whose travel is the gear's
    drawn: Mapping[str, float]
    guessed: Mapping[str, float]
    unknown: frozenset[str]  # Those that the file names, with no value
    tied: Mapping[str, str]  # Those that always equal another, which stands for them
    faults: Mapping[str, Any]  # As the file states them
    layouts: Sequence[Mapping[str, float]] = field(default=({},))  # Values that no slope leads between, for the fit
    fixed: frozenset[str] = frozenset()  # Drawn values that are ours and not the user's, which no fit moves
    own_names: Mapping[str, str] = field(default_factory=dict)  # Where the file has other names for parameters

    def of_kind(self, kind: type[Kind]) -> list[Kind]:
        return [part for part in self.parts.values() if isinstance(part, kind)]

    @cached_property
    def sensors(self) -> list[Sensor]:
        return self.of_kind(Sensor)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        every = {f"{name}.{key}": each for name, part in self.parts.items() for key, each in part.parameters.items()}
        return {name: each for name, each in every.items() if name not in self.tied}

    def as_written(self, name: str) -> str:
        return self.own_names.get(name, name)

    def with_sensors(self, names: Collection[str]) -> Self:
        """The same gear without its other sensors."""
        lacking = {sensor.name for sensor in self.sensors if sensor.name not in names}

        def kept(by_name: Mapping[str, Any]) -> dict[str, Any]:
            return {name: each for name, each in by_name.items() if name.partition(".")[0] not in lacking}

        tied = {name: other for name, other in kept(self.tied).items() if other.partition(".")[0] not in lacking}
        return replace(self, parts=kept(self.parts), drawn=kept(self.drawn), guessed=kept(self.guessed), tied=tied)

    def value(self, values: Mapping[str, float], name: str) -> float:
        """That of any parameter, even one that is tied to another."""
        return values[self.tied.get(name, name)]

    def in_si(self, values: Mapping[str, float]) -> dict[str, dict[str, float]]:
        """By part and key, those of the parameters that have a value."""
        return {
            part: {key: values[name] * factor for key, name, factor in own if name in values}
            for part, own in self._sources.items()
        }

    def sizing(self, values: Mapping[str, float], pressure: float = 0, seconds: float = 0) -> Sizing:
        """The gear's scale, by such values as are known. A recorded pressure and stroke's time outrank them."""
        si, pumps = self.in_si(values), self.of_kind(Pump)
        relief = min([math.inf, *(si[p.name].get("cracking_pressure", math.inf) for p in self.of_kind(ReliefValve))])
        compensator = min(pump.cut_off(si[pump.name]) for pump in pumps)
        switches = (si[part.name].get("opens_at", math.inf) for part in self.of_kind(PressureSwitch))
        setting = min([relief, compensator, *switches])
        times = [time for name, time in si["manual"].items() if name.endswith("_time") and time]
        seconds = seconds or float(np.mean(times or USUAL_SECONDS))
        flow = sum(si[pump.name].get("displacement", 0) * si[pump.name].get("speed", 0) for pump in pumps)
        swept = sum(disc(si[leg].get("bore", 0)) * si[leg].get("stroke", 0) for leg in self.legs)
        swept = swept or (flow or USUAL_FLOW) * seconds / SPARE_FLOW
        return Sizing(
            pressure=pressure or (setting if setting < 10 * USUAL_PRESSURE else USUAL_PRESSURE),
            flow=flow or SPARE_FLOW * swept / seconds,
            swept=swept,
            seconds=seconds,
            relief=relief,
            compensator=compensator,
            strokes={part.name: si[part.name].get("stroke", USUAL_STROKE) for part in self.of_kind(Piston)},
        )

    def completed(self, known: Mapping[str, float], sizing: Sizing, imperfect: bool = False) -> dict[str, float]:
        """Every parameter, with a guess for each that is not known. An `imperfect` gear has a real one's flaws."""
        values, si = dict(known), self.in_si(known)
        for part, own in self._sources.items():
            for key, name, factor in own:
                each = self.parameters[name]
                if name not in values:
                    is_off = name not in self.unknown and (each.optional or (each.imperfection and not imperfect))
                    guess = each.guess(sizing, si[part]) / factor if callable(each.guess) else each.guess
                    values[name] = 0.0 if is_off else each.quantity.clip(float(guess))
                si[part][key] = values[name] * factor
        return {name: values[name] for name in self.parameters}

    def nominal(self) -> dict[str, float]:
        known = {**self.guessed, **self.drawn}
        return self.completed(known, self.sizing(known))

    def deviation(self, name: str, values: Mapping[str, float], sizing: Sizing, share: float) -> float:
        """One of a parameter's spreads or scatters, in its unit."""
        parameter, part = self.parameters[name], name.rpartition(".")[0]
        if parameter.scale is None:
            return share * abs(values[name])
        own = {key: values[source] * factor for key, source, factor in self._sources[part]}
        return share * parameter.scale(sizing, own) / TO_SI[parameter.quantity.unit]

    def problems(self, values: Mapping[str, float]) -> Iterator[str]:
        """Values that contradict each other, each as `part.key: why`."""
        si = self.in_si(values)
        return (f"{name}.{problem}" for name, part in self.parts.items() for problem in part.problems(si[name]))

    @cached_property
    def states(self) -> dict[str, int]:
        """The index in the state of each junction, port and moving thing."""
        moving = [f"{name}.{each}" for name, part in self.parts.items() for each in part.moves]
        own = {name: FIRST_JUNCTION + n for n, name in enumerate([*self.plumbing.junctions, *moving])}
        own[TANK_NAME] = TANK
        return own | {point: own[junction] for point, junction in self.plumbing.at.items()}

    def tables(self, values: Mapping[str, float]) -> Tables:
        """The network of a gear with these values."""
        network = Network(self.states, len(self.plumbing.junctions), si := self.in_si(values))
        for path in self.plumbing.paths:
            ends, parts = (self.states[path.inlet], self.states[path.outlet]), self._inline[path]
            network.add_path(*ends, [part.passage(network) for part in parts])
            for n, part in enumerate(parts):  # A line's oil lies at the nearer end, unless that is the tank.
                nearer = ends[2 * n + 1 >= len(parts)]
                network.volumes[max(ends) if nearer == TANK else nearer] += part.volume(si[part.name])
        for each in self.parts.values():
            each.add_to(network)
        return network.tables()

    def initial_state(self, values: Mapping[str, float]) -> np.ndarray:
        """At rest with the gear down. All is at the tank's pressure, but for the supply."""
        y = np.zeros(max(self.states.values()) + 1)
        y[ATMOSPHERE + 1 : FIRST_JUNCTION + len(self.plumbing.junctions)] = values["tank.pressure"] * BAR
        if values["supply.initial_pressure"]:
            y[[self.states[junction] for junction in self.supply]] = values["supply.initial_pressure"] * BAR
        return y

    @cached_property
    def supply(self) -> list[str]:
        """The junctions that pumps feed whatever the command."""
        outlets = [self.plumbing.at[f"{pump.name}.out"] for pump in self.of_kind(Pump) if not pump.texts]
        return [junction for outlet in outlets for junction in self.plumbing.nearest(outlet) if junction != TANK_NAME]

    @cached_property
    def beyond_supply(self) -> list[bool]:
        """By sensor, whether it reads a pressure that a valve can trap."""
        return [each.unit == "bar" and self.plumbing.at[each.places[0]] not in self.supply for each in self.sensors]

    @property
    def first_leg(self) -> Cylinder:
        leg = self.parts[self.legs[0]]
        assert isinstance(leg, Cylinder)
        return leg

    @cached_property
    def _inline(self) -> dict[Any, list[InlinePart]]:
        inline = {part.name: part for part in self.of_kind(InlinePart)}
        return {path: [inline[name] for name in path.parts] for path in self.plumbing.paths}

    @cached_property
    def _sources(self) -> dict[str, list[tuple[str, str, float]]]:
        """By part: each key, the parameter that gives its value, and the factor that makes that SI."""
        return {
            name: [
                (key, self.tied.get(f"{name}.{key}", f"{name}.{key}"), TO_SI[each.quantity.unit])
                for key, each in part.parameters.items()
            ]
            for name, part in self.parts.items()
        }
