"""The blocks of params.yaml, where each parameter is explained."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, StringConstraints, model_validator

from geardiag.settings.section import Section


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("the lower bound must come first")
    return bounds


def _distinct(seeds: tuple[int, ...]) -> tuple[int, ...]:
    if not seeds or len(set(seeds)) < len(seeds):
        raise ValueError("it needs one or more different seeds")
    return seeds


Count = Annotated[int, Field(ge=1, strict=True)]
Seed = Annotated[int, Field(ge=0, lt=2**31, strict=True)]
Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0, le=1)]
Kernel = Annotated[int, Field(ge=2, le=512, strict=True)]
Depth = Annotated[int, Field(ge=1, le=12, strict=True)]
Growth = Annotated[int, Field(ge=1, le=8, strict=True)]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]


def _dataset_name(given: object) -> str:
    """A list of sensors becomes one name, as in `[left_pressure, right_pressure]`, by which runs are told apart."""
    if isinstance(given, list) and given and all(isinstance(each, str) for each in given):
        return f"[{', '.join(dict.fromkeys(given))}]"
    if not isinstance(given, str) or not (given in ("A", "B", "all") or given.startswith("[")):
        raise ValueError(f"must be A, B, all or a list of sensors, not {given!r}")
    return given


Dataset = Annotated[str, BeforeValidator(_dataset_name)]


class Simulate(Section):
    plant: str
    regime: str
    cycles: Annotated[int, Field(ge=60, le=200_000)]
    further_cycles: Annotated[int, Field(ge=6, le=200_000)]
    calibration_cycles: Annotated[int, Field(ge=12, le=200_000)]
    unseen_cycles: Annotated[int, Field(ge=0, le=10_000)]
    seed: Seed


class Split(Section):
    validation: Annotated[float, Field(gt=0, lt=1)]
    test: Annotated[float, Field(gt=0, lt=1)]
    seed: Seed

    @model_validator(mode="after")
    def _leaves_training_cycles(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test together must be below 1")
        return self


class Augment(Section):
    noise: Share
    shift: Annotated[float, Field(ge=0)]


class Train(Section):
    seeds: Annotated[tuple[Seed, ...], AfterValidator(_distinct)]
    batch_size: Annotated[int, Field(ge=2)]
    accelerator: Literal["auto", "cpu", "cuda", "mps"]
    devices: Count
    precision: Literal["auto", "32-true", "bf16-mixed", "16-mixed"]


class Recipe(Section):
    """One model to fit: an entry under `networks` or `baselines`."""

    SHORTHANDS: ClassVar[tuple[str, ...]]  # Common options, which may stand beside `options` as well as in it

    architecture: Annotated[str, StringConstraints(pattern=r"^\w+((\.\w+)*:\w+)?$")]  # Ours, or module:Class
    options: dict[str, JsonValue] = Field(default={})
    dataset: Dataset | None = None
    max_cycles: Annotated[int, Field(ge=2, strict=True)] | None = None  # To learn from. Each epoch draws its own.

    @model_validator(mode="after")
    def _gives_each_option_once(self) -> Self:
        if twice := [name for name in self.SHORTHANDS if name in self.options and getattr(self, name) is not None]:
            raise ValueError(f"{twice[0]} is given twice, once under options")
        return self

    @property
    def arguments(self) -> dict[str, Any]:
        """The architecture's keyword arguments."""
        return self.model_dump(include={*self.SHORTHANDS}, exclude_none=True) | self.options

    def with_arguments(self, arguments: Mapping[str, Any]) -> Self:
        """A copy with these keyword arguments added or changed."""
        return self.model_copy(update={**dict.fromkeys(self.SHORTHANDS), "options": {**self.arguments, **arguments}})

    @property
    def flat(self) -> dict[str, Any]:
        """Its settings with none inside another, as MLflow shows them."""
        arguments = {name if name in self.SHORTHANDS else f"options.{name}": v for name, v in self.arguments.items()}
        return self.model_dump(exclude={"options"}, exclude_none=True) | arguments


class Network(Recipe):
    SHORTHANDS = ("kernel_size", "dilation_growth", "depth", "width")

    epochs: Count
    learning_rate: Rate
    schedule: Literal["one_cycle", "linear", "constant"] = "one_cycle"
    optimizer: Literal["adam", "muon"] = "adam"
    batch_size: Annotated[int, Field(ge=2, strict=True)] | None = None  # Instead of train.batch_size
    min_cycles: Count | None = None  # In an epoch. Fewer are repeated.
    inputs: Literal["standard", "relative"] = "standard"
    keep: Literal["best", "last"] = "best"  # Of the epochs
    kernel_size: Kernel | None = None
    dilation_growth: Growth | None = None
    depth: Depth | None = None
    width: Annotated[int, Field(ge=1, le=512)] | None = None


class Baseline(Recipe):
    SHORTHANDS = ("segments",)

    segments: Annotated[int, Field(ge=1, le=64)] | None = None


def is_range(values: Sequence[object]) -> bool:
    """Whether an option's entry in a search space is its lowest and highest number, and not a list of choices."""
    return len(values) == 2 and all(type(value) in (int, float) for value in values)


def _range_or_choices(values: Any) -> Any:
    return _ascending(values) if is_range(values) else values


Choices = Annotated[tuple[bool | int | float | str | None, ...], Field(min_length=1), AfterValidator(_range_or_choices)]


class Space(Section):
    """What the search may draw for one network. What is left out stays as the network has it."""

    kernel_size: Annotated[tuple[Kernel, Kernel], AfterValidator(_ascending)] | None = None
    dilation_growth: Annotated[tuple[Growth, Growth], AfterValidator(_ascending)] | None = None
    depth: Annotated[tuple[Depth, Depth], AfterValidator(_ascending)] | None = None
    learning_rate: Annotated[tuple[Rate, Rate], AfterValidator(_ascending)] | None = None
    options: dict[str, Choices] = Field(default={})


class Search(Section):
    trials: Count
    startup_trials: Annotated[int, Field(ge=0)]
    epochs: Count
    seed: Seed
    spaces: Annotated[dict[Name, Space], Field(min_length=1)]


class Evaluate(Section):
    noise_levels: tuple[Share, ...]
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    leave_out: str | None = None
    false_alarms: Annotated[float, Field(gt=0, le=0.5)] = 0.02  # Of the detector


class Tracking(Section):
    experiment: Name
    model: Name | None


class RecordedFloors(Section):
    """What a model of a fitted plant must do on its gear's own recordings."""

    max_false_alarms: Share | None = 0.05
    min_accuracy: Share | None = 0.8
    max_missed_faults: Share | None = 0.1


class Promotion(Section):
    min_cycles: Count
    min_accuracy: Share | None = None
    min_recall: Share | None = None
    max_missed_faults: Share | None = None
    max_error: Share | None = None
    max_undetermined: Share | None = 0.5
    max_unanswered: Share | None = 0.5  # Cycles that are unfamiliar or refused
    max_false_alarms: Share | None = 0.1  # For a model of healthy cycles alone
    recorded: RecordedFloors = RecordedFloors()
