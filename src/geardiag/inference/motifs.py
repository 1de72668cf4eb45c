"""How unlike the training cycles a cycle's short stretches are, wherever in the cycle they lie.

Another make of machine may have the same outline and levels, but it starts, stops and settles in its own way.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .novelty_features import block_means, noise_by_stretch

BLOCKS = 200  # Whose means stand for a channel
BLOCKS_IN_STRETCH = 12
STRANGEST_SHARE = 0.05  # Of a cycle's stretches, which make its score


@dataclass(frozen=True)
class Motifs:
    """Gaussian clusters of stretches, each over all channels. Signals are in units of the detector's scale."""

    centres: np.ndarray  # (motifs, features)
    axes: np.ndarray  # (motifs, features, features)
    variances: np.ndarray  # (motifs, features)
    usual: np.ndarray  # By motif: the squared distance that 99% of its stretches stay within
    usual_noise: float
    most_noise: float  # Noise past this excuses nothing.

    def strangeness(self, scaled: np.ndarray) -> np.ndarray:
        nearest, squares = self.measure(scaled)
        strangest = np.sort(squares / self.usual[nearest])[:, -max(1, int(STRANGEST_SHARE * squares.shape[1])) :]
        return np.sqrt(strangest.mean(axis=1))

    def measure(self, scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As (cycles, stretches): the nearest motif, and the mean squared distance from it, allowing for noise."""
        points = stretches(scaled)
        nearest = nearest_centre(points, self.centres)
        added = (noise_level(scaled).clip(max=self.most_noise) ** 2 - self.usual_noise**2).clip(0)
        added = np.broadcast_to((added * BLOCKS / scaled.shape[2])[:, None], nearest.shape)
        squares = np.empty(nearest.shape)
        for motif in np.unique(nearest):
            own = nearest == motif
            along = (points[own] - self.centres[motif]) @ self.axes[motif]
            squares[own] = (along**2 / (self.variances[motif] + added[own][:, None])).mean(axis=1)
        return nearest, squares


def stretches(scaled: np.ndarray) -> np.ndarray:
    """(cycles, stretches, features), with a stretch starting at every block."""
    windows = sliding_window_view(block_means(scaled, BLOCKS), BLOCKS_IN_STRETCH, axis=2)
    return windows.transpose(0, 2, 1, 3).reshape(len(scaled), windows.shape[2], -1)


def nearest_centre(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    closeness = points.reshape(-1, points.shape[-1]) @ centres.T
    closeness -= (centres**2).sum(axis=1) / 2
    return closeness.argmax(axis=1).reshape(points.shape[:-1])


def noise_level(scaled: np.ndarray) -> np.ndarray:
    return np.median(noise_by_stretch(scaled), axis=(1, 2))
