"""What the detector of unfamiliar cycles measures: a cycle's outline, its levels and its noise."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

ALIGNMENTS = 5  # Tried for each cycle, so that when the recording started matters little
CENTRED = ALIGNMENTS // 2
BLOCKS = 54  # Whose means stand for a channel
STRETCHES = 8  # In which noise is measured
FEWEST_READINGS, MOST_READINGS = 16, 96  # Of a stretch
MEDIAN_BEND = 0.6745 * 6**0.5  # The median size of the second differences of unit white noise


class Features(NamedTuple):
    """The outline follows each channel through time. The levels say how long it spent how high."""

    outline: np.ndarray  # (cycles, alignments, channels × terms)
    levels: np.ndarray  # Likewise
    noise_variance: np.ndarray  # (cycles,): what the cycle's own noise adds to each term of the outline
    quietest: np.ndarray  # (cycles, channels): the noise of each channel's quietest stretch


@dataclass(frozen=True)
class Measure:
    """Features are in units of `scale`."""

    scale: np.ndarray  # By channel
    margin: int  # How many samples the window may slide either way, to leave out a filled-in end
    terms: int
    most_noise: float  # Noise past this excuses nothing

    def __call__(self, signals: np.ndarray) -> Features:
        scaled = signals / self.scale[:, None]
        length = signals.shape[2] - 2 * self.margin
        starts = np.linspace(0, 2 * self.margin, ALIGNMENTS).astype(int)
        windows = [scaled[:, :, start : start + length] for start in starts]
        blocks = np.stack([block_means(window) for window in windows], axis=1)
        noise = noise_by_stretch(windows[CENTRED])
        return Features(
            outline=cosine_series(blocks, self.terms).reshape(len(signals), ALIGNMENTS, -1),
            levels=cosine_series(np.sort(blocks), self.terms).reshape(len(signals), ALIGNMENTS, -1),
            noise_variance=np.median(noise.mean(axis=2), axis=1).clip(max=self.most_noise) ** 2 / length,
            quietest=noise.min(axis=2),
        )


def block_means(signals: np.ndarray, blocks: int = BLOCKS) -> np.ndarray:
    samples = signals.shape[2]
    edges = np.linspace(0, samples, min(blocks, samples) + 1).round().astype(int)
    return np.add.reduceat(signals, edges[:-1], axis=2) / np.diff(edges)


def cosine_series(values: np.ndarray, terms: int) -> np.ndarray:
    """Along the last axis, scaled so that white noise moves every term as much as it moves the mean."""
    count = values.shape[-1]
    cosines = np.cos(np.outer(np.pi * (np.arange(count) + 0.5) / count, np.arange(min(terms, count))))
    cosines[:, 1:] *= np.sqrt(2)
    return values @ cosines / count


def noise_by_stretch(signals: np.ndarray) -> np.ndarray:
    """Standard deviations of (cycles, channels, stretches). The median ignores the signal's own steps."""
    inner = signals.shape[2] - 2
    if inner < 1:
        return np.zeros((*signals.shape[:2], 1))
    stretches = np.clip(inner // FEWEST_READINGS, 1, STRETCHES)
    readings = min(inner // stretches, MOST_READINGS)
    at = np.linspace(1, inner, stretches * readings).round().astype(int).reshape(stretches, readings)
    bends = signals[:, :, at - 1] - 2 * signals[:, :, at] + signals[:, :, at + 1]
    return np.median(np.abs(bends), axis=3) / MEDIAN_BEND
