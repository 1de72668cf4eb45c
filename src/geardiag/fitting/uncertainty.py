"""What the recordings leave open: how well each parameter is known, and how the fit still errs."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import welch

from geardiag.fitting.fit import Fit
from geardiag.fitting.least_squares import Point, in_parallel
from geardiag.plant.commands import COMMAND_TIMES
from geardiag.plant.mismatch import TIMING, Mismatch, landmarks_of
from geardiag.plant.quantities import NEVER

GEARS = 96
CHECKED_CYCLES = 2
TOLERATED = 4  # The rise in a cycle's cost, for each parameter. A Gaussian posterior would give 1.
CHARGED = 0.95  # Of the supply's pressure at rest
RUN_UP = 20.0  # s
LEAST_JITTER = 0.04  # s
SLOW_SECONDS = 0.6
SPECTRUM_SAMPLES = 64
LEAST_NOISE = 1e-4  # Of the span


class Posterior:
    """Laplace's approximation. The plant's errors recur in every cycle, so all the cycles count as one."""

    def __init__(self, fit: Fit) -> None:
        self.fit, shared = fit, len(fit.point.gear)
        curvature = fit.problem.linearise(fit.point)[0]
        # How the cycles' own parameters best follow a move of the gear's
        self._following = -np.linalg.solve(curvature[shared:, shared:], curvature[shared:, :shared])
        marginal = curvature[:shared, :shared] + curvature[:shared, shared:] @ self._following
        self._covariance = len(fit.problem.cycles) * np.linalg.inv(marginal)

    @property
    def remaining(self) -> dict[str, float]:
        """By parameter, the share of its prior's spread that the recordings leave."""
        return dict(zip(self.fit.problem.priors.of_gear, np.sqrt(self._covariance.diagonal()).tolist(), strict=True))

    def likely_gears(self, rng: np.random.Generator) -> list[dict[str, float]]:
        """Draws, each pulled in until it truly explains the recordings, as the cost is far from quadratic."""
        few, (gear, cycles) = self.fit.only(range(min(CHECKED_CYCLES, len(self.fit.values)))), self.fit.point
        steps = rng.multivariate_normal(np.zeros(len(gear)), self._covariance, GEARS, method="cholesky")
        most = (few.cost + TOLERATED * len(gear)) * len(few.point.cycles)

        def pulled_in(n: int) -> dict[str, float]:
            for step in (steps[n] * share for share in (1, 0.7, 0.5, 0.25, 0)):
                own = (cycles + (self._following @ step).reshape(cycles.shape))[:CHECKED_CYCLES]
                if few.problem.cost(Point(gear + step, own)) <= most:
                    break
            return few.problem.gear_values(gear + step)

        return in_parallel(pulled_in, range(GEARS))


def noise_share(fit: Fit) -> float:
    """The sensors' mean noise as a share of their spans."""
    sensors = fit.problem.sensors
    return max(float((sensors.noise / sensors.span).mean()), LEAST_NOISE)


def mismatch_of(fit: Fit, gears: Sequence[dict[str, float]]) -> Mismatch:
    """All that simulated cycles need, to take after the fit's recordings. With no `gears`, they get no error."""
    sensors, gear, rate = fit.problem.sensors, fit.gear, fit.values[0]["cycle.rate"]
    names = list(fit.problem.priors.of_gear)
    offsets = np.array([[each[name] - gear[name] for name in names] for each in gears or [gear] * 2])
    # Healthy cycles that start charged do not say how long the pump had run, though with a leak it shows.
    is_charged = gear["supply.initial_pressure"] > CHARGED * sensors.working_pressure
    run_up = RUN_UP * (is_charged and not gear["supply.run_up"])
    steady = [_without_noise(errors, sensors.noise, rate) for errors in fit.errors]
    samples = np.array([errors.shape[1] for errors in steady])
    padded = np.array([np.pad(errors, ((0, 0), (0, samples.max() - errors.shape[1]))) for errors in steady], np.float32)
    timing = np.array([[values[name] for name in TIMING] for values in fit.values])
    return Mismatch(
        parameters=np.array([*names, "supply.run_up"]),
        offsets=np.column_stack([offsets, run_up * (np.arange(len(offsets)) % 2)]),
        samples=samples,
        timing=timing,
        landmarks=np.array([landmarks_of(v, t.travel) for v, t in zip(fit.values, fit.traces, strict=True)]),
        errors=padded * bool(gears),
        jitter=_jitter(timing[:, : len(COMMAND_TIMES)]),
        colour=_spectrum([a - b for a, b in zip(fit.errors, steady, strict=True)])
        / (noise_share(fit) * sensors.span[:, None]),
        floor=sensors.floor,
        ceiling=sensors.ceiling,
        step=sensors.step,
        chambers=np.flatnonzero(fit.problem.schematic.beyond_supply),
    )


def _without_noise(errors: np.ndarray, noise: np.ndarray, rate: float) -> np.ndarray:
    """Whatever stands clear of the noise, and the slow part of the rest."""
    power = uniform_filter1d(errors**2, 5).clip(1e-30)
    kept = (1 - (2 * noise[:, None]) ** 2 / power).clip(0)
    return kept * errors + (1 - kept) * uniform_filter1d((1 - kept) * errors, round(SLOW_SECONDS * rate) + 1)


def _spectrum(noises: Sequence[np.ndarray]) -> np.ndarray:
    """By channel and frequency, the deviation of the white noise that is as strong there."""
    powers = [welch(each, nperseg=min(SPECTRUM_SAMPLES, each.shape[1]), average="median")[1] for each in noises]
    inner = np.mean(powers, axis=0)[:, 1:-1]  # The ends are halved, and the slow part was taken out.
    return np.sqrt(np.pad(inner, ((0, 0), (1, 1)), mode="edge") / 2)


def _jitter(times: np.ndarray) -> float:
    """Enough to fill the gaps between so few recordings' times, and to reach a little past them."""
    spreads = [np.std(column[column < NEVER]) for column in times.T if (column < NEVER).any()]
    return max(float(np.median(spreads)) / len(times) ** 0.25, LEAST_JITTER)
