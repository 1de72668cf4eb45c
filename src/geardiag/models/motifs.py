"""Learn the short windows that the training cycles are made of."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans

from geardiag.inference.motifs import BLOCKS_IN_WINDOW, Motifs, nearest_centre, noise_level, windows

MOST_MOTIFS = 192
CYCLES_PER_MOTIF = 12
CLUSTERED = 30_000  # Windows
CALM = 0.01  # The deviation added to each window's own, which weighs its chance to be clustered
LEAST_SPREAD = 1.5e-4
WITHIN_REACH = 0.99


def fit_motifs(batches: Sequence[np.ndarray], scale: np.ndarray, most_noise: float) -> Motifs:
    """From batches of framed cycles. Every other batch shapes the motifs, and the rest show how far new ones lie."""
    rng, scale = np.random.default_rng(0), scale.astype(np.float32)
    points = np.concatenate([np.concatenate(windows(each / scale[:, None]), dtype=np.float32) for each in batches[::2]])
    # Most windows are calm, and would leave no motifs for the brief moments that set a machine apart.
    weights = points.reshape(len(points), -1, BLOCKS_IN_WINDOW).std(axis=2, dtype=float).max(axis=1) + CALM
    sample = points[rng.choice(len(points), CLUSTERED, p=weights / weights.sum())]
    count = np.clip(sum(map(len, batches[::2])) // CYCLES_PER_MOTIF, 1, MOST_MOTIFS)
    centres = KMeans(count, n_init=1, max_iter=20, random_state=0).fit(sample).cluster_centers_
    nearest = np.concatenate([nearest_centre(part, centres) for part in np.array_split(points, len(batches))])
    members = [points[nearest == motif] for motif in np.flatnonzero(np.bincount(nearest) > 2 * points.shape[1])]
    variances, axes = np.linalg.eigh(np.array([np.cov(each.T) for each in members]))
    typical_noise = np.median(np.concatenate([noise_level(each / scale[:, None]) for each in batches[::2]]))
    motifs = Motifs(
        scale=scale,
        centres=np.array([each.mean(axis=0) for each in members]),
        axes=axes.astype(np.float32),
        variances=variances.clip(0) + LEAST_SPREAD**2,
        reach=np.ones(len(members)),
        noise=np.array([typical_noise, most_noise]),
    )
    nearest, squares = map(np.concatenate, zip(*map(motifs.measure, batches[1::2]), strict=True))
    reach = [np.quantile(np.append(squares[nearest == motif], 1), WITHIN_REACH) for motif in range(len(members))]
    return replace(motifs, reach=np.maximum(reach, 1))
