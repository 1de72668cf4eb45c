"""Which recorded cycles are cut off, and which run on far past the others."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from geardiag.inference.task import Target

FEWEST_PEERS = 3
SHORTEST_SHARE = 0.5  # Of the usual length
STRAY_SHARE = 0.1  # More cycles than this are a kind of their own.
STRAY_MULTIPLE = 1.5  # Of the next shorter cycle


def length_if_cut_off(samples: np.ndarray, labels: pd.DataFrame, targets: Sequence[Target]) -> np.ndarray:
    """By cycle, the length that it should have had, or 0 if it looks whole. A fault may shorten a whole class."""
    usual = np.fmin(_among_peers(samples, labels, targets), np.median(samples))
    return np.where(samples < SHORTEST_SHARE * usual, usual, 0)


def runs_on(samples: np.ndarray, labels: pd.DataFrame, targets: Sequence[Target]) -> np.ndarray:
    """By cycle, whether it is one of a few that lie beyond a wide gap in length, far from others of their class."""
    longest = np.sort(samples)[-2 - int(STRAY_SHARE * (len(samples) - 1)) :]
    before_gaps = longest[:-1][longest[1:] > STRAY_MULTIPLE * longest[:-1]]
    if len(samples) < FEWEST_PEERS or not len(before_gaps):
        return np.zeros(len(samples), bool)
    return samples > STRAY_MULTIPLE * np.fmax(_among_peers(samples, labels, targets), before_gaps[0])


def _among_peers(samples: np.ndarray, labels: pd.DataFrame, targets: Sequence[Target]) -> np.ndarray:
    """By cycle, the median length of those with the same classes, or NaN where there are too few."""
    classes = [labels[target.name].to_numpy() for target in targets if target.is_class]
    peers = pd.Series(samples).groupby(classes or np.zeros(len(samples)))
    return peers.transform("median").where(peers.transform("size") >= FEWEST_PEERS).to_numpy()
