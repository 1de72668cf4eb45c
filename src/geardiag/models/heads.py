"""From features to a target's outputs. A head answers in NumPy for the folds, and writes itself into a graph."""

import warnings
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from geardiag.inference.task import Target
from geardiag.models.onnx_graphs import GraphWriter


@dataclass(frozen=True)
class Linear:
    weights: np.ndarray  # (features, outputs)
    bias: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return features @ self.weights + self.bias

    def write(self, graph: GraphWriter, features: str) -> str:
        return graph.affine(features, self.weights, self.bias)


@dataclass(frozen=True)
class Forest:
    """Extremely randomised trees. For a class its outputs are the logarithms of the shares of their votes."""

    trees: Any
    columns: np.ndarray  # (the trees' outputs, the target's), as a fold may lack a class
    rarest: float | None  # The probability of a class that no tree voted for. None for a number

    @classmethod
    def for_class(cls, features: np.ndarray, truth: np.ndarray, target: Target, rarest: float, **settings: Any) -> Self:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of classes with very few cycles
            trees = ExtraTreesClassifier(n_jobs=-1, **settings).fit(features, truth.astype(int))
        return cls(trees.set_params(n_jobs=1), np.eye(target.width)[trees.classes_], rarest)

    @classmethod
    def for_number(cls, features: np.ndarray, truth: np.ndarray, target: Target, **settings: Any) -> Self:
        trees = ExtraTreesRegressor(n_jobs=-1, **settings).fit(features, truth)
        # Threads would add the trees' answers in an order that varies.
        return cls(trees.set_params(n_jobs=1), np.ones((1, target.width)), None)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        if self.rarest is None:
            return self.trees.predict(features)[:, None] @ self.columns
        return np.log(self.trees.predict_proba(features) @ self.columns + self.rarest)

    def write(self, graph: GraphWriter, features: str) -> str:
        attributes: dict[str, list] = defaultdict(list)
        for number, tree in enumerate(self.trees.estimators_):
            for name, values in _tree_attributes(tree.tree_, number).items():
                attributes[name] += values.tolist()
        outputs = len(self.columns)
        total = graph.add("TreeEnsembleRegressor", features, domain="ai.onnx.ml", n_targets=outputs, **attributes)
        mean = graph.affine(total, self.columns / len(self.trees.estimators_), np.array([self.rarest or 0]))
        return mean if self.rarest is None else graph.add("Log", mean)


def _tree_attributes(tree: Any, number: int) -> dict[str, np.ndarray]:
    """One of scikit-learn's trees, as ONNX's TreeEnsembleRegressor lists it."""
    is_leaf, values = tree.children_left < 0, tree.value[:, 0]
    leaves, outputs = np.nonzero(is_leaf[:, None] & ((values != 0) | (np.arange(values.shape[1]) == 0)))
    thresholds = tree.threshold.astype(np.float32)
    return {
        "nodes_treeids": np.full(tree.node_count, number),
        "nodes_nodeids": np.arange(tree.node_count),
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_featureids": tree.feature.clip(0),
        # Rounded down, so that each float32 feature falls on the side that it did.
        "nodes_values": np.where(thresholds > tree.threshold, np.nextafter(thresholds, -np.inf), thresholds),
        "nodes_truenodeids": tree.children_left.clip(0),
        "nodes_falsenodeids": tree.children_right.clip(0),
        "target_treeids": np.full(len(leaves), number),
        "target_nodeids": leaves,
        "target_ids": outputs,
        "target_weights": values[leaves, outputs],
    }


Head = Linear | Forest
