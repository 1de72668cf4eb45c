"""One gear's true states over a cycle, and what they say of its travel."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np
from numba import njit

from geardiag.errors import SimulationError
from geardiag.files import digest_folder
from geardiag.plant import circuit, rosenbrock
from geardiag.plant.circuit import LEFT, POSITION, RIGHT, STATES, SYSTEM
from geardiag.plant.components import Gear
from geardiag.plant.parameters import sample_times
from geardiag.plant.quantities import BAR, TO_SI

TOLERANCE = 1e-5
ARRIVAL_GAP = 1e-3  # m short of the stop, where a travel counts as complete

# (gear, command, state at time 0, times) -> the state at each time
Solver = Callable[[Gear, float, np.ndarray, np.ndarray], np.ndarray]

METHOD = rosenbrock.rodas(circuit.derivatives, circuit.SMALL)


def _cached_kernel() -> Callable[..., float]:
    """Numba's cache watches one file and a function's closure, so the other sources go into the closure."""
    sources = digest_folder(Path(__file__).parent, "*.py")

    @njit(cache=True, nogil=True)
    def kernel(
        gear: Gear, command: float, y: np.ndarray, times: np.ndarray, tolerance: float, out: np.ndarray
    ) -> float:
        _ = sources
        return _uncached(gear, command, y, times, tolerance, out)

    return kernel


_uncached = METHOD.integrate
_integrate = _cached_kernel()


def rodas(gear: Gear, command: float, y: np.ndarray, times: np.ndarray) -> np.ndarray:
    states = np.empty((len(times), STATES))
    reached = _integrate(gear, command, y.copy(), times, TOLERANCE, states)
    if reached < times[-1]:
        selector = {1: "up", 0: "neutral", -1: "down"}[round(command)]
        raise SimulationError(f"the solver gave up after {reached:.4g} s with the selector at {selector}")
    return states


def trajectory(values: Mapping[str, float], solver: Solver = rodas) -> np.ndarray:
    """The states at every sample, (samples, states). The solver restarts at each command."""
    gear, sampled = circuit.gear_record(values), sample_times(values)
    y = circuit.initial_state(gear)
    states = np.tile(y, (len(sampled), 1))
    for (start, command), (end, _) in pairwise([*_commands(gear), (sampled[-1], 0.0)]):
        if end > start:
            inside = slice(*np.searchsorted(sampled, (start, end), side="right"))
            times, rows = np.unique(np.append(sampled[inside], end) - start, return_inverse=True)
            solved = solver(gear, command, y, times)
            states[inside], y = solved[rows[:-1]], solved[-1]
    return states


def _commands(gear: Gear) -> list[tuple[float, float]]:
    selections = [(gear.selector_up_time, 1.0), (gear.selector_neutral_time, 0.0), (gear.selector_down_time, -1.0)]
    return [(0.0, 0.0), *((time, command) for time, command in selections if time < gear.valve_seizure_time)]


def true_signals(states: np.ndarray) -> np.ndarray:
    """The four channels in their units, (channels, samples)."""
    return np.stack([states[:, POSITION], states[:, SYSTEM] / BAR, states[:, RIGHT] / BAR, states[:, LEFT] / BAR])


def travel_times(values: Mapping[str, float], position: np.ndarray | None = None) -> tuple[float, float]:
    """Seconds from each command to arrival, or infinity. A gear that never came up has no extension to time.

    The gear is simulated unless its `position` at each sample is given.
    """
    position = trajectory(values)[:, POSITION] if position is None else position
    times, stroke = sample_times(values), values["cylinder.stroke"] * TO_SI["mm"]

    def time_to_close(gap: np.ndarray, command_time: float) -> float:
        arriving = (gap[:-1] > ARRIVAL_GAP) & (gap[1:] <= ARRIVAL_GAP) & (times[1:] > command_time)
        if not arriving.any():
            return math.inf
        i = arriving.argmax()
        return float(times[i] + (gap[i] - ARRIVAL_GAP) / (gap[i] - gap[i + 1]) / values["cycle.rate"] - command_time)

    retraction = time_to_close(stroke - position, values["selector.up_time"])
    return retraction, math.inf if math.isinf(retraction) else time_to_close(position, values["selector.down_time"])


def is_late(values: Mapping[str, float], retraction: float, extension: float) -> bool:
    delay = max(retraction - values["manual.retraction_time"], extension - values["manual.extension_time"])
    return delay > values["manual.allowance"]
