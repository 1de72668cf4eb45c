"""What is likely of a gear before the fit: the packaged gear, scaled to the drawings and to the recordings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from geardiag.fitting.drawings import Drawings
from geardiag.fitting.recordings import CHANNELS, DISPLACEMENT, LEFT, RIGHT, SYSTEM, Recording, Sensors
from geardiag.fitting.strokes import DRAINED, Travel
from geardiag.plant.components import disc
from geardiag.plant.parameters import packaged_plant
from geardiag.plant.quantities import BAR, QUANTITIES
from geardiag.plant.selector import EXTENSION, RETRACTION, Stroke

FROM_RECORDINGS = ("selector.", "cycle.")  # Whatever the drawings say
WEAR = ("oil.air_content", "cylinder.leakage", "pump.bypass_diameter")  # The drawings give them for a new gear.
PACKAGED_SUPPLY = 204.0  # bar at rest
THROTTLE_SHARE = 0.85  # Of the drop from the supply to a chamber that is being fed
LEAST_DROP = 1.0  # bar, to measure a flow by
HOSE_WIDTH = 2.5  # Times its throttle's

# By parameter, the powers of the ratios to the packaged gear by which it scales: bore, stroke, flow and pressure
SCALING = {
    "cylinder.rod_diameter": (1, 0, 0, 0),
    "cylinder.dead_volume": (2, 1, 0, 0),
    "cylinder.friction": (2, 0, 0, 1),
    "cylinder.viscous_friction": (4, 0, -1, 1),
    "cylinder.stop_stiffness": (2, 0, 0, 1),
    "leg.mass": (2, 1, 0, 1),
    "leg.drag": (2, 1, 0, 1),
    "leg.inertia": (2, 1, 0, 1),
    "unlock.piston_diameter": (1, 0, 0, 0),
    "unlock.rod_diameter": (1, 0, 0, 0),
    "unlock.load": (2, 0, 0, 1),
    "pump.displacement": (0, 0, 1, 0),
    "pump.slip": (0, 0, 1, -1),
    "pump.outlet_volume": (0, 0, 1, 0),
    "pump.regulation_range": (0, 0, 0, 1),
    "supply.volume": (0, 0, 1, 0),
    "accumulator.volume": (2, 1, 0, 0),
    "accumulator.precharge": (0, 0, 0, 1),
    "relief.gradient": (0, 0, 1, -1),
    "valve.rated_flow": (0, 0, 1, 0),
    "filter.diameter": (0, 0, 0.5, 0),
    "throttle.right_diameter": (0, 0, 0.5, 0),
    "throttle.left_diameter": (0, 0, 0.5, 0),
    "restrictor.check_diameter": (0, 0, 0.5, 0),
}

# The parameters that the fit may move, with the deviation of each one's logarithm
SPREADS = {
    "orifice.flow_coefficient": 0.07,
    "orifice.critical_flow_number": 0.6,
    "pump.displacement": 0.4,
    "pump.set_pressure": 0.04,
    "pump.regulation_range": 0.7,
    "pump.slip": 0.6,
    "filter.diameter": 0.3,
    "supply.volume": 0.6,
    "supply.initial_pressure": 0.03,
    "accumulator.volume": 0.7,
    "accumulator.polytropic_index": 0.15,
    "accumulator.precharge": 0.3,
    "relief.gradient": 0.8,
    "valve.frequency": 0.8,
    "valve.rated_flow": 0.4,
    "valve.leakage": 1.5,
    "valve.supply_leakage": 1.5,
    "unlock.rod_diameter": 0.25,
    "unlock.port_diameter": 0.5,
    "unlock.lead": 0.5,
    "throttle.right_diameter": 0.4,
    "throttle.left_diameter": 0.4,
    "restrictor.right_diameter": 0.2,
    "restrictor.left_diameter": 0.2,
    "restrictor.check_diameter": 0.5,
    "hose.compliance": 1.2,
    "hose.right_diameter": 0.35,
    "hose.left_diameter": 0.35,
    "snubber.length": 0.6,
    "snubber.strength": 2.0,
    "cylinder.rod_diameter": 0.2,
    "cylinder.dead_volume": 0.6,
    "cylinder.friction": 0.7,
    "cylinder.stiction": 1.0,
    "cylinder.viscous_friction": 1.0,
    "leg.mass": 0.8,
    "leg.drag": 1.0,
    "leg.inertia": 1.2,
    "leg.swing": 0.15,
    "sensors.lag": 1.0,
}

# How far one cycle may lie from the gear's own value, likewise
CYCLE_SPREADS = {
    "leg.drag": 0.25,
    "cylinder.friction": 0.2,
    "pump.speed": 0.06,
    "pump.set_pressure": 0.003,
    "oil.viscosity": 0.6,
    "accumulator.precharge": 0.06,
    "supply.initial_pressure": 0.01,
    "restrictor.right_diameter": 0.005,
    "restrictor.left_diameter": 0.005,
    "unlock.port_diameter": 0.03,
    "throttle.right_diameter": 0.05,
    "throttle.left_diameter": 0.03,
    "oil.air_content": 0.6,
    "cylinder.leakage": 0.7,
    "pump.bypass_diameter": 0.5,
}
COEFFICIENT = "orifice.flow_coefficient"
TIMING_ORIFICES = ("restrictor.right_diameter", "restrictor.left_diameter", "unlock.port_diameter")
LOADS = ("cylinder.external_load", "linkage.tilt", "linkage.bow", "linkage.twist")
LOAD, CYCLE_LOAD = 0.02, 0.002  # Their deviations, as shares of the force at which the piston stalls
SENSOR_ZERO, SENSOR_GAIN = 0.0025, 0.005  # From one cycle to the next, as shares of the span and of the reading


@dataclass(frozen=True)
class Prior:
    """A parameter lies `spread` × z from where it starts, in its logarithm unless `additive`, with z standard."""

    spread: float
    additive: bool = False
    followers: Mapping[str, float] = field(default_factory=dict)  # Others that move with it, by this power

    def move(self, values: Mapping[str, float], name: str, z: float) -> dict[str, float]:
        """The values that change."""
        if self.additive:
            moved = {name: values[name] + self.spread * z}
        else:
            ratio = math.exp(min(self.spread * z, 20))
            moved = {each: values[each] * ratio**power for each, power in {name: 1, **self.followers}.items()}
        return {each: min(max(value, QUANTITIES[each].least), QUANTITIES[each].most) for each, value in moved.items()}


@dataclass(frozen=True)
class Priors:
    """Where the fit starts, and how far each parameter may move for the gear and for each of its cycles."""

    values: Mapping[str, float]
    of_gear: Mapping[str, Prior]
    of_cycle: Mapping[str, Prior]


def priors_for(drawings: Drawings, sensors: Sensors, travels: Mapping[Recording, Sequence[Travel]]) -> Priors:
    given = {name: value for name, value in drawings.given.items() if not name.startswith(FROM_RECORDINGS)}
    known = {name: v for name, v in drawings.guessed.items() if not name.startswith(FROM_RECORDINGS)} | given
    values = _scaled_gear(known, sensors, travels)
    force = disc(values["cylinder.piston_diameter"] / 1e3) * sensors.span[SYSTEM] * BAR / 1e3
    of_gear = {name: Prior(spread) for name, spread in SPREADS.items() if values[name]}
    # Orifices that keep their flow leave the cycle's times alone, or these would pin the coefficient down.
    keeping_flow = {name: -0.5 for name in TIMING_ORIFICES if name not in given}
    of_gear[COEFFICIENT] = Prior(SPREADS[COEFFICIENT], followers=keeping_flow)
    of_gear["tank.pressure"] = Prior(SENSOR_ZERO * sensors.span[SYSTEM], additive=True)
    of_gear |= dict.fromkeys(LOADS, Prior(LOAD * force, additive=True))
    of_cycle = {name: Prior(spread) for name, spread in CYCLE_SPREADS.items()}
    of_cycle |= dict.fromkeys(LOADS[:3], Prior(CYCLE_LOAD * force, additive=True))
    for channel in np.flatnonzero(sensors.recorded):
        for section, spread in (("zero", SENSOR_ZERO * sensors.span[channel]), ("gain", SENSOR_GAIN)):
            of_gear[f"{section}.{CHANNELS[channel]}"] = Prior(spread, additive=True)
            of_cycle[f"{section}.{CHANNELS[channel]}"] = Prior(spread, additive=True)
    return Priors(values, {name: prior for name, prior in of_gear.items() if name not in given}, of_cycle)


def _scaled_gear(
    known: Mapping[str, float], sensors: Sensors, travels: Mapping[Recording, Sequence[Travel]]
) -> dict[str, float]:
    packaged = packaged_plant().nominal
    supply = float(np.median([np.quantile(each.smooth[SYSTEM], 0.8) for each in travels]))
    tank = float(np.median([np.quantile(each.smooth[RIGHT:].min(axis=0), 0.1) for each in travels]))
    seconds = _travel_seconds(travels)
    stroke = 1e3 * sensors.span[DISPLACEMENT] if sensors.recorded[DISPLACEMENT] else None
    bore, stroke = _cylinder(known, stroke, _retraction_flow(known, travels) * seconds[RETRACTION])
    sizes = bore / packaged["cylinder.piston_diameter"], stroke / packaged["cylinder.stroke"]
    flow = sizes[0] ** 2 * sizes[1] * packaged["manual.retraction_time"] / seconds[RETRACTION]
    ratios = np.array([*sizes, flow, supply / PACKAGED_SUPPLY])
    values = dict(packaged) | {name: packaged[name] * np.prod(ratios**powers) for name, powers in SCALING.items()}
    values["pump.displacement"] *= packaged["pump.speed"] / known.get("pump.speed", packaged["pump.speed"])
    on_relief = known.get("relief.cracking_pressure", math.inf) < supply
    values |= {
        "cylinder.piston_diameter": bore,
        "cylinder.stroke": stroke,
        "cylinder.stiction": 0.3 * values["cylinder.friction"],
        "pump.set_pressure": 1.1 * supply if on_relief else supply - 0.9 * values["pump.regulation_range"],
        "relief.cracking_pressure": 1.1 * supply,
        "supply.initial_pressure": max(float(np.median([each.smooth[SYSTEM, 0] for each in travels])), 0.0),
        "tank.pressure": float(np.clip(tank, 0.3, 50)),
        "valve.leakage": 2e-4 * flow,
        "valve.supply_leakage": 5e-5 * flow,
        "hose.compliance": 0.02 * sizes[0] ** 2 * sizes[1],
        "unlock.lead": 10.0,
        "snubber.length": 0.06 * stroke,
        "snubber.strength": 0.02,
        "sensors.lag": 0.4 / next(iter(travels)).rate,
        # The middle of what a healthy gear has
        "oil.viscosity": 22.0,
        "oil.air_content": 1.0,
        "cylinder.leakage": 0.002,
        "pump.bypass_diameter": 0.25 * min(1, math.sqrt(flow)),
    }
    values |= {f"sensors.{name}": span for name, span in zip(CHANNELS, sensors.span, strict=True)}
    values |= (
        _displacement_sensor(travels) if sensors.recorded[DISPLACEMENT] else {"sensors.displacement": stroke / 1e3}
    )
    values |= {name: value for name, value in known.items() if name not in WEAR}
    values = _restrictors(values, travels, seconds)
    values |= {f"hose.{side}_diameter": HOSE_WIDTH * values[f"throttle.{side}_diameter"] for side in ("right", "left")}
    values |= {name: value for name, value in known.items() if name.startswith(("restrictor.", "hose."))}
    return {name: min(float(values[name]), quantity.most) for name, quantity in QUANTITIES.items()}


def _travel_seconds(travels: Mapping[Recording, Sequence[Travel]]) -> dict[Stroke, float]:
    """By stroke. One that was never recorded keeps the packaged gear's proportion to the other."""
    found = {
        s: [t.seconds for each in travels.values() for t in each if t.stroke is s] for s in (RETRACTION, EXTENSION)
    }
    manual = {stroke: packaged_plant().nominal[f"manual.{stroke.name}_time"] for stroke in found}
    pace = np.mean([np.median(times) / manual[stroke] for stroke, times in found.items() if times])
    return {stroke: float(np.median(times or pace * manual[stroke])) for stroke, times in found.items()}


