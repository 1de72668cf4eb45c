"""How unlike the training cycles a cycle's short windows are, wherever in the cycle they lie.

Another make of machine may have the same levels, but it starts, stops and settles in its own way.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

BLOCKS = 200  # Whose means stand for a channel
BLOCKS_IN_WINDOW = 12
LARGEST_SHARE = 0.05  # Of a cycle's windows, which make its term
MOST_READINGS = 768  # Of a channel, from which its noise is measured
MEDIAN_BEND = 0.6745 * 6**0.5  # The median size of the second differences of unit white noise


@dataclass(frozen=True)
class Motifs:
    """Gaussian clusters of windows, each over all channels."""

    scale: np.ndarray  # By channel. All that follows is in this unit.
    centres: np.ndarray  # (motifs, features)
    axes: np.ndarray  # (motifs, features, features)
    variances: np.ndarray  # (motifs, features)
    reach: np.ndarray  # By motif: the squared distance that 99% of its windows stay within
    noise: np.ndarray  # That of a typical training cycle, and the most that is allowed for

    def term(self, framed: np.ndarray) -> np.ndarray:
        nearest, squares = self.measure(framed)
        largest = np.sort(squares / self.reach[nearest])[:, -max(1, int(LARGEST_SHARE * squares.shape[1])) :]
        return np.sqrt(largest.mean(axis=1))

    def measure(self, framed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As (cycles, windows): the nearest motif, and the mean squared distance from it, allowing for noise."""
        scaled, (typical_noise, most_noise) = framed / self.scale[:, None], self.noise
        points = windows(scaled)
        nearest = nearest_centre(points, self.centres)
        added = (noise_level(scaled).clip(max=most_noise) ** 2 - typical_noise**2).clip(0)
        added = np.broadcast_to((added * BLOCKS / scaled.shape[2])[:, None], nearest.shape)
        squares = np.empty(nearest.shape)
        for motif in np.unique(nearest):
            own = nearest == motif
            along = (points[own] - self.centres[motif]) @ self.axes[motif]
            squares[own] = (along**2 / (self.variances[motif] + added[own][:, None])).mean(axis=1)
        return nearest, squares


def windows(scaled: np.ndarray) -> np.ndarray:
    """(cycles, windows, features), with a window starting at every block."""
    edges = np.linspace(0, scaled.shape[2], min(BLOCKS, scaled.shape[2]) + 1).round().astype(int)
    means = np.add.reduceat(scaled, edges[:-1], axis=2) / np.diff(edges)
    found = sliding_window_view(means, BLOCKS_IN_WINDOW, axis=2)
    return found.transpose(0, 2, 1, 3).reshape(len(scaled), found.shape[2], -1)


def nearest_centre(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    closeness = points.reshape(-1, points.shape[-1]) @ centres.T
    closeness -= (centres**2).sum(axis=1) / 2
    return closeness.argmax(axis=1).reshape(points.shape[:-1])


def noise_level(scaled: np.ndarray) -> np.ndarray:
    """By cycle, the noise's deviation. The median ignores the signals' own steps."""
    at = np.arange(1, scaled.shape[2] - 1, 1 + scaled.shape[2] // MOST_READINGS)
    bends = scaled[:, :, at - 1] - 2 * scaled[:, :, at] + scaled[:, :, at + 1]
    return np.median(np.abs(bends), axis=(1, 2)) / MEDIAN_BEND
