"""params.yaml as a whole."""

from pathlib import Path
from typing import Self

from pydantic import ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError  # Unlike PyYAML, it reads 1e-5 as DVC does.

from geardiag.errors import InputError
from geardiag.settings import sorts
from geardiag.settings.layout import PARAMS, pipeline_folder
from geardiag.settings.recordings import OwnGear, Recordings
from geardiag.settings.section import Section, describe_problems
from geardiag.settings.sections import (
    Augment,
    Baseline,
    Dataset,
    Evaluate,
    Name,
    Network,
    Promotion,
    Recipe,
    Search,
    Simulate,
    Split,
    Tracking,
    Train,
)

DATASETS = {"A": ("displacement",), "B": ("system_pressure", "right_pressure", "left_pressure"), "all": None}
DEFAULT_MODEL = "gear-diagnosis"
SEARCHED = "searched"  # The name under which the search's best trial is trained


class Params(Section):
    fit: OwnGear | None = None
    simulate: Simulate | None = None
    recordings: Recordings | None = None
    dataset: Dataset
    split: Split
    augment: Augment
    train: Train
    networks: dict[Name, Network]
    baselines: dict[Name, Baseline]
    search: Search | None = None
    evaluate: Evaluate
    tracking: Tracking
    promotion: Promotion | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.simulate is None) == (self.recordings is None):
            raise ValueError("it needs either simulate or recordings")
        if self.fit and not self.simulate:
            raise ValueError("fit needs simulate")
        return self

    @model_validator(mode="after")
    def _suits_its_sort(self) -> Self:
        if self.recordings and self.datasets & {"A", "B"}:
            raise ValueError("dataset A and B are the simulator's; use `all`, and recordings.channels")
        if not self.sort.has_labels and (self.evaluate.folds or self.evaluate.leave_out):
            raise ValueError("evaluate.folds and leave_out need recordings.targets")
        if self.tracking.model and not self.promotion:
            raise ValueError("tracking.model needs a promotion block")
        return self

    @model_validator(mode="after")
    def _names_its_models(self) -> Self:
        if not self.recipes:
            raise ValueError("networks and baselines are both empty")
        names = [*self.networks, *self.baselines, SEARCHED]
        if clashes := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"the name {clashes.pop()} is taken; networks and baselines each need their own")
        for name in self.search.spaces if self.search else ():
            if name not in self.networks:
                raise ValueError(f"search.spaces.{name} must name an entry of networks")
        return self

    @property
    def sort(self) -> sorts.Sort:
        if self.recordings:
            return self.recordings.sort
        return sorts.OWN_GEAR if self.fit else sorts.SIMULATED

    @property
    def recipes(self) -> dict[str, Recipe]:
        return {**self.networks, **self.baselines}

    @property
    def datasets(self) -> set[str]:
        return {self.dataset, *(recipe.dataset or self.dataset for recipe in self.recipes.values())}

    def place_of(self, name: str) -> str:
        """A recipe's dotted name in params.yaml."""
        return f"{'networks' if name in self.networks else 'baselines'}.{name}"

    @property
    def model_names(self) -> list[str]:
        return [*self.networks, *([SEARCHED] if self.search else []), *self.baselines]


def channels_of(dataset: str) -> tuple[str, ...] | None:
    """None stands for all."""
    return DATASETS.get(dataset, tuple(dataset.strip("[]").split(", ")))


def load_params(path: Path) -> Params:
    try:
        return Params.model_validate(YAML(typ="safe").load(path))
    except (OSError, YAMLError) as error:
        raise InputError(f"Cannot read {path.name}: {error}") from error
    except ValidationError as error:
        problems = "\n".join(f"  {problem}" for problem in describe_problems(error))
        raise InputError(f"{path.name} is not valid:\n{problems}") from error


def current_params() -> Params:
    """Those of the pipeline that the current folder is in."""
    return load_params(pipeline_folder() / PARAMS)
