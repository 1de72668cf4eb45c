"""The `recordings:` and `fit:` blocks: where a user's files are, and what to learn from them."""

import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from geardiag.settings.section import Section
from geardiag.settings.sorts import HEALTHY_ONLY, LABELLED, Sort

CONDITION = re.compile(r"\s*(\S.*?)\s*([<>])=?\s*([-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


class Number(Section):
    """A target that is a quantity, not a class."""

    unit: str | None = None
    limit: float | None = None
    worse: Literal["higher", "lower"] = "higher"


class Reading(Section):
    """What overrules the reader's guesses. A model carries these settings, and reads new files with them."""

    rename: dict[str, str] = Field(default={})  # Name in the files: a channel, a label, `time`, `cycle` or `file`
    header: int | None = Field(default=None, ge=0)  # The row of the names, counted from 1; 0 for none
    units: dict[str, str] = Field(default={})  # A column: its unit, whatever the files state
    clock: str | None = None  # The column that tells time, or `none`
    file_rate: float | None = Field(default=None, gt=0)  # Hz at which the rows were sampled, whatever the files tell
    hold: bool | None = None  # Whether a value stands until the next, as where only changes are logged
    table: str | None = None  # The worksheet, TDMS or MDF group, or MATLAB struct

    @property
    def label_columns(self) -> list[str]:
        """The columns whose cells are names, even where they look like numbers."""
        return []

    def carried(self) -> dict[str, Any]:
        """Those of these settings that were changed, as JSON holds them."""
        return self.model_dump(mode="json", include=set(Reading.model_fields), exclude_defaults=True)


class Trigger(Section):
    """What cuts a log into cycles for training. Times are in seconds, or in samples where the files tell none."""

    when: str  # Such as `command>0.5`, in the unit that most files give the channel
    duration: float = Field(gt=0)  # Of a cycle, with its lead
    lead: float = Field(default=0, ge=0)  # How long before the trigger a cycle starts

    @property
    def condition(self) -> tuple[str, str, float]:
        """The channel, `<` or `>`, and the level."""
        if not (match := CONDITION.fullmatch(self.when)):
            raise ValueError(f"a trigger is a channel, > or <, and a number, such as 'command>0.5', not {self.when!r}")
        return match[1], match[2], float(match[3].replace(",", "."))

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.condition and self.lead >= self.duration:
            raise ValueError("a trigger's duration includes its lead, so it must be longer")
        return self


class Recordings(Reading):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # YAML reads the class 100 as a number.

    labels: Path  # A label sheet, a long table, or a folder whose subfolders are named by class
    targets: list[str] = Field(default=["condition"])  # With none, a folder stands for all the files in it.
    group: str | None = None
    channels: list[str] | None = Field(default=None, min_length=1)
    rate: float | None = Field(default=None, gt=0)  # Hz
    numbers: dict[str, Number] = Field(default={})
    healthy: dict[str, str] = Field(default={})  # Target: its healthy class
    trigger: Trigger | None = None

    @property
    def sort(self) -> Sort:
        return LABELLED if self.targets else HEALTHY_ONLY

    @property
    def label_columns(self) -> list[str]:
        return [*self.targets, *([self.group] if self.group else [])]

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        for field, names in (("targets", self.targets), ("channels", self.channels or [])):
            if len({name.casefold() for name in names}) < len(names):
                raise ValueError(f"{field} must differ from each other, but are {', '.join(names)}")
        if unknown := sorted({*self.numbers, *self.healthy} - {*self.targets}):
            raise ValueError(f"numbers and healthy may only name targets, not {', '.join(unknown)}")
        if both := sorted({*self.numbers} & {*self.healthy}):
            raise ValueError(f"{', '.join(both)} is a number, so it cannot have a healthy class")
        return self


class OwnGear(Reading):
    """The `fit:` block: a user's drawings and healthy recordings, to which the plant is fitted."""

    drawings: Path
    healthy: Path  # A folder, a sheet that lists files, or a long table
    labelled: Path | None = None  # Recordings with a `condition`, which are only ever scored on
    rate: float | None = Field(default=None, gt=0)  # Hz
    trigger: Trigger | None = None
    held_out: float = Field(default=0.25, gt=0, le=0.5)  # The share of the healthy cycles that the fit never sees
    refine: bool = True  # Without it, the plant is the first guess from the drawings.

    def reading(self, place: Path) -> Recordings:
        """The settings with which the recordings in that place are read."""
        return Recordings(labels=place, targets=[], rate=self.rate, trigger=self.trigger, **self.carried())
