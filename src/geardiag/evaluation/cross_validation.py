"""Fit a recipe again on each fold, and answer for the cycles that the fold leaves out."""

from collections.abc import Callable, Mapping

import numpy as np

from geardiag.evaluation.scores import SetScores, score
from geardiag.inference.answers import decode
from geardiag.models.data import TrainingData, encode_labels
from geardiag.models.kind import Kind


def cross_validate(
    kind: Kind,
    calibration: Mapping[str, float],
    data: TrainingData,
    fold_of: np.ndarray,
    on_fold: Callable[[], None] = lambda: None,
) -> SetScores:
    outputs = kind.out_of_fold(data, np.arange(len(data.table)), fold_of, kind.settings.seeds[0], on_fold)
    scores = score(decode(outputs, data.targets, calibration), encode_labels(data.table.rows, data.targets))
    return scores.model_copy(update={"folds": len(np.unique(fold_of))})
