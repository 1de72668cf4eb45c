"""A gear's faults: those that come with its parts, as its files amend them. Each sets one parameter."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from geardiag.errors import InputError
from geardiag.plant.parts.kind import UsualFault
from geardiag.plant.quantities import TO_SI, Quantity, split_number
from geardiag.plant.schematic import Schematic
from geardiag.plant.spelling import no_such

LATE = "late"  # As a limit: the size that makes the nominal gear late
KEYS = ("parameter", "unit", "healthy", "limit", "worst", "faulty", "one_second_limit", "description", "inspect")
TAKEN_NAMES = ("normal", "condition", "retraction_time", "extension_time", "stalled", "late", "id", "hash", "samples")
CLEAR_OF_LIMIT = 0.03  # Of the way to the worst size: where the faulty range starts

# (parameter, a size at which the gear is surely late) -> the mildest size at which it is
LateLimit = Callable[[str, float], float]


@dataclass(frozen=True)
class Fault:
    """All that is known of one fault. Its span runs from `best` to `worst`, which may be the lower of the two."""

    name: str
    parameter: str
    unit: str
    nominal: float
    healthy: tuple[float, float]
    faulty: tuple[float, float]
    limit: float
    description: str  # Such as `a leak in the pump`
    inspect: str  # What a mechanic should look at
    size_error: float = 0.05  # See `UsualFault`.
    one_second_limit: float | None = None  # For regimes that go by lateness. The gear hardly moves past `limit`.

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
        return _ordered(self.best, self.worst)

    def is_past_limit(self, magnitude: float) -> bool:
        return magnitude > self.limit if self.rises else magnitude < self.limit

    def past_limit(self, magnitude: float) -> float:
        """How far, as a share of the span."""
        return (magnitude - self.limit) / (self.worst - self.best)

    def starting_at(self, limit: float) -> "Fault":
        return replace(self, limit=limit, faulty=_ordered(limit, self.worst))

    def healthy_over(self, low: float, high: float) -> "Fault":
        """The same with that healthy range, as far as it stays within half of the way to the limit."""
        halfway = (self.nominal + self.limit) / 2
        return replace(self, healthy=(low, min(high, halfway)) if self.rises else (max(low, halfway), high))

    def as_entry(self) -> dict[str, Any]:
        """As faults.toml states it."""
        return {key: getattr(self, key) for key in KEYS if key != "worst" and getattr(self, key) is not None}


def faults_of(
    schematic: Schematic,
    values: Mapping[str, float],
    file: Path,
    late_limit: LateLimit | None = None,
    listed: Mapping[str, Any] | None = None,
) -> dict[str, Fault]:
    """Those of the gear with these values, or only those that are `listed`. Errors blame `file`.

    With no `late_limit`, a limit of `late` is taken as the usual one.
    """
    usual = _usual_faults(schematic, values)
    entries = dict.fromkeys(usual, True) | dict(schematic.faults)
    if listed is not None:
        entries = {name: _merged(schematic.faults.get(name), entry) for name, entry in listed.items()}
    by_parameter, problems = dict[str, Fault](), []
    for name, entry in entries.items():
        try:
            if entry is False and name not in usual:
                raise ValueError(no_such("fault", name, usual))
            if entry is not False:
                fault = _resolved(name, {} if entry is True else entry, usual, schematic, values, late_limit)
                by_parameter[fault.parameter] = fault  # A fault of the user's own replaces the usual one.
        except ValueError as error:
            problems.append(f"{file}: {name}: {error}")
    if problems or not by_parameter:
        raise InputError("\n".join(problems) or f"{file}: the gear has no fault to diagnose.")
    return {fault.name: fault for fault in by_parameter.values()}


def _usual_faults(schematic: Schematic, values: Mapping[str, float]) -> dict[str, UsualFault]:
    """With their parameters' full names, and their sizes in those parameters' units."""
    si, sizing, found = schematic.in_si(values), schematic.sizing(values), {}
    for name, part in schematic.parts.items():
        for each in part.usual_faults(sizing, si[name]):
            if parameter := schematic.parameters.get(full_name := f"{name}.{each.parameter}"):
                quantity = parameter.quantity
                limit, worst = (quantity.clip(size / TO_SI[quantity.unit]) for size in (each.limit, each.worst))
                found[each.name] = each._replace(parameter=full_name, limit=limit, worst=worst)
    return {name: each for name, each in found.items() if each.limit != each.worst}  # A shut restrictor cannot block.


def _merged(stated: Any, entry: Any) -> Any:
    return stated | entry if isinstance(stated, dict) and isinstance(entry, dict) else entry


def _resolved(
    name: str,
    entry: Any,
    usual: Mapping[str, UsualFault],
    schematic: Schematic,
    values: Mapping[str, float],
    late_limit: LateLimit | None,
) -> Fault:
    base = _base(name, entry, usual, schematic)
    parameter, nominal = schematic.parameters[base.parameter], values[base.parameter]
    size = _SizeReader(entry, parameter.quantity, nominal)
    limit, worst = base.limit, base.worst
    if entry.get("limit") == LATE:
        farthest = parameter.quantity.clip(nominal + 4 * (size.one("worst", worst) - nominal))
        limit = late_limit(base.parameter, farthest) if late_limit else limit
    else:
        limit = size.one("limit", limit)
    rises = base.worst > base.limit
    if rises and base.limit > nominal:  # The usual span stretches with the limit.
        worst = parameter.quantity.clip(nominal + (worst - nominal) * (limit - nominal) / (base.limit - nominal))
    worst = size.one("worst", worst if rises else min(worst, limit / 2))
    faulty = size.range("faulty") or _ordered(limit + CLEAR_OF_LIMIT * (worst - limit), worst)
    sound = sum(size.range("healthy") or (nominal, nominal)) / 2
    if not (sound < limit <= faulty[0] < faulty[1] or sound > limit >= faulty[1] > faulty[0]):
        raise ValueError(
            f"its limit must lie between the healthy value, {parameter.quantity.written(sound, 4)}, and the "
            f"worst, not at {limit:.4g}. Set it under [faults]"
        )
    words = str(entry.get("description", base.description)), str(entry.get("inspect", base.inspect))
    unit, one_second = parameter.quantity.unit, size.one("one_second_limit", 0) or None
    fault = Fault(
        name, base.parameter, unit, nominal, (nominal,) * 2, faulty, limit, *words, base.size_error, one_second
    )
    scatter = schematic.deviation(base.parameter, values, schematic.sizing(values), parameter.scatter)
    scatter = max(scatter, base.tolerance * abs(limit - nominal))
    fault = fault.healthy_over(parameter.quantity.clip(nominal - scatter), parameter.quantity.clip(nominal + scatter))
    return _checked(replace(fault, healthy=size.range("healthy") or fault.healthy))


def _base(name: str, entry: Any, usual: Mapping[str, UsualFault], schematic: Schematic) -> UsualFault:
    """The usual fault that the entry amends or renames, or else one made from its own words."""
    if not isinstance(entry, dict):
        raise ValueError('must be false, or a table such as { limit = "1.2 mm" }')
    if unknown := [key for key in entry if key not in KEYS]:
        raise ValueError(no_such("setting", unknown[0], KEYS))
    if name in TAKEN_NAMES or not name.isidentifier():
        raise ValueError(f"a fault's name must be one word, and none of {', '.join(TAKEN_NAMES)}")
    if "parameter" not in entry:
        if name not in usual:
            raise ValueError(f"{no_such('fault', name, usual)} One of your own needs a parameter, a limit and a worst.")
        return usual[name]
    parameter = schematic.tied.get(str(entry["parameter"]), str(entry["parameter"]))
    if parameter not in schematic.parameters:
        raise ValueError(no_such("parameter", parameter, schematic.parameters))
    if same := next((each for each in usual.values() if each.parameter == parameter), None):
        return same
    if "limit" not in entry or not {"worst", "faulty"} & entry.keys():
        raise ValueError("a fault of your own needs a limit and a worst")
    part = schematic.parts[parameter.rpartition(".")[0]].words
    return UsualFault(name, parameter, 0, 0, name.replace("_", " "), f"the {part}")


def _checked(fault: Fault) -> Fault:
    versions = {"limit": fault, "one_second_limit": fault.starting_at(fault.one_second_limit or fault.limit)}
    for key, each in versions.items():
        below, above = sorted([each.healthy, each.faulty])
        if not below[1] <= each.limit <= above[0]:
            raise ValueError(f"{key}: must lie between the healthy and the faulty range, not at {each.limit:g}")
    return fault


@dataclass(frozen=True)
class _SizeReader:
    """Reads an entry's sizes: with a unit, as a multiple of the nominal value such as `0.9 x`, or in its `unit`."""

    entry: Mapping[str, Any]
    quantity: Quantity
    nominal: float

    def one(self, key: str, otherwise: float) -> float:
        return self._read(key, self.entry[key]) if key in self.entry else otherwise

    def range(self, key: str) -> tuple[float, float] | None:
        if (ends := self.entry.get(key)) is None:
            return None
        if not isinstance(ends, list) or len(ends) != 2 or self._read(key, ends[0]) > self._read(key, ends[1]):
            raise ValueError(f"{key}: must be [low, high], not {ends!r}")
        return self._read(key, ends[0]), self._read(key, ends[1])

    def _read(self, key: str, written: object) -> float:
        try:
            value, unit = split_number(written)
            if unit in ("x", "×"):
                return self.quantity.number(value * self.nominal)
            return self.quantity.read(f"{value!r} {unit or self.entry.get('unit', '')}".removesuffix(" 1"))
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from error


def _ordered(one: float, other: float) -> tuple[float, float]:
    return min(one, other), max(one, other)
