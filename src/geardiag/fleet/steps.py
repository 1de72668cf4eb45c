"""What is no gradual wear in a size's history: a stray estimate, or a sudden step."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

STRAY = 5  # Deviations from the running median
LEAST_SCATTER = 0.15  # Of the deviation that the model's interval implies
NEARBY = 21  # Cycles, whose scatter counts where it is more than usual
STEP_SIGNIFICANCE = RISE_SIGNIFICANCE = 6  # They are high because they are tested anew after every cycle.
BESIDE_A_STEP = 12  # Cycles on each side, against whose line it stands out
SUSPECTS = 5  # The largest jumps, which are tried
SUDDEN = 3  # Times the usual jump beside it


class Step(NamedTuple):
    position: int  # Of the first estimate after it
    size: float


def scatter_of(wear: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Each estimate's deviation from cycle to cycle, in proportion to the one that the model gives it."""
    if len(wear) < 3:
        return deviations
    jumps = np.diff(wear) / np.hypot(deviations[1:], deviations[:-1])
    sizes = 1.48 * np.abs(jumps - np.median(jumps))
    nearby = median_filter(np.append(sizes, np.median(sizes[-NEARBY // 2 :])), NEARBY, mode="mirror")
    return deviations * nearby.clip(max(np.median(sizes), LEAST_SCATTER))


def has_risen(wear: np.ndarray, scatter: np.ndarray, least: float) -> bool:
    """Whether the latest estimates lie surely above the earliest, and by at least that much."""
    early = len(wear) // 3
    for late in {min(count, early) for count in (4, 8, 16, 32, early)}:
        before = slice(max(early, min(len(wear) // 2, len(wear) - 2 * late)))
        rise = wear[-late:].mean() - wear[before].mean()
        if rise > max(least, RISE_SIGNIFICANCE * np.sqrt((scatter[before] ** 2).mean() * (1 / late + 1 / before.stop))):
            return True
    return False


def strays(wear: np.ndarray, scatter: np.ndarray) -> np.ndarray:
    """By estimate, whether it lies far from its neighbours. At the ends it takes a second one to be believed."""
    if len(wear) < 5:
        return np.zeros(len(wear), bool)
    smooth = median_filter(wear, 5, mode="nearest")
    for end, inner, further in ((0, 1, 2), (-1, -2, -3)):  # Tukey's rule for end points
        smooth[end] = np.median([wear[end], smooth[inner], 3 * smooth[inner] - 2 * smooth[further]])
    return np.abs(wear - smooth) > STRAY * scatter


def clearest_step(ages: np.ndarray, wear: np.ndarray, scatter: np.ndarray, least: float) -> Step | None:
    """The step of at least that size that stands out most from the line through the estimates around it."""
    jumps, found = np.diff(wear), []
    for position in 1 + np.argsort(-np.abs(jumps))[:SUSPECTS]:
        near = np.arange(max(position - BESIDE_A_STEP, 0), min(position + BESIDE_A_STEP, len(wear)))
        if abs(jumps[position - 1]) < least / 2 or len(near) < 6:
            continue
        terms = np.column_stack([near >= position, ages[near] - ages[position], np.ones(len(near))])
        terms, seen = terms / scatter[near, None], wear[near] / scatter[near]
        inverse = np.linalg.pinv(terms.T @ terms)
        size, slope, _ = fitted = inverse @ terms.T @ seen
        error = np.sqrt(inverse[0, 0] * max(((seen - terms @ fitted) ** 2).sum() / (len(near) - 3), 1))
        is_sudden = abs(size) > SUDDEN * abs(slope) * np.median(np.diff(ages[near]))
        if abs(size) > max(least, STEP_SIGNIFICANCE * error) and is_sudden:
            found.append((abs(size) / error, Step(int(position), float(size))))
    return max(found)[1] if found else None
