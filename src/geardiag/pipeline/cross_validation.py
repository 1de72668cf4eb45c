"""Fit a recipe again on each fold, and answer for the cycles that the fold leaves out."""

from collections.abc import Callable, Mapping

import numpy as np

from geardiag.cycles.folds import can_be_folded, each_fold
from geardiag.errors import InputError
from geardiag.evaluation.scores import SetScores, score
from geardiag.evaluation.scoring import Scorer
from geardiag.inference.judgements import Judgements
from geardiag.models.detector import fit_detector
from geardiag.models.kind import Kind
from geardiag.models.screen import calibrate_screen


def cross_validate(
    kind: Kind,
    calibration: Mapping[str, float],
    scorer: Scorer,
    fold_of: np.ndarray,
    false_alarms: float,
    on_fold: Callable[[], None] = lambda: None,
) -> SetScores:
    """The detector is fitted again too, so a fold that is unlike all the others is unfamiliar, as in use."""
    data, positions = scorer.data, np.arange(len(fold_of))
    if not can_be_folded(data.table.rows, fold_of):
        raise InputError("evaluate.folds or leave_out: one fold leaves no cycle to learn from.")
    outputs = kind.out_of_fold(data, positions, fold_of, kind.settings.seeds[0], on_fold)
    anomaly_scores, refused = np.empty(len(positions)), np.empty(len(positions), bool)
    for others, own in each_fold(data.table.rows, fold_of):
        rest = data.refit_on(positions[others])
        screen = calibrate_screen(rest, *fit_detector(rest), scorer.sets, false_alarms).screen
        screened = screen(data.table.take(positions[own]).cycles())
        anomaly_scores[own], refused[own] = screened.anomaly_scores, screened.refused
    scores = score(Judgements.of(outputs, anomaly_scores, refused, data.targets, calibration), scorer.truth)
    return scores.model_copy(update={"folds": len(np.unique(fold_of))})
