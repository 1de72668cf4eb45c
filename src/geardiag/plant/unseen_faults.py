"""The faults that are kept for testing. They show whether a model knows what it has not seen."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from geardiag.errors import InputError
from geardiag.plant.commands import strokes_of
from geardiag.plant.faults import LateLimit
from geardiag.plant.quantities import TO_SI, Quantity, disc, or_zero
from geardiag.plant.schematic import Schematic
from geardiag.plant.spelling import no_such


class Kind(NamedTuple):
    description: str
    part: str = ""  # The kind of part whose first one has it. A sensor's fault has none.
    key: str = ""


class UnseenRange(NamedTuple):
    parameter: str | None
    unit: str
    mild: float
    severe: float


KINDS = {
    "clogged_filter": Kind("a clogged filter", "filter", "diameter"),
    "slow_pump": Kind("a slow pump", "pump", "speed"),
    "spool_stuck": Kind("a stuck valve spool", "cycle", "seizure_time"),
    "spool_half_open": Kind("a half-open valve spool", "selector", "opening"),
    "binding_piston": Kind("a binding piston", "cylinder", "friction"),
    "excess_load": Kind("an excess load on the leg", "cylinder", "load"),
    "lost_precharge": Kind("lost accumulator precharge", "accumulator", "precharge"),
    "dead_sensor": Kind("a dead sensor"),
    "stuck_sensor": Kind("a stuck sensor"),
    "swapped_sensors": Kind("two swapped sensors"),
    "misscaled_sensor": Kind("a misscaled sensor"),
}
SENSOR_KINDS = tuple(name for name, kind in KINDS.items() if not kind.part)
SIZED_SENSOR_KINDS = {"stuck_sensor": or_zero("s"), "misscaled_sensor": Quantity("1")}


def usual_unseen(schematic: Schematic, nominal: Mapping[str, float], late_limit: LateLimit) -> dict[str, Any]:
    """Those of any gear, as unseen.toml would state them. Each that delays the gear starts where it turns late."""
    last_command, leg = 0.99 * nominal[strokes_of(nominal)[-1].start], schematic.legs[0]
    stall_force = disc(schematic.in_si(nominal)[leg]["bore"]) * schematic.sizing(nominal).pressure / TO_SI["kN"]
    tables: dict[str, Any] = {
        "spool_stuck": {"unit": "s", "mild": last_command, "severe": 0},
        "stuck_sensor": {"unit": "s", "mild": last_command, "severe": 0},
        "misscaled_sensor": {"unit": "1", "mild": 1.25, "severe": 2},
    }
    for name, factor, gain in (
        ("slow_pump", 0.06, 0),
        ("spool_half_open", 0.01, 0),
        ("excess_load", 1, stall_force / 2),
    ):
        if parameter := _parameter_of(name, schematic):
            mild = severe = factor * nominal[parameter] + gain
            with suppress(ValueError):  # Even its severe end may leave this gear on time.
                mild = late_limit(parameter, severe)
            tables[name] = {"unit": schematic.parameters[parameter].quantity.unit, "mild": mild, "severe": severe}
    return tables


def unseen_from(document: Mapping[str, Any], file: Path, schematic: Schematic) -> dict[str, UnseenRange]:
    ranges = {}
    for name, table in document.items():
        try:
            ranges[name] = _range(name, table, schematic)
        except ValueError as error:
            raise InputError(f"{file}: {name}: {error}") from error
    return ranges


def _range(name: str, table: Any, schematic: Schematic) -> UnseenRange:
    parameter = _parameter_of(name, schematic) if name in KINDS else None
    if not parameter and name not in SIZED_SENSOR_KINDS:
        known = [each for each in KINDS if _parameter_of(each, schematic) or each in SIZED_SENSOR_KINDS]
        raise ValueError(no_such("unseen fault", name, known))
    quantity = schematic.parameters[parameter].quantity if parameter else SIZED_SENSOR_KINDS[name]
    mild = "one_second_limit" if isinstance(table, dict) and "one_second_limit" in table else "mild"
    if not isinstance(table, dict) or table.keys() != {"unit", mild, "severe"} or table["unit"] != quantity.unit:
        raise ValueError(f'needs unit = "{quantity.unit}", severe, and either mild or one_second_limit')
    return UnseenRange(parameter, quantity.unit, quantity.number(table[mild]), quantity.number(table["severe"]))


def _parameter_of(name: str, schematic: Schematic) -> str | None:
    kind = KINDS[name]
    owners = (
        schematic.legs if kind.part == "cylinder" else [n for n, p in schematic.parts.items() if p.kind == kind.part]
    )
    return next((each for owner in owners if (each := f"{owner}.{kind.key}") in schematic.parameters), None)
