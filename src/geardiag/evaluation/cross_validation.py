"""Fit a recipe again on each fold, and answer for the cycles that the fold leaves out."""

from collections.abc import Callable, Mapping

import numpy as np

from geardiag.evaluation.scores import SetScores, score
from geardiag.inference.answers import decode
from geardiag.models.data import TrainingData, encode_labels
from geardiag.models.kind import Kind


def out_of_fold(
    kind: Kind, data: TrainingData, fold_of: np.ndarray, on_fold: Callable[[], None] = lambda: None
) -> np.ndarray:
    """For each cycle of the table, the raw outputs of a model that was fitted without its fold."""
    outputs = np.empty((len(data.table), sum(target.width for target in data.targets)), np.float32)
    for fold in np.unique(fold_of):
        rest, left_out = data.refit_on(np.flatnonzero(fold_of != fold)), np.flatnonzero(fold_of == fold)
        predict = kind.predictor(kind.fit(rest, kind.settings.seeds[0]), rest)
        outputs[left_out] = predict(rest.frame(data.table.take(left_out)).signals)
        on_fold()
    return outputs


def cross_validate(
    kind: Kind,
    calibration: Mapping[str, float],
    data: TrainingData,
    fold_of: np.ndarray,
    on_fold: Callable[[], None] = lambda: None,
) -> SetScores:
    answers = decode(out_of_fold(kind, data, fold_of, on_fold), data.targets, calibration)
    scores = score(answers, encode_labels(data.table.rows, data.targets))
    return scores.model_copy(update={"folds": len(np.unique(fold_of))})
