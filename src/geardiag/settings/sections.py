"""The blocks of params.yaml, where each parameter is explained."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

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
Dataset = Literal["A", "B", "all"]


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


class Network(Section):
    architecture: Literal["CNN", "DDCNN", "DDCNN2", "ResidualNet"]
    epochs: Count
    learning_rate: Rate
    schedule: Literal["one_cycle", "constant"] = "one_cycle"
    kernel_size: Kernel | None = None
    dilation_growth: Growth | None = None
    depth: Depth | None = None
    width: Annotated[int, Field(ge=1, le=512)] | None = None
    dataset: Dataset | None = None

    @model_validator(mode="after")
    def _has_only_its_own_options(self) -> Self:
        if self.architecture == "CNN" and self.dilation_growth:
            raise ValueError("CNN has no dilation_growth")
        if self.architecture != "ResidualNet" and self.width:
            raise ValueError("only ResidualNet has a width")
        return self

    @property
    def options(self) -> dict[str, int]:
        """The architecture's keyword arguments."""
        return self.model_dump(include={"kernel_size", "dilation_growth", "depth", "width"}, exclude_none=True)


class Baseline(Section):
    architecture: Literal["LinearDiscriminant", "ExtraTrees"]
    segments: Annotated[int, Field(ge=1, le=64)]
    dataset: Dataset | None = None


class Space(Section):
    kernel_size: Annotated[tuple[Kernel, Kernel], AfterValidator(_ascending)]
    dilation_growth: Annotated[tuple[Growth, Growth], AfterValidator(_ascending)]
    depth: Annotated[tuple[Depth, Depth], AfterValidator(_ascending)]
    learning_rate: Annotated[tuple[Rate, Rate], AfterValidator(_ascending)]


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


class Tracking(Section):
    experiment: Name
    model: Name | None


class Promotion(Section):
    min_cycles: Count
    min_accuracy: Share | None
    min_recall: Share | None
    max_missed_faults: Share | None
    max_error: Share | None = None
