"""The divisor of a class's logits that makes its probabilities mean what they say."""

import math

import numpy as np

from geardiag.inference.answers import softmax

TEMPERATURES = np.geomspace(0.05, 1e5, 400)


def fit_temperature(logits: np.ndarray, truth: np.ndarray) -> float:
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
