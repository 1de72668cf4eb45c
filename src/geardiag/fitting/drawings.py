"""What a user knows of their gear: any of gear.toml's entries in any units, and the limits that they want."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from geardiag.errors import InputError
from geardiag.plant.files import SOURCES, read_document
from geardiag.plant.quantities import DIAGNOSED_FAULTS, QUANTITIES, RODS_AND_PISTONS, Quantity
from geardiag.readers.units import convert, is_absolute

LIMITS = {f"limits.{fault}": QUANTITIES[parameter] for fault, parameter in DIAGNOSED_FAULTS.items()} | {
    f"limits.{stroke}_time": Quantity("s") for stroke in ("retraction", "extension")
}
ENTRIES = QUANTITIES | LIMITS
GUESSED = ("assumed", "fitted")


@dataclass(frozen=True)
class Drawings:
    """Values are in the units of the plant files."""

    given: Mapping[str, float] = field(default_factory=dict)  # By "section.key". The fit leaves these alone.
    guessed: Mapping[str, float] = field(default_factory=dict)  # The fit starts from these.
    limits: Mapping[str, float] = field(default_factory=dict)  # By target


def read_drawings(file: Path) -> Drawings:
    """Read a user's gear file, or raise one InputError that names every bad entry."""
    given, guessed, limits, problems = dict[str, float](), dict[str, float](), {}, []
    for section, table in read_document(file).unwrap().items():
        entries: dict[str, Any] = (
            {f"{section}.{key}": each for key, each in table.items()} if isinstance(table, dict) else {section: 0}
        )
        for written, entry in entries.items():
            name = written.casefold()
            try:
                value = _value(name, entry)
            except (ValueError, InputError) as error:
                problems.append(f"{file}: {written}: {error}")
                continue
            if name in LIMITS:
                limits[name.removeprefix("limits.")] = value
            else:
                (guessed if entry.get("source") in GUESSED else given)[name] = value
    known = given | guessed
    problems += [
        f"{file}: {rod}: must be below {piston} ({known[piston]:g} mm), not {known[rod]:g} mm"
        for rod, piston in RODS_AND_PISTONS
        if known.get(rod, 0) >= known.get(piston, np.inf)
    ]
    if problems:
        raise InputError("\n".join(problems))
    return Drawings(given, guessed, limits)


def _value(name: str, entry: Any) -> float:
    if name not in ENTRIES:
        guesses = get_close_matches(name, ENTRIES, n=1)
        raise ValueError("no such parameter" + "".join(f". Did you mean {guess}?" for guess in guesses))
    quantity = ENTRIES[name]
    if not (isinstance(entry, dict) and {"value", "unit"} <= entry.keys() <= {"value", "unit", "source"}):
        raise ValueError(f'must be written as {{ value = …, unit = "{quantity.unit}" }}')
    if entry.get("source", SOURCES[0]) not in SOURCES:
        raise ValueError(f"its source must be one of {', '.join(SOURCES)}")
    value = Quantity("1", may_be_zero=True, least=-np.inf).number(entry["value"])
    return quantity.number(float(f"{_converted(value, str(entry['unit']), quantity.unit):.12g}"))


def _converted(value: float, unit: str, wanted: str) -> float:
    if is_absolute(unit):  # The plant's pressures are over the atmosphere's.
        raise ValueError(f"{unit} cannot be converted to {wanted}. Give the gauge pressure")
    try:
        return float(convert(np.array(value), unit or "1", wanted, "it"))
    except InputError as error:
        raise ValueError(f"{unit} cannot be converted to {wanted}") from error
