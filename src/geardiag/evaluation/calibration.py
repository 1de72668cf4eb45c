"""Make probabilities and intervals mean what they say."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from geardiag.inference.answers import COVERAGE, spread
from geardiag.inference.task import Target, output_slices


def calibrate(outputs: np.ndarray, labels: np.ndarray, targets: Sequence[Target]) -> dict[str, float]:
    return {
        target.name: (_temperature if target.is_class else _conformal_factor)(outputs[:, part], truth)
        for target, part, truth in zip(targets, output_slices(targets), labels.T, strict=True)
    }


def _temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    """With Platt's softened labels: n cycles without an error justify about 1 − 1/n, not certainty."""
    correct = np.eye(logits.shape[1], dtype=bool)[truth.astype(int)]
    runner_up = np.where(correct, -np.inf, logits).argmax(axis=1)
    doubt = 1 / (len(truth) + 2)
    soft = (1 - doubt) * correct + doubt * np.eye(logits.shape[1])[runner_up]

    def loss(log_temperature: float) -> float:
        return -(soft * log_softmax(logits.astype(np.float64) / math.exp(log_temperature), axis=1)).sum()

    return math.exp(minimize_scalar(loss, bounds=(-3, 12), method="bounded").x)


def _conformal_factor(quantiles: np.ndarray, truth: np.ndarray) -> float:
    """Conformalised quantile regression, scaling each cycle's own spread so that wide stays wide."""
    middle, below, above = spread(quantiles)
    misses = np.sort(np.maximum((middle - truth) / below, (truth - middle) / above))
    return float(misses[min(len(misses), math.ceil((len(misses) + 1) * COVERAGE)) - 1])
