"""Make probabilities and intervals mean what they say."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from geardiag.inference.answers import Answers, NumberAnswers, in_order, softmax
from geardiag.inference.manifest import BiasCorrection
from geardiag.inference.task import COVERAGE, Target, output_slices

TEMPERATURES = np.geomspace(0.05, 1e5, 400)
KNOTS = 41  # Over a number's span
FEWEST_NEAR = 40  # Cycles, for a knot
CLEARLY_SOUND = 0.8  # Of a part's limit
FEWEST_MIX_UPS, MIX_UP_SHARE = 3, 0.002  # Of all the cycles
DOUBT = 0.3  # The weight of the errors' variance against a bias's square


@dataclass(frozen=True)
class Calibrated:
    """What a model learns of its own errors."""

    calibration: dict[str, float]
    bias_correction: BiasCorrection = field(default_factory=dict)
    look_alikes: dict[str, list[str]] = field(default_factory=dict)


def calibrate(outputs: np.ndarray, labels: np.ndarray, targets: Sequence[Target]) -> dict[str, float]:
    return {
        target.name: (fit_temperature if target.is_class else _conformal_margin)(outputs[:, part], truth)
        for target, part, truth in zip(targets, output_slices(targets), labels.T, strict=True)
        if target.width
    }


def fit_temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    """The divisor of a class's logits with the lowest log loss, among those that leave some doubt.

    n cycles without an error justify 1 − 1/n, and not certainty. Each cycle's loss is bounded, so that a few with
    huge logits cannot flatten all the others.
    """
    doubt = 1 / (len(truth) + 2)

    def loss(temperature: float) -> float:
        chances = softmax(logits / temperature)
        if 1 - chances.max(axis=1).mean() < doubt:
            return math.inf
        return -np.log(chances[np.arange(len(truth)), truth.astype(int)] + doubt / 10).sum()

    return float(min(TEMPERATURES, key=loss))


def bias_correction(answers: Sequence[Answers], labels: np.ndarray) -> BiasCorrection:
    """For each number: typical estimates, and by how much the truth exceeds each, all in wear.

    A model takes a faint sign of wear for a healthy part. Followed over time, such a part would seem to wear late and
    fast. The cycles are sorted by their truth, so this is not the error to expect of any one estimate.
    """
    curves = {}
    for each, truths in zip(answers, labels.T, strict=True):
        if isinstance(each, NumberAnswers) and (shown := ~each.hidden).sum() >= 10 * FEWEST_NEAR:
            knots = [_bias_near(at, truths[shown], each.middle[shown]) for at in np.linspace(0, 1, KNOTS)]
            estimates, excess = np.array(knots, float).T.round(4)
            curves[each.target.name] = [np.maximum.accumulate(estimates).tolist(), excess.tolist()]
    return curves


def look_alikes(answers: Sequence[Answers], labels: np.ndarray, parts: Collection[str]) -> dict[str, list[str]]:
    """For each part, the others that it is mixed up with: one is named though sound, while the other goes unnamed."""
    wrongly_named, unnamed = {}, {}
    for each, truths in zip(answers, labels.T, strict=True):
        if isinstance(each, NumberAnswers) and each.target.name in parts:
            limit = each.target.to_wear(each.target.limit)
            wrongly_named[each.target.name] = (each.middle > limit) & (truths < CLEARLY_SOUND * limit)
            unnamed[each.target.name] = (each.verdicts != "fault") & (truths > limit)

    def mix_ups(one: str, other: str) -> int:
        return int((wrongly_named[one] & unnamed[other]).sum() + (wrongly_named[other] & unnamed[one]).sum())

    least = max(FEWEST_MIX_UPS, MIX_UP_SHARE * len(labels))
    found = {one: [other for other in unnamed if other != one and mix_ups(one, other) >= least] for one in unnamed}
    return {name: others for name, others in found.items() if others}


def _bias_near(wear: float, truths: np.ndarray, estimates: np.ndarray) -> tuple[float, float]:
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
