"""Learn the short stretches that the training cycles are made of."""

from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans

from geardiag.inference.motifs import BLOCKS_IN_STRETCH, Motifs, nearest_centre, noise_level, stretches

MOST_MOTIFS = 192
CYCLES_PER_MOTIF = 12
CLUSTERED = 30_000  # Stretches
CALM = 0.01  # The deviation added to each stretch's own, which weighs its chance to be clustered
LEAST_SPREAD = 1.5e-4
USUAL_SHARE = 0.99


def fit_motifs(batches: list[np.ndarray], most_noise: float, rng: np.random.Generator) -> Motifs:
    """From batches of scaled cycles. Every other batch shapes the motifs, and the rest show how far fresh ones lie."""
    shaping, fresh = batches[::2], batches[1::2]
    points = np.concatenate([np.concatenate(stretches(batch), dtype=np.float32) for batch in shaping])
    # Most stretches are calm, and would leave no motifs for the brief moments that set a machine apart.
    weights = points.reshape(len(points), -1, BLOCKS_IN_STRETCH).std(axis=2, dtype=float).max(axis=1) + CALM
    sample = points[rng.choice(len(points), CLUSTERED, p=weights / weights.sum())]
    count = np.clip(sum(map(len, shaping)) // CYCLES_PER_MOTIF, 1, MOST_MOTIFS)
    centres = KMeans(count, n_init=1, max_iter=20, random_state=rng.integers(2**32)).fit(sample).cluster_centers_
    nearest = np.concatenate([nearest_centre(part, centres) for part in np.array_split(points, len(shaping))])
    members = [points[nearest == motif] for motif in np.flatnonzero(np.bincount(nearest) > 2 * points.shape[1])]
    variances, axes = np.linalg.eigh(np.array([np.cov(each.T) for each in members]))
    motifs = Motifs(
        centres=np.array([each.mean(axis=0) for each in members]),
        axes=axes.astype(np.float32),
        variances=variances.clip(0) + LEAST_SPREAD**2,
        usual=np.ones(len(members)),
        usual_noise=float(np.median(np.concatenate([noise_level(batch) for batch in shaping]))),
        most_noise=most_noise,
    )
    nearest, squares = map(np.concatenate, zip(*map(motifs.measure, fresh), strict=True))
    usual = [np.quantile(np.append(squares[nearest == motif], 1), USUAL_SHARE) for motif in range(len(members))]
    return replace(motifs, usual=np.maximum(usual, 1))
