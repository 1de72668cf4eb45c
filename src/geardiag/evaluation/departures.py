"""Fit the detector of recorded cycles, and set its threshold on groups that it has not seen."""

from dataclasses import replace

import numpy as np
from scipy.stats import beta
from sklearn.cluster import KMeans

from geardiag.cycles.folds import can_be_folded, each_fold, k_folds
from geardiag.cycles.groups import independent_groups
from geardiag.evaluation.shares import Scores
from geardiag.inference.departures import BATCH, FAINTEST, LEVEL, Departures, Modes, describe
from geardiag.models.data import TrainingData

FOLDS = 10
CYCLES_PER_MODE = 40
MOST_MODES = 8
FEWEST_CYCLES = 10  # A smaller mode borrows its nearest neighbours.
LEAST_SPREAD = 0.01  # Within a mode, of the spread over all modes
OWN_VARIANCE = 0.1  # What each standard score may vary by on its own, however closely it followed the others
MOST_AXES = 128
TAIL_INDEX = 3  # Of the Pareto tail assumed past the strangest cycle
CONFIDENCE = 0.95


class Firmness(Scores):
    """What the threshold aims at, and how many false alarms it may give for want of cycles."""

    aim: float
    cycles: int
    groups: int  # As many as the cycles, where they have none

    def most(self, independent: int) -> float:
        """A bound on the true rate. That of the k-th largest of n scores follows a Beta(k, n + 1 − k)."""
        rank = max(1, int(self.aim * (independent + 1)))
        return float(beta.ppf(CONFIDENCE, rank, max(independent + 1 - rank, 1)))

    def __str__(self) -> str:
        grouped = f", or {self.most(self.groups):.0%} if the cycles of each of their {self.groups} groups are alike"
        too_few = f" To hold it takes {round(1 / self.aim) - 1} cycles, so it is extrapolated."
        return (
            f"The threshold of unfamiliar aims at {100 * self.aim:g}% false alarms. It rests on {self.cycles:,} "
            f"cycles, so with {CONFIDENCE:.0%} confidence the true rate is under {self.most(self.cycles):.1%}"
            f"{grouped if self.groups < self.cycles else ''}.{too_few if self.aim * (self.cycles + 1) < 1 else ''}"
        )


def fit_departures(data: TrainingData, false_alarms: float) -> tuple[Departures, Firmness, np.ndarray]:
    """Learn from the training cycles, of which at most that share pass the threshold when their fold is left out.

    The array has their anomaly scores when they were.
    """
    signals, (mean, deviation) = data.train.signals, data.scaling
    scale = np.where(np.ptp(signals, axis=(0, 2)) > 0, deviation, np.abs(mean).clip(1))
    copies, rng = [describe(signals, scale)], np.random.default_rng(0)
    if data.disturb:
        batches = (data.disturb(signals[start : start + BATCH], rng) for start in range(0, len(signals), BATCH))
        copies.append(np.concatenate([describe(batch, scale) for batch in batches]))
    statistics, table = np.stack(copies, axis=1), data.train_labels
    fold_of = k_folds(table, FOLDS, fewest_groups=2)
    if not can_be_folded(table.rows, fold_of):
        fold_of = np.arange(len(signals)) % FOLDS
    signs = np.empty((len(copies), len(signals), 3))
    for others, held in each_fold(table.rows, fold_of):
        modes = fit_modes(statistics[others if others.any() else held])
        signs[:, held] = [modes.signs(copy[held]).min(axis=0) for copy in copies]
    limits = np.quantile(signs, 1 - false_alarms, axis=(0, 1)).clip(1)
    detector = Departures(fit_modes(statistics), scale, limits, threshold=np.inf)
    by_copy = detector.combine(signs)
    threshold = max(1, *(rarely_passed(scores, false_alarms) for scores in by_copy))
    firmness = Firmness(aim=false_alarms, cycles=len(signals), groups=len(set(independent_groups(table, 2))))
    return replace(detector, threshold=threshold), firmness, by_copy[0] / threshold


def rarely_passed(scores: np.ndarray, rate: float) -> float:
    """What a fresh score passes at that rate or less. It passes the k-th largest of n with probability k / (n + 1).

    Where even the largest would be passed too often, the tail is extrapolated.
    """
    rank = rate * (len(scores) + 1)
    if rank >= 1:
        return float(np.sort(scores)[-int(rank)])
    return float(max(scores.max(), 1) / rank ** (1 / TAIL_INDEX))


def fit_modes(statistics: np.ndarray) -> Modes:
    """From (cycles, copies, channels, stretches, statistics). Modes are clusters of the levels."""
    count = np.clip(len(statistics) // CYCLES_PER_MODE, 1, MOST_MODES)
    points = np.concatenate(statistics)
    overall = points.std(axis=0)
    levels = (points / (overall + FAINTEST))[..., LEVEL].reshape(len(points), -1)
    distances = KMeans(min(count, len(np.unique(levels, axis=0))), n_init=1, random_state=0).fit_transform(levels)
    modes = []
    for mode, own in enumerate(distances.T):
        members = points[np.union1d(np.flatnonzero(distances.argmin(axis=1) == mode), own.argsort()[:FEWEST_CYCLES])]
        centre, spread = members.mean(axis=0), np.maximum(members.std(axis=0) + FAINTEST, LEAST_SPREAD * overall)
        scores = (members - centre) / spread
        modes.append((centre, spread, _axes(scores[..., LEVEL]), _axes(scores)))
    return Modes(*map(np.array, zip(*modes, strict=True)))


def _axes(scores: np.ndarray) -> np.ndarray:
    """The principal axes, each so long that `whitened` leaves the same variance along all of them."""
    flat = scores.reshape(len(scores), -1)
    _, sizes, axes = np.linalg.svd(flat, full_matrices=False)
    kept = np.sqrt(OWN_VARIANCE / (sizes**2 / len(flat) + OWN_VARIANCE))
    padded = np.zeros((min(MOST_AXES, flat.shape[1]), flat.shape[1]), np.float32)
    padded[: len(axes)] = (np.sqrt(1 - kept)[:, None] * axes)[: len(padded)]
    return padded
