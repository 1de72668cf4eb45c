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
# In loss, where 0.01 is about a point of probability on the right answer
NEGLIGIBLE_LEAD = 0.01
WIDE_LEAD = 0.05


def choose_best(losses: Mapping[str, np.ndarray], baseline: str | None, data: TrainingData) -> str:
    """The lowest loss wins, unless its lead over `baseline` is negligible, or is narrow and may be chance.

    Recorded validation cycles are near twins from a few groups, and a network has already picked its epoch on them.
    """
    lowest = min(losses, key=lambda name: losses[name].mean())
    if baseline is None:
        return lowest
    lead = losses[baseline] - losses[lowest]
    units = tie_cycles(data.table, fewest_groups=3).labels[data.validation_positions]
    is_clear = lead.mean() > NEGLIGIBLE_LEAD and _is_clearly_positive(lead, units)
    return lowest if is_clear or lead.mean() > WIDE_LEAD else baseline


def rank_of_baseline(recipe: Baseline, data: TrainingData, settings: Train) -> tuple[float, bool]:
    """Lower is better. Baselines are quick enough to be ranked by their errors over folds of all but the test cycles.

    Trees win a tie, because a linear model extrapolates wildly on a unit unlike those it knows.
    """
    known = replace(data, table=data.table.take(np.union1d(data.train_positions, data.validation_positions)))
    uncalibrated = {target.name: 1.0 if target.is_class else 0.0 for target in data.targets}
    scores = cross_validate(recipe, uncalibrated, known, settings, k_folds(known.table, FOLDS))["targets"]
    errors = sum(score.get("error", 1 - score["accuracy"]["value"]) for score in scores.values())
    return round(errors, 9), recipe.architecture != "ExtraTrees"


def _is_clearly_positive(differences: np.ndarray, units: np.ndarray) -> bool:
    """Whether the mean lies far enough above zero, counting each unit of cycles as one observation."""
    residuals = pd.Series(differences - differences.mean()).groupby(units).sum()
    if len(residuals) < 2:
        return False
    standard_error = residuals.std() * np.sqrt(len(residuals)) / len(differences)
    return bool(differences.mean() > STANDARD_ERRORS * standard_error)
