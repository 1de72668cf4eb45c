"""Every parameter of the gear: its unit in the plant files, and the values that are possible."""

import math
from dataclasses import dataclass
from numbers import Real

BAR = 1e5
LITRES_A_MINUTE = 1e-3 / 60
LONGEST_CYCLE = 3600.0  # s
NEVER = LONGEST_CYCLE  # The time of what no recording holds

CHANNEL_UNITS = {"displacement": "m", "system_pressure": "bar", "right_pressure": "bar", "left_pressure": "bar"}

TO_SI = {
    "1": 1.0,
    "%": 0.01,
    "s": 1.0,
    "m": 1.0,
    "mm": 1e-3,
    "L": 1e-3,
    "kg": 1.0,
    "kg/m3": 1.0,
    "kg m2": 1.0,
    "bar": BAR,
    "cSt": 1e-6,
    "cc/rev": 1e-6,
    "cc/bar": 1e-6 / BAR,
    "rev/min": 1 / 60,
    "L/min": LITRES_A_MINUTE,
    "L/min/bar": LITRES_A_MINUTE / BAR,
    "Hz": 1.0,
    "deg": math.pi / 180,
    "kN": 1e3,
    "kN s/m": 1e3,
    "kN/mm": 1e6,
}


@dataclass(frozen=True)
class Quantity:
    unit: str
    most: float = math.inf
    may_be_zero: bool = False
    least: float = 0.0

    def allows(self, value: float) -> bool:
        return math.isfinite(value) and self.least <= value <= self.most and (self.may_be_zero or value != 0)

    def number(self, value: object) -> float:
        """The value, or a ValueError unless it is a number that this quantity allows."""
        if isinstance(value, bool) or not isinstance(value, Real) or not self.allows(float(value)):
            raise ValueError(f"must be a number {self.rule}, not {value!r}")
        return float(value)

    def interval(self, ends: object) -> tuple[float, float]:
        """The same for [low, high]."""
        if not isinstance(ends, list) or len(ends) != 2 or self.number(ends[0]) > self.number(ends[1]):
            raise ValueError(f"must be [low, high], not {ends!r}")
        return float(ends[0]), float(ends[1])

    @property
    def rule(self) -> str:
        if math.isinf(self.least):
            return "that is finite" if self.may_be_zero else "other than 0"
        least = f"at least {self.least:g}" if self.may_be_zero else "above 0"
        most = f" and at most {self.most:g}" if math.isfinite(self.most) else ""
        return least + most + ("" if self.unit == "1" else f" {self.unit}")


def _or_zero(unit: str, most: float = math.inf) -> Quantity:
    return Quantity(unit, most, may_be_zero=True)


def _signed(unit: str, most: float = math.inf) -> Quantity:
    return Quantity(unit, most, may_be_zero=True, least=-most)


SECTIONS = {
    "oil": {
        "density": Quantity("kg/m3"),
        "bulk_modulus": Quantity("bar"),
        "air_content": _or_zero("%", 50),
        "viscosity": Quantity("cSt"),
    },
    "orifice": {"flow_coefficient": Quantity("1", 1), "critical_flow_number": Quantity("1")},
    "pump": {
        "displacement": Quantity("cc/rev"),
        "speed": _or_zero("rev/min", 20_000),
        "set_pressure": Quantity("bar"),
        "regulation_range": Quantity("bar"),
        "slip": _or_zero("L/min/bar"),
        "outlet_volume": Quantity("L"),
        "bypass_diameter": _or_zero("mm", 20),
        "leak_age": _or_zero("s", LONGEST_CYCLE),
    },
    "filter": {
        "diameter": _or_zero("mm", 20),
        "flow_coefficient": Quantity("1", 1),
        "critical_flow_number": Quantity("1"),
    },
    "supply": {"volume": Quantity("L"), "initial_pressure": _or_zero("bar"), "run_up": _or_zero("s", LONGEST_CYCLE)},
    "tank": {"pressure": _or_zero("bar", 50)},
    "accumulator": {"volume": Quantity("L"), "polytropic_index": Quantity("1", 2), "precharge": _or_zero("bar", 500)},
    "relief": {"cracking_pressure": Quantity("bar"), "gradient": Quantity("L/min/bar")},
    "valve": {
        "frequency": Quantity("Hz"),
        "damping_ratio": Quantity("1"),
        "rated_flow": Quantity("L/min"),
        "rated_drop": Quantity("bar"),
        "overlap": Quantity("%", 50),
        "opening": _or_zero("%", 100),
        "seizure_time": _or_zero("s", LONGEST_CYCLE),
        "leakage": _or_zero("L/min/bar", 1),
        "supply_leakage": _or_zero("L/min/bar", 1),
        "neutral_opening": _or_zero("%", 100),
    },
    "unlock": {
        "piston_diameter": Quantity("mm"),
        "rod_diameter": Quantity("mm"),
        "stroke": Quantity("mm"),
        "port_diameter": Quantity("mm", 20),
        "load": _or_zero("kN"),
        "bypass": _or_zero("%", 100),
        "vent": _or_zero("%", 100),
        "lead": _or_zero("%", 60),
    },
    "linkage": {name: _signed("kN", 200) for name in ("tilt", "bow", "twist")},
    "hose": {"compliance": _or_zero("cc/bar"), "right_diameter": _or_zero("mm"), "left_diameter": _or_zero("mm")},
    "snubber": {"length": _or_zero("mm"), "strength": _or_zero("1", 50)},
    "throttle": {"right_diameter": _or_zero("mm", 20), "left_diameter": _or_zero("mm", 20)},
    "restrictor": {
        "right_diameter": Quantity("mm", 20),
        "left_diameter": Quantity("mm", 20),
        "check_diameter": Quantity("mm", 20),
    },
    "cylinder": {
        "piston_diameter": Quantity("mm"),
        "rod_diameter": Quantity("mm"),
        "stroke": Quantity("mm"),
        "leakage": _or_zero("L/min/bar", 10),
        "dead_volume": Quantity("L"),
        "friction": _or_zero("kN", 200),
        "stiction": _or_zero("kN", 200),
        "viscous_friction": _or_zero("kN s/m"),
        "stop_stiffness": Quantity("kN/mm"),
        "external_load": _signed("kN", 200),
    },
    "leg": {
        "mass": Quantity("kg"),
        "arm": Quantity("m"),
        "inertia": Quantity("kg m2"),
        "swing": Quantity("deg", 120),
        "drag": _or_zero("kN"),
    },
    "selector": {
        "up_time": Quantity("s", LONGEST_CYCLE),
        "neutral_time": Quantity("s", LONGEST_CYCLE),
        "down_time": Quantity("s", LONGEST_CYCLE),
        "rest_time": Quantity("s", LONGEST_CYCLE),
        "lead_time": _or_zero("s", LONGEST_CYCLE),
        "release_time": _signed("s", LONGEST_CYCLE),
    },
    "manual": {"retraction_time": Quantity("s"), "extension_time": Quantity("s"), "allowance": Quantity("s")},
    "cycle": {"duration": Quantity("s", LONGEST_CYCLE), "rate": Quantity("Hz")},
    "sensors": {name: Quantity(unit) for name, unit in CHANNEL_UNITS.items()} | {"lag": _or_zero("s", 10)},
    "zero": {name: _signed(unit) for name, unit in CHANNEL_UNITS.items()},
    "gain": {name: Quantity("1", least=-math.inf) for name in CHANNEL_UNITS},
}
QUANTITIES = {f"{section}.{key}": each for section, keys in SECTIONS.items() for key, each in keys.items()}

