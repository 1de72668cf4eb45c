"""Fit the detector of unfamiliar cycles, and set its limits on cycles that it has not seen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import beta
from sklearn.covariance import ledoit_wolf_shrinkage

from geardiag.cycles.folds import can_be_folded, each_fold, k_folds
from geardiag.cycles.table import CycleTable
from geardiag.inference.detector import (
    NEIGHBOURS,
    Detector,
    levels,
    nearest,
    noise_by_channel,
    squared_distances,
    statistics,
)
from geardiag.inference.differences import profiles
from geardiag.inference.motifs import Motifs
from geardiag.models.augment import Disturbance, add_noise, shift
from geardiag.models.data import TrainingData
from geardiag.models.motifs import fit_motifs

MOST_CYCLES = 3000  # That are kept as references, and that set the limits
FEWEST_FOR_MOTIFS, MOST_FOR_MOTIFS = 1000, 5000  # Cycles
MOST_HEALTHY = 200  # Cycles, against which differences are told
AT_ONCE = 128  # Cycles
QUIET_SHARE = 0.1  # Of the training cycles, which lie below the least noise
FOLDS = 10
CONSTANT, LEAST_CHANGE = 1e-5, 1e-3  # Of a channel's deviation. A statistic that never varied may vary by the second.
LEAST_SCATTER = 0.01  # Of a statistic's deviation
LEAST_SHRINKAGE = 1e-4
TAIL_INDEX = 3  # Of the Pareto tail that is assumed past the largest term
STRAY_RATIO, STRAY_SHARE, FEWEST_FOR_STRAYS = 5, 0.02, 25
CONFIDENCE = 0.95


def fit_detector(data: TrainingData) -> tuple[Detector, np.ndarray | None]:
    """The detector of the training cycles, whose limits are still to be set.

    Where cycles are scarce, it comes with each one's terms when its fold was left out, as (copies, cycles, terms).
    """
    rng, count = np.random.default_rng(0), len(data.train_positions)
    chosen = np.arange(count) if data.sort.has_scarce_cycles else _some(count, rng)
    by_batch = [_statistics_of_copies(batch, data, rng) for batch in _batches(data, data.train_positions[chosen])]
    copies = np.concatenate(by_batch, axis=1)  # (copies, cycles, channels, segments, statistics)
    deviations = np.sqrt((copies[0, :, :, 0, 3] ** 2).mean(axis=0) + copies[0, :, :, 0, 0].var(axis=0))
    magnitudes = np.abs(copies[0, 0, :, 0, 0]).clip(1)
    scale = np.where(deviations > 1e-7 * magnitudes, deviations, magnitudes)  # By channel
    healthy = profiles(data.healthiest(MOST_HEALTHY))
    detector = _fit(copies, scale, data.shift, healthy)
    if not data.sort.has_scarce_cycles:
        noise = np.concatenate([*map(noise_by_channel, _batches(data, data.train_positions[chosen]))])
        return replace(detector, least_noise=np.quantile(noise, QUIET_SHARE, axis=0), motifs=_motifs(data, rng)), None
    table, terms = data.train_labels, np.empty((*copies.shape[:2], len(detector.limits)))
    fold_of = k_folds(table, FOLDS, fewest_groups=2)
    if not can_be_folded(table.rows, fold_of):
        fold_of = np.arange(count) % FOLDS
    for others, own in each_fold(table.rows, fold_of):
        without = _fit(copies[:, others if others.any() else own], scale, data.shift, healthy)
        terms[:, own] = [without.terms_of_statistics(copy[own]) for copy in copies]
    return detector, terms


def terms_when_disturbed(detector: Detector, data: TrainingData, table: CycleTable) -> np.ndarray:
    """(copies, cycles, terms) for other cycles: as they are, and as disturbed as `augment` allows."""
    rng = np.random.default_rng(0)
    by_batch = [
        [detector.terms(copy) for copy in _extremes(batch, data.disturb, rng)]
        for batch in _batches(data, _some(len(table), rng), table)
    ]
    return np.concatenate(by_batch, axis=1)


def with_limits(detector: Detector, terms: np.ndarray, false_alarms: float) -> Detector:
    """The detector that flags at most that share of cycles like these (copies, cycles, terms), in any of the copies.

    Each term is first scaled by its own rare values, so a few odd cycles in one cannot blind the others.
    """
    if terms.shape[1] < FEWEST_FOR_STRAYS:  # One odd cycle among so few may be typical. It counts, but within bounds.
        second_largest = np.sort(terms, axis=1)[:, -2:].min(axis=1, keepdims=True)
        terms = terms.clip(max=STRAY_RATIO * second_largest.clip(1))
    rare = 1 - false_alarms / terms.shape[2]
    by_copy = [[np.quantile(_without_strays(term), rare, method="higher") for term in copy.T] for copy in terms]
    weighed = replace(detector, limits=np.max(by_copy, axis=0).clip(1))
    threshold = max(rarely_passed(_without_strays(copy), false_alarms) for copy in weighed.combine(terms))
    return replace(detector, limits=(weighed.limits * threshold).clip(1))


def rarely_passed(scores: np.ndarray, rate: float) -> float:
    """What a new score passes at that rate or less. It passes the k-th largest of n with probability k / (n + 1).

    Where even the largest would be passed too often, the tail is extrapolated.
    """
    rank = rate * (len(scores) + 1)
    if rank >= 1:
        return float(np.sort(scores)[-int(rank)])
    return float(max(scores.max(), 1) / rank ** (1 / TAIL_INDEX))


@dataclass(frozen=True)
class FalseAlarmBound:
    """What the limits aim at, and how many false alarms they may give for want of cycles."""

    aim: float
    cycles: int
    groups: int  # As many as the cycles, where they have none

    def most(self, independent: int) -> float:
        """A bound on the true rate. If k of n cycles are at a limit or past it, that follows a Beta(k, n + 1 − k)."""
        rank = max(1, int(self.aim * (independent + 1)))
        return float(beta.ppf(CONFIDENCE, rank, max(independent + 1 - rank, 1)))

    def __str__(self) -> str:
        text = (
            f"The threshold of unfamiliar aims at {100 * self.aim:g}% false alarms. It rests on {self.cycles:,} "
            f"cycles, so with {CONFIDENCE:.0%} confidence the true rate is under {self.most(self.cycles):.1%}"
        )
        if self.groups < self.cycles:
            text += f", or {self.most(self.groups):.0%} if the cycles of each of their {self.groups} groups are alike"
        if self.cycles < (needed := round(1 / self.aim) - 1):
            text += f". With fewer than {needed} cycles the threshold is raised, and may miss mild faults"
        return f"{text}."


def _without_strays(scores: np.ndarray) -> np.ndarray:
    """Less a very few that lie far above all the rest. One spoilt recording would otherwise blind the detector."""
    ordered = np.sort(scores)
    most = max(1, int(STRAY_SHARE * len(scores))) if len(scores) >= FEWEST_FOR_STRAYS else 0
    for count in range(most, 0, -1):
        if ordered[-count] > STRAY_RATIO * max(ordered[-count - 1], 1):
            return ordered[:-count]
    return ordered


def _motifs(data: TrainingData, rng: np.random.Generator) -> Motifs | None:
    """Its cycles get no noise, as each new one is allowed its own. So the motifs stay tight for clean ones."""
    if len(data.train_positions) < FEWEST_FOR_MOTIFS:
        return None
    positions = data.train_positions[_some(len(data.train_positions), rng, MOST_FOR_MOTIFS)]
    move, full_scale = replace(data.disturb, noise=0), data.disturb.full_scale
    batches = [move(batch, rng) for batch in _batches(data, positions)]
    return fit_motifs(batches, np.where(full_scale > 0, full_scale, 1), data.disturb.noise)


def _some(count: int, rng: np.random.Generator, most: int = MOST_CYCLES) -> np.ndarray:
    return np.sort(rng.permutation(count)[:most])


def _batches(data: TrainingData, positions: np.ndarray, table: CycleTable | None = None) -> Iterator[np.ndarray]:
    for start in range(0, len(positions), AT_ONCE):
        yield data.frame((table or data.table).take(positions[start : start + AT_ONCE])).signals


def _statistics_of_copies(framed: np.ndarray, data: TrainingData, rng: np.random.Generator) -> list[np.ndarray]:
    copies = [framed, data.disturb(framed, rng)] if data.disturb else [framed]
    return [statistics(copy, data.shift) for copy in copies]


def _extremes(cycles: np.ndarray, disturb: Disturbance, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The cycles as they are, with the largest shift, with the most noise, and with both."""
    copies = [cycles]
    if disturb.shift:
        copies.append(shift(cycles, rng.choice([-disturb.shift, disturb.shift], len(cycles))))
    yield from copies
    if disturb.noise:
        yield from (add_noise(copy, disturb.full_scale, disturb.noise, rng) for copy in copies)


