"""A share of cycles, and how sure it is."""

from functools import lru_cache
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy.stats import binomtest, t

RESAMPLES = 4000


class Scores(BaseModel):
    """The base of all scores, which are stored as JSON."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")


class Share(Scores):
    """A share of cycles, with its count and 95% interval."""

    value: float | None  # None where there are no cycles
    hits: int
    count: int
    interval: tuple[float, float]
    groups: int | None = None  # How many the interval rests on, where they are fewer than the cycles

    @classmethod
    def of(cls, hits: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """The interval is Wilson's for independent cycles, and resamples whole groups for any others."""
        if not hits.size:
            return cls(value=None, hits=0, count=0, interval=(0, 1))
        counts = {"value": hits.mean(), "hits": hits.sum(), "count": hits.size}
        if groups is None or len(np.unique(groups)) == hits.size:
            return cls(**counts, interval=binomtest(int(hits.sum()), hits.size).proportion_ci(method="wilson"))
        hits_by_group, sizes = sums_by_group(np.column_stack([hits, np.ones(hits.size)]), groups).T
        return cls(**counts, interval=_resampled_interval(hits_by_group, sizes), groups=len(sizes))

    @property
    def opposite(self) -> Self:
        """The share of the other cycles."""
        low, high = self.interval
        value = None if self.value is None else 1 - self.value
        return self.model_copy(update={"value": value, "hits": self.count - self.hits, "interval": (1 - high, 1 - low)})

    def __float__(self) -> float:
        return np.nan if self.value is None else self.value


def sums_by_group(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """From (cycles, columns) to (groups, columns)."""
    labels, positions = np.unique(groups, return_inverse=True)
    sums = np.zeros((len(labels), values.shape[1]))
    np.add.at(sums, positions, values)
    return sums


def mean_ratio(numerators: np.ndarray, denominators: np.ndarray) -> tuple[float, float]:
    """The mean over the columns of their sums' ratios, and by how much luck would exceed it once in a hundred tries.

    Both arrays are (groups, columns). That margin is the jackknife's, which leaves out each group in turn.
    """

    def mean(above: np.ndarray, below: np.ndarray) -> np.ndarray:
        return np.ma.masked_invalid(above / np.where(below > 0, below, np.nan)).mean(axis=-1).filled(0)

    groups, above, below = len(numerators), numerators.sum(axis=0), denominators.sum(axis=0)
    without_each = mean(above - numerators, below - denominators)
    standard_error = np.sqrt((groups - 1) * without_each.var())
    return float(mean(above[None], below[None])[0]), float(t.ppf(0.99, groups - 1) * standard_error)


def _resampled_interval(hits: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    """Give the groups random weights, beside one more that is all misses for the low end and all hits for the high.

    That one stands for the groups that were not seen, so a few that happen to agree give no narrow interval.
    With one cycle a group, this is the interval of Clopper and Pearson.
    """
    weights = _random_weights(len(sizes) + 1)
    unseen = weights[:, -1] * sizes.mean()
    weighted_hits, total = weights[:, :-1] @ hits, weights[:, :-1] @ sizes + unseen
    return float(np.quantile(weighted_hits / total, 0.025)), float(np.quantile((weighted_hits + unseen) / total, 0.975))


@lru_cache(16)
def _random_weights(groups: int) -> np.ndarray:
    return np.random.default_rng(0).standard_exponential((RESAMPLES, groups), np.float32)
