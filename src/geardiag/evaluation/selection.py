"""Choose the model to register, by validation alone."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from geardiag.cycles.folds import k_folds
from geardiag.cycles.groups import group_cycles
from geardiag.evaluation.cross_validation import out_of_fold
from geardiag.evaluation.scores import score
from geardiag.inference.answers import decode
from geardiag.models.data import TrainingData, encode_labels
from geardiag.models.kind import Kind

FOLDS = 5
STANDARD_ERRORS = 2
# In loss, where 0.01 is about a point of probability on the right answer
NEGLIGIBLE_LEAD = 0.01
WIDE_LEAD = 0.05


def choose_best(losses: Mapping[str, np.ndarray], baseline: str | None, data: TrainingData) -> str:
    """The lowest loss wins, unless its lead over `baseline` is negligible, or is narrow and may be chance.

    Recorded validation cycles are near-duplicates from a few groups, and a network has picked its epoch on them.
    """
    lowest = min(losses, key=lambda name: losses[name].mean())
    if baseline is None:
        return lowest
    lead = losses[baseline] - losses[lowest]
    groups = group_cycles(data.table).labels[data.validation_positions]
    is_clear = lead.mean() > NEGLIGIBLE_LEAD and _is_clearly_positive(lead, groups)
    return lowest if is_clear or lead.mean() > WIDE_LEAD else baseline


def best_baseline(baselines: Mapping[str, Kind], data: TrainingData) -> tuple[str, np.ndarray | None]:
    """The one with the fewest errors over grouped folds of all but the test cycles, and its outputs in those folds.

    A tie goes to one that cannot extrapolate, because others answer wildly for a group unlike those they know.
    """
    known = replace(data, table=data.table.take(np.union1d(data.train_positions, data.validation_positions)))
    fold_of = k_folds(known.table, FOLDS, fewest_groups=2)  # The test split may have taken the third.
    by_caution = sorted(baselines, key=lambda name: baselines[name].extrapolates)
    if len(set(fold_of)) == 1:
        return by_caution[0], None
    outputs = {name: out_of_fold(baselines[name], known, fold_of) for name in by_caution}
    uncalibrated = {target.name: 1.0 if target.is_class else 0.0 for target in data.targets}

    def errors(name: str) -> float:
        scores = score(decode(outputs[name], data.targets, uncalibrated), encode_labels(known.table.rows, data.targets))
        wrong = sum(1 - float(each.accuracy) for each in scores.classes.values())
        return round(wrong + sum(each.error for each in scores.numbers.values()), 9)

    best = min(by_caution, key=errors)
    return best, outputs[best]


def _is_clearly_positive(differences: np.ndarray, groups: np.ndarray) -> bool:
    """Whether the mean lies far enough above zero, counting each group of cycles as one observation."""
    residuals = pd.Series(differences - differences.mean()).groupby(groups).sum()
    if len(residuals) < 2:
        return False
    standard_error = residuals.std() * np.sqrt(len(residuals)) / len(differences)
    return bool(differences.mean() > STANDARD_ERRORS * standard_error)