# What real rigs have and the paper's gear lacks. Each is off at 0.
EXTRAS = (
    "supply.run_up",
    "tank.pressure",
    "valve.leakage",
    "valve.supply_leakage",
    "valve.neutral_opening",
    "unlock.bypass",
    "unlock.vent",
    "unlock.lead",
    "linkage.tilt",
    "linkage.bow",
    "linkage.twist",
    "hose.compliance",
    "hose.right_diameter",
    "hose.left_diameter",
    "snubber.length",
    "snubber.strength",
    "cylinder.stiction",
    "selector.lead_time",
    "sensors.lag",
)

# What gear.toml may leave out
DEFAULTS = {
    **dict.fromkeys(EXTRAS, 0.0),
    **{f"selector.{command}_time": NEVER for command in ("up", "neutral", "down", "rest", "release")},
    **{f"zero.{name}": 0.0 for name in CHANNEL_UNITS},
    **{f"gain.{name}": 1.0 for name in CHANNEL_UNITS},
    "valve.seizure_time": NEVER,
    "pump.leak_age": NEVER,
    "cycle.duration": 32.0,
    "cycle.rate": 100.0,
    **{f"sensors.{name}": 207.0 for name in CHANNEL_UNITS},
    "sensors.displacement": 0.2761,
}

RODS_AND_PISTONS = tuple((f"{part}.rod_diameter", f"{part}.piston_diameter") for part in ("cylinder", "unlock"))

# The one parameter that each fault sets. The first five are in the paper's order.
DIAGNOSED_FAULTS = {
    "air_in_oil": "oil.air_content",
    "right_throttle_blocked": "throttle.right_diameter",
    "left_throttle_blocked": "throttle.left_diameter",
    "pump_leak": "pump.bypass_diameter",
    "actuator_leak": "cylinder.leakage",
}
WHAT_TO_INSPECT = {
    "air_in_oil": "the oil for air",
    "right_throttle_blocked": "the right (rod side) throttle",
    "left_throttle_blocked": "the left (piston side) throttle",
    "pump_leak": "the pump for a leak",
    "actuator_leak": "the actuator's piston seal",
}
DELAYING_FAULTS = {
    "clogged_filter": "filter.diameter",
    "slow_pump": "pump.speed",
    "spool_stuck": "valve.seizure_time",
    "spool_half_open": "valve.opening",
    "binding_piston": "cylinder.friction",
    "excess_load": "cylinder.external_load",
}
UNSEEN_FAULTS = {**DELAYING_FAULTS, "lost_precharge": "accumulator.precharge"}
FAULT_PARAMETERS = {**DIAGNOSED_FAULTS, **UNSEEN_FAULTS}


def never_happens(name: str, value: float) -> bool:
    """Whether the parameter is the time of something that the cycle does not hold."""
    return value == NEVER == DEFAULTS.get(name)
