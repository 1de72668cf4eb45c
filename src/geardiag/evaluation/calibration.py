"""Make probabilities and intervals mean what they say."""

import math
from collections.abc import Sequence

import numpy as np

from geardiag.inference.answers import in_order, softmax
from geardiag.inference.task import COVERAGE, Target, output_slices

TEMPERATURES = np.geomspace(0.05, 1e5, 400)


def calibrate(outputs: np.ndarray, labels: np.ndarray, targets: Sequence[Target]) -> dict[str, float]:
    return {
        target.name: (_temperature if target.is_class else _conformal_margin)(outputs[:, part], truth)
        for target, part, truth in zip(targets, output_slices(targets), labels.T, strict=True)
        if target.width
    }


def _temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    """The lowest log loss among those that leave some doubt: n cycles without an error justify 1 − 1/n, not certainty.

    Each cycle's loss is bounded, so that a few with huge logits cannot flatten all the others.
    """
    doubt = 1 / (len(truth) + 2)

    def loss(temperature: float) -> float:
        chances = softmax(logits / temperature)
        if 1 - chances.max(axis=1).mean() < doubt:
            return math.inf
        return -np.log(chances[np.arange(len(truth)), truth.astype(int)] + doubt / 10).sum()

    return float(min(TEMPERATURES, key=loss))


def _conformal_margin(quantiles: np.ndarray, truth: np.ndarray) -> float:
    """Conformalised quantile regression. A factor would instead shrink the wide intervals of stalled gears most."""
    low, _, high = in_order(quantiles)
    misses = np.sort(np.maximum(low - truth, truth - high))
    return float(misses[min(len(misses), math.ceil((len(misses) + 1) * COVERAGE)) - 1])
