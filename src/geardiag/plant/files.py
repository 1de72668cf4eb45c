"""The four plant files: what each may hold, so that every complaint names the file and the key."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import tomlkit
from pydantic import BeforeValidator, PlainValidator, StrictBool, TypeAdapter, ValidationError, create_model
from tomlkit.exceptions import TOMLKitError

from geardiag.errors import InputError
from geardiag.plant.quantities import (
    DEFAULTS,
    DELAYING_FAULTS,
    DIAGNOSED_FAULTS,
    NEVER,
    QUANTITIES,
    RODS_AND_PISTONS,
    SECTIONS,
    UNSEEN_FAULTS,
    Quantity,
)
from geardiag.plant.selector import COMMAND_TIMES, EXTENSION, LEAD, in_order, strokes_of
from geardiag.plant.variation import Fault, Flaw, Regime, SensorErrors, UnseenRange
from geardiag.settings.section import Section, describe_problems

SAMPLES = (60, 1_000_000)  # The fewest and the most in a cycle
SHARE = Quantity("1", 1, may_be_zero=True)
SHORT_NAMES = {
    "drag": "leg.drag",
    "friction": "cylinder.friction",
    "pump_speed": "pump.speed",
    "precharge": "accumulator.precharge",
}
FLAWS = {
    "lag": Quantity("s", may_be_zero=True),
    "noise_factor": Quantity("1", may_be_zero=True),
    "filter": Quantity("Hz"),
    "saturation": Quantity("1"),
    "floor": SHARE,
    "bits": Quantity("1", 32),
    "rate": Quantity("Hz"),
}
SAME_IN_EVERY_CYCLE = ("cycle", "sensors", "manual")
SOURCES = ("given", "published", "assumed", "fitted")


def read_gear(file: Path) -> dict[str, float]:
    """Every parameter, by "section.key"."""

    def entry(name: str) -> Any:
        quantity, sources = QUANTITIES[name], Literal[SOURCES]
        table = _table(value=_number(quantity), unit=Literal[quantity.unit], source=sources)
        return (table, None) if name in DEFAULTS else table

    def section(name: str) -> Any:
        table = _table(**{key: entry(f"{name}.{key}") for key in SECTIONS[name]})
        return (table, {}) if all(f"{name}.{key}" in DEFAULTS for key in SECTIONS[name]) else table

    given = _read(file, _table(**{name: section(name) for name in SECTIONS}))
    values = DEFAULTS | {f"{name}.{key}": entry["value"] for name in given for key, entry in given[name].items()}
    if not (strokes := strokes_of(values)):
        raise _error(file, "selector", "needs up_time, down_time or both")
    if strokes[0] is EXTENSION and not values[LEAD]:
        raise _error(file, LEAD, "must give the gear time to retract, as the cycle starts with an extension")
    for smaller, larger in _smaller_and_larger(values):
        if values[smaller] >= values[larger]:
            raise _error(file, smaller, f"must be below {larger} ({values[larger]:g}), not {values[smaller]:g}")
    if not SAMPLES[0] <= (samples := values["cycle.duration"] * values["cycle.rate"]) <= SAMPLES[1]:
        raise _error(file, "cycle", f"must have {SAMPLES[0]} to {SAMPLES[1]:,} samples, not {samples:,.0f}")
    return {name: values[name] for name in QUANTITIES}


def read_faults(file: Path, nominal: Mapping[str, float]) -> tuple[dict[str, Fault], dict[str, float]]:
    """The diagnosed faults with the paper's limits, and the one-second limits of those that have one."""

    def table(quantity: Quantity) -> Any:
        number, ends = _number(quantity), _interval(quantity)
        optional = (number, None)
        return _table(unit=Literal[quantity.unit], healthy=ends, limit=number, faulty=ends, one_second_limit=optional)

    given = _read(file, _table(**{name: table(QUANTITIES[each]) for name, each in DIAGNOSED_FAULTS.items()}))
    limits = {name: given[name].pop("one_second_limit") for name in given if "one_second_limit" in given[name]}
    faults = {name: Fault(name, nominal=nominal[each], **given[name]) for name, each in DIAGNOSED_FAULTS.items()}
    versions = {f"{name}.limit": fault for name, fault in faults.items()}
    versions |= {f"{name}.one_second_limit": faults[name].starting_at(limit) for name, limit in limits.items()}
    for key, fault in versions.items():
        below, above = sorted([fault.healthy, fault.faulty])
        if not below[1] <= fault.limit <= above[0]:
            raise _error(file, key, f"must lie between the healthy and the faulty range, not at {fault.limit:g}")
    return faults, limits


def read_unseen(file: Path, nominal: Mapping[str, float]) -> dict[str, UnseenRange]:
    quantities = {name: QUANTITIES[parameter] for name, parameter in UNSEEN_FAULTS.items()}
    quantities["stuck_sensor"] = Quantity("s", nominal["cycle.duration"], may_be_zero=True)
    quantities["misscaled_sensor"] = Quantity("1")
    mild = {name: "one_second_limit" if name in DELAYING_FAULTS else "mild" for name in quantities}
    tables = {
        name: _table(unit=Literal[each.unit], severe=_number(each), **{mild[name]: _number(each)})
        for name, each in quantities.items()
    }
    given = _read(file, _table(**tables))
    return {name: UnseenRange(each["unit"], each[mild[name]], each["severe"]) for name, each in given.items()}


