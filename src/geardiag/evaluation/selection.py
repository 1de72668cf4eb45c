"""Choose the model to register, by validation alone."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from geardiag.cycles.ties import tie_cycles
from geardiag.training.data import TrainingData

SIMPLEST_FIRST = ("LinearDiscriminant", "ExtraTrees")
STANDARD_ERRORS = 2


def choose_best(losses: Mapping[str, np.ndarray], architectures: Mapping[str, str], data: TrainingData) -> str:
    """The lowest loss wins. On recordings it must beat the baselines clearly, or the simplest of those does.

    Recorded validation cycles are near twins from a few groups, and a network has already picked its epoch on them.
    """
    lowest = min(losses, key=lambda name: losses[name].mean())
    if data.table.regime:
        return lowest
    units = tie_cycles(data.table, fewest_groups=3).labels[data.validation_positions]
    for baseline in SIMPLEST_FIRST:
        for name in sorted((n for n in losses if architectures[n] == baseline), key=lambda n: losses[n].mean()):
            if not is_clearly_positive(losses[name] - losses[lowest], units):
                return name
    return lowest


def is_clearly_positive(differences: np.ndarray, units: np.ndarray) -> bool:
    """Whether the mean lies far enough above zero, counting each unit of cycles as one observation."""
    residuals = pd.Series(differences - differences.mean()).groupby(units).sum()
    if len(residuals) < 2:
        return False
    standard_error = residuals.std() * np.sqrt(len(residuals)) / len(differences)
    return bool(differences.mean() > STANDARD_ERRORS * standard_error)
