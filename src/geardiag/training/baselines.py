"""Linear and tree models on segment statistics, as ONNX graphs with a network's outputs."""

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

from geardiag.inference.graph import INPUT
from geardiag.inference.statistics import segment_statistics
from geardiag.inference.task import Target
from geardiag.settings.sections import Baseline
from geardiag.training.data import TrainingData

OPSET = 18
TREES: dict[str, Any] = {"n_estimators": 100, "max_leaf_nodes": 512, "n_jobs": -1}
SHRINKAGE = 1e-6  # Keeps the covariance invertible when features are constant
CYCLES_PER_FEATURE = 3  # With fewer, the covariance is too noisy, and is shrunk as Ledoit and Wolf say.
RAREST = 1e-3  # The probability of a class that no tree voted for
CYCLES_AT_ONCE = 512


def fit_baseline(recipe: Baseline, data: TrainingData, seed: int) -> bytes:
    """Number targets get ridge regression in place of the discriminant."""
    features, labels = _features(data, recipe.segments, seed)
    scaler = StandardScaler().fit(features)
    features = scaler.transform(features)
    scaled = op.OnnxDiv(
        op.OnnxSub(INPUT, np.float32(scaler.mean_), op_version=OPSET), np.float32(scaler.scale_), op_version=OPSET
    )
    fit = _fit_linear if recipe.architecture == "LinearDiscriminant" else _fit_trees
    heads = [fit(scaled, features, truth, target, seed) for target, truth in zip(data.targets, labels.T, strict=True)]
    graph: onnx.ModelProto = op.OnnxConcat(*heads, axis=1, op_version=OPSET, output_names=["outputs"]).to_onnx(
        [(INPUT, FloatTensorType([None, features.shape[1]]))],
        [("outputs", FloatTensorType([None, sum(target.width for target in data.targets)]))],
        target_opset={"": OPSET, "ai.onnx.ml": 3},
    )
    graph.opset_import.sort(key=lambda opset: opset.domain)  # They come from a set, in an order that varies by run.
    return graph.SerializeToString()


def _features(data: TrainingData, segments: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Of each training cycle, and of a disturbed copy, as the networks get those too."""
    rng, train = np.random.default_rng(seed), data.train
    chunks = [train.signals[start : start + CYCLES_AT_ONCE] for start in range(0, len(train), CYCLES_AT_ONCE)]
    features = [segment_statistics(chunk, segments) for chunk in chunks]
    if data.disturb:
        features += [segment_statistics(data.disturb(chunk, rng), segments) for chunk in chunks]
    return np.concatenate(features, dtype=np.float64), np.tile(train.labels, (1 + bool(data.disturb), 1))


def _fit_linear(inputs: Any, features: np.ndarray, truth: np.ndarray, target: Target, seed: int) -> Any:
    if not target.is_class:
        ridge = RidgeCV(np.logspace(-3, 3, 7)).fit(features, truth)
        return _affine(inputs, np.tile(ridge.coef_, (target.width, 1)).T, np.full(target.width, ridge.intercept_))
    present = np.unique(truth).astype(int)
    weights, bias = np.zeros((features.shape[1], target.width)), np.full(target.width, -1e9)
    bias[present] = 0
    if len(present) > 1:
        model = LinearDiscriminantAnalysis(
            "lsqr", SHRINKAGE if len(features) > CYCLES_PER_FEATURE * features.shape[1] else "auto"
        ).fit(features, truth)
        scored = present[-len(model.coef_) :]  # Of two classes, scikit-learn scores only the second.
        weights[:, scored], bias[scored] = model.coef_.T, model.intercept_
        bias[present] -= np.log(model.priors_)  # A rare fault counts as much as a common class.
    return _affine(inputs, weights, bias)


def _fit_trees(inputs: Any, features: np.ndarray, truth: np.ndarray, target: Target, seed: int) -> Any:
    if not target.is_class:
        forest = ExtraTreesRegressor(max_features=0.3, random_state=seed, **TREES).fit(features, truth)
        return _affine(OnnxSubEstimator(forest, inputs, op_version=OPSET), np.ones((1, target.width)), np.zeros(1))
    forest = ExtraTreesClassifier(class_weight="balanced", random_state=seed, **TREES).fit(features, truth.astype(int))
    votes = OnnxSubEstimator(forest, inputs, op_version=OPSET, options={"zipmap": False})[1]
    return op.OnnxLog(_affine(votes, np.eye(target.width)[forest.classes_], np.full(1, RAREST)), op_version=OPSET)


def _affine(inputs: Any, weights: np.ndarray, bias: np.ndarray) -> Any:
    product = op.OnnxMatMul(inputs, weights.astype(np.float32), op_version=OPSET)
    return op.OnnxAdd(product, bias.astype(np.float32), op_version=OPSET)
