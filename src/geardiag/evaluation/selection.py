"""Choose the model to register, by validation alone."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from geardiag.cycles.folds import k_folds
from geardiag.cycles.ties import tie_cycles
from geardiag.evaluation.cross_validation import cross_validate
from geardiag.settings.sections import Baseline, Train
from geardiag.training.data import TrainingData

FOLDS = 5
STANDARD_ERRORS = 2
NARROW_LEAD = 0.05  # In loss: about five points of probability on the right answer


def choose_best(losses: Mapping[str, np.ndarray], baseline: str | None, data: TrainingData) -> str:
    """The lowest loss wins, unless its lead over `baseline` is narrow and may be chance.

    Recorded validation cycles are near twins from a few groups, and a network has already picked its epoch on them.
    """
    lowest = min(losses, key=lambda name: losses[name].mean())
    if baseline is None:
        return lowest
    lead = losses[baseline] - losses[lowest]
    units = tie_cycles(data.table, fewest_groups=3).labels[data.validation_positions]
    return lowest if lead.mean() > NARROW_LEAD or _is_clearly_positive(lead, units) else baseline


def loss_over_folds(recipe: Baseline, calibration: dict[str, float], data: TrainingData, settings: Train) -> float:
    """Over the training and validation cycles. Baselines are quick enough to be ranked by more than one split."""
    known = np.union1d(data.train_positions, data.validation_positions)
    without_test = replace(data, table=data.table.take(known))
    return cross_validate(recipe, calibration, without_test, settings, k_folds(without_test.table, FOLDS))["loss"]


def _is_clearly_positive(differences: np.ndarray, units: np.ndarray) -> bool:
    """Whether the mean lies far enough above zero, counting each unit of cycles as one observation."""
    residuals = pd.Series(differences - differences.mean()).groupby(units).sum()
    if len(residuals) < 2:
        return False
    standard_error = residuals.std() * np.sqrt(len(residuals)) / len(differences)
    return bool(differences.mean() > STANDARD_ERRORS * standard_error)
