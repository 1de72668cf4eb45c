"""Seeded disturbances that a diagnosis should survive: sensor noise, and a recording that starts early or late."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

UNDISTURBED_SHARE = 0.4  # Of cycles that get no added noise
POOL = 2**22


@dataclass(frozen=True)
class Disturbance:
    full_scale: np.ndarray  # By channel
    noise: float = 0.0  # The largest standard deviation, as a share of full scale
    shift: int = 0  # The most samples, either way

    def __bool__(self) -> bool:
        return bool(self.noise or self.shift)

    def __call__(self, signals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Give each of (cycles, channels, samples) its own level of noise and its own shift."""
        if self.noise:
            draws = (rng.random(len(signals)) - UNDISTURBED_SHARE) / (1 - UNDISTURBED_SHARE)
            signals, pool = signals.copy(), _noise_pool(math.prod(signals.shape[1:]))
            for n in np.flatnonzero(draws > 0):
                noise = pool[rng.integers(len(pool))].reshape(signals.shape[1:])
                signals[n] += (self.noise * draws[n] * self.full_scale[:, None]).astype(np.float32) * noise
        if self.shift:
            signals = shift(signals, rng.integers(-self.shift, self.shift + 1, len(signals)))
        return signals


@cache
def _noise_pool(size: int) -> np.ndarray:
    """Many overlapping runs of white noise. Drawing it afresh took an eighth of a small network's training."""
    return sliding_window_view(np.random.default_rng(0).standard_normal(POOL + size, dtype=np.float32), size)


def add_noise(
    signals: np.ndarray, full_scale: np.ndarray, level: float | np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    noisy = rng.standard_normal(signals.shape, dtype=np.float32)
    noisy *= (np.reshape(level, (-1, 1, 1)) * full_scale[:, None]).astype(np.float32)
    noisy += signals
    return noisy


def shift(signals: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Delay each cycle by its number of samples, mirroring the quiet ends to fill the gap."""
    length = signals.shape[2]
    margin = int(np.abs(samples).max())
    padded = np.pad(signals, ((0, 0), (0, 0), (margin, margin)), mode="reflect")
    return np.stack([cycle[:, margin - n : margin - n + length] for cycle, n in zip(padded, samples, strict=True)])