def _fit(copies: np.ndarray, scale: np.ndarray, margin: int, healthy: np.ndarray) -> Detector:
    """From statistics as (copies, cycles, …). No cycle is a neighbour of its own copies."""
    copies = copies[:, _some(copies.shape[1], np.random.default_rng(0))]
    cycle_of, every = np.tile(np.arange(copies.shape[1]), len(copies)), np.concatenate(copies)
    scales = np.broadcast_to(scale[:, None, None], every.shape[1:])
    level_mean, whitening = _whitening(levels(every), levels(scales[None])[0])
    flat = every.reshape(len(every), -1)
    mean, deviation = flat.mean(axis=0), _deviation(flat, scales.ravel())
    references = ((flat - mean) / deviation).astype(np.float32)
    neighbours, residuals = max(1, min(NEIGHBOURS, len(every) - len(copies))), np.empty_like(references)
    for own in np.array_split(np.arange(len(every)), 1 + len(every) // AT_ONCE):
        distances = squared_distances(references[own], references)
        distances[cycle_of[own, None] == cycle_of] = np.inf
        residuals[own] = references[own] - references[nearest(distances, neighbours)].mean(axis=1)
    scatter = np.sqrt((residuals**2).mean(axis=0)).clip(LEAST_SCATTER)
    scatter[references.std(axis=0) < 0.5] = 1  # Those that never varied
    own_scatter = np.abs(residuals / scatter).astype(np.float16)
    return Detector(
        margin,
        level_mean,
        whitening,
        mean,
        deviation,
        scatter,
        references,
        own_scatter,
        neighbours,
        np.ones(2),
        healthy,
        least_noise=np.zeros(len(scale)),  # In recordings, a quiet signal may be a machine that has stopped.
    )


def _deviation(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    deviation = values.std(axis=0)
    return np.where(deviation > CONSTANT * scale, deviation, LEAST_CHANGE * scale)


def _whitening(values: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and the matrix that whitens the rest. Their correlations are shrunk as Ledoit and Wolf say."""
    mean, deviation = values.mean(axis=0), _deviation(values, scale)
    scores = (values - mean) / deviation
    shrinkage = ledoit_wolf_shrinkage(scores, assume_centered=True) if len(scores) > 2 and scores.any() else 1
    shrinkage = max(shrinkage, LEAST_SHRINKAGE)
    variances, axes = np.linalg.eigh(scores.T @ scores / len(scores))
    return mean, axes / deviation[:, None] / np.sqrt((1 - shrinkage) * variances.clip(0) + shrinkage)
