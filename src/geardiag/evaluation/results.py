"""All the scores of one run of a pipeline, and their flat forms for MLflow and `dvc metrics`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import Field, computed_field

from geardiag.evaluation.scores import SetScores, SizeScores, StatusScores
from geardiag.evaluation.shares import Scores, Share
from geardiag.files import write_text
from geardiag.inference.task import Target
from geardiag.models.candidate import Candidate, candidates_of
from geardiag.models.detector import FalseAlarmBound
from geardiag.settings.params import Params

SETS = ("validation", "out_of_fold", "test", "pooled", "further", "folds", "leave_out")
NUMBER_HEADLINES = ("error_in_unit", "undetermined", "found_faults")


class UnseenScores(Scores):
    flagged: Share
    auroc: float


class UnseenAnswers(Scores):
    not_ok: Share
    blamed: Share  # Familiar cycles in which a sound part is called faulty, of all the cycles


class DetectorScores(Scores):
    false_alarms: dict[str, Share]  # By how the familiar cycles were disturbed
    unseen: dict[str, UnseenScores]  # By kind of fault
    bound: FalseAlarmBound | None = None  # Where cycles are scarce


class GearScores(Scores):
    """A model of a fitted plant, on the recordings of its gear that the fit never saw."""

    false_alarms: Share  # Healthy cycles that are called fault or unfamiliar, or are refused
    undetermined: Share
    accuracy: Share | None = None  # Of the condition, on labelled cycles
    missed_faults: Share | None = None


class ModelScores(Scores):
    selection_loss: float
    training_cycles: int  # That it could learn from when it was scored
    validation: SetScores | None = None  # None with no targets
    out_of_fold: SetScores | None = None  # All recorded cycles but the test split, for a model that learned from them
    test: SetScores
    pooled: SetScores | None = None  # Those two together
    noise: dict[str, SetScores]  # By percent of full scale
    sizes: dict[str, SizeScores] = Field(default={})  # By number, on the final set
    further: SetScores | None = None  # The held-out cycles that the simulator draws from another seed
    unchanged_by_shift: Share | None = None
    late_but_not_normal: Share | None = None
    unseen: dict[str, UnseenAnswers] = Field(default={})  # By kind of fault
    folds: SetScores | None = None
    leave_out: SetScores | None = None
    recorded: GearScores | None = None

    @property
    def sets(self) -> dict[str, SetScores]:
        return {name: each for name in SETS if (each := getattr(self, name))}

    @property
    def final(self) -> SetScores:
        """Its scores on the largest set that played no part in training or choosing it."""
        return self.further or self.test

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> StatusScores:
        return self.final.status

    def headline(self) -> dict[str, float]:
        """The few figures by which runs are compared."""
        figures = {"selection_loss": self.selection_loss}
        figures |= {"out_of_fold/errors": self.out_of_fold.errors} if self.out_of_fold else {}
        figures |= {f"{name}/accuracy": float(each.accuracy) for name, each in self.sets.items()}
        figures |= dict(_flatten(self.recorded or {}, "recorded/"))
        figures |= {f"status/{name}": float(share) for name, share in self.status if name != "right"}
        prefix = "further/" if self.further else "test/"
        flat = dict(_flatten(_by_target(self.final), prefix))
        # A gear's seven numbers would crowd out its condition.
        shown = ("condition/accuracy",) if self.further and self.final.classes else NUMBER_HEADLINES
        figures |= {name: value for name, value in flat.items() if name.endswith(shown)}
        figures |= {f"noise/at_{level:0>2}": float(noisy.accuracy) for level, noisy in self.noise.items()}
        return {name: _rounded(value) for name, value in figures.items()}

    def details(self, novelty: DetectorScores) -> dict[str, float]:
        """All the figures that are not in the headline."""
        nested = {name: _by_target(each) for name, each in self.sets.items()}
        others = {
            name: getattr(self, name) for name in ("status", "unseen", "unchanged_by_shift", "late_but_not_normal")
        }
        headline = self.headline()
        return {
            name: value for name, value in _flatten({**nested, **others, "novelty": novelty}) if name not in headline
        }


class Results(Scores):
    best: str
    models: dict[str, ModelScores]
    same_as: dict[str, str] = Field(default={})  # Names whose training is that of another, which stands for them
    novelty: dict[str, DetectorScores]  # By dataset
    targets: list[Target]
    split: str
    caveats: list[str]

    @property
    def final_set(self) -> str:
        return "further" if self.models[self.best].further else "test"

    @property
    def deciding_score(self) -> str:
        """The name of the headline figure that chose the best model. Lower is better."""
        if not self.targets:
            return "status/unfamiliar"
        return "out_of_fold/errors" if self.models[self.best].out_of_fold else "selection_loss"

    @property
    def ranked(self) -> dict[str, ModelScores]:
        """The best model, then the others by the deciding score, and last those that lack it."""

        def place(name: str) -> tuple[bool, float, float]:
            scores = self.models[name]
            return name != self.best, scores.headline().get(self.deciding_score, math.inf), scores.selection_loss

        return {name: self.models[name] for name in sorted(self.models, key=place)}

    def candidates(self, params: Params) -> dict[str, Candidate]:
        """The trained models that were scored, by name."""
        return {c.name: c for c in candidates_of(params.model_names, params.train.seeds) if c.name in self.models}

    def save(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=1, exclude_defaults=True))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())


def _by_target(scores: SetScores) -> Any:
    """A lone target needs no name."""
    return next(iter(scores.targets.values())) if len(scores.targets) == 1 else scores.targets


def _flatten(nested: Scores | dict[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for key, value in dict(nested).items():
        value = value.value if isinstance(value, Share) else value
        if isinstance(value, Scores | dict):
            yield from _flatten(value, f"{prefix}{key}/")
        elif isinstance(value, float):
            yield prefix + key, _rounded(value)


def _rounded(value: float) -> float:
    """To five places, or to three digits if that keeps more, as an error in metres needs."""
    return round(value, 5) if abs(value) > 1e-3 else float(f"{value:.3g}")
