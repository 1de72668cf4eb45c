"""From one size's estimates over a unit's cycles to its course, and the cycles until it reaches its limit.

Wear is a level, plus a rise that follows one of many laws, plus a random walk. An estimate adds scatter, and a
distortion that changes slowly as the part wears. Each law, with each strength of the walk and of the distortion, is a
Bayesian linear model. They are averaged by how well they explain the history. Higher is always worse.
"""

from dataclasses import dataclass
from functools import cached_property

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
PACE_SCATTER = 0.1  # Of the coming wear's pace, since no law is quite right
DRAWS = 1000
AHEAD = np.append(0, np.geomspace(1e-3, 100, 100))  # The times that are simulated, in lengths of the history
QUANTILES = (0.05, 0.5, 0.95)


def laws(time: np.ndarray) -> np.ndarray:
    """(laws, times): each rises from 0 at the history's start to 1 at its end, which is time 1."""
    late = ((time - ONSETS[:, None]) / (1 - ONSETS[:, None])).clip(0)
    growing = np.expm1((GROWTHS[:, None] * time).clip(max=60)) / np.expm1(GROWTHS[:, None])
    return np.vstack([time ** POWERS[:, None], growing, late, late**2])


@dataclass(frozen=True)
class Series:
    """One size's estimates since it was last repaired."""

    ages: np.ndarray  # In cycles, rising
    wear: np.ndarray
    scatter: np.ndarray  # Each estimate's deviation from one cycle to the next
    stated: np.ndarray  # The deviation that the model's interval gives it


class Forecast:
    """The course of a series at the age `now`, with `bias` as the deviation of an error that all estimates share."""

    def __init__(self, series: Series, now: float, bias: float) -> None:
        self._length, self._bias = now - series.ages[0], bias
        self._unit = np.median(series.scatter)
        time, weights = (series.ages - series.ages[0]) / self._length, (self._unit / series.scatter) ** 2
        edges = np.linspace(0, len(time), min(BINS, len(time)), endpoint=False).astype(int)
        totals = np.add.reduceat(weights, edges)
        by_cycle = np.vstack(
            [time, series.stated / self._unit, np.ones_like(time), series.wear / self._unit, laws(time)]
        )
        time, stated, *rows = np.add.reduceat(by_cycle * weights, edges, axis=1) / totals
        # Whitened, and by walk: what the walk's value now shares with each bin, the level, the wear, and each law
        self._walks = (WALKS * np.ptp(np.convolve(rows[1], np.ones(3) / 3, "valid")))[:, None] ** 2
        distortion = np.outer(stated, stated) * np.exp(-((np.subtract.outer(time, time) / DISTORTION_LASTS) ** 2) / 2)
        covariances = (
            self._walks[..., None] * np.minimum.outer(time, time) + DISTORTIONS[:, None, None] ** 2 * distortion
        )
        lower = np.linalg.cholesky(covariances + np.diag(1 / totals))
        white = np.linalg.solve(lower, np.array([time, *rows]).T[None]).swapaxes(1, 2)
        shared, level, wear, rises = self._walks[..., None] * white[:, :1], white[:, 1:2], white[:, 2:3], white[:, 3:]
        level_norm = _dot(level, level)
        wear_left, rises_left = (x - (_dot(x, level) / level_norm)[..., None] * level for x in (wear, rises))
        rise_norm = _dot(rises_left, rises_left).clip(1e-12)
        # From here on each array is (walks, laws).
        self._rise = _dot(rises_left, wear_left) / rise_norm
        self._freedom = len(time) - 2 + PRIOR_CYCLES
        self._variance = (_dot(wear_left, wear_left) - self._rise**2 * rise_norm + PRIOR_CYCLES) / self._freedom
        self._rise_error = np.sqrt(self._variance / rise_norm)
        evidence = -np.log(np.diagonal(lower, axis1=1, axis2=2)).sum(axis=1, keepdims=True)
        evidence = evidence - np.log(level_norm * rise_norm) / 2 - self._freedom * np.log(self._variance) / 2
        chances = np.exp(evidence - evidence.max()) * NOISE_PRIOR[:, None] * LAW_PRIOR * (rise_norm > 1e-6)
        self._chances = chances / chances.sum()
        # Universal kriging: the wear now is `_base + _share × rise`, give or take `_now_error`.
        unexplained = 1 - _dot(shared, level)
        kriging = shared + (unexplained / level_norm)[..., None] * level
        self._base, self._share = _dot(kriging, wear), 1 - _dot(kriging, rises)
        self._now_error = np.sqrt(self._variance * (self._walks - _dot(shared, shared) + unexplained**2 / level_norm))

    @property
    def wear(self) -> tuple[float, float, float]:
        """Now: the low end of its 90% interval, its estimate, and the high end."""
        middle = (means := self._base + self._share * self._rise).ravel() @ self._chances.ravel()
        variances = (means - middle) ** 2 + self._now_error**2 + (self._share * self._rise_error) ** 2
        reach = 1.645 * np.sqrt(self._unit**2 * (self._chances * variances).sum() + self._bias**2)
        return self._unit * middle - reach, self._unit * middle, self._unit * middle + reach

    @property
    def band(self) -> tuple[np.ndarray, np.ndarray]:
        """Cycles from now, and the `QUANTILES` of the wear after each."""
        return AHEAD * self._length, np.quantile(self._paths, QUANTILES, axis=0)

    def cycles_to(self, limit: float) -> tuple[float, float, float]:
        """The `QUANTILES` of the cycles until the wear first reaches the limit."""
        paths = self._paths
        after = np.where((paths >= limit).any(axis=1), (paths >= limit).argmax(axis=1), len(AHEAD) - 1)
        before, each = (after - 1).clip(0), np.arange(len(paths))
        share = (limit - paths[each, before]) / (paths[each, after] - paths[each, before]).clip(1e-12)
        crossings = AHEAD[before] + share.clip(0, 1) * (AHEAD[after] - AHEAD[before])
        low, middle, high = np.quantile(self._length * crossings, QUANTILES).tolist()
        return low, middle, high

    @cached_property
    def _paths(self) -> np.ndarray:
        """(draws, times ahead): futures that the history allows."""
        rng = np.random.default_rng(0)
        walk, law = np.unravel_index(
            rng.choice(self._chances.size, DRAWS, p=self._chances.ravel()), self._chances.shape
        )
        doubt = np.sqrt(self._freedom / rng.chisquare(self._freedom, DRAWS))  # In the scatter itself
        rise = self._rise[walk, law] + doubt * self._rise_error[walk, law] * rng.standard_normal(DRAWS)
        now = self._base[walk, 0] + self._share[walk, law] * rise
        now += doubt * self._now_error[walk, law] * rng.standard_normal(DRAWS)
        coming = (rise * rng.lognormal(0, PACE_SCATTER, DRAWS))[:, None] * (laws(1 + AHEAD)[law] - 1)
        steps = rng.standard_normal((DRAWS, len(AHEAD))) * np.sqrt(np.diff(AHEAD, prepend=0))
        wandering = (doubt * np.sqrt(self._variance[walk, law] * self._walks[walk, 0]))[:, None] * steps.cumsum(axis=1)
        return self._unit * (now[:, None] + coming + wandering) + rng.normal(0, self._bias, (DRAWS, 1))


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b).sum(axis=-1)
