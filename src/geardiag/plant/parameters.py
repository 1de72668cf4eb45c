"""The plant as its files describe it: the nominal gear, its faults and the regimes of operation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from geardiag.errors import InputError
from geardiag.plant.quantities import (
    COMMAND_TIMES,
    DELAYING_FAULTS,
    DIAGNOSED_FAULTS,
    DURATION,
    QUANTITIES,
    SECTIONS,
    SMALLER_AND_LARGER,
    UNSEEN_FAULTS,
    Quantity,
)
from geardiag.plant.toml_table import TomlTable


class Channel(NamedTuple):
    name: str
    unit: str
    full_scale: float


CHANNELS = (
    Channel("displacement", "m", 0.2761),
    Channel("system_pressure", "bar", 207.0),
    Channel("right_pressure", "bar", 207.0),
    Channel("left_pressure", "bar", 207.0),
)
RATE = 100.0
SAMPLES = round(DURATION * RATE) + 1

_SHARE = Quantity("1", 1, may_be_zero=True)
_SCATTERED = {
    "drag": "leg.drag",
    "friction": "cylinder.friction",
    "pump_speed": "pump.speed",
    "precharge": "accumulator.precharge",
}


@dataclass(frozen=True)
class Fault:
    """A part's magnitudes. Its span runs from `best` to `worst`, which may be the lower of the two."""

    name: str
    unit: str
    nominal: float
    healthy: tuple[float, float]
    faulty: tuple[float, float]
    limit: float

    @property
    def rises(self) -> bool:
        return self.faulty[0] > self.healthy[0]

    @property
    def best(self) -> float:
        return self.healthy[0] if self.rises else self.healthy[1]

    @property
    def worst(self) -> float:
        return self.faulty[1] if self.rises else self.faulty[0]

    @property
    def span(self) -> tuple[float, float]:
        return min(self.best, self.worst), max(self.best, self.worst)

    def is_past_limit(self, magnitude: float) -> bool:
        return magnitude > self.limit if self.rises else magnitude < self.limit

    def starting_at(self, limit: float) -> "Fault":
        return replace(self, limit=limit, faulty=(min(limit, self.worst), max(limit, self.worst)))


class UnseenRange(NamedTuple):
    unit: str
    mild: float
    severe: float


class SensorErrors(NamedTuple):
    """Standard deviations: noise and offset as shares of full scale, gain as a share of the reading."""

    noise: float = 0.0
    offset: float = 0.0
    gain: float = 0.0


@dataclass(frozen=True)
class Regime:
    name: str
    several_faults: bool
    others_vary: bool
    paper_limits: bool
    viscosity: tuple[float, float] | None
    half_widths: Mapping[str, float]  # by parameter, in its own unit
    sensors: SensorErrors


@dataclass(frozen=True)
class Plant:
    nominal: Mapping[str, float]  # by "section.key", in the units of gear.toml
    paper_faults: Mapping[str, Fault]
    one_second_limits: Mapping[str, float]
    unseen: Mapping[str, UnseenRange]
    regimes: Mapping[str, Regime]

    @property
    def conditions(self) -> tuple[str, ...]:
        return ("normal", *self.paper_faults)

    def regime(self, name: str) -> Regime:
        if name not in self.regimes:
            raise InputError(f"Unknown regime {name!r}. The regimes are {', '.join(self.regimes)}.")
        return self.regimes[name]

    def faults_in(self, regime: str | None) -> dict[str, Fault]:
        """The five faults with that regime's limits. With no regime, the one-second limits hold."""
        faults = dict(self.paper_faults)
        if regime is None or not self.regime(regime).paper_limits:
            faults |= {name: faults[name].starting_at(limit) for name, limit in self.one_second_limits.items()}
        return faults


def load_plant(folder: Path) -> Plant:
    """Read and check gear.toml, faults.toml, unseen.toml and regimes.toml."""
    nominal = _read_gear(TomlTable.read(folder / "gear.toml"))
    faults, one_second_limits = _read_faults(TomlTable.read(folder / "faults.toml"), nominal)
    unseen = _read_unseen(TomlTable.read(folder / "unseen.toml"))
    regimes = TomlTable.read(folder / "regimes.toml")
    by_name = {name: _read_regime(regimes, name, nominal) for name in regimes.entries}
    return Plant(nominal, faults, one_second_limits, unseen, by_name)


