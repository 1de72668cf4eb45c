"""What a model reads and what it answers."""

from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Channel:
    name: str
    unit: str | None = None
    full_scale: float | None = None  # The sensor's range, where it is known.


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

    @property
    def is_class(self) -> bool:
        return bool(self.classes)

    @property
    def width(self) -> int:
        """Its share of a model's outputs: a logit a class, or a number's low, middle and high quantile."""
        return len(self.classes) or 3

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(**{**fields, "classes": tuple(fields["classes"])})
