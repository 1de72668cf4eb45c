"""How gears and cycles differ from the nominal one, by scatter and by their sensors, and the file that says so."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, PlainValidator, PositiveFloat, StrictBool, TypeAdapter, ValidationError, create_model

from geardiag.errors import InputError
from geardiag.plant.commands import COMMAND_TIMES, in_order
from geardiag.plant.earlier import DERIVED, RENAMED, SHORT_NAMES
from geardiag.plant.faults import Fault
from geardiag.plant.parts.general import GAIN_ERROR, ZERO_ERROR
from geardiag.plant.quantities import NEVER, Quantity, or_zero
from geardiag.plant.schematic import Schematic
from geardiag.plant.spelling import no_such
from geardiag.settings.section import Section, describe_problems

SHARE, VISCOSITY = or_zero("1", 1), Quantity("cSt")
FLAWS = {
    "lag": or_zero("s"),
    "noise_factor": or_zero("1"),
    "filter": Quantity("Hz"),
    "saturation": Quantity("1"),
    "floor": SHARE,
    "bits": Quantity("1", 32),
    "rate": Quantity("Hz"),
    "gain_error": or_zero("1", 0.5),
}
SAME_IN_EVERY_CYCLE = (".full_scale", "cycle.duration", "cycle.rate", "_time", "manual.allowance")

Offsets = dict[str, tuple[float, float]]  # By parameter: the least and the most that is added to it


class SensorErrors(NamedTuple):
    """Standard deviations: noise and offset as shares of full scale, gain as a share of the reading."""

    noise: float = 0.0
    offset: float = 0.0
    gain: float = 0.0


class Flaw(NamedTuple):
    """One way in which some cycles fall short."""

    share: float  # Of the cycles
    range: tuple[float, float]

    def draw(self, quantile: float) -> float:
        """Its size: log-uniform over its range, or uniform if that starts at 0."""
        low, high = self.range
        return low * (high / low) ** quantile if low else high * quantile


@dataclass(frozen=True)
class Regime:
    name: str
    diagnoses: tuple[str, ...]  # The faults that its gears have, and that its models learn
    several_faults: bool
    counts: tuple[float, ...] | None  # The weights of none, one, two and more faults at once
    near_limit: float  # Of several faults, the share whose sizes are drawn about their limits
    others_vary: bool
    paper_limits: bool
    viscosity: tuple[float, float] | None
    cold: Flaw | None  # Viscosities far above those
    scatter: Offsets
    sensors: SensorErrors
    tolerances: Offsets  # As `scatter`, but each gear has only its own share of them
    logging: Mapping[str, Flaw]
    as_recorded: bool = False  # Whether its cycles take after the recordings that the plant was fitted to


def usual_regimes(schematic: Schematic, nominal: Mapping[str, float], faults: Mapping[str, Fault]) -> dict[str, Any]:
    """`field` and `wear` for any gear, as regimes.toml would state them. Each kind of part knows its scatter."""
    sizing, scatter = schematic.sizing(nominal), dict[str, Any]()
    apart = {"oil.viscosity", *(fault.parameter for fault in faults.values())}
    for name, parameter in schematic.parameters.items():
        width = schematic.deviation(name, nominal, sizing, parameter.scatter)
        if width and name not in apart and not name.endswith((".gain", ".zero")):
            scatter[name] = around(parameter.quantity, nominal[name], width)
    shared = {
        "other_parts": "healthy",
        "limits": "one_second",
        "viscosity": [8, 60],
        "cold": {"share": 0.08, "range": [60, 600]},
        "scatter": scatter | {"command_time": 0.2},
        "sensors": {"noise": 0.005, "offset": ZERO_ERROR, "gain": GAIN_ERROR},
        "logging": {
            "noise_factor": {"share": 0.3, "range": [0.6, 1.5]},
            "gain_error": {"share": 0.2, "range": [0, 0.11]},
        },
    }
    return {
        "field": {"faults": "one", **shared},
        "wear": {"faults": "several", "counts": [15, 50, 25, 10], "near_limit": 0.25, **shared},
    }


def around(quantity: Quantity, value: float, width: float) -> list[float]:
    """The range of that width either way, as far as the parameter can go."""
    return [max(value - width, quantity.least or 0.1 * value), min(value + width, quantity.most)]


def regimes_from(
    document: Mapping[str, Any],
    file: Path,
    schematic: Schematic,
    nominal: Mapping[str, float],
    faults: Mapping[str, Fault],
) -> dict[str, Regime]:
    """Check the tables of regimes.toml against the gear. Every complaint names the file and the key."""
    adapter = TypeAdapter(dict[str, _SCHEMA])  # type: ignore[valid-type]
    try:
        tables = adapter.dump_python(adapter.validate_python(document), exclude_unset=True)
    except ValidationError as error:
        raise InputError("\n".join(f"{file}: {problem}" for problem in describe_problems(error))) from error
    regimes = {}
    for name, given in tables.items():
        try:
            regimes[name] = _regime(name, given, schematic, nominal, faults)
        except ValueError as error:
            raise InputError(f"{file}: {name}.{error}") from error
    return regimes


def _regime(
    name: str, given: Mapping[str, Any], schematic: Schematic, nominal: Mapping[str, float], faults: Mapping[str, Fault]
) -> Regime:
    diagnoses = tuple(dict.fromkeys(given.get("diagnoses", faults)))
    for each in diagnoses or [""]:
        if each not in faults:
            raise ValueError(f"diagnoses: {no_such('fault', each, faults)}")
    spreads = {}
    for key in ("scatter", "tolerances"):
        entries = _with_dotted_keys(given.get(key, {}))
        if given.get("as_recorded"):
            entries = {name: entry for name, entry in entries.items() if name not in DERIVED}
        spreads[key] = _offsets(key, entries, schematic, nominal)
        for problem in _impossible(spreads[key], schematic, nominal, [faults[each] for each in diagnoses]):
            raise ValueError(f"{key}: {problem}")
    if twice := sorted(spreads["tolerances"].keys() & spreads["scatter"].keys()):
        raise ValueError(f"tolerances: {twice[0]} belongs under scatter")
    return Regime(
        name,
        diagnoses,
        several_faults=given["faults"] == "several",
        counts=tuple(given["counts"]) if "counts" in given else None,
        near_limit=given.get("near_limit", 0.0),
        others_vary=given["other_parts"] == "healthy",
        paper_limits=given["limits"] == "paper",
        viscosity=given.get("viscosity"),
        cold=Flaw(**given["cold"]) if "cold" in given else None,
        sensors=SensorErrors(**given["sensors"]),
        logging={key: Flaw(**flaw) for key, flaw in given.get("logging", {}).items()},
        as_recorded=given.get("as_recorded", False),
        **spreads,
    )


def _offsets(key: str, entries: Mapping[str, Any], schematic: Schematic, nominal: Mapping[str, float]) -> Offsets:
    """Each entry is a share of the nominal value either way, or [low, high]."""
    offsets: Offsets = {}
    free = [name for name in nominal if not name.endswith(SAME_IN_EVERY_CYCLE) or name in COMMAND_TIMES]
    for written, entry in entries.items():
        name = written if written in nominal else (RENAMED | SHORT_NAMES).get(written, written)
        try:
            if written == "command_time":
                jitter = or_zero("s").number(entry)
                offsets |= {time: (-jitter, jitter) for time in COMMAND_TIMES if nominal[time] < NEVER}
            elif name not in free:
                raise ValueError(no_such("parameter that can scatter,", written, free))
            elif isinstance(entry, list):
                low, high = schematic.parameters[name].quantity.interval(entry)
                offsets[name] = low - nominal[name], high - nominal[name]
            else:
                width = SHARE.number(entry) * abs(nominal[name])
                offsets[name] = -width, width
        except ValueError as error:
            raise ValueError(f"{key}.{written}: {error}") from error
    return offsets


def _impossible(
    offsets: Offsets, schematic: Schematic, nominal: Mapping[str, float], faults: Sequence[Fault]
) -> Iterator[str]:
    """The ways in which a draw could give an impossible gear, or a faulty one that is labelled healthy."""
    ends = {name: [value + offset for offset in offsets.get(name, (0, 0))] for name, value in nominal.items()}
    for name in offsets:
        (low, high), quantity = ends[name], schematic.parameters[name].quantity
        if low < quantity.least or high > quantity.most:
            yield f"takes {name} from {low:g} to {high:g}, but it must be {quantity.rule}"
    rods = [(name, f"{name[:-3]}bore") for name in nominal if name.endswith(".rod") and f"{name[:-3]}bore" in nominal]
    for smaller, larger in [*rods, *pairwise(in_order(nominal))]:
        if ends[smaller][1] > ends[larger][0]:
            yield f"lets {smaller} reach {ends[smaller][1]:g}, which is past {larger} at {ends[larger][0]:g}"
    for fault in faults:
        if fault.parameter in offsets and any(map(fault.is_past_limit, ends[fault.parameter])):
            yield f"takes {fault.parameter} past the limit of {fault.name}"


def _with_dotted_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads `oil.density = 0.02` as a table inside a table."""
    flat: dict[str, Any] = {}
    for name, entry in table.items():
        inner = _with_dotted_keys(entry) if isinstance(entry, dict) else {"": entry}
        flat |= {f"{name}.{key}" if key else name: each for key, each in inner.items()}
    return flat


def _table(**entries: Any) -> Any:
    """The schema of a table. Each entry is a type, or for an optional one a type and its default."""
    return create_model("Table", __base__=Section, **entries)


def _flaw(quantity: Quantity) -> tuple[Any, None]:
    return _table(share=_SHARE, range=Annotated[Any, PlainValidator(quantity.interval)]), None


_SHARE: Any = Annotated[float, PlainValidator(SHARE.number)]
_SCHEMA = _table(
    diagnoses=(list[str], None),
    faults=Literal["one", "several"],
    counts=(Annotated[list[PositiveFloat], Field(min_length=2)], None),
    near_limit=(_SHARE, None),
    other_parts=Literal["nominal", "healthy"],
    limits=Literal["paper", "one_second"],
    viscosity=(Annotated[Any, PlainValidator(VISCOSITY.interval)], None),
    cold=_flaw(VISCOSITY),
    scatter=dict[str, Any],
    sensors=_table(**dict.fromkeys(SensorErrors._fields, _SHARE)),
    tolerances=(dict[str, Any], None),
    logging=(_table(**{name: _flaw(each) for name, each in FLAWS.items()}), None),
    as_recorded=(StrictBool, None),
)
