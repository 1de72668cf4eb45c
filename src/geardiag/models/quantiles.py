"""The kind of model that reads quantiles over intervals at many scales, with trees."""

import math
from typing import Any, ClassVar

import numpy as np

from geardiag.inference.features import Quantiles, intervals, ranks, views
from geardiag.models.data import TrainingData
from geardiag.models.features import FeatureKind, Rows
from geardiag.models.heads import Forest, Head

DEPTH = 6
FEWEST_SAMPLES_PER_QUANTILE = 4
TRIED_SHARE = 0.1  # Of the features, at each split
MOST_TRIED_VALUES = 250_000  # Cycles times features, at a tree's root. Many cycles need fewer tries to find a split.
MOST_LEAVES = 1024
TREES_PER_FOLD_TREE = 4
RAREST = 0.01


class IntervalQuantiles(FeatureKind):
    extrapolates = False
    options: ClassVar[dict[str, int | None]] = {"features": 12_000, "trees": 200}

    def transform(self, data: TrainingData, seed: int) -> Quantiles:
        """The finest intervals and densest quantiles that stay within `features`. Long cycles get sparser ones."""
        derived, most = data.derived, self.option("features")
        lengths = [view.shape[2] for view in views(data.train.signals[:1, :1])]

        def count(depth: int, spacing: int) -> int:
            sizes = (stop - start for length in lengths for start, stop in intervals(length, depth))
            return len(derived.mixing) * sum(len(ranks(size, spacing)) for size in sizes)

        depth, spacing = DEPTH, FEWEST_SAMPLES_PER_QUANTILE
        while depth > 1 and count(depth, lengths[0]) > most / 2:  # Half is kept for the wide intervals' quantiles.
            depth -= 1
        while 3 * spacing < lengths[0] and count(depth, spacing) > most:
            spacing += 1 + spacing // 4
        return Quantiles(derived.mean, derived.mixing, depth, spacing)

    def heads(self, rows: Rows) -> list[Head]:
        cycles, width = rows.features.shape
        settings: dict[str, Any] = {
            "n_estimators": math.ceil(self.option("trees") / (TREES_PER_FOLD_TREE if rows.is_fold else 1)),
            "max_features": int(max(math.sqrt(width), min(TRIED_SHARE * width, MOST_TRIED_VALUES / cycles))),
            "max_leaf_nodes": MOST_LEAVES,
            "random_state": rows.seed,
        }
        features = np.asfortranarray(rows.features)  # A split reads one feature of many cycles.
        return [
            Forest.for_class(features, truth, target, RAREST, criterion="entropy", **settings)
            if target.is_class
            else Forest.for_number(features, truth, target, **settings)
            for target, truth in rows.truths
        ]
