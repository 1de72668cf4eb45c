"""What every kind of part declares: its ports, its parameters, its rows of the network and its usual faults."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from geardiag.plant.network import Network, Passage
from geardiag.plant.plumbing import Plumbing
from geardiag.plant.quantities import Quantity

Values = Mapping[str, float]  # One part's parameters, in SI units
JET_COEFFICIENT = 0.68 * math.sqrt(2 / 860)  # Of a usual orifice in a usual oil: Q = this × A √Δp


@dataclass(frozen=True)
class Sizing:
    """The scale of a gear in SI units, from which whatever its file leaves out is guessed."""

    pressure: float  # At which it works
    flow: float  # Of its pumps
    swept: float  # By its legs' pistons in a stroke
    seconds: float  # Of a stroke
    relief: float  # The lowest pressure at which a relief valve is known to crack, or infinity
    compensator: float  # Likewise, at which a pump stops delivering
    strokes: Mapping[str, float]  # By cylinder

    @property
    def stroke_flow(self) -> float:
        return self.swept / self.seconds

    @property
    def conductance(self) -> float:
        """That of a leak which takes the pumps' whole flow at the working pressure."""
        return self.flow / self.pressure

    def hole(self, flow_share: float, pressure_share: float = 1.0) -> float:
        """The diameter that passes that share of the pumps' flow at that share of the pressure."""
        area = flow_share * self.flow / (JET_COEFFICIENT * math.sqrt(pressure_share * self.pressure))
        return math.sqrt(4 / math.pi * area)


Estimate = Callable[[Sizing, Values], float]  # From the gear's scale and the part's earlier parameters, in SI units


@dataclass(frozen=True)
class Parameter:
    """Deviations are of the logarithm, or else shares of `scale`."""

    quantity: Quantity
    guess: float | Estimate  # A number is in the quantity's unit.
    spread: float = 0.0  # The deviation of the guess. At 0 the fit holds the value.
    drawn: float = 0.02  # That of a value from a drawing
    scatter: float = 0.0  # How far, either way, one cycle may lie from the gear's own value
    scale: Estimate | None = None
    optional: bool = False  # It is 0 unless the file names it.
    imperfection: bool = False  # The same, but the fit guesses it, as every real gear has some.
    wears: bool = False  # A drawing gives it for a new gear, so the fit does not go by that.
    stands_for: str | None = None  # The drawn parameter that is wrong if the fit moves this one far


class UsualFault(NamedTuple):
    """A fault that comes with a part. Its sizes are in SI units."""

    name: str
    parameter: str
    limit: float
    worst: float
    description: str
    inspect: str
    size_error: float = 0.05  # The deviation of the logarithm by which a real one may act otherwise than ours
    tolerance: float = 0.0  # The share of the way to the limit by which sound parts differ, at least


class Part:
    """One part of a gear. `entries` are what its file says of it."""

    kind: ClassVar[str]
    parameters: Mapping[str, Parameter] = {}
    settings: ClassVar[tuple[str, ...]] = ()  # Entries that are words
    ports: tuple[str, ...] = ()
    moves: tuple[str, ...] = ()  # What it adds to the state

    def __init__(self, name: str, entries: Mapping[str, Any]) -> None:
        self.name, self.words = name, name.replace("_", " ")
        self.texts = {key: " ".join(str(entries[key]).split()) for key in self.settings if key in entries}
        self.implied: dict[str, str] = {}  # Guesses that are written inside its settings, by parameter

    def connect(self, parts: Mapping[str, "Part"], plumbing: Plumbing) -> None:
        """Find the other parts that it refers to, or raise a ValueError."""

    def problems(self, values: Values) -> Iterator[str]:
        """Values that contradict each other."""
        return iter(())

    def add_to(self, network: Network) -> None:
        """Add its rows."""

    def usual_faults(self, sizing: Sizing, values: Values) -> list[UsualFault]:
        return []

    def state(self, network: Network, name: str) -> int:
        """The index of one of its ports' junctions, or of something that it moves."""
        return network.states[f"{self.name}.{name}"]


class InlinePart(Part):
    """A part that only resists the flow. Those in a row make one path, with no pressure of their own between them."""

    def passage(self, network: Network) -> Passage:
        raise NotImplementedError

    def volume(self, values: Values) -> float:
        return 0.0


def leak_fault(part: Part, sizing: Sizing, description: str, inspect: str, worst: float) -> UsualFault:
    """A laminar leak, from 4% of the pumps' flow at the working pressure up to the share `worst`."""
    sizes = 0.04 * sizing.conductance, worst * sizing.conductance
    return UsualFault(f"{part.name}_leak", "leak", *sizes, description, inspect, size_error=0.09)
