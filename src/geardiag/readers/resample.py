"""Bringing samples to one steady rate without aliasing."""

import numpy as np

PASS_BAND, STOP_BAND = 0.4, 0.5  # Of the new rate
STOP_BAND_DB = 70
TIME_SLACK = 0.02  # Of a step
MOST_FINE_SAMPLES = 4_000_000


def own_rate(times: np.ndarray) -> float:
    """The roundest rate that fits the times, or for uneven ones their mean rate."""
    times = np.unique(times)
    mean = (len(times) - 1) / (times[-1] - times[0])
    for exact in (mean, 1 / np.median(np.diff(times))):
        for digits in range(1, 10):
            rate = float(f"{exact:.{digits}g}")
            if is_steady(times, rate) or _only_lacks_samples(times, rate, mean):
                return rate
    return float(f"{mean:.3g}")


def is_steady(times: np.ndarray, rate: float) -> bool:
    """Whether the times are 0, 1/rate, 2/rate..., give or take the digits that they were saved with."""
    error = times * rate - np.arange(len(times))
    drift = error.max(initial=0) - error.min(initial=0)
    return bool(drift <= TIME_SLACK or (drift < 0.9 and drift <= _last_digit(times) * rate))


def evened(times: np.ndarray, digit: float) -> np.ndarray:
    """Even times at the roundest rate that keeps within `digit` of these, or these if none does."""
    rows = np.arange(len(times))
    step = np.polyfit(rows, times, 1)[0] if np.ptp(times) else 1
    rates = dict.fromkeys(float(f"{1 / step:.{digits}g}") for digits in range(1, 9))
    fitting = (rate for slack in (1.01, 1.5) for rate in rates if np.ptp(times - rows / rate) <= slack * digit)
    return times[0] + rows / rate if (rate := next(fitting, None)) else times


def held(times: np.ndarray, values: np.ndarray, rate: float, count: int) -> np.ndarray:
    """The values at 0, 1/rate..., where each stands until the next."""
    return values[np.maximum(np.searchsorted(times, (np.arange(count) + TIME_SLACK) / rate) - 1, 0)]


def sample_count(times: np.ndarray, rate: float) -> int:
    distinct = times[_last_of_each(times)]
    return len(distinct) if is_steady(distinct, rate) else int(times[-1] * rate + TIME_SLACK) + 1


def resample(times: np.ndarray, values: np.ndarray, rate: float, count: int) -> np.ndarray:
    """`values` (..., times) at 0, 1/rate... A repeated time takes its last value."""
    if not (last := _last_of_each(times)).all():
        times, values = times[last], values[..., last]
    if len(times) == count and is_steady(times, rate):
        return values
    if len(times) == 1:
        return np.repeat(values, count, axis=-1)
    mean_rate = (len(times) - 1) / (times[-1] - times[0])
    if is_steady(times - times[0], mean_rate):
        times = np.linspace(times[0], times[-1], len(times))
    elif (fine_rate := 1 / np.quantile(np.diff(times), 0.02)) > 1.1 * rate:
        fine_count = min(4 * fine_rate * (times[-1] - times[0]), MOST_FINE_SAMPLES)
        fine = np.linspace(times[0], times[-1], max(int(fine_count), len(times)))
        times, values = fine, _interpolate(times, values, fine)
    else:
        return _interpolate(times, values, np.arange(count) / rate)
    if (steady_rate := 1 / (times[1] - times[0])) > 1.01 * rate:
        values = _low_pass(values, rate / steady_rate)
    return _interpolate(times, values, np.arange(count) / rate)


def _last_of_each(times: np.ndarray) -> np.ndarray:
    return np.concatenate([times[1:] > times[:-1], [True]])


def _only_lacks_samples(times: np.ndarray, rate: float, mean_rate: float) -> bool:
    steps = times * rate
    return bool(abs(rate / mean_rate - 1) < 0.1 and np.mean(np.abs(steps - steps.round()) < TIME_SLACK) > 0.9)


def _last_digit(times: np.ndarray) -> float:
    for digit in (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6):
        if np.abs(times / digit - np.round(times / digit)).max() < 0.01:
            return digit
    return 0.0


def _low_pass(values: np.ndarray, ratio: float) -> np.ndarray:
    """A Kaiser filter without delay, for a new rate that is `ratio` of the present one."""
    from scipy import signal

    length, beta = signal.kaiserord(STOP_BAND_DB, 2 * (STOP_BAND - PASS_BAND) * ratio)
    half = min(length // 2, 20 * values.shape[-1])
    taps = signal.firwin(2 * half + 1, (PASS_BAND + STOP_BAND) * ratio, window=("kaiser", beta))
    mirrored = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(half, half)], mode="reflect")
    return signal.oaconvolve(mirrored, taps.reshape([1] * (values.ndim - 1) + [-1]), mode="valid", axes=-1)


def _interpolate(times: np.ndarray, values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Piecewise cubic, of a kind that does not ring at a pressure step."""
    from scipy.interpolate import Akima1DInterpolator

    return Akima1DInterpolator(times, values, axis=-1, method="makima")(np.clip(at, times[0], times[-1]))
