"""One gear's true signals over a cycle, and what they say of its travel."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from geardiag.compiling import compiled_once
from geardiag.errors import SimulationError
from geardiag.files import digest_folder
from geardiag.plant import equations, rosenbrock
from geardiag.plant.commands import EXTENSION, RETRACTION, STROKES, commands, sample_times, strokes_of, time_within
from geardiag.plant.network import FIRST_JUNCTION, Tables
from geardiag.plant.parts.cylinders import Cylinder
from geardiag.plant.quantities import BAR, TO_SI
from geardiag.plant.schematic import Schematic

TOLERANCE = 1.5e-4
ARRIVAL_GAP = 1.0  # mm short of the stop, where a travel counts as complete
# Below these sizes a state's error is judged absolutely.
SMALL_PRESSURE, SMALL = (
    20 * BAR,
    {"position": 0.003, "speed": 0.3, "spool": 10.0, "command": 10.0, "motor": 3.0, "seat": 3.0},
)
UNFELT = 6  # Times that, for a junction that no sensor or piston feels

# (tables, command, state at time 0, its small sizes, times, the states to give) -> those states at each time.
# It leaves the state at the last time.
Solver = Callable[[Tables, float, np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Trace(NamedTuple):
    signals: np.ndarray  # (channels, samples), as exact sensors would read them
    travel: np.ndarray  # The legs' mean share of their strokes: 0 with the gear down


def _cached_kernel() -> Callable[..., float]:
    """Numba's cache watches one file and a function's closure, so the other sources go into the closure."""
    sources = digest_folder(Path(__file__).parent, "*.py")

    @compiled_once(nogil=True)
    def kernel(*arguments: object) -> float:
        _ = sources
        return _uncached(*arguments)

    return kernel


_uncached = rosenbrock.rodas(equations.derivatives, equations.linearise, equations.switch, equations.safe_share)
_integrate = _cached_kernel()


def rodas(
    tables: Tables,
    command: float,
    y: np.ndarray,
    small: np.ndarray,
    times: np.ndarray,
    watched: np.ndarray,
    tolerance: float = TOLERANCE,
) -> np.ndarray:
    states, start = np.empty((len(watched), len(times))), y.copy()
    # Long steps can hold a small junction off its balance for ever. Held to less error, it settles.
    for allowed in (tolerance, tolerance / 30):
        y[:] = start
        if (reached := _integrate(tables, float(command), y, small, times, allowed, watched, states)) == times[-1]:
            return states
    lever = {1: "up", 0: "neutral", -1: "down"}[round(command)]
    raise SimulationError(f"the solver gave up after {reached:.4g} s with the lever at {lever}")


# Where the plant is held against recordings, their noise is far above this solver's error.
quick_rodas: Solver = partial(rodas, tolerance=4e-4)
# Cycles that take after recordings get the plant's own error added, which is larger still.
rough_rodas: Solver = partial(rodas, tolerance=1e-3)


def states_of(
    schematic: Schematic, values: Mapping[str, float], names: Sequence[str], solver: Solver = rodas
) -> np.ndarray:
    """Those junctions' pressures or parts' states at every sample, in SI units. The solver restarts at each command."""
    sampled, watched = sample_times(values), np.array([schematic.states[name] for name in names])
    y, small, tables = schematic.initial_state(values), small_sizes(schematic), schematic.tables(values)
    states = np.tile(y[watched, None], len(sampled))
    steps, onset = commands(values), -values["cycle.leak_age"]
    if before_leaks := [step for step in steps if step[0] < onset]:
        steps.insert(len(before_leaks), (onset, before_leaks[-1][1]))
        tight = schematic.tables({name: 0.0 if name.endswith("leak") else value for name, value in values.items()})
    for (start, command), (end, _) in pairwise([*steps, (sampled[-1], 0.0)]):
        if end > start:
            inside = slice(*np.searchsorted(sampled, (start, end), side="right"))
            times = np.append(sampled[inside], end) - start
            states[:, inside] = solver(tables if start >= onset else tight, command, y, small, times, watched)[:, :-1]
    return states


def trajectory(schematic: Schematic, values: Mapping[str, float], solver: Solver = rodas) -> Trace:
    legs = [f"{leg}.position" for leg in schematic.legs]
    places = [[f"{p}.position" if each.unit == "m" else p for p in each.places] for each in schematic.sensors]
    names = list(dict.fromkeys([*legs, *(name for own in places for name in own)]))
    states = dict(zip(names, states_of(schematic, values, names, solver), strict=True))
    signals = np.empty((len(places), len(states[legs[0]])))
    for signal, sensor, own in zip(signals, schematic.sensors, places, strict=True):
        scale = schematic.value(values, f"{sensor.places[0]}.stroke") * TO_SI["mm"] if sensor.unit == "m" else 1 / BAR
        signal[:] = scale * np.max([states[name] for name in own], axis=0)
    return Trace(signals, np.mean([states[leg] for leg in legs], axis=0))


def small_sizes(schematic: Schematic) -> np.ndarray:
    """By state. A junction that no sensor or piston feels soon forgets its error, so it may have more."""
    felt = [place for sensor in schematic.sensors if sensor.unit == "bar" for place in sensor.places]
    felt += [f"{part.name}.{port}" for part in schematic.of_kind(Cylinder) for port in part.ports]
    pressures = np.full(FIRST_JUNCTION + len(schematic.plumbing.junctions), UNFELT * SMALL_PRESSURE)
    pressures[[schematic.states[place] for place in felt]] = SMALL_PRESSURE
    return np.array([*pressures, *(SMALL[each] for part in schematic.parts.values() for each in part.moves)])


def travel_times(
    schematic: Schematic, values: Mapping[str, float], travel: np.ndarray | None = None
) -> tuple[float, float]:
    """Seconds from the commands to retract and to extend until arrival, or infinity.

    A stroke after one that never ended is endless too, and one that the cycle does not hold is NaN.
    The gear is simulated unless its `travel` at each sample is given.
    """
    travel = trajectory(schematic, values).travel if travel is None else travel
    gap = ARRIVAL_GAP / min(schematic.value(values, f"{leg}.stroke") for leg in schematic.legs)
    times = dict.fromkeys(STROKES, math.nan)
    for stroke in strokes_of(values):
        arrival = math.inf if math.inf in times.values() else time_within(values, travel, stroke, gap)
        times[stroke] = arrival - values[stroke.start]
    return times[RETRACTION], times[EXTENSION]


def is_late(values: Mapping[str, float], retraction: float, extension: float) -> bool:
    delays = retraction - values["manual.retraction_time"], extension - values["manual.extension_time"]
    return any(delay > values["manual.allowance"] for delay in delays)