def _read_gear(file: TomlTable) -> dict[str, float]:
    file.expect(SECTIONS)
    values = {}
    for section, quantities in SECTIONS.items():
        table = file.table(section, quantities)
        for key, quantity in quantities.items():
            entry = table.table(key, ("value", "unit", "source"))
            entry.choice("unit", quantity.unit)
            entry.choice("source", "published", "assumed", "fitted")
            values[f"{section}.{key}"] = entry.number("value", quantity)
    for smaller, larger in SMALLER_AND_LARGER:
        if values[smaller] >= values[larger]:
            raise file.error(smaller, f"must be below {larger} ({values[larger]:g}), not {values[smaller]:g}")
    return values


def _read_faults(file: TomlTable, nominal: Mapping[str, float]) -> tuple[dict[str, Fault], dict[str, float]]:
    file.expect(DIAGNOSED_FAULTS)
    faults, one_second_limits = {}, {}
    for name, parameter in DIAGNOSED_FAULTS.items():
        quantity = QUANTITIES[parameter]
        table = file.table(name, ("unit", "healthy", "limit", "faulty"), ["one_second_limit"])
        faults[name] = fault = Fault(
            name,
            table.choice("unit", quantity.unit),
            nominal[parameter],
            table.interval("healthy", quantity),
            table.interval("faulty", quantity),
            table.number("limit", quantity),
        )
        _check_limit(table, "limit", fault)
        if "one_second_limit" in table.entries:
            one_second_limits[name] = table.number("one_second_limit", quantity)
            _check_limit(table, "one_second_limit", fault.starting_at(one_second_limits[name]))
    return faults, one_second_limits


def _check_limit(table: TomlTable, key: str, fault: Fault) -> None:
    below, above = sorted([fault.healthy, fault.faulty])
    if not below[1] <= fault.limit <= above[0]:
        raise table.error(key, f"must lie between the healthy and the faulty range, not at {fault.limit:g}")


def _read_unseen(file: TomlTable) -> dict[str, UnseenRange]:
    quantities = {name: QUANTITIES[parameter] for name, parameter in UNSEEN_FAULTS.items()}
    quantities |= {"stuck_sensor": Quantity("s", DURATION, may_be_zero=True), "misscaled_sensor": Quantity("1")}
    file.expect(quantities)
    ranges = {}
    for name, quantity in quantities.items():
        mild = "one_second_limit" if name in DELAYING_FAULTS else "mild"
        table = file.table(name, ("unit", mild, "severe"))
        unit = table.choice("unit", quantity.unit)
        ranges[name] = UnseenRange(unit, table.number(mild, quantity), table.number("severe", quantity))
    return ranges


def _read_regime(file: TomlTable, name: str, nominal: Mapping[str, float]) -> Regime:
    table = file.table(name, ("faults", "other_parts", "limits", "scatter", "sensors"), ["viscosity"])
    sensors = table.table("sensors", SensorErrors._fields)
    viscosity_varies = "viscosity" in table.entries
    return Regime(
        name,
        several_faults=table.choice("faults", "one", "several") == "several",
        others_vary=table.choice("other_parts", "nominal", "healthy") == "healthy",
        paper_limits=table.choice("limits", "paper", "one_second") == "paper",
        viscosity=table.interval("viscosity", QUANTITIES["oil.viscosity"]) if viscosity_varies else None,
        half_widths=_read_scatter(table.table("scatter", [*_SCATTERED, "command_time"]), nominal),
        sensors=SensorErrors(*(sensors.number(key, _SHARE) for key in SensorErrors._fields)),
    )


def _read_scatter(table: TomlTable, nominal: Mapping[str, float]) -> dict[str, float]:
    up, neutral, down = (nominal[command] for command in COMMAND_TIMES)
    half_gaps = [(later - earlier) / 2 for earlier, later in pairwise((up, neutral, down))]
    keeps_order = Quantity("s", min(up, *half_gaps, DURATION - down), may_be_zero=True)
    widths = {parameter: table.number(key, _SHARE) * nominal[parameter] for key, parameter in _SCATTERED.items()}
    return widths | dict.fromkeys(COMMAND_TIMES, table.number("command_time", keeps_order))