def _cylinder(known: Mapping[str, float], travel: float | None, swept: float) -> tuple[float, float]:
    """Its bore and stroke in mm, from what is known of them, and else from the mm³ that a retraction sweeps."""
    packaged = packaged_plant().nominal
    shape = packaged["cylinder.stroke"] / packaged["cylinder.piston_diameter"]
    bore, stroke = known.get("cylinder.piston_diameter"), known.get("cylinder.stroke", travel)
    if not bore:
        bore = math.sqrt(swept / disc(1.0) / stroke) if stroke else (swept / disc(1.0) / shape) ** (1 / 3)
        bore = max(bore, 1.3 * known.get("cylinder.rod_diameter", 0))
    return bore, stroke or swept / disc(bore)


def _retraction_flow(known: Mapping[str, float], travels: Mapping[Recording, Sequence[Travel]]) -> float:
    """In mm³/s: by the drop across the left throttle if that is known, or else in proportion to the pump's."""
    packaged = packaged_plant().nominal
    drops = [t.feed_drop(r) for r, each in travels.items() for t in each if t.stroke is RETRACTION]
    if "throttle.left_diameter" in known and np.median(drops or 0) > LEAST_DROP:
        speed = math.sqrt(2 * THROTTLE_SHARE * np.median(drops) * BAR / packaged["oil.density"])
        return packaged["orifice.flow_coefficient"] * disc(known["throttle.left_diameter"]) * 1e3 * speed
    pump = math.prod(known.get(name, packaged[name]) / packaged[name] for name in ("pump.displacement", "pump.speed"))
    swept = disc(packaged["cylinder.piston_diameter"]) * packaged["cylinder.stroke"]
    return pump * swept / packaged["manual.retraction_time"]