def read_regimes(file: Path, nominal: Mapping[str, float], faults: Mapping[str, Fault]) -> dict[str, Regime]:
    parameters = {name: name for name in QUANTITIES if not name.startswith(SAME_IN_EVERY_CYCLE)} | SHORT_NAMES
    spreads = {key: (_spread(QUANTITIES[name], nominal[name]), None) for key, name in parameters.items()}
    scatter = _table(**spreads, command_time=(_number(Quantity("s", may_be_zero=True)), None))
    flaws = {name: (_table(share=_number(SHARE), range=_interval(each)), None) for name, each in FLAWS.items()}
    regime = _table(
        faults=Literal["one", "several"],
        other_parts=Literal["nominal", "healthy"],
        limits=Literal["paper", "one_second"],
        viscosity=(_interval(QUANTITIES["oil.viscosity"]), None),
        scatter=Annotated[scatter, BeforeValidator(_with_dotted_keys)],
        sensors=_table(**dict.fromkeys(SensorErrors._fields, _number(SHARE))),
        tolerances=(Annotated[_table(**spreads), BeforeValidator(_with_dotted_keys)], None),
        logging=(_table(**flaws), None),
        as_recorded=(StrictBool, None),
    )
    regimes = {}
    for name, given in _read(file, dict[str, regime]).items():  # type: ignore[valid-type]
        jitter = given["scatter"].pop("command_time", 0.0)
        offsets = dict.fromkeys(SHORT_NAMES.values(), (0.0, 0.0))
        offsets |= {time: (-jitter, jitter) for time in COMMAND_TIMES if nominal[time] < NEVER}
        offsets |= {parameters[key]: ends for key, ends in given["scatter"].items()}
        tolerances = {parameters[key]: ends for key, ends in given.get("tolerances", {}).items()}
        for key, spread in (("scatter", offsets), ("tolerances", tolerances)):
            for problem in _scatter_problems(spread, nominal, faults):
                raise _error(file, f"{name}.{key}", problem)
        if twice := sorted(tolerances.keys() & offsets.keys()):
            raise _error(file, f"{name}.tolerances", f"{twice[0]} belongs under scatter")
        regimes[name] = Regime(
            name,
            several_faults=given["faults"] == "several",
            others_vary=given["other_parts"] == "healthy",
            paper_limits=given["limits"] == "paper",
            viscosity=given.get("viscosity"),
            scatter=offsets,
            sensors=SensorErrors(**given["sensors"]),
            tolerances=tolerances,
            logging={key: Flaw(**flaw) for key, flaw in given.get("logging", {}).items()},
            as_recorded=given.get("as_recorded", False),
        )
    return regimes


def read_document(file: Path) -> tomlkit.TOMLDocument:
    """The file with its comments, which an edit keeps."""
    try:
        return tomlkit.parse(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    except (TOMLKitError, UnicodeDecodeError) as error:
        raise InputError(f"{file} is not valid TOML in UTF-8: {error}") from error


def _smaller_and_larger(values: Mapping[str, float]) -> list[tuple[str, str]]:
    return [*RODS_AND_PISTONS, *pairwise(in_order(values))]


def _scatter_problems(
    offsets: Mapping[str, tuple[float, float]], nominal: Mapping[str, float], faults: Mapping[str, Fault]
) -> Iterator[str]:
    """The ways in which a draw could give an impossible gear, or a faulty one that is labelled healthy."""
    ends = {name: [value + offset for offset in offsets.get(name, (0, 0))] for name, value in nominal.items()}
    for name in offsets:
        (low, high), quantity = ends[name], QUANTITIES[name]
        if low < quantity.least or high > quantity.most:
            yield f"takes {name} from {low:g} to {high:g}, but it must be {quantity.rule}"
    for smaller, larger in _smaller_and_larger(nominal):
        if ends[smaller][1] > ends[larger][0]:
            yield f"lets {smaller} reach {ends[smaller][1]:g}, which is past {larger} at {ends[larger][0]:g}"
    for fault, name in DIAGNOSED_FAULTS.items():
        if name in offsets and any(map(faults[fault].is_past_limit, ends[name])):
            yield f"takes {name} past the limit of {fault}"


def _read(file: Path, schema: Any) -> dict[str, Any]:
    """What the file states, once it is checked against the schema."""
    adapter = TypeAdapter(schema)
    try:
        return adapter.dump_python(adapter.validate_python(read_document(file).unwrap()), exclude_unset=True)
    except ValidationError as error:
        raise InputError("\n".join(f"{file}: {problem}" for problem in describe_problems(error))) from error


def _error(file: Path, key: str, complaint: str) -> InputError:
    return InputError(f"{file}: {key}: {complaint}")


def _table(**entries: Any) -> Any:
    """The schema of a table. Each entry is a type, or for an optional one a type and its default."""
    return create_model("Table", __base__=Section, **entries)


def _number(quantity: Quantity) -> Any:
    return Annotated[float, PlainValidator(quantity.number)]


def _interval(quantity: Quantity) -> Any:
    return Annotated[Any, PlainValidator(quantity.interval)]


def _spread(quantity: Quantity, nominal: float) -> Any:
    """A share of the nominal value either way, or [low, high]. It becomes the offsets from the nominal value."""

    def offsets(given: Any) -> tuple[float, ...]:
        if isinstance(given, list):
            return tuple(end - nominal for end in quantity.interval(given))
        width = SHARE.number(given) * nominal
        return -width, width

    return Annotated[Any, PlainValidator(offsets)]


def _with_dotted_keys(table: Any) -> Any:
    """TOML reads `oil.density = 0.02` as a table inside a table."""
    if not isinstance(table, dict):
        return table
    inner = {name: each for name, each in table.items() if isinstance(each, dict)}
    dotted = {f"{name}.{key}": value for name, each in inner.items() for key, value in each.items()}
    return {name: each for name, each in table.items() if name not in inner} | dotted
