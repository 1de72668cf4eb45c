"""Units in headers, and conversion between them."""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import product
from typing import Any

import numpy as np

from geardiag.errors import InputError

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
NO_UNIT = {"", "-", "–", "--", "1", "none", "(none)", "n/a", "unitless"}
ABSOLUTE = "(a)"
USUAL = (
    "bar mbar psi ksi atm Pa hPa kPa MPa m cm mm um in ft N kN lbf lb kg Nm V mV A mA W kW Hz kHz rpm deg rad g K % "
    "degC degF l/min m/s mm/s counts ns us ms s min h torr inHg mmHg"
)
# Headers come in any case, and on a hydraulic rig MPA never means millipascals.
SPELLINGS = {unit.casefold(): unit for unit in USUAL.split()} | {
    "μs": "us", "μm": "um", "°": "deg", "°c": "degC", "c": "degC", "°f": "degF", "f": "degF", "lpm": "l/min",
    "gpm": "gallon/min", "u/min": "rpm", "r/min": "rpm", "tr/min": "rpm", "rev/min": "rpm", "min-1": "1/min",
    "/min": "1/min", "kp/cm2": "kgf/cm2", "poundspersquareinch": "psi", "msec": "ms", "usec": "us",
    "millis": "ms", "micros": "us",
}  # fmt: skip
PREFIXES = {"": "", "micro": "u", "milli": "m", "centi": "c", "hecto": "h", "kilo": "k", "mega": "M"}
WORDS = {
    "pascal": "Pa", "bar": "bar", "meter": "m", "metre": "m", "inch": "in", "inche": "in", "feet": "ft", "newton": "N",
    "newtonmeter": "Nm", "pound": "lb", "lb": "lb", "volt": "V", "vdc": "V", "amp": "A", "ampere": "A", "watt": "W",
    "hertz": "Hz", "second": "s", "sec": "s", "sek": "s", "minute": "min", "hour": "h", "day": "d", "degree": "deg",
    "grad": "deg", "radian": "rad", "kelvin": "K", "celsius": "degC", "fahrenheit": "degF", "percent": "%",
}  # fmt: skip
SPELLINGS |= {
    prefix + word + plural: short + symbol
    for (prefix, short), (word, symbol), plural in product(PREFIXES.items(), WORDS.items(), ("", "s"))
}
DATUM = re.compile(r"(m?bar|psi|[kmh]?pa)[_(-]?(?:(a|abs|absolute)|g|gauge|d|diff|rel|ü)\.?\)?")
BRACKETED = re.compile(r"(.*?)[\s_]*(?:\[([^\[\]]*)\]|[({]((?:[^(){}]|\(\w\))*)[)}])", re.DOTALL)
ADDRESS_OR_DATE = re.compile(r"\s*[\[(](%(?:[IQM][XBWDL]?|DB)\d|\d+[./-]\d+[./-]\d)[^\])]*[\])]")
SUFFIXED = re.compile(r"(.+?)\s*(?:\sin\s|[_/,\s])\s*([^_/,\s]+)")


@lru_cache(10_000)
def spell(unit: str) -> str | None:
    """The usual spelling of a unit as someone typed it."""
    unit = unicodedata.normalize("NFKC", unit).strip().strip("[]").strip()
    unit = unit[1:-1].strip() if unit.startswith("(") and unit.endswith(")") else unit
    plain = re.sub(r"^(deg(rees?)?|grad)\W*(?=c|f)", "°", unit.casefold()).replace(" ", "")
    if match := DATUM.fullmatch(plain):
        return SPELLINGS[match[1]] + (ABSOLUTE if match[2] else "")
    if plain in NO_UNIT or unit == "nm":
        return unit if unit == "nm" else None
    return SPELLINGS.get(plain) or SPELLINGS.get(plain.removeprefix("°"), unit)


def is_usual_unit(text: str) -> bool:
    return (unit := spell(text)) is None or unit.removesuffix(ABSOLUTE) in _USUAL_UNITS


def is_surely_unit(text: str) -> bool:
    """Whether Pint knows the text as a unit, and it is too long to be anything else."""
    return len(text) > 2 and text.casefold() != "min" and bool(spell(text) and _meanings(spell(text) or ""))


