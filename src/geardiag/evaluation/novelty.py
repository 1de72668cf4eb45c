"""Fit the detector of unfamiliar cycles, on familiar ones alone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from geardiag.evaluation.departures import rarely_passed
from geardiag.evaluation.motifs import fit_motifs
from geardiag.evaluation.novelty_clusters import fit_bulk, fit_clusters
from geardiag.inference.novelty import BATCH, Novelty
from geardiag.inference.novelty_features import CENTRED, Features, Measure
from geardiag.inference.window import EQUAL_LENGTH_TOLERANCE
from geardiag.models.augment import Disturbance, add_noise, shift

MOST_CYCLES = 3000  # Of either set; the rest are left out at random
FEWEST_FOR_MOTIFS, MOST_FOR_MOTIFS = 1000, 5000
SHIFTED_COPIES = 6
TERMS = 6
MOST_FEATURES = 256  # With many channels, each gets fewer terms
MOST_CLUSTERS = 48
CYCLES_PER_CLUSTER = 30

FALSE_ALARMS = 0.014  # Under the worst disturbance. The gap to 2% is for the calibration set's own luck
# Of each sign. Silence is near 1 in familiar cycles, and far higher in a fault. Motifs see most, so they weigh most.
HEADROOM = np.array([1, 1, 4, 0.6])


def fit_novelty(
    train: np.ndarray,
    calibration: np.ndarray,
    disturb: Disturbance,
    seed: int,
    with_motifs: bool = False,
) -> Novelty:
    """Learn from `train`, and set the threshold on `calibration`. Both are (cycles, channels, samples).

    Motifs need many independent cycles: among a few recorded units, each has motifs of its own.
    """
    rng = np.random.default_rng(seed)
    novelty = _learn(train, disturb, rng)
    if with_motifs and len(train) >= FEWEST_FOR_MOTIFS:
        move, scale = replace(disturb, noise=0), novelty.measure.scale[:, None].astype(np.float32)
        batches = (move(batch, rng) / scale for batch in _batches(train, rng, MOST_FOR_MOTIFS))
        novelty = replace(novelty, motifs=fit_motifs(list(batches), disturb.noise, rng), limits=HEADROOM)
    return _calibrate(novelty, calibration, disturb, rng)


def _learn(train: np.ndarray, disturb: Disturbance, rng: np.random.Generator) -> Novelty:
    """No copy gets noise: each cycle is allowed its own, so clusters stay tight for clean ones."""
    measure = _choose_measure(train, disturb)
    move = replace(disturb, noise=0)
    batches = [_measure_copies(batch, measure, move, rng) for batch in _batches(train, rng)]
    features = Features(*map(np.concatenate, zip(*batches, strict=True)))
    clusters = min(max(len(features.levels) // CYCLES_PER_CLUSTER, 1), MOST_CLUSTERS)
    seed = int(rng.integers(2**32))
    return Novelty(
        measure,
        outline=fit_bulk(features.outline[:, :, CENTRED], seed),
        levels=fit_clusters(features.levels[:, :, CENTRED], clusters, seed),
        usual_noise_variance=float(np.median(features.noise_variance)),
        least_noise=features.quietest.min(axis=(0, 1)),
        limits=HEADROOM[:-1],
        threshold=np.inf,
    )


def _measure_copies(cycles: np.ndarray, measure: Measure, move: Disturbance, rng: np.random.Generator) -> Features:
    """The features of shifted copies of the cycles, with the copies on a second axis."""
    copies = [measure(move(cycles, rng)) for _ in range(SHIFTED_COPIES if move else 1)]
    return Features(*(np.stack(feature, axis=1) for feature in zip(*copies, strict=True)))


def _choose_measure(train: np.ndarray, disturb: Disturbance) -> Measure:
    """Where noise is expected the scale is the full scale, in which it is equal on every channel."""
    _, channels, samples = train.shape
    lowest, highest = train.min(axis=(0, 2)).astype(float), train.max(axis=(0, 2)).astype(float)
    scale = np.where(highest > lowest, highest - lowest, np.maximum(np.abs(highest), 1))
    if disturb.noise:
        scale = np.where(disturb.full_scale > 0, disturb.full_scale, scale)
    margin = min(max(disturb.shift, int(EQUAL_LENGTH_TOLERANCE * samples)), samples // 4)
    terms = min(TERMS, max(MOST_FEATURES // channels, 1))
    return Measure(scale, margin, terms, disturb.noise)


def _calibrate(novelty: Novelty, cycles: np.ndarray, disturb: Disturbance, rng: np.random.Generator) -> Novelty:
    batches = [[novelty.signs(copy) for copy in _extremes(batch, disturb, rng)] for batch in _batches(cycles, rng)]
    signs = np.concatenate(batches, axis=1)  # (disturbances, cycles, signs)
    limits = novelty.limits * np.quantile(signs, 1 - FALSE_ALARMS, axis=1).max(axis=0).clip(1)
    novelty = replace(novelty, limits=limits)
    return replace(novelty, threshold=max(rarely_passed(scores, FALSE_ALARMS) for scores in novelty.combine(signs)))


def _extremes(cycles: np.ndarray, disturb: Disturbance, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The cycles as they are, with the largest shift, with the most noise, and with both."""
    copies = [cycles]
    if disturb.shift:
        copies.append(shift(cycles, rng.choice([-disturb.shift, disturb.shift], len(cycles))))
    yield from copies
    if disturb.noise:
        yield from (add_noise(copy, disturb.full_scale, disturb.noise, rng) for copy in copies)


def _batches(cycles: np.ndarray, rng: np.random.Generator, most: int = MOST_CYCLES) -> Iterator[np.ndarray]:
    chosen = np.sort(rng.permutation(len(cycles))[:most])
    return (cycles[chosen[start : start + BATCH]] for start in range(0, len(chosen), BATCH))
