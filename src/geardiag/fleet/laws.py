"""Which laws of wear explain a size's history, and how well.

Wear is a level, plus a rise that follows one of many laws, plus a random walk. An estimate adds scatter, and a
distortion that changes slowly as the part wears. Each law, with each strength of the walk and of the distortion, is a
Bayesian linear model. Time runs from 0 at the history's start to 1 now, and higher is always worse.
"""

from typing import NamedTuple

import numpy as np

BINS = 40  # Into which a longer history is averaged
# The walk's deviation over the history as a share of the rise, and the distortion's as a share of the stated one
WALKS, DISTORTIONS = (each.ravel() for each in np.meshgrid([0, 0.04, 0.08, 0.15, 0.3], [0.15, 0.5, 1.2]))
NOISE_PRIOR = np.outer([0.5, 0.3, 0.2], [0.5, 0.15, 0.2, 0.12, 0.03]).ravel()
DISTORTION_LASTS = 0.25  # Of the history
POWERS = np.array([1, 0.25, 0.6, 1.25, 1.5, 2, 2.5, 3, 4])
GROWTHS = np.array([0.5, 1, 1.5, 2, 3, 4, 6])  # Of exponential wear, over the history
ONSETS = np.array([0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.87, 0.93])  # Of wear that starts late, linear or quadratic
LAW_PRIOR = np.concatenate([[0.4], [0.02] * 2, [0.2 / 6] * 6, [0.2 / 7] * 7, [0.16 / 16] * 16])
PRIOR_CYCLES = 4  # The weight of the scatter that was measured between neighbours


class Posterior(NamedTuple):
    """Each model's fit, as arrays of (kinds of noise, laws). Wear is in deviations of a typical estimate."""

    chance: np.ndarray
    rise: np.ndarray  # Over the history
    rise_error: np.ndarray
    base: np.ndarray  # The wear now is `base + share × rise`, give or take `now_error`.
    share: np.ndarray
    now_error: np.ndarray
    walk: np.ndarray  # Its deviation over the length of the history
    freedom: int  # The degrees of freedom of these errors


def laws(time: np.ndarray) -> np.ndarray:
    """(laws, times): each rises from 0 at time 0 to 1 at time 1."""
    late = ((time - ONSETS[:, None]) / (1 - ONSETS[:, None])).clip(0)
    growing = np.expm1((GROWTHS[:, None] * time).clip(max=60)) / np.expm1(GROWTHS[:, None])
    return np.vstack([time ** POWERS[:, None], growing, late, late**2])


def fit_laws(time: np.ndarray, wear: np.ndarray, scatter: np.ndarray, stated: np.ndarray) -> Posterior:
    """Fit every model by generalised least squares, and krige the wear now."""
    edges = np.linspace(0, len(time), min(BINS, len(time)), endpoint=False).astype(int)
    weights = np.add.reduceat(scatter**-2, edges)
    by_cycle = np.vstack([time, stated, wear, laws(time)])
    time, stated, wear, *rises = np.add.reduceat(by_cycle / scatter**2, edges, axis=1) / weights
    walks = (WALKS * np.ptp(np.convolve(wear, np.ones(3) / 3, "valid")))[:, None] ** 2
    lower = np.linalg.cholesky(_slow_covariances(time, stated, walks) + np.diag(1 / weights))
    white = np.linalg.solve(lower, np.array([time, np.ones_like(time), wear, *rises]).T[None]).swapaxes(1, 2)
    # `shared` is the covariance of the walk now with each bin.
    shared, level, seen, shapes = walks[..., None] * white[:, :1], white[:, 1:2], white[:, 2:3], white[:, 3:]

    level_norm = _dot(level, level)
    seen_left, shapes_left = (x - (_dot(x, level) / level_norm)[..., None] * level for x in (seen, shapes))
    shape_norm, freedom = _dot(shapes_left, shapes_left).clip(1e-12), len(time) - 2 + PRIOR_CYCLES
    rise = _dot(shapes_left, seen_left) / shape_norm
    variance = (_dot(seen_left, seen_left) - rise**2 * shape_norm + PRIOR_CYCLES) / freedom

    evidence = -np.log(np.diagonal(lower, axis1=1, axis2=2)).sum(axis=1, keepdims=True)
    evidence = evidence - np.log(level_norm * shape_norm) / 2 - freedom * np.log(variance) / 2
    chance = np.exp(evidence - evidence.max()) * NOISE_PRIOR[:, None] * LAW_PRIOR * (shape_norm > 1e-6)

    unexplained = 1 - _dot(shared, level)
    kriging = shared + (unexplained / level_norm)[..., None] * level
    return Posterior(
        chance=chance / chance.sum(),
        rise=rise,
        rise_error=np.sqrt(variance / shape_norm),
        base=np.broadcast_to(_dot(kriging, seen), rise.shape),
        share=1 - _dot(kriging, shapes),
        now_error=np.sqrt(variance * (walks - _dot(shared, shared) + unexplained**2 / level_norm).clip(0)),
        walk=np.sqrt(variance * walks),
        freedom=freedom,
    )


def _slow_covariances(time: np.ndarray, stated: np.ndarray, walks: np.ndarray) -> np.ndarray:
    """(kinds of noise, bins, bins): those of the walk and the distortion."""
    distortion = np.outer(stated, stated) * np.exp(-((np.subtract.outer(time, time) / DISTORTION_LASTS) ** 2) / 2)
    return walks[..., None] * np.minimum.outer(time, time) + DISTORTIONS[:, None, None] ** 2 * distortion


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b).sum(axis=-1)
