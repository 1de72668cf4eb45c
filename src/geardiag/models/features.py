"""The kinds of model that read segment statistics: a linear one, and trees."""

import warnings
from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from skl2onnx.algebra import onnx_ops as op
from skl2onnx.algebra.onnx_operator import OnnxSubEstimator
from skl2onnx.common.data_types import FloatTensorType
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from geardiag.errors import InputError
from geardiag.inference.graph import INPUT
from geardiag.inference.statistics import segment_statistics
from geardiag.inference.task import Target
from geardiag.models.data import Examples, TrainingData
from geardiag.models.kind import Fitted, Kind, OnEpoch
from geardiag.settings.sections import Recipe

OPSET = 18
TREES: dict[str, Any] = {"n_estimators": 100, "max_leaf_nodes": 512, "n_jobs": -1}
SHRINKAGE = 1e-6  # Keeps the covariance invertible when features are constant
CYCLES_PER_FEATURE = 3  # With fewer, the covariance is too noisy, and is shrunk as Ledoit and Wolf say.
RAREST = 1e-3  # The probability of a class that no tree voted for
CYCLES_AT_ONCE = 512


class FeatureKind(Kind):
    """Standardises the statistics of `segments` equal segments, and fits a head on them for each target."""

    def resolve(self, length: int) -> Recipe:
        arguments = self.recipe.arguments
        if list(arguments) != ["segments"] or type(arguments["segments"]) is not int or arguments["segments"] < 1:
            raise InputError(f"{self.recipe.architecture} needs a whole number of segments, and has no other option.")
        return self.recipe.with_arguments({})

    def fit(
        self, data: TrainingData, seed: int, checkpoint: Path | None = None, on_epoch: OnEpoch | None = None
    ) -> Fitted:
        segments = self.recipe.arguments["segments"]
        features, labels = _features(data, segments, self.recipe.max_cycles, seed)
        scaler = StandardScaler().fit(features)
        features = scaler.transform(features)
        centred = op.OnnxSub(INPUT, np.float32(scaler.mean_), op_version=OPSET)
        scaled = op.OnnxDiv(centred, np.float32(scaler.scale_), op_version=OPSET)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of classes with very few cycles
            heads = [
                (self.class_head if target.is_class else self.number_head)(scaled, features, truth, target, seed)
                for target, truth in zip(data.targets, labels.T, strict=True)
                if target.width
            ]
        graph: onnx.ModelProto = op.OnnxConcat(*heads, axis=1, op_version=OPSET, output_names=["outputs"]).to_onnx(
            [(INPUT, FloatTensorType([None, features.shape[1]]))],
            [("outputs", FloatTensorType([None, sum(target.width for target in data.targets)]))],
            target_opset={"": OPSET, "ai.onnx.ml": 3},
        )
        graph.opset_import.sort(key=lambda opset: opset.domain)  # They come from a set, in an order that varies.
        return Fitted(graph.SerializeToString(), segments)

    @abstractmethod
    def class_head(self, inputs: Any, features: np.ndarray, truth: np.ndarray, target: Target, seed: int) -> Any:
        """The ONNX node that gives a logit for each class from `inputs`."""

    @abstractmethod
    def number_head(self, inputs: Any, features: np.ndarray, truth: np.ndarray, target: Target, seed: int) -> Any:
        """The ONNX node that gives a number's low, middle and high estimate from `inputs`."""


class LinearDiscriminant(FeatureKind):
    """A linear discriminant for classes, and ridge regression for numbers."""

    def class_head(self, inputs: Any, features: np.ndarray, truth: np.ndarray, target: Target, seed: int) -> Any:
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
        return affine(inputs, weights, bias)

    def number_head(self, inputs: Any, features: np.ndarray, truth: np.ndarray, target: Target, seed: int) -> Any:
        ridge = RidgeCV(np.logspace(-3, 3, 7)).fit(features, truth)
        return affine(inputs, np.tile(ridge.coef_, (target.width, 1)).T, np.full(target.width, ridge.intercept_))


class ExtraTrees(FeatureKind):
    extrapolates = False

    def class_head(self, inputs: Any, features: np.ndarray, truth: np.ndarray, target: Target, seed: int) -> Any:
        forest = ExtraTreesClassifier(class_weight="balanced", random_state=seed, **TREES)
        forest.fit(features, truth.astype(int))
        if len(forest.classes_) == 1:
            return affine(
                inputs, np.zeros((features.shape[1], 1)), np.log(np.eye(target.width)[forest.classes_] + RAREST)
            )
        votes = OnnxSubEstimator(forest, inputs, op_version=OPSET, options={"zipmap": False})[1]
        return op.OnnxLog(affine(votes, np.eye(target.width)[forest.classes_], np.full(1, RAREST)), op_version=OPSET)

    def number_head(self, inputs: Any, features: np.ndarray, truth: np.ndarray, target: Target, seed: int) -> Any:
        forest = ExtraTreesRegressor(max_features=0.3, random_state=seed, **TREES).fit(features, truth)
        return affine(OnnxSubEstimator(forest, inputs, op_version=OPSET), np.ones((1, target.width)), np.zeros(1))


def _features(data: TrainingData, segments: int, max_cycles: int | None, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The statistics and labels of each training cycle, and of a disturbed copy, as the networks get those too."""
    rng, train = np.random.default_rng(seed), data.train
    if max_cycles and max_cycles < len(train):
        chosen = rng.choice(len(train), max_cycles, replace=False)
        train = Examples(train.signals[chosen], train.labels[chosen])
    chunks = [train.signals[start : start + CYCLES_AT_ONCE] for start in range(0, len(train), CYCLES_AT_ONCE)]
    features = [segment_statistics(chunk, segments) for chunk in chunks]
    if data.disturb:
        features += [segment_statistics(data.disturb(chunk, rng), segments) for chunk in chunks]
    return np.concatenate(features, dtype=np.float64), np.tile(train.labels, (1 + bool(data.disturb), 1))


def affine(inputs: Any, weights: np.ndarray, bias: np.ndarray) -> Any:
    product = op.OnnxMatMul(inputs, weights.astype(np.float32), op_version=OPSET)
    return op.OnnxAdd(product, bias.astype(np.float32), op_version=OPSET)
