"""How gears and cycles differ from the nominal one: by faults, by scatter and by their sensors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple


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

    def past_limit(self, magnitude: float) -> float:
        """How far, as a share of the span."""
        return (magnitude - self.limit) / (self.worst - self.best)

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


class Flaw(NamedTuple):
    """One way in which some recordings fall short."""

    share: float  # Of the cycles
    range: tuple[float, float]

    def draw(self, quantile: float) -> float:
        """Its size: log-uniform over its range, or uniform if that starts at 0."""
        low, high = self.range
        return low * (high / low) ** quantile if low else high * quantile


@dataclass(frozen=True)
class Regime:
    name: str
    several_faults: bool
    others_vary: bool
    paper_limits: bool
    viscosity: tuple[float, float] | None
    scatter: Mapping[str, tuple[float, float]]  # By parameter: the least and the most that is added to it
    sensors: SensorErrors
    tolerances: Mapping[str, tuple[float, float]]  # As `scatter`, but each gear has only its own share of them
    logging: Mapping[str, Flaw]
    as_recorded: bool = False  # Whether its cycles take after the recordings that the plant was fitted to
