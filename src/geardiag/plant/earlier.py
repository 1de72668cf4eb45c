"""A gear.toml with no circuit of its own: values for the paper's circuit, under headings such as [cylinder]."""

import math
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from geardiag.plant.commands import COMMAND_TIMES, LEAD, in_order, strokes_of, written_commands
from geardiag.plant.quantities import LONGEST_CYCLE, NEVER, Quantity, or_zero, signed
from geardiag.plant.spelling import no_such

RIG = "rig.toml"  # The paper's circuit with no values, and with what other rigs add to it
SIDES = ("left", "right")
CHANNELS = ("displacement", "system_pressure", "right_pressure", "left_pressure")
SOURCES = ("given", "published", "assumed", "fitted")
GUESSED = ("assumed", "fitted")
UNCHANGED = {
    "oil": "density bulk_modulus air_content viscosity",
    "orifice": "flow_coefficient critical_flow_number",
    "pump": "displacement speed set_pressure regulation_range slip",
    "filter": "diameter flow_coefficient critical_flow_number",
    "supply": "initial_pressure run_up",
    "tank": "pressure",
    "accumulator": "volume polytropic_index precharge",
    "relief": "cracking_pressure gradient",
    "unlock": "stroke port_diameter load",
    "leg": "mass arm inertia swing drag",
    "manual": "retraction_time extension_time allowance",
    "cycle": "duration rate",
}
MOVED = {
    ("valve", "selector"): "frequency damping_ratio rated_flow rated_drop overlap opening neutral_opening",
    ("cylinder", "actuator"): "stroke dead_volume friction stiction viscous_friction stop_stiffness",
    ("linkage", "actuator"): "tilt bow twist",
    ("selector", "lever"): "up_time neutral_time down_time rest_time lead_time release_time",
}
RENAMED = {
    **{f"{name}.{key}": f"{name}.{key}" for name, keys in UNCHANGED.items() for key in keys.split()},
    **{f"{old}.{key}": f"{new}.{key}" for (old, new), keys in MOVED.items() for key in keys.split()},
    **{f"{kind}.{s}_diameter": f"{s}_{kind}.diameter" for kind in ("throttle", "restrictor", "hose") for s in SIDES},
    **{f"sensors.{channel}": f"{channel}.full_scale" for channel in CHANNELS},
    **{f"{key}.{channel}": f"{channel}.{key}" for key in ("gain", "zero") for channel in CHANNELS},
    "pump.outlet_volume": "OUTLET.volume",
    "pump.bypass_diameter": "pump.leak",
    "pump.leak_age": "cycle.leak_age",
    "supply.volume": "SYSTEM.volume",
    "valve.seizure_time": "cycle.seizure_time",
    "valve.leakage": "selector.return_leak",
    "valve.supply_leakage": "selector.supply_leak",
    "unlock.piston_diameter": "unlock.bore",
    "unlock.rod_diameter": "unlock.rod",
    "unlock.bypass": "up_sequence.bypass",
    "restrictor.check_diameter": "left_restrictor.check_forward",
    "hose.compliance": "actuator.compliance",
    "snubber.length": "left_snubber.length",
    "cylinder.piston_diameter": "actuator.bore",
    "cylinder.rod_diameter": "actuator.rod",
    "cylinder.leakage": "actuator.leak",
    "cylinder.external_load": "actuator.load",
    "sensors.lag": "cycle.sensor_lag",
}
OWN_NAMES = {new: name for name, new in RENAMED.items()}
# These act through other parameters, and so cannot scatter.
DERIVED = {"unlock.lead": or_zero("%", 60), "unlock.vent": or_zero("%", 100), "snubber.strength": or_zero("1", 50)}
SHORT_NAMES = {  # In regimes.toml
    "drag": "leg.drag",
    "friction": "actuator.friction",
    "pump_speed": "pump.speed",
    "precharge": "accumulator.precharge",
}
OFF = {  # Unless the file says otherwise, or a fit is to find them
    "selector.neutral_opening": "0 %",
    "left_vent.diameter": "0 mm",
    "left_snubber.length": "0 mm",
    **{f"{side}_snubber.shut_diameter": "50 mm" for side in SIDES},
    "supply.run_up": "0 s",
    "cycle.duration": "32 s",
    **{f"{channel}.full_scale": "207 bar" for channel in CHANNELS},
    "displacement.full_scale": "0.2761 m",
    "actuator.load": "0 kN",
}
# While its lock is closed a chamber is shut off, vented or fed, and the selector's centre is closed or open.
LAYOUTS = [
    {**unlocking, "selector.neutral_opening": centre}
    for centre in (0.0, 20.0)
    for unlocking in ({"left_vent.diameter": 0.0}, {}, {"left_vent.diameter": 0.0, "up_sequence.bypass": 100.0})
]
RELEASE = 87.5  # % of the unlock actuator's stroke


