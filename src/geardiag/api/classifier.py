"""`geardiag.Classifier`."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from geardiag.cycles.overlaps import with_overlaps
from geardiag.cycles.table import CycleTable
from geardiag.inference.answers import softmax
from geardiag.inference.graph import Graph
from geardiag.inference.task import Channel, Target
from geardiag.models import kind_of
from geardiag.models.calibration import calibrate
from geardiag.models.data import TrainingData
from geardiag.settings.sections import Augment, Baseline, Train
from geardiag.settings.sorts import LABELLED

Cycles = ArrayLike | Sequence[np.ndarray]


class Classifier(ClassifierMixin, BaseEstimator):
    """Classify cycles with the mixture that a project of recordings trains, less its network, DVC and MLflow.

    It pools interval quantiles with trees, random kernels with ridge regression, and a linear discriminant. Their
    answers over five folds that keep groups whole give their weights, and calibrate the probabilities.

    Args:
        segments: How many equal segments of a cycle the linear discriminant summarises.
        random_state: Seeds the trees and the kernels.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
        architecture_: The kind of model, which is `Mixture`.
        weights_: Each member's weight, by its kind.

    Example:
        >>> import numpy as np
        >>> import geardiag
        >>> y = np.array(["healthy", "leak"] * 20)
        >>> X = np.random.default_rng(0).normal(200, 1, (40, 3, 100)) - 5 * (y == "leak")[:, None, None]
        >>> units = np.arange(40) // 8
        >>> classifier = geardiag.Classifier().fit(X[:32], y[:32], groups=units[:32])
        >>> classifier.predict(X[32:34]).tolist()
        ['healthy', 'leak']
    """

    def __init__(self, segments: int = 6, random_state: int | np.random.RandomState | None = 0) -> None:
        self.segments = segments
        self.random_state = random_state

    def fit(self, X: Cycles, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from labelled cycles.

        Args:
            X: (cycles, channels, samples), or (cycles, samples) for one channel, or a list of
                (channels, samples) arrays of unequal length. Give them in the order in which they were recorded.
            y: Each cycle's class.
            groups: What the model must carry over between, such as each cycle's unit or day.
        """
        y = column_or_1d(validate_data(self, y=y), warn=True)  # First, because it forgets the names of X's columns
        cycles = self._cycles(X, reset=True)
        check_consistent_length(cycles, y, groups)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y needs two classes or more, but has one class.")
        rows = pd.DataFrame({"class": codes.astype(str)})
        if groups is not None:
            rows["group"] = pd.factorize(column_or_1d(groups), use_na_sentinel=False)[0]
        targets = (Target("class", tuple(map(str, range(len(self.classes_))))),)
        table, everything = with_overlaps(_table(cycles, rows, targets)), np.arange(len(codes))
        data = TrainingData(table, everything, everything[:0], Augment(noise=0, shift=0), targets, LABELLED)

        seed = self.random_state
        seed = seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31)
        settings = Train(seeds=(int(seed),), batch_size=32, accelerator="cpu", devices=1, precision="auto")
        members: list[Any] = [
            {"architecture": "IntervalQuantiles"},
            {"architecture": "RandomKernels"},
            {"architecture": "LinearDiscriminant", "segments": int(self.segments)},
        ]
        self.architecture_ = "Mixture"
        recipe = Baseline(architecture=self.architecture_, options={"members": members})
        fitted = kind_of(recipe, settings).cross_fit(data, settings.seeds[0])
        names = [member["architecture"] for member in members]
        self.weights_ = dict(zip(names, fitted.facts["weights"]["class"], strict=True))
        outputs = fitted.out_of_fold
        self._temperature = 1.0 if outputs is None else calibrate(outputs, data.train.labels, targets)["class"]
        assert fitted.graph
        self._graph, self._window = Graph(fitted.graph), data.window
        return self

    def predict_proba(self, X: Cycles) -> np.ndarray:
        """Each class's probability, as (cycles, classes)."""
        check_is_fitted(self)
        cycles = self._cycles(X, reset=False)
        if len(cycles[0]) != self.n_channels_:
            raise ValueError(f"X has {len(cycles[0])} channels, but the classifier learned from {self.n_channels_}.")
        window = self._window
        if wrong := [n for n in (cycle.shape[1] for cycle in cycles) if not window.admits(n)]:
            raise ValueError(f"A cycle has {wrong[0]} samples, and needs {window.shortest} to {window.longest}.")
        framed = np.concatenate([window.frame(cycle[None], np.array([cycle.shape[1]])) for cycle in cycles])
        return softmax(self._graph(framed).astype(float) / self._temperature)

    def predict(self, X: Cycles) -> np.ndarray:
        """Each cycle's likeliest class."""
        chosen = self.predict_proba(X).argmax(axis=1)
        return self.classes_[chosen]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _cycles(self, X: Cycles, reset: bool) -> Sequence[np.ndarray] | np.ndarray:
        """Checked (channels, samples) arrays."""
        if isinstance(X, list | tuple) and X and all(np.ndim(cycle) == 2 for cycle in X):
            cycles: Any = [check_array(cycle, dtype=np.float32, input_name="X") for cycle in X]
            if len({len(cycle) for cycle in cycles}) > 1:
                raise ValueError("Every cycle of X needs the same number of channels.")
        else:
            cycles = validate_data(self, X, reset=reset, dtype=np.float32, allow_nd=True)
            cycles = cycles[:, None] if cycles.ndim == 2 else cycles
            if cycles.ndim > 3 or not cycles.size:
                raise ValueError(f"X must be (cycles, channels, samples), not {cycles.shape}.")
        if reset:
            self.n_channels_ = len(cycles[0])
        return cycles


def _table(cycles: Sequence[np.ndarray] | np.ndarray, rows: pd.DataFrame, targets: Sequence[Target]) -> CycleTable:
    return CycleTable.from_cycles(rows, cycles, [Channel(str(n)) for n in range(len(cycles[0]))], targets, rate=None)