def _displacement_sensor(travels: Mapping[Recording, Sequence[Travel]]) -> dict[str, float]:
    """It may read from either end of the stroke, and from any zero."""
    readings: list[tuple[float, float]] = []  # With the gear down, and up
    for recording, (first, *_) in travels.items():
        position, rate = recording.smooth[DISPLACEMENT], recording.rate
        margin = round(0.05 * first.seconds * rate) + 1
        start, end = round(first.departure * rate), round(first.arrival * rate)
        ends = np.median(position[max(start - margin, 0) : start + 1]), np.median(position[end : end + margin])
        readings.append(ends if first.stroke is RETRACTION else ends[::-1])
    down, up = np.median(readings, axis=0)
    return {"zero.displacement": down, "gain.displacement": math.copysign(1, up - down)}


def _restrictors(
    values: dict[str, float], travels: Mapping[Recording, Sequence[Travel]], seconds: Mapping[Stroke, float]
) -> dict[str, float]:
    """The gear with the restrictors that pass each stroke's oil at the pressure that was recorded behind them."""
    bore = disc(values["cylinder.piston_diameter"] / 1e3)
    areas = {LEFT: bore, RIGHT: bore - disc(values["cylinder.rod_diameter"] / 1e3)}
    diameters = {}
    for stroke, chamber in DRAINED.items():
        side = "left" if chamber == LEFT else "right"
        behind = [t.middle(r)[chamber].mean() for r, each in travels.items() for t in each if t.stroke is stroke]
        drop = max(np.median(behind or values["pump.set_pressure"]) - values["tank.pressure"], 1) * BAR
        flow = areas[chamber] * values["cylinder.stroke"] / 1e3 / seconds[stroke]
        needed = flow / (values["orifice.flow_coefficient"] * math.sqrt(2 * drop / values["oil.density"]))
        throttle = disc(values[f"throttle.{side}_diameter"] / 1e3)
        area = needed / math.sqrt(max(1 - (needed / throttle) ** 2, 0.1))
        diameters[f"restrictor.{side}_diameter"] = 1e3 * math.sqrt(4 / math.pi * area)
    return values | diameters
