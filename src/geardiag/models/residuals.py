"""Signals that no single sensor gives: what is left of a channel once the others have predicted it.

Where channels follow each other, as a position follows its command, a fault often shows in the gap between them
long before it shows in either. The gap also changes less with the operating point than the channels do.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

LEAST_EXPLAINED = 0.5  # Of a channel's variance, for its residual to count as a signal
LEAST_LEFT = 1e-5  # Of the same. With less, the channel is a copy.
MOST_RESIDUALS = 6
MOST_CYCLES = 500


@dataclass(frozen=True)
class Derived:
    """Each channel that varies, then the residuals, as weighted sums of the centred channels with a variance of 1."""

    mean: np.ndarray  # By channel
    mixing: np.ndarray  # (signals, channels)
    # By signal: its deviation within a cycle, and that of its steps from sample to sample
    movement: np.ndarray
    step: np.ndarray

    @classmethod
    def learn(cls, signals: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> Self:
        """From (cycles, channels, samples), whose channels have that mean and deviation."""
        cycles = signals[:: 1 + len(signals) // MOST_CYCLES]

        def covariance(view: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
            parts = (view((cycle - mean[:, None]) / deviation[:, None]) for cycle in cycles)
            return np.mean([part @ part.T / max(part.shape[1], 1) for part in parts], axis=0)

        total = covariance(lambda cycle: cycle)
        varying = np.flatnonzero(np.ptp(signals, axis=(0, 2)) > 1e-6 * np.abs(mean)).tolist() or [0]
        rows = np.array([*np.eye(len(mean))[varying], *_residuals(total, varying)])
        within, steps = covariance(lambda cycle: cycle - cycle.mean(axis=1, keepdims=True)), covariance(np.diff)
        movement, step = (np.sqrt(np.einsum("sa,ab,sb->s", rows, each, rows).clip(1e-8)) for each in (within, steps))
        return cls(*(each.astype(np.float32) for each in (mean, rows / deviation, movement, step)))


def _residuals(covariance: np.ndarray, channels: list[int]) -> Iterator[np.ndarray]:
    """The best predicted channel's residual first. That channel then predicts no other, so no gap comes twice."""
    left, found = list(channels), 0
    while len(left) > 1 and found < MOST_RESIDUALS:
        # A row of the inverse is a least-squares residual, and its diagonal entry is 1 over that residual's variance.
        precision = np.linalg.inv(covariance[np.ix_(left, left)] + LEAST_LEFT / 100 * np.eye(len(left)))
        best = int(precision.diagonal().argmax())
        if (variance := 1 / precision[best, best]) > (1 - LEAST_EXPLAINED) * covariance[left[best], left[best]]:
            return
        if variance > LEAST_LEFT:
            found += 1
            yield np.sqrt(variance) * precision[best] @ np.eye(len(covariance))[left]
        del left[best]
