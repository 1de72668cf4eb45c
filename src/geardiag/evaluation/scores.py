"""How good a set of answers is. Scores are plain dictionaries, as they are stored and logged."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from geardiag.inference.answers import COVERAGE, Answers, ClassAnswers, NumberAnswers
from geardiag.training.data import balancing_weights

Score = dict[str, Any]

CONFIDENCE_BINS = 15
SMALLEST_PROBABILITY = 1e-6


def share(hits: np.ndarray) -> Score:
    """A share with its count and 95% Wilson interval."""
    if not hits.size:
        return {"value": None, "hits": 0, "count": 0, "interval": [0.0, 1.0]}
    interval = binomtest(int(hits.sum()), hits.size).proportion_ci(method="wilson")
    return {
        "value": float(hits.mean()),
        "hits": int(hits.sum()),
        "count": hits.size,
        "interval": [*map(float, interval)],
    }


def score(answers: Sequence[Answers], labels: np.ndarray) -> Score:
    """`accuracy` counts a cycle only if every class is right and every number on the right side of its limit."""
    targets = {
        each.target.name: _score_class(each, truth.astype(int))
        if isinstance(each, ClassAnswers)
        else _score_number(each, truth)
        for each, truth in zip(answers, labels.T, strict=True)
    }
    loss = float(cycle_losses(answers, labels).mean())
    return {"accuracy": share(wholly_right(answers, labels)), "loss": loss, "targets": targets}


def cycle_losses(answers: Sequence[Answers], labels: np.ndarray) -> np.ndarray:
    return np.mean([_losses(each, truth) for each, truth in zip(answers, labels.T, strict=True)], axis=0)


def _losses(answers: Answers, truth: np.ndarray) -> np.ndarray:
    """Log loss with the classes weighted equally, or the interval score."""
    if isinstance(answers, NumberAnswers):
        outside = (answers.low - truth).clip(0) + (truth - answers.high).clip(0)
        return answers.high - answers.low + 2 / (1 - COVERAGE) * outside
    truth = truth.astype(int)
    chances = answers.probabilities[np.arange(len(truth)), truth].clip(SMALLEST_PROBABILITY)
    return -np.log(chances) * balancing_weights(truth, len(answers.target.classes))[truth]


def wholly_right(answers: Sequence[Answers], labels: np.ndarray) -> np.ndarray:
    return np.all([_is_right(each, truth) for each, truth in zip(answers, labels.T, strict=True)], axis=0)


def _is_right(answers: Answers, truth: np.ndarray) -> np.ndarray:
    if isinstance(answers, ClassAnswers):
        return answers.chosen == truth
    if answers.target.limit is None:
        return _is_covered(answers, truth)
    limit = answers.target.to_wear(answers.target.limit)
    return (answers.middle > limit) == (truth > limit)


def _is_covered(answers: NumberAnswers, truth: np.ndarray) -> np.ndarray:
    return (answers.low <= truth) & (truth <= answers.high)


def _score_class(answers: ClassAnswers, truth: np.ndarray) -> Score:
    classes, chosen = answers.target.classes, answers.chosen
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (truth, chosen), 1)
    result = {
        "accuracy": share(chosen == truth),
        "loss": float(_losses(answers, truth).mean()),
        "calibration_error": _calibration_error(answers.probabilities.max(axis=1), chosen == truth),
        "recall": {name: share(chosen[truth == n] == n) for n, name in enumerate(classes)},
        "precision": {name: share(truth[chosen == n] == n) for n, name in enumerate(classes)},
        "confusion": confusion.tolist(),  # Rows are the truth.
    }
    if answers.target.healthy_class:
        healthy = classes.index(answers.target.healthy_class)
        result["missed_faults"] = share(chosen[truth != healthy] == healthy)
    return result


def _calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    bins = (confidence * CONFIDENCE_BINS).astype(int).clip(max=CONFIDENCE_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def _score_number(answers: NumberAnswers, truth: np.ndarray) -> Score:
    """Errors and widths are shares of the target's span."""
    result = {
        "accuracy": share(_is_right(answers, truth)),
        "loss": float(_losses(answers, truth).mean()),
        "error": float(np.abs(answers.middle - truth).mean()),
        "width": float((answers.high - answers.low).mean()),
        "coverage": share(_is_covered(answers, truth)),
    }
    if answers.target.limit is not None:
        faulty = truth > answers.target.to_wear(answers.target.limit)
        result["undetermined"] = share(answers.verdicts == "undetermined")
        result["missed_faults"] = share(answers.verdicts[faulty] == "ok")
    return result


def score_wear(answers: Sequence[NumberAnswers], labels: np.ndarray, rows: pd.DataFrame) -> Score:
    """Against the simulator's truth. A clear cycle completes its travel, with no part between its ranges."""
    ranges = rows[[f"{each.target.name}_range" for each in answers]].to_numpy()
    stalled = rows["stalled"].to_numpy()
    clear = ~stalled & (ranges != "between").all(axis=1)
    verdicts = np.array([each.verdicts for each in answers]).T
    covered = np.array([_is_covered(each, truth) for each, truth in zip(answers, labels.T, strict=True)]).T
    errors = np.abs(np.array([each.middle for each in answers]).T - labels)[clear].mean(axis=0)
    return {
        "clear_accuracy": share(wholly_right(answers, labels)[clear]),
        "clear_undetermined": share(verdicts[clear] == "undetermined"),
        "clear_error": {each.target.name: float(error) for each, error in zip(answers, errors, strict=True)},
        "coverage": share(covered),
        "stalled_coverage": share(covered[stalled]),
        "faulty_called_ok": share(verdicts[ranges == "faulty"] == "ok"),
    }