@lru_cache(10_000)
def split_unit(header: str) -> tuple[str, str | None]:
    """Name and unit of `p [bar]` or `p (bar)`. The brackets of `p (rod)` and `ai[0]` are part of a name."""
    header = ADDRESS_OR_DATE.sub("", unicodedata.normalize("NFKC", header)).strip() or header
    header = header[1:-1] if header[:1] == header[-1:] == "'" else header
    match = BRACKETED.fullmatch(header)
    if not match or not match[1]:
        return header, None
    name, square, curved = match.groups()
    unit = curved if square is None else square
    if unit.isdigit() or (square is None and not is_usual_unit(unit) and "/" not in unit):
        return header, None
    return name, spell(unit)


@lru_cache(10_000)
def split_suffix(name: str) -> tuple[str, str | None]:
    """Name and unit of `time_ms` or `pressure/psi`."""
    match = SUFFIXED.fullmatch(name)
    return (match[1], spell(match[2])) if match and is_usual_unit(match[2]) else (name, None)


def is_absolute(unit: str | None) -> bool:
    return (spell(unit or "") or "").endswith(ABSOLUTE)


def convert(values: np.ndarray, unit: str | None, wanted: str | None, name: str) -> np.ndarray:
    """The values in the wanted unit, which they are taken to be in if they have none. Pressures keep their zero."""
    if unit is None or wanted is None or unit == wanted:
        return values
    if (line := _scale_and_offset(unit, wanted)) is None:
        raise InputError(f"{name} is in {unit}, which cannot be converted to {wanted}.")
    return values * line[0] + line[1]


def assumptions(name: str, unit: str | None, wanted: str | None) -> list[str]:
    """What `convert` takes for granted, in words."""
    if wanted and not unit:
        return [f"{name} states no unit and is taken to be in {wanted}"]
    if wanted and is_absolute(unit) != is_absolute(wanted):
        return [f"{name} is converted from {unit} to {wanted} with no offset for the atmosphere"]
    return []


@cache
def _scale_and_offset(unit: str, wanted: str) -> tuple[float, float] | None:
    unit, wanted = ((spell(each) or "dimensionless").removesuffix(ABSOLUTE) for each in (unit, wanted))
    if unit == wanted:
        return 1.0, 0.0
    registry = _registry()
    for source, goal in product(_meanings(unit), _meanings(wanted)):
        if not source.is_compatible_with(goal):
            continue
        # To Pint, angles and counts are plain numbers: 1 Hz would be 9.5 rpm, and 1% would be 0.57°.
        powers = dict(
            registry.Quantity(1, registry.get_root_units(goal)[1] / registry.get_root_units(source)[1]).unit_items()
        )
        if powers and goal.dimensionless:
            return None
        if "radian" in powers:
            if not re.search(r"(?i)rev|rpm|hz|/r\b|1/min", f"{unit} {wanted}"):
                return None
            source *= registry.revolution ** powers["radian"]
        zero, one = (registry.convert(value, source, goal) for value in (0.0, 1.0))
        return one - zero, zero
    return (1.0, 0.0) if unit.casefold() == wanted.casefold() else None


def _meanings(text: str) -> list[Any]:
    """Pint's unit for the text and, where that is a mass, what engineers also mean by it: kg/cm² weighs, g pulls."""
    if len(text) > 30 or re.search(r"\d\W*(\*\*|\^|\d)", text):
        return []  # Pint would work out 9**9**9.
    text = re.sub(r"(?i)\b(r|revs?)\b", "revolution", re.sub(r"(?<=[a-z])([23])\b", r"**\1", text))
    text = re.sub(r"\b([km]?N|lbf?|ft)[-.]?([cm]?m|ft|in|lbf?)\b", r"\1*\2", text)
    registry = _registry()
    try:
        unit = registry.Unit(text.lower() if re.search("[A-Z][a-z]{3}", text) and text not in registry else text)
    except Exception:  # Pint's parser lets many kinds of error through.
        return []
    if unit.dimensionality["[mass]"] != 1 or unit.dimensionality["[time]"]:
        return [unit]
    return [unit, unit * registry.gravity / (registry.gram if text in ("g", "mg") else registry.dimensionless)]


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


_USUAL_UNITS = set(SPELLINGS.values()) - {"d"}
