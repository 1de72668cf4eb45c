"""What a model reads and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Self

COVERAGE = 0.9  # Of a number's interval


@dataclass(frozen=True)
class Channel:
    name: str
    unit: str | None = None
    full_scale: float | None = None  # The sensor's range, where it is known.

    @property
    def label(self) -> str:
        return f"{self.name} [{self.unit}]" if self.unit else self.name


@dataclass(frozen=True)
class Target:
    """A class, if it lists `classes`, or else a number."""

    name: str
    classes: tuple[str, ...] = ()
    healthy_class: str | None = None
    unit: str | None = None
    best: float | None = None  # A number's healthiest value
    worst: float | None = None
    limit: float | None = None
    hides_others_beyond: float | None = None  # Past this, the other numbers leave no trace.
    open_ended: bool = False  # Whether a truth may lie beyond the span
    parts: tuple[str, ...] = ()  # A class that is not learned, but names the furthest past its limit of these numbers
    advice: str | None = None  # What to inspect when a number is past its limit

    @property
    def is_class(self) -> bool:
        return bool(self.classes)

    @property
    def width(self) -> int:
        """Its share of a model's outputs: a logit a class, or a number's low, middle and high quantile."""
        return 0 if self.parts else len(self.classes) or 3

    def to_wear(self, value: Any) -> Any:
        """A number on a scale from 0 at its best to 1 at its worst."""
        assert self.best is not None and self.worst is not None
        return (value - self.best) / (self.worst - self.best)

    def from_wear(self, wear: Any) -> Any:
        assert self.best is not None and self.worst is not None
        return self.best + wear * (self.worst - self.best)

    @property
    def span_in_words(self) -> str:
        low, high = sorted(self.from_wear(end) for end in (0, 1))
        return f"{low:g} to {high:g} {self.unit or ''}".strip()

    @property
    def saw_no_fault(self) -> bool:
        """Whether its limit lies beyond every label that was learned."""
        return self.open_ended and self.limit is not None and self.to_wear(self.limit) >= 1

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(**{**fields, "classes": tuple(fields["classes"]), "parts": tuple(fields.get("parts", ()))})


def part_names(targets: Sequence[Target]) -> set[str]:
    """The numbers that size a part."""
    return {name for target in targets for name in target.parts}


def travel_times(targets: Sequence[Target]) -> list[Target]:
    """The numbers that stand beside a gear's parts, each the time of one stroke."""
    parts = part_names(targets)
    return [target for target in targets if parts and not target.is_class and target.name not in parts]


def output_slices(targets: Sequence[Target]) -> list[slice]:
    """Where each target sits among a model's outputs."""
    ends = [0, *accumulate(target.width for target in targets)]
    return [slice(start, end) for start, end in pairwise(ends)]
