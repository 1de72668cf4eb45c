"""What the oil moves: cylinders, the legs that load them, their snubbers, and the small actuators of locks."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from geardiag.plant import network as rows
from geardiag.plant.network import ATMOSPHERE, LINEAR, Gate, Network, Passage
from geardiag.plant.parts.conditions import Condition
from geardiag.plant.parts.kind import InlinePart, Parameter, Part, Sizing, UsualFault, Values, leak_fault
from geardiag.plant.parts.valves import WIDE_OPEN
from geardiag.plant.plumbing import TANK, Plumbing
from geardiag.plant.quantities import Quantity, disc, or_zero, signed
from geardiag.plant.spelling import no_such

GRAVITY = 9.80665
SIDES = ("piston", "rod")
SLENDERNESS = 4  # A usual stroke, in bores
LEAST_TAPER = 0.05


def stall_force(sizing: Sizing, values: Values) -> float:
    return disc(values["bore"]) * sizing.pressure


def _usual_stroke(sizing: Sizing, values: Values) -> float:
    if "bore" in values:
        return sizing.swept / disc(values["bore"])
    return (sizing.swept * SLENDERNESS**2 / disc(1)) ** (1 / 3)


def _force(share: float, spread: float, scatter: float = 0.0, imperfection: bool = False) -> Parameter:
    """A load of either sign, with all its sizes as shares of the stall force."""

    def guess(sizing: Sizing, values: Values) -> float:
        return share * stall_force(sizing, values)

    return Parameter(signed("kN", 2000), guess, spread, 0.005, scatter, stall_force, imperfection=imperfection)


class Piston(Part):
    """Its travel counts from where it rests with the gear down. The side in `driven_by` moves it away from there."""

    ports = SIDES

    def __init__(self, name: str, entries: Mapping[str, Any]) -> None:
        super().__init__(name, entries)
        self.driving = self.texts.get("driven_by", "piston").casefold()
        if self.driving not in SIDES:
            raise ValueError(f"driven_by must be piston or rod, not {self.driving}")
        self.opposing = SIDES[self.driving == "piston"]

    def problems(self, values: Values) -> Iterator[str]:
        if values["rod"] >= values["bore"]:
            yield f"rod: must be below {self.name}.bore ({1e3 * values['bore']:g} mm), not {1e3 * values['rod']:g} mm"

    def common_fields(self, network: Network) -> tuple[int, int, int, float, float]:
        """Its position, its two junctions and their areas, with which its row starts."""
        v = network.values[self.name]
        areas = {"piston": disc(v["bore"]), "rod": disc(v["bore"]) - disc(min(v["rod"], 0.95 * v["bore"]))}
        position, driving, opposing = (self.state(network, each) for each in ("position", self.driving, self.opposing))
        return position, driving, opposing, areas[self.driving], areas[self.opposing]


class Cylinder(Piston):
    """A lock holds it at each end for which the file says when that lock lets go."""

    kind = "cylinder"
    settings = ("driven_by", "downlock", "uplock")
    moves = ("position", "speed")
    parameters = {
        "stroke": Parameter(Quantity("mm"), _usual_stroke, drawn=0.005),
        "bore": Parameter(Quantity("mm"), lambda s, v: math.sqrt(s.swept / v["stroke"] / disc(1)), 0.2, drawn=0.005),
        "rod": Parameter(Quantity("mm"), lambda _, v: 0.45 * v["bore"], spread=0.2, drawn=0.01),
        "dead_volume": Parameter(Quantity("L"), lambda _, v: 0.12 * disc(v["bore"]) * v["stroke"], 0.8, drawn=0.1),
        "compliance": Parameter(
            or_zero("cc/bar"), lambda _, v: 1e-10 * disc(v["bore"]) * v["stroke"], 1.2, drawn=0.2, imperfection=True
        ),
        "mass": Parameter(or_zero("kg"), lambda s, v: 0.06 * stall_force(s, v), spread=1.2, drawn=0.2),
        "friction": Parameter(or_zero("kN", 2000), lambda s, v: 0.02 * stall_force(s, v), 0.8, 0.3, scatter=0.3),
        "stiction": Parameter(or_zero("kN", 2000), lambda _, v: 0.3 * v["friction"], 1, 0.3, imperfection=True),
        "viscous_friction": Parameter(
            or_zero("kN s/m"), lambda s, v: 0.01 * stall_force(s, v) * s.seconds / v["stroke"], 1.1, 0.3, scatter=0.4
        ),
        "load": _force(0.08, 0.1, scatter=0.015),
        "tilt": _force(0.03, 0.08, scatter=0.01, imperfection=True),
        "bow": _force(0, 0.03, scatter=0.004, imperfection=True),
        "twist": _force(0, 0.02, imperfection=True),
        "stop_stiffness": Parameter(Quantity("kN/mm"), lambda s, v: stall_force(s, v) / 4e-4),
        "stop_damping": Parameter(or_zero("kN s/m"), lambda _, v: 2 * math.sqrt(v["stop_stiffness"] * v["mass"])),
        "lock_play": Parameter(Quantity("mm", 10), 0.5, spread=0.6, drawn=0.2),
        "lock_grip": Parameter(or_zero("kN s/m"), 0),  # A closed lock's damping, within its play
        "leak": Parameter(
            or_zero("L/min/bar", 10), lambda s, _: 0.001 * s.conductance, 2, scatter=1, imperfection=True, wears=True
        ),
        **{f"{side}_line_leak": Parameter(or_zero("mm", 20), 0) for side in SIDES},
    }

    def __init__(self, name: str, entries: Mapping[str, Any]) -> None:
        super().__init__(name, entries)
        self.locks, self.leg = [Condition(self, key) for key in ("downlock", "uplock")], ""

    def connect(self, parts: Mapping[str, Part], plumbing: Plumbing) -> None:
        for lock in self.locks:
            lock.check(parts, plumbing)
        self._sides_under_pressure = [side for side in SIDES if plumbing.at[f"{self.name}.{side}"] != TANK]
        self.leg = next((name for name, p in parts.items() if isinstance(p, Leg) and p.cylinder == self.name), "")

    def problems(self, values: Values) -> Iterator[str]:
        yield from super().problems(values)
        if not (values["mass"] or self.leg):
            yield "mass: must be above 0 kg, unless a leg loads this cylinder"

    def add_to(self, network: Network) -> None:
        v, common = network.values[self.name], self.common_fields(network)
        sizes = (v[name] for name in rows.Cylinder._fields[len(common) : rows.Cylinder._fields.index("downlock")])
        leg = _leg_fields(network.values[self.leg]) if self.leg else ()
        network.add_cylinder(rows.Cylinder(*common, *sizes, *(lock.gate(network) for lock in self.locks), *leg))  # type: ignore[arg-type]
        network.add_leak(self.state(network, "piston"), self.state(network, "rod"), v["leak"])
        for side in SIDES:
            chamber = self.state(network, side)
            network.volumes[chamber] += v["dead_volume"]
            network.compliances[chamber] += v["compliance"]
            network.add_path(chamber, ATMOSPHERE, [network.orifice(v[f"{side}_line_leak"])])

    def usual_faults(self, sizing: Sizing, values: Values) -> list[UsualFault]:
        words, force = self.words, stall_force(sizing, values)
        limit, worst = (1.3 * values["friction"] + share * force for share in (0.03, 0.35))
        binding = f"a binding {words}", f"the {words}'s joints for binding"
        faults = [
            leak_fault(self, sizing, f"a leak past the {words}'s piston", f"the {words}'s piston seal", 1.0),
            UsualFault(f"{self.name}_binding", "friction", limit, worst, *binding),
        ]
        for side in self._sides_under_pressure:
            key, line = f"{side}_line_leak", f"the line to the {words}'s {side} side"
            sizes = sizing.hole(0.02), sizing.hole(0.4)
            faults.append(UsualFault(f"{self.name}_{key}", key, *sizes, f"a leak in {line}", f"{line} for lost oil"))
        return faults


class Leg(Part):
    """A leg that a cylinder swings on a crank, against its weight and its drag."""

    kind = "leg"
    settings = ("cylinder",)
    parameters = {
        "arm": Parameter(Quantity("m"), 1.1),
        "swing": Parameter(Quantity("deg", 120), 90, spread=0.15),
        # In proportion to the work of a stroke
        "mass": Parameter(Quantity("kg"), lambda s, _: 0.0093 * s.swept * s.pressure, spread=0.8, drawn=0.1),
        "inertia": Parameter(Quantity("kg m2"), lambda _, v: 1.2 * v["mass"] * v["arm"] ** 2, 1.2, drawn=0.2),
        "drag": Parameter(or_zero("kN"), lambda s, _: 0.056 * s.swept * s.pressure, 1, drawn=0.2, scatter=0.4),
    }

    def __init__(self, name: str, entries: Mapping[str, Any]) -> None:
        super().__init__(name, entries)
        self.cylinder = self.texts.get("cylinder", "")

    def connect(self, parts: Mapping[str, Part], plumbing: Plumbing) -> None:
        cylinders = [name for name, part in parts.items() if isinstance(part, Cylinder)]
        if self.cylinder not in cylinders:
            raise ValueError(f"cylinder: {no_such('cylinder', self.cylinder, cylinders)}")


def _leg_fields(v: Values) -> tuple[float, ...]:
    half = v["swing"] / 2
    return v["inertia"], v["arm"] * v["mass"] * GRAVITY, v["arm"] * v["drag"], math.sin(half), math.cos(half)


class LockActuator(Piston):
    """A small cylinder with next to no mass, which the orifices in its ports time. They meter `in`, `out` or `both`."""

    kind = "lock_actuator"
    settings = ("driven_by", "meters")
    moves = ("position",)
    parameters = {
        "bore": Parameter(Quantity("mm"), lambda s, _: 0.25 * s.swept ** (1 / 3)),
        "rod": Parameter(Quantity("mm"), lambda _, v: 0.45 * v["bore"], spread=0.25),
        "stroke": Parameter(Quantity("mm"), lambda _, v: 2.8 * v["bore"]),
        "port_diameter": Parameter(Quantity("mm", 20), lambda s, _: s.hole(0.2), spread=0.5, drawn=0.05, scatter=0.04),
        "load": Parameter(or_zero("kN"), lambda s, v: 0.08 * stall_force(s, v), spread=0.5, drawn=0.2),
    }

    def __init__(self, name: str, entries: Mapping[str, Any]) -> None:
        super().__init__(name, entries)
        self._meters = self.texts.get("meters", "both").casefold()
        if self._meters not in ("in", "out", "both"):
            raise ValueError(f"meters must be in, out or both, not {self._meters}")

    def add_to(self, network: Network) -> None:
        v, common = network.values[self.name], self.common_fields(network)
        port, ratio = network.orifice(v["port_diameter"]), common[4] / common[3]
        # The outlet passes `ratio` times the inflow, and its drop acts on `ratio` times the area.
        forward, backward = (
            port.area / math.sqrt((self._meters != "out") + (self._meters != "in") * each**3)
            for each in (ratio, 1 / ratio)
        )
        row = rows.LockActuator(*common, v["load"], forward, backward, port.critical_flow_number)
        network.add_lock_actuator(row, v["stroke"])


class Snubber(InlinePart):
    """It narrows the outlet of the cylinder that it leads to, over the end of the stroke. Oil enters freely."""

    kind = "snubber"
    parameters = {
        "length": Parameter(or_zero("mm"), lambda s, _: 0.2 * s.swept ** (1 / 3), spread=0.6, drawn=0.1),
        "diameter": WIDE_OPEN,
        "shut_diameter": Parameter(Quantity("mm", 50), lambda s, _: s.hole(s.stroke_flow / s.flow), 0.7, drawn=0.08),
        # The power of its area that changes in proportion to the travel. At 0.5 the diameter does.
        "taper": Parameter(signed("1", 4), 0.5, spread=0.5, drawn=0.1, scale=lambda *_: 1),
        "check": WIDE_OPEN,
    }

    def connect(self, parts: Mapping[str, Part], plumbing: Plumbing) -> None:
        path = plumbing.path_of(self.name)
        for self._direction, junction in ((1, path.outlet), (-1, path.inlet)):
            for port in plumbing.ports_at(junction):
                name, side = port.split(".")
                if isinstance(cylinder := parts[name], Cylinder):
                    self._cylinder, self._end = name, float(side != cylinder.driving)
                    return
        raise ValueError("must lead to a cylinder's port, with no junction between them")

    def passage(self, network: Network) -> Passage:
        v, stroke = network.values[self.name], network.values[self._cylinder]["stroke"]
        reach = max(v["length"] / stroke, 1e-9) * (-1 if self._end else 1)
        gate = Gate(network.states[f"{self._cylinder}.position"], self._end, self._end + reach, LINEAR)
        return network.orifice(v["diameter"])._replace(
            gate=network.add_gate(gate),
            shut_area=network.orifice(v["shut_diameter"]).area,
            taper=math.copysign(max(abs(v["taper"]), LEAST_TAPER), v["taper"]),
            check_area=network.orifice(v["check"]).area,
            check_direction=self._direction,
        )
