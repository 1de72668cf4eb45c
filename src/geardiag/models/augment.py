"""Seeded disturbances that a diagnosis should survive: sensor noise, and a recording that starts early or late."""

from dataclasses import dataclass

import numpy as np

UNDISTURBED_SHARE = 0.4  # Of cycles that get no added noise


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
            signals = add_noise(signals, self.full_scale, self.noise * draws.clip(0), rng)
        if self.shift:
            signals = shift(signals, rng.integers(-self.shift, self.shift + 1, len(signals)))
        return signals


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
