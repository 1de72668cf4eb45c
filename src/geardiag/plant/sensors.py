"""What sensors and their logger make of the true signals."""

from collections.abc import Mapping

import numpy as np
from scipy.interpolate import Akima1DInterpolator
from scipy.signal import butter, lfilter

from geardiag.plant.parameters import Plant
from geardiag.plant.regimes import Regime, SensorErrors
from geardiag.plant.schematic import Schematic

HELD_SHARE = 0.2  # Of slow loggers, those that repeat each reading until the next


def sensed(schematic: Schematic, values: Mapping[str, float], signals: np.ndarray) -> np.ndarray:
    """The true signals after what the gear's sensors always do to them: their lag, gain and zero."""
    gain, zero = (
        np.array([[schematic.value(values, f"{sensor.name}.{key}")] for sensor in schematic.sensors])
        for key in ("gain", "zero")
    )
    lag = values["cycle.sensor_lag"] * values["cycle.rate"]
    return gain * (lagged(signals, lag) if lag else signals) + zero


def draw_readings(signals: np.ndarray, plant: Plant, regime: Regime | None, rng: np.random.Generator) -> np.ndarray:
    """(channels, samples) as recorded: lagged, scaled, noisy, filtered, clipped, quantised and logged slowly."""
    errors, scale = regime.sensors if regime else SensorErrors(), plant.full_scale
    gain, offset = rng.normal(1, errors.gain, scale.shape), rng.normal(0, errors.offset, scale.shape)
    noise = rng.normal(0, errors.noise, signals.shape)
    if plant.mismatch and regime and regime.as_recorded:
        noise = plant.mismatch.coloured(noise)
    flaws: dict[str, float] = {}
    for name, flaw in regime.logging.items() if regime else ():
        size, present = flaw.draw(rng.random()), rng.random() < flaw.share
        flaws |= {name: size} if present else {}
    if "gain_error" in flaws:
        gain[rng.integers(len(gain))] *= 1 + rng.choice([-1, 1]) * flaws["gain_error"]
    if flaws.get("lag"):
        signals = lagged(signals, flaws["lag"] * plant.rate)
    readings = gain * signals + scale * (offset + flaws.get("noise_factor", 1) * noise)
    if flaws.get("filter", np.inf) < plant.rate / 2:
        readings = filtered(readings, flaws["filter"] / plant.rate)
    readings = readings.clip(flaws.get("floor", -np.inf) * scale, flaws.get("saturation", np.inf) * scale)
    if "bits" in flaws:
        step = scale / 2 ** flaws["bits"]
        readings = step * np.round(readings / step)
    if "rate" in flaws and (stride := round(plant.rate / flaws["rate"])) > 1:
        readings = logged_slowly(readings, stride, held=rng.random() < HELD_SHARE)
    return readings.astype(np.float32)


def lagged(signals: np.ndarray, samples: float) -> np.ndarray:
    """Through a first-order lag of that many samples, from rest at the first value."""
    kept = np.exp(-1 / samples)
    return signals[..., :1] + lfilter([1 - kept], [1, -kept], signals - signals[..., :1])


def filtered(signals: np.ndarray, cutoff: float) -> np.ndarray:
    """Through a second-order Butterworth filter with that cutoff in cycles a sample, from rest at the first value."""
    return signals[..., :1] + lfilter(*butter(2, cutoff, fs=1), signals - signals[..., :1])


def logged_slowly(readings: np.ndarray, stride: int, held: bool) -> np.ndarray:
    """Every `stride`-th reading, brought back to the full rate as the file readers would, or else repeated."""
    samples = np.arange(readings.shape[-1])
    if held:
        return readings[..., samples - samples % stride]
    logged = samples[::stride]
    return Akima1DInterpolator(logged, readings[..., logged], axis=-1, method="makima")(samples.clip(max=logged[-1]))
