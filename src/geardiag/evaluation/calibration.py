"""Make probabilities and intervals mean what they say."""

import math
from collections.abc import Sequence

import numpy as np

from geardiag.inference.answers import Answers, NumberAnswers, in_order
from geardiag.inference.manifest import Shortfalls
from geardiag.inference.task import COVERAGE, Target, output_slices
from geardiag.models.temperature import fit_temperature

KNOTS = 41  # Over a number's span
FEWEST_NEAR = 40  # Cycles, for a knot
DOUBT = 0.3  # The weight of the errors' variance against a shortfall's square


def calibrate(outputs: np.ndarray, labels: np.ndarray, targets: Sequence[Target]) -> dict[str, float]:
    return {
        target.name: (fit_temperature if target.is_class else _conformal_margin)(outputs[:, part], truth)
        for target, part, truth in zip(targets, output_slices(targets), labels.T, strict=True)
        if target.width
    }


def shortfalls(answers: Sequence[Answers], labels: np.ndarray) -> Shortfalls:
    """For each number: typical estimates, and by how much the truth exceeds each, all in wear.

    A model takes a faint sign of wear for a healthy part. Followed over time, such a part would seem to wear late and
    fast. The cycles are sorted by their truth, so this is not the error to expect of any one estimate.
    """
    curves = {}
    for each, truths in zip(answers, labels.T, strict=True):
        if isinstance(each, NumberAnswers) and (shown := ~each.hidden).sum() >= 10 * FEWEST_NEAR:
            knots = [_shortfall_near(at, truths[shown], each.middle[shown]) for at in np.linspace(0, 1, KNOTS)]
            estimates, excess = np.array(knots, float).T.round(4)
            curves[each.target.name] = [np.maximum.accumulate(estimates).tolist(), excess.tolist()]
    return curves


def _shortfall_near(wear: float, truths: np.ndarray, estimates: np.ndarray) -> tuple[float, float]:
    distances = np.abs(truths - wear)
    near = np.argsort(distances)[: max(FEWEST_NEAR, np.count_nonzero(distances < 0.5 / (KNOTS - 1)))]
    errors = truths[near] - estimates[near]
    excess, spread = max(np.median(errors), 0), 1.48 * np.median(np.abs(errors - np.median(errors)))
    excess *= excess**2 / (excess**2 + DOUBT * spread**2 + 1e-12)
    return np.median(truths[near]) - excess, excess


def _conformal_margin(quantiles: np.ndarray, truth: np.ndarray) -> float:
    """Conformalised quantile regression. A factor would instead shrink the wide intervals of stalled gears most."""
    low, _, high = in_order(quantiles)
    misses = np.sort(np.maximum(low - truth, truth - high))
    return float(misses[min(len(misses), math.ceil((len(misses) + 1) * COVERAGE)) - 1])
