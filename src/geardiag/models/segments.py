"""The kinds of model that read statistics of equal segments: a linear one, and trees."""

import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeCV

from geardiag.inference.features import SegmentStatistics
from geardiag.inference.task import Target
from geardiag.models.data import TrainingData
from geardiag.models.features import FeatureKind, Rows
from geardiag.models.heads import Forest, Head, Linear

TREES: dict[str, Any] = {"n_estimators": 100, "max_leaf_nodes": 512}
SHRINKAGE = 1e-6  # Keeps the covariance invertible when features are constant
CYCLES_PER_FEATURE = 3  # With fewer, the covariance is too noisy, and is shrunk as Ledoit and Wolf say.
RAREST = 1e-3  # The probability of a class that no tree voted for


class SegmentKind(FeatureKind):
    options: ClassVar[dict[str, int | None]] = {"segments": None}
    precision = np.float64

    def transform(self, data: TrainingData, seed: int) -> SegmentStatistics:
        return SegmentStatistics(self.option("segments"))


class LinearDiscriminant(SegmentKind):
    """A linear discriminant for classes, and ridge regression for numbers."""

    def heads(self, rows: Rows) -> list[Head]:
        with warnings.catch_warnings(action="ignore"):  # Of classes with very few cycles
            return [
                (_discriminant if target.is_class else _ridge)(rows.features, truth, target)
                for target, truth in rows.truths
            ]


def _discriminant(features: np.ndarray, truth: np.ndarray, target: Target) -> Linear:
    present = np.unique(truth).astype(int)
    means = np.array([features[truth == each].mean(axis=0) for each in present])
    weights, bias = np.zeros((features.shape[1], target.width)), np.full(target.width, -1e9)
    if len(present) == 1 or np.allclose(features, means[np.searchsorted(present, truth)]):
        # No class shows how it scatters, so the nearest mean wins.
        weights[:, present], bias[present] = means.T, -(means**2).sum(axis=1) / 2
    else:
        shrinkage = SHRINKAGE if len(features) > CYCLES_PER_FEATURE * features.shape[1] else "auto"
        model = LinearDiscriminantAnalysis("lsqr", shrinkage).fit(features, truth)
        scored = present[-len(model.coef_) :]  # Of two classes, scikit-learn scores only the second.
        bias[present] = 0
        weights[:, scored], bias[scored] = model.coef_.T, model.intercept_
        bias[present] -= np.log(model.priors_)  # A rare fault counts as much as a common class.
    return Linear(weights, bias)


def _ridge(features: np.ndarray, truth: np.ndarray, target: Target) -> Linear:
    ridge = RidgeCV(np.logspace(-3, 3, 7)).fit(features, truth)
    return Linear(np.tile(ridge.coef_, (target.width, 1)).T, np.full(target.width, ridge.intercept_))


class ExtraTrees(SegmentKind):
    extrapolates = False

    def heads(self, rows: Rows) -> list[Head]:
        settings = TREES | {"random_state": rows.seed}
        return [
            Forest.for_class(rows.features, truth, target, RAREST, class_weight="balanced", **settings)
            if target.is_class
            else Forest.for_number(rows.features, truth, target, max_features=0.3, **settings)
            for target, truth in rows.truths
        ]
