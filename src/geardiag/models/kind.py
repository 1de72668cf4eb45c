"""What every kind of model does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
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
    """A trained model, before it is calibrated and packaged."""

    graph: bytes  # ONNX, from `inputs` to each target's outputs side by side
    segments: int | None = None  # The graph reads statistics of this many segments, or else the signals.
    weights: Mapping[str, np.ndarray] = field(default_factory=dict)  # Whatever the kind's `predictor` needs
    history: History = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # Worth showing beside its settings, such as its size


class Kind(ABC):
    """Turns training data into something that predicts and can be packaged."""

    extrapolates: ClassVar[bool] = True  # Whether its answers can run wild on cycles unlike those that it learned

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

    @property
    def settings_used(self) -> dict[str, Any]:
        """The entries of `train` that bear on its result."""
        return {}

    def predictor(self, fitted: Fitted, data: "TrainingData") -> Predictor:
        """The quickest way to the graph's outputs, for scoring in bulk."""
        from geardiag.inference.graph import Graph  # ONNX Runtime is slow to import.

        return Graph(fitted.graph, fitted.segments)
