"""Fit the detector of unfamiliar cycles, on familiar ones alone."""

from dataclasses import replace

import numpy as np

from geardiag.inference.novelty import Novelty, outline
from geardiag.training.augment import Disturbance


def fit_novelty(
    train: np.ndarray,
    calibration: np.ndarray,
    disturb: Disturbance,
    seed: int,
    labels: np.ndarray | None = None,
) -> Novelty:
    rng = np.random.default_rng(seed)
    outlines = outline(disturb(train[rng.permutation(len(train))[:2000]], rng))
    variances, axes = np.linalg.eigh(np.cov(outlines.T))
    novelty = Novelty(
        outlines.mean(axis=0), axes / np.sqrt(variances + 1e-3 * variances.mean() + 1e-12), np.inf
    )
    return replace(novelty, threshold=float(np.quantile(novelty.score(disturb(calibration, rng)), 0.995)))
