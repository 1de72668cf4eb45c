"""What the detector of unfamiliar cycles measures: a cycle's outline, and the noise of its sensors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

STRETCHES = 8  # In which noise is measured
FEWEST_READINGS, MOST_READINGS = 16, 96  # Of a stretch
MEDIAN_BEND = 0.6745 * 6**0.5  # The median size of the second differences of unit white noise


class Features(NamedTuple):
    outline: np.ndarray  # (cycles, terms, channels)
    noise_variance: np.ndarray  # (cycles,): what the cycle's own noise adds to each term
    quietest: np.ndarray  # (cycles, channels): the noise of each channel's quietest stretch


@dataclass(frozen=True)
class Measure:
    """Everything is in units of `scale`."""

    scale: np.ndarray  # By channel
    margin: int  # Samples ignored at each end, where a shifted recording is filled in
    terms: int
    most_noise: float  # Noise past this excuses nothing

    def __call__(self, signals: np.ndarray) -> Features:
        kept = signals[:, :, self.margin : signals.shape[2] - self.margin] / self.scale[:, None]
        noise = noise_by_stretch(kept)
        level = np.median(noise.mean(axis=2), axis=1).clip(max=self.most_noise)
        return Features(outline(kept, self.terms), level**2 / kept.shape[2], noise.min(axis=2))


def outline(signals: np.ndarray, terms: int) -> np.ndarray:
    """The first terms of each channel's cosine series. White noise adds σ²/samples to each one's variance."""
    samples = signals.shape[2]
    cosines = np.cos(np.outer(np.arange(terms), np.pi * (np.arange(samples) + 0.5) / samples))
    cosines[1:] *= np.sqrt(2)
    return cosines @ signals.mT / samples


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
