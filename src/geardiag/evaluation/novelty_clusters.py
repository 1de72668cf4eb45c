"""Fit Gaussian clusters to the features of cycles, with spreads that hold for fresh cycles."""

import numpy as np
from sklearn.cluster import KMeans

from geardiag.inference.novelty import Clusters, squares_along

RANK = 40  # The most axes of a cluster
FOLDS = 5
FEWEST_CYCLES = 10  # A smaller cluster borrows its nearest neighbours
RAREST_SHARE = 0.015
REFITS = 2
LEAST_SPREAD = 2.5e-4  # Of a channel's scale


def fit_clusters(features: np.ndarray, count: int, seed: int) -> Clusters:
    """`features` is (cycles, copies, features), where the copies of a cycle differ by a shift."""
    cycles, copies, _ = features.shape
    points = features.reshape(cycles * copies, -1)
    source = np.arange(cycles).repeat(copies)
    groups = _group(points, source, count, seed)
    return Clusters(
        centres=np.stack([points[group].mean(axis=0) for group in groups]),
        axes=np.stack([_principal_axes(points[group]) for group in groups]),
        variances=np.stack([_held_out_variances(points[group], source[group]) for group in groups]),
    )


def fit_bulk(features: np.ndarray, seed: int) -> Clusters:
    """One Gaussian, refitted without the rarest cycles, which would stretch it over unknown ground."""
    cycles = len(features)
    bulk = fit_clusters(features, 1, seed)
    for _ in range(REFITS):
        order = np.argsort(bulk.distance(features, np.zeros(cycles)), kind="stable")
        bulk = fit_clusters(features[np.sort(order[: cycles - int(RAREST_SHARE * cycles)])], 1, seed)
    return bulk


def _group(points: np.ndarray, source: np.ndarray, count: int, seed: int) -> list[np.ndarray]:
    """The indices of each cluster's points."""
    count = min(count, len(np.unique(points, axis=0)))
    distances = KMeans(count, n_init=1, max_iter=30, random_state=seed).fit_transform(points)
    nearest = distances.argmin(axis=1)
    groups = []
    for cluster in np.unique(nearest):
        order = np.argsort(distances[:, cluster], kind="stable")
        firsts = np.sort(np.unique(source[order], return_index=True)[1])
        neighbours = order[: firsts[:FEWEST_CYCLES][-1] + 1]
        groups.append(np.union1d(np.flatnonzero(nearest == cluster), neighbours))
    return groups


def _principal_axes(points: np.ndarray) -> np.ndarray:
    offsets = points - points.mean(axis=0)
    return np.linalg.eigh(offsets.T @ offsets).eigenvectors[:, ::-1][:, :RANK]


def _held_out_variances(points: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Points lie closer to axes fitted on them than fresh ones do, so each is measured against the others'.

    A fold is a run of consecutive cycles, because recordings made together resemble each other.
    """
    cycles = np.unique(source)
    squares = []
    for fold in np.array_split(cycles, min(FOLDS, len(cycles))):
        held = np.isin(source, fold)
        others = points[~held]
        squares.append(squares_along(points[held] - others.mean(axis=0), _principal_axes(others)))
    variances = np.concatenate(squares).mean(axis=0)
    variances[-1] /= max(points.shape[1] - RANK, 1)
    # Minor axes swap places between folds, so none may be narrower than a later one.
    return np.maximum.accumulate(variances[::-1])[::-1] + LEAST_SPREAD**2
