"""Make probabilities and intervals mean what they say."""

import math
from collections.abc import Sequence

import numpy as np

from geardiag.inference.answers import in_order
from geardiag.inference.task import COVERAGE, Target, output_slices
from geardiag.models.temperature import fit_temperature


def calibrate(outputs: np.ndarray, labels: np.ndarray, targets: Sequence[Target]) -> dict[str, float]:
    return {
        target.name: (fit_temperature if target.is_class else _conformal_margin)(outputs[:, part], truth)
        for target, part, truth in zip(targets, output_slices(targets), labels.T, strict=True)
        if target.width
    }


def _conformal_margin(quantiles: np.ndarray, truth: np.ndarray) -> float:
    """Conformalised quantile regression. A factor would instead shrink the wide intervals of stalled gears most."""
    low, _, high = in_order(quantiles)
    misses = np.sort(np.maximum(low - truth, truth - high))
    return float(misses[min(len(misses), math.ceil((len(misses) + 1) * COVERAGE)) - 1])
