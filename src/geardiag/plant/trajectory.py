"""One gear's true states over a cycle, and what they say of its travel."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from geardiag.compiling import compiled_once
from geardiag.errors import SimulationError
from geardiag.files import digest_folder
from geardiag.plant import circuit, rosenbrock
from geardiag.plant.circuit import LEFT, POSITION, RIGHT, STATES, SYSTEM
from geardiag.plant.components import Gear
from geardiag.plant.parameters import sample_times
from geardiag.plant.quantities import BAR, TO_SI
from geardiag.plant.selector import EXTENSION, RETRACTION, STROKES, commands, strokes_of, time_within

TOLERANCE = 1e-5
ARRIVAL_GAP = 1e-3  # m short of the stop, where a travel counts as complete

# (gear, command, state at time 0, times) -> the state at each time
Solver = Callable[[Gear, float, np.ndarray, np.ndarray], np.ndarray]

METHOD = rosenbrock.rodas(circuit.derivatives, circuit.SMALL)


def _cached_kernel() -> Callable[..., float]:
    """Numba's cache watches one file and a function's closure, so the other sources go into the closure."""
    sources = digest_folder(Path(__file__).parent, "*.py")

    @compiled_once(nogil=True)
    def kernel(
        gear: Gear, command: float, y: np.ndarray, times: np.ndarray, tolerance: float, out: np.ndarray
    ) -> float:
        _ = sources
        return _uncached(gear, command, y, times, tolerance, out)

    return kernel


_uncached = METHOD.integrate
_integrate = _cached_kernel()


def rodas(gear: Gear, command: float, y: np.ndarray, times: np.ndarray, tolerance: float = TOLERANCE) -> np.ndarray:
    states = np.empty((len(times), STATES))
    reached = _integrate(gear, command, y.copy(), times, tolerance, states)
    if reached < times[-1]:
        selector = {1: "up", 0: "neutral", -1: "down"}[round(command)]
        raise SimulationError(f"the solver gave up after {reached:.4g} s with the selector at {selector}")
    return states


# Where the plant is held against recordings, their noise is far above this solver's error.
quick_rodas: Solver = partial(rodas, tolerance=2e-4)


def trajectory(values: Mapping[str, float], solver: Solver = rodas) -> np.ndarray:
    """The states at every sample, (samples, states). The solver restarts at each command."""
    gear, sampled = circuit.gear_record(values), sample_times(values)
    y = circuit.initial_state(gear)
    states = np.tile(y, (len(sampled), 1))
    steps, onset = commands(values), -values["pump.leak_age"]
    if before_leak := [step for step in steps if step[0] < onset]:
        steps.insert(len(before_leak), (onset, before_leak[-1][1]))
    for (start, command), (end, _) in pairwise([*steps, (sampled[-1], 0.0)]):
        gear["pump_bypass_diameter"] = values["pump.bypass_diameter"] * TO_SI["mm"] * (start >= onset)
        if end > start:
            inside = slice(*np.searchsorted(sampled, (start, end), side="right"))
            times, rows = np.unique(np.append(sampled[inside], end) - start, return_inverse=True)
            solved = solver(gear, command, y, times)
            states[inside], y = solved[rows[:-1]], solved[-1]
    return states


def true_signals(states: np.ndarray) -> np.ndarray:
    """The four channels in their units, (channels, samples)."""
    return np.stack([states[:, POSITION], states[:, SYSTEM] / BAR, states[:, RIGHT] / BAR, states[:, LEFT] / BAR])


def travel_times(values: Mapping[str, float], position: np.ndarray | None = None) -> tuple[float, float]:
    """Seconds from the commands to retract and to extend until arrival, or infinity.

    A stroke after one that never ended is endless too, and one that the cycle does not hold is NaN.
    The gear is simulated unless its `position` at each sample is given.
    """
    position = trajectory(values)[:, POSITION] if position is None else position
    times = dict.fromkeys(STROKES, math.nan)
    for stroke in strokes_of(values):
        arrival = math.inf if math.inf in times.values() else time_within(values, position, stroke, ARRIVAL_GAP)
        times[stroke] = arrival - values[stroke.start]
    return times[RETRACTION], times[EXTENSION]


def is_late(values: Mapping[str, float], retraction: float, extension: float) -> bool:
    delays = retraction - values["manual.retraction_time"], extension - values["manual.extension_time"]
    return any(delay > values["manual.allowance"] for delay in delays)
