"""Make probabilities and intervals mean what they say."""

import math
from collections.abc import Sequence

import numpy as np

from geardiag.inference.answers import COVERAGE, softmax, spread
from geardiag.inference.task import Target, output_slices

TEMPERATURES = np.geomspace(0.05, 1e5, 400)


def calibrate(outputs: np.ndarray, labels: np.ndarray, targets: Sequence[Target]) -> dict[str, float]:
    return {
        target.name: (_temperature if target.is_class else _conformal_margin)(outputs[:, part], truth)
        for target, part, truth in zip(targets, output_slices(targets), labels.T, strict=True)
    }


def _temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    """With Platt's softened labels: n cycles without an error justify about 1 − 1/n, not certainty.

    Each cycle's loss is bounded, so that a few with huge logits cannot flatten all the others.
    """
    correct = np.eye(logits.shape[1], dtype=bool)[truth.astype(int)]
    runner_up = np.where(correct, -np.inf, logits).argmax(axis=1)
    doubt = 1 / (len(truth) + 2)
    soft = (1 - doubt) * correct + doubt * np.eye(logits.shape[1])[runner_up]
    losses = [-(soft * np.log(softmax(logits / each) + doubt / 10)).sum() for each in TEMPERATURES]
    return float(TEMPERATURES[np.argmin(losses)])


def _conformal_margin(quantiles: np.ndarray, truth: np.ndarray) -> float:
    """Conformalised quantile regression. A factor would instead shrink the wide intervals of stalled gears most."""
    middle, below, above = spread(quantiles)
    misses = np.sort(np.maximum(middle - below - truth, truth - middle - above))
    return float(misses[min(len(misses), math.ceil((len(misses) + 1) * COVERAGE)) - 1])
