"""Units in headers, and conversion between them."""

import re
import unicodedata
from functools import cache
from typing import Any

import numpy as np

from geardiag.errors import InputError

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0}
NO_UNIT = {"", "-", "–", "1"}
USUAL = (
    "bar mbar psi ksi atm Pa hPa kPa MPa m cm mm um in ft N kN lbf V mV A mA W kW Hz rpm deg rad g K % "
    "degC degF l/min m/s mm/s counts"
)
# Headers come in any case, and on a hydraulic rig MPA never means millipascals.
SPELLINGS = {unit.casefold(): unit for unit in [*USUAL.split(), *SECONDS]} | {
    "sec": "s", "secs": "s", "second": "s", "seconds": "s", "msec": "ms", "milliseconds": "ms", "μs": "us",
    "barg": "bar", "psig": "psi", "bar(g)": "bar",
    "μm": "um", "inch": "in", "°": "deg", "°c": "degC", "c": "degC",
    "°f": "degF", "f": "degF", "lpm": "l/min", "gpm": "gallon/min",
}  # fmt: skip
BRACKETED = re.compile(r"(.*?)[\s_]*(?:\[([^\[\]]*)\]|\(([^()]*)\))", re.DOTALL)
SUFFIXED = re.compile(r"(.+?)\s*(?:\sin\s|[_/\s])\s*([^_/\s]+)")


def spell(unit: str) -> str | None:
    """The usual spelling of a unit as someone typed it."""
    unit = unicodedata.normalize("NFKC", unit).strip().strip("[]").strip()
    unit = unit[1:-1].strip() if unit.startswith("(") and unit.endswith(")") else unit
    return None if unit in NO_UNIT else SPELLINGS.get(unit.casefold(), unit)


def is_usual_unit(text: str) -> bool:
    unit = spell(text)
    return unit is None or unit in SPELLINGS.values()


def split_unit(header: str) -> tuple[str, str | None]:
    """Name and unit of `p [bar]` or `p (bar)`. The brackets of `p (rod)` and `ai[0]` are part of a name."""
    header = unicodedata.normalize("NFKC", header).strip()
    match = BRACKETED.fullmatch(header)
    if not match or not match[1]:
        return header, None
    name, square, curved = match.groups()
    unit = curved if square is None else square
    if unit.isdigit() or (square is None and not is_usual_unit(unit) and "/" not in unit):
        return header, None
    return name, spell(unit)


def split_suffix(name: str) -> tuple[str, str | None]:
    """Name and unit of `time_ms` or `pressure/psi`."""
    match = SUFFIXED.fullmatch(name)
    return (match[1], spell(match[2])) if match and is_usual_unit(match[2]) else (name, None)


def convert(values: np.ndarray, unit: str | None, wanted: str | None, name: str) -> np.ndarray:
    """Values with no stated unit are taken to be in the wanted one."""
    if unit is None or wanted is None or unit == wanted:
        return values
    source, goal = _parse(unit), _parse(wanted)
    if (source is None or goal is None) and unit.casefold() == wanted.casefold():
        return values
    if source is None or goal is None or not source.is_compatible_with(goal):
        raise InputError(f"{name} is in {unit}, which cannot be converted to {wanted}.")
    return np.asarray(_registry().convert(values, source, goal))


@cache
def _parse(unit: str) -> Any:
    if len(unit) > 30 or re.search(r"\d\W*(\*\*|\^|\d)", unit):
        return None  # Pint would work out 9**9**9.
    try:
        return _registry().Unit(re.sub(r"(?<=[a-z])([23])\b", r"**\1", unit))
    except Exception:  # Pint's parser lets many kinds of error through.
        return None


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
