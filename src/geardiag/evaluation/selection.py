"""Choose the model to register from recordings, by its answers for groups that it did not learn from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import t

from geardiag.models.kind import Kind

CONFIDENCE = 0.975
NEGLIGIBLE_LEAD = 0.01  # In loss, where it is about a point of probability on the right answer


@dataclass(frozen=True)
class Entrant:
    """A model's calibrated answers out of fold, for every cycle outside the test split."""

    kind: Kind
    losses: np.ndarray  # By cycle
    errors: float


def choose_best(entrants: Mapping[str, Entrant], fold_of: np.ndarray) -> str:
    """The one with the fewest errors, but a mixture yields only to one that clearly has a lower loss too.

    The best of several on a few groups is often just the luckiest. A tie goes to one that cannot extrapolate,
    because others answer wildly for a group unlike those they know.
    """
    ranked = sorted(entrants, key=lambda name: (entrants[name].errors, entrants[name].kind.extrapolates))
    mixture = next((name for name in ranked if entrants[name].kind.pools), ranked[0])
    rivals = (name for name in ranked[: ranked.index(mixture)] if entrants[name].errors < entrants[mixture].errors)
    return next((n for n in rivals if leads_clearly(entrants[mixture].losses - entrants[n].losses, fold_of)), mixture)


def leads_clearly(lead: np.ndarray, fold_of: np.ndarray) -> bool:
    """Whether a lead by cycle is beyond chance. Each fold is one observation, as its cycles are near-duplicates."""
    residuals = pd.Series(lead - lead.mean()).groupby(fold_of).sum()
    standard_error = residuals.std() * np.sqrt(len(residuals)) / len(lead)
    return bool(lead.mean() > max(t.ppf(CONFIDENCE, len(residuals) - 1) * standard_error, NEGLIGIBLE_LEAD))