def as_schematic(document: Mapping[str, Any], rig: dict[str, Any], for_fit: bool) -> dict[str, Any]:
    """The rig's document with the file's values. A ValueError has a line for each bad entry."""
    written, problems = dict[str, str](), []
    for name, entry in _entries(document):
        try:
            written[name.casefold()] = _as_text(name.casefold(), entry)
        except ValueError as error:
            problems.append(f"{name}: {error}")
    if problems:
        raise ValueError("\n".join(problems))
    values = {RENAMED[name]: text for name, text in written.items() if name in RENAMED}
    values = ({} if for_fit else OFF) | values | _derived(written)
    times = {name: values.pop(name) for name in (*COMMAND_TIMES, LEAD) if name in values}
    if times and not for_fit:
        rig["commands"] = _commands(times)
    for side in SIDES:
        if _number(values.get(f"{side}_hose.diameter", "0"), or_zero("mm"), f"hose.{side}_diameter"):
            rig["plumbing"] = rig["plumbing"].replace(f"{side}_throttle", f"{side}_hose > {side}_throttle")
            rig["parts"][f"{side}_hose"], rig["faults"][f"{side}_hose_blocked"] = {"type": "restrictor"}, False
        else:
            values.pop(f"{side}_hose.diameter", None)
    for name, text in values.items():
        part, _, key = name.partition(".")
        (rig["parts"].get(part) or rig["sensors"].get(part) or rig.setdefault(part, {}))[key] = text
    _set_limits(written, rig)
    return rig | {"faults": rig["faults"] | document.get("faults", {})}


def stated_in(document: Mapping[str, Any]) -> set[str]:
    """The rig's parameters that the file gives."""
    return {RENAMED.get(name.casefold(), name) for name, _ in _entries(document)}


def in_its_own_names(message: str) -> str:
    """A message about the rig's parameters, in the names that such a file has for them."""
    return re.sub(r"\w+\.\w+", lambda match: OWN_NAMES.get(match[0], match[0]), message)


def _entries(document: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for section, table in document.items():
        if not isinstance(table, dict):
            yield section, table
        elif section != "faults":
            yield from ((f"{section}.{key}", entry) for key, entry in table.items())


def _as_text(name: str, entry: Any) -> str:
    if name not in RENAMED and name not in DERIVED and not name.startswith("limits."):
        raise ValueError(no_such("parameter", name, [*RENAMED, *DERIVED]))
    if isinstance(entry, str):
        return entry
    if not (isinstance(entry, dict) and {"value", "unit"} <= entry.keys() <= {"value", "unit", "source"}):
        raise ValueError('must be written as { value = …, unit = "…" }')
    if entry.get("source", SOURCES[0]) not in SOURCES:
        raise ValueError(f"its source must be one of {', '.join(SOURCES)}")
    value, unit = signed("1").number(entry["value"]), "" if entry["unit"] == "1" else entry["unit"]
    return f"{'~' if entry.get('source') in GUESSED else ''}{value!r} {unit}"


def _number(text: str, quantity: Quantity, name: str) -> float:
    try:
        return quantity.read(text.lstrip("~"))
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error


def _derived(written: Mapping[str, str]) -> dict[str, str]:
    given = {name: _number(written[name], each, name) for name, each in DERIVED.items() if name in written}
    values: dict[str, str] = {}
    if "unlock.lead" in given:
        release = RELEASE - given["unlock.lead"]
        values |= {"actuator.downlock_at": f"~{release} %", "actuator.uplock_at": f"~{100 - release} %"}
    for side in SIDES:
        name = f"restrictor.{side}_diameter"
        restrictor = _number(written.get(name, "1 mm"), Quantity("mm"), name)
        if strength := given.get("snubber.strength"):  # In a row with the restrictor, it cuts the area by 1 + strength.
            values[f"{side}_snubber.shut_diameter"] = (
                f"~{min(restrictor / math.sqrt(math.sqrt((1 + strength) ** 2 - 1)), 50)} mm"
            )
        if side == "left" and "unlock.vent" in given:  # The chamber vents through its restrictor.
            values["left_vent.diameter"] = f"~{restrictor * bool(given['unlock.vent'])} mm"
    return values


def _set_limits(written: Mapping[str, str], rig: dict[str, Any]) -> None:
    allowance = _number(written.get("manual.allowance", "1 s"), Quantity("s"), "manual.allowance")
    for name, text in written.items():
        if (target := name.removeprefix("limits.")) in ("retraction_time", "extension_time"):
            limit = _number(text, Quantity("s", least=allowance), name)
            rig.setdefault("manual", {})[target] = f"{limit - allowance} s"
        elif target != name:
            rig["faults"][target] = rig["faults"].get(target, {}) | {"limit": text.lstrip("~")}


def _commands(written: Mapping[str, str]) -> list[str]:
    times = dict.fromkeys(COMMAND_TIMES, NEVER) | {LEAD: 0.0, "cycle.duration": math.inf}
    times |= {name: _number(text, signed("s", LONGEST_CYCLE), name) for name, text in written.items()}
    if not strokes_of(times):
        raise ValueError("selector: needs up_time, down_time or both")
    for earlier, later in pairwise(in_order(times)):
        if times[earlier] >= times[later]:
            raise ValueError(f"{earlier}: must be below {later} ({times[later]:g}), not {times[earlier]:g}")
    return written_commands(times)
