"""What a parameter measures: its unit, the values that are possible, and how a person writes one."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real

import numpy as np

from geardiag.errors import InputError
from geardiag.units import convert, is_absolute

BAR = 1e5
LITRES_A_MINUTE = 1e-3 / 60
LONGEST_CYCLE = 3600.0  # s
NEVER = LONGEST_CYCLE  # The time of what no recording holds

TO_SI = {
    "1": 1.0,
    "%": 0.01,
    "%/bar": 0.01 / BAR,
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
NUMBER_AND_UNIT = re.compile(r"\s*([-+]?(?:\d+/[1-9]\d*|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?))\s*([^\d,.].*?)?\s*")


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

    def read(self, written: object) -> float:
        """The same for a number with any unit that converts, such as `3000 psi` or `1/4 in`."""
        value, unit = split_number(written)
        if not unit and self.unit != "1" and value:
            raise ValueError(f'needs its unit, as in "{value:g} {self.unit}"')
        if is_absolute(unit):  # The plant's pressures are over the atmosphere's.
            raise ValueError(f"{unit} cannot be converted to {self.unit}. Give the gauge pressure")
        try:
            value = float(convert(np.array(value), unit or self.unit, self.unit, "it"))
        except InputError as error:
            raise ValueError(f"{unit} cannot be converted to {self.unit}") from error
        return self.number(float(f"{value:.12g}"))

    def written(self, value: float, digits: int = 6) -> str:
        return f"{value:.{digits}g}" + ("" if self.unit == "1" else f" {self.unit}")

    def clip(self, value: float) -> float:
        return min(max(value, self.least), self.most)

    @property
    def rule(self) -> str:
        if math.isinf(self.least):
            return "that is finite" if self.may_be_zero else "other than 0"
        least = f"at least {self.least:g}" if self.may_be_zero else "above 0"
        most = f" and at most {self.most:g}" if math.isfinite(self.most) else ""
        return least + most + ("" if self.unit == "1" else f" {self.unit}")


def or_zero(unit: str, most: float = math.inf) -> Quantity:
    return Quantity(unit, most, may_be_zero=True)


def signed(unit: str, most: float = math.inf) -> Quantity:
    return Quantity(unit, most, may_be_zero=True, least=-most)


def split_number(written: object) -> tuple[float, str]:
    """The number and the unit of `2.5 mm`. A bare number has an empty unit."""
    if isinstance(written, int | float) and not isinstance(written, bool):
        return float(written), ""
    if not isinstance(written, str) or not (match := NUMBER_AND_UNIT.fullmatch(written)):
        raise ValueError(f'must be a number and its unit, with a decimal point and no comma, not "{written}"')
    return float(Fraction(match[1])), match[2] or ""


def disc(diameter: float) -> float:
    return math.pi / 4 * diameter * diameter
