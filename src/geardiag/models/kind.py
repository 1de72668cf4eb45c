"""What every kind of model does."""

import gc
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from geardiag.settings.sections import Recipe, Train

if TYPE_CHECKING:
    from geardiag.models.data import TrainingData

History = list[dict[str, float]]  # Metrics by epoch
OnEpoch = Callable[[History], None]
Predictor = Callable[[np.ndarray], np.ndarray]  # From framed signals to raw outputs


@dataclass(frozen=True)
class Fitted:
    """A trained predictor, before it is calibrated and packaged."""

    graph: bytes | None  # ONNX, to each target's outputs side by side. None with no targets.
    weights: Mapping[str, np.ndarray] = field(default_factory=dict)  # Whatever the kind's `predictor` needs
    history: History = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # Worth showing beside its settings, such as its size
    out_of_fold: np.ndarray | None = None  # For each training cycle, the outputs of a fit without its fold


class Kind(ABC):
    """Turns training data into something that predicts and can be packaged."""

    extrapolates: ClassVar[bool] = True  # Whether its answers can run wild on cycles unlike those that it learned
    is_quick: ClassVar[bool] = False  # Whether it can afford a fit for each fold as a matter of course
    has_targets: ClassVar[bool] = True

    def __init__(self, recipe: Recipe, settings: Train) -> None:
        self.recipe, self.settings = recipe, settings

    @abstractmethod
    def resolve(self, length: int) -> Recipe:
        """The recipe with every default filled in for cycles of this length. Raises InputError if it is impossible."""

    @abstractmethod
    def fit(
        self, data: "TrainingData", seed: int, checkpoint: Path | None = None, on_epoch: OnEpoch | None = None
    ) -> Fitted:
        """Learn from `data.train`. A slow kind resumes from `checkpoint`, and reports each epoch."""

    def cross_fit(self, data: "TrainingData", seed: int) -> Fitted:
        """Learn from `data.train`, and answer for each of those cycles out of fold, if they make two folds or more."""
        fitted = self.fit(data, seed)
        if data.folds is None:
            return fitted
        return replace(fitted, out_of_fold=self.out_of_fold(data, data.train_positions, data.folds, seed))

    def out_of_fold(
        self,
        data: "TrainingData",
        positions: np.ndarray,
        fold_of: np.ndarray,
        seed: int,
        on_fold: Callable[[], None] = lambda: None,
    ) -> np.ndarray:
        """For each of the table's cycles at `positions`, the outputs of a fit on those in the other folds."""
        from geardiag.cycles.folds import each_fold  # `check` imports this module, and has no time for pandas.

        outputs = np.empty((len(positions), sum(target.width for target in data.targets)), np.float32)
        data.release_train()
        for others, own in each_fold(data.table.rows.iloc[positions], fold_of):
            rest, left_out = data.refit_on(positions[others]), data.table.take(positions[own])
            outputs[own] = self.predictor(self.fit(rest, seed), rest)(rest.frame(left_out).signals)
            del rest  # With its copy of the signals, before the next fold makes one
            gc.collect()  # A Lightning trainer holds it in a cycle of references.
            on_fold()
        return outputs

    @property
    def settings_used(self) -> dict[str, Any]:
        """The entries of `train` that bear on its result."""
        return {}

    def predictor(self, fitted: Fitted, data: "TrainingData") -> Predictor:
        """The quickest way to the graph's outputs, for scoring in bulk."""
        from geardiag.inference.graph import predictor  # ONNX Runtime is slow to import.

        return predictor(fitted.graph)
