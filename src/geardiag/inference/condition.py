"""The condition of a machine whose parts are each sized: the part that is furthest past its limit, if any is."""

import numpy as np

FIVE_PERCENT = np.log(19)  # Where the logistic curve leaves that much beyond it
NARROWEST = 1e-3  # Of a span


def condition_probabilities(low: np.ndarray, middle: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(cycles, 1 + parts): the chance that no part is past its limit, then that each is the furthest.

    The arguments are (cycles, parts): the estimates and their 90% intervals, as shares of the span past the limit.
    The likeliest condition is always the one that the estimates give.
    """
    low, middle, high = (np.pad(each, ((0, 0), (1, 0))) for each in (low, middle, high))  # The limits compete too.
    furthest = np.arange(middle.shape[1]) == middle.argmax(axis=1)[:, None]
    # Each rival's odds of passing the furthest, if their errors are logistic and independent
    spread = np.hypot(high - middle, (middle - low)[furthest][:, None]).clip(NARROWEST) / FIVE_PERCENT
    odds = np.where(furthest, 1, np.exp((middle - middle[furthest][:, None]) / spread).clip(max=0.999))
    return odds / odds.sum(axis=1, keepdims=True)
