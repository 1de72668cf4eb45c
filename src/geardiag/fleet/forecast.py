"""From one size's estimates over a unit's cycles to its wear today, and the cycles until it reaches its limit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geardiag.fleet.laws import fit_laws, laws

PACE_SCATTER = 0.1  # Of the coming wear's pace, since no law is quite right
DRAWS = 1000
AHEAD = np.append(0, np.geomspace(1e-3, 100, 100))  # The times that are simulated, in lengths of the history
QUANTILES = (0.05, 0.5, 0.95)
DEVIATIONS_IN_INTERVAL = 3.29  # Of a normal error, between the first and the last of them


@dataclass(frozen=True)
class Series:
    """One size's estimates since it was last repaired."""

    ages: np.ndarray  # In cycles, rising
    wear: np.ndarray
    scatter: np.ndarray  # Each estimate's deviation from one cycle to the next
    stated: np.ndarray  # The deviation that the model's interval gives it


class Forecast:
    """The course of a series at the age `now`, with `bias` as the deviation of an error that all estimates share.

    The laws are fitted as far as the last estimate, because past it any of them could turn without being seen.
    """

    def __init__(self, series: Series, now: float, bias: float) -> None:
        self._length, self._scale, self._bias = np.ptp(series.ages), np.median(series.scatter), bias
        self._ahead = AHEAD * self._length - (now - series.ages[-1])  # In cycles from now
        scaled = (each / self._scale for each in (series.wear, series.scatter, series.stated))
        self._fit = fit_laws((series.ages - series.ages[0]) / self._length, *scaled)

    @property
    def wear(self) -> tuple[float, float, float]:
        """Now: the low end of its 90% interval, its estimate, and the high end."""
        if self._ahead[0] < 0:
            low, middle, high = (float(np.interp(0, self._ahead, each)) for each in self.band[1])
            return low, middle, high
        fit, scale = self._fit, self._scale
        middle = ((means := fit.base + fit.share * fit.rise) * fit.chance).sum()
        variances = (means - middle) ** 2 + fit.now_error**2 + (fit.share * fit.rise_error) ** 2
        reach = DEVIATIONS_IN_INTERVAL / 2 * np.sqrt(scale**2 * (fit.chance * variances).sum() + self._bias**2)
        return scale * middle - reach, scale * middle, scale * middle + reach

    @property
    def band(self) -> tuple[np.ndarray, np.ndarray]:
        """Cycles from now, and the `QUANTILES` of the wear after each."""
        return self._ahead, np.quantile(self._paths, QUANTILES, axis=0)

    def cycles_to(self, limit: float) -> tuple[float, float, float]:
        """The `QUANTILES` of the cycles until the wear first reaches the limit."""
        paths = self._paths
        after = np.where((paths >= limit).any(axis=1), (paths >= limit).argmax(axis=1), len(AHEAD) - 1)
        before, each = (after - 1).clip(0), np.arange(len(paths))
        share = (limit - paths[each, before]) / (paths[each, after] - paths[each, before]).clip(1e-12)
        crossings = self._ahead[before] + share.clip(0, 1) * (self._ahead[after] - self._ahead[before])
        low, middle, high = np.quantile(crossings.clip(0), QUANTILES).tolist()
        return low, middle, high

    @cached_property
    def _paths(self) -> np.ndarray:
        """(draws, times ahead): futures that the history allows."""
        rng, fit = np.random.default_rng(0), self._fit
        drawn = np.unravel_index(rng.choice(fit.chance.size, DRAWS, p=fit.chance.ravel()), fit.chance.shape)
        doubt = np.sqrt(fit.freedom / rng.chisquare(fit.freedom, DRAWS))  # In the scatter itself
        rise = fit.rise[drawn] + doubt * fit.rise_error[drawn] * rng.standard_normal(DRAWS)
        now = fit.base[drawn] + fit.share[drawn] * rise + doubt * fit.now_error[drawn] * rng.standard_normal(DRAWS)
        coming = (rise * rng.lognormal(0, PACE_SCATTER, DRAWS))[:, None] * (laws(1 + AHEAD)[drawn[1]] - 1)
        steps = rng.standard_normal((DRAWS, len(AHEAD))) * np.sqrt(np.diff(AHEAD, prepend=0))
        wandering = (doubt * fit.walk[drawn])[:, None] * steps.cumsum(axis=1)
        return self._scale * (now[:, None] + coming + wandering) + rng.normal(0, self._bias, (DRAWS, 1))
