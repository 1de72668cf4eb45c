"""Time the simulator, and SciPy's stiff solvers on the same compiled equations and Jacobian.

python benchmarks/simulation.py
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.integrate import odeint, solve_ivp

from geardiag.plant.draws import draw_faults, draw_gear, generator
from geardiag.plant.equations import derivatives, linearise, switch
from geardiag.plant.network import Tables
from geardiag.plant.parameters import Plant, load_plant, packaged_plant
from geardiag.plant.simulation import simulate_set
from geardiag.plant.trajectory import Solver, rodas, trajectory

PLANT = Path(__file__).parents[1] / "data" / "plant"
CYCLES = 1800
COMPARED_CYCLES = 12
REPEATS = 3
METHODS = ("odeint", "LSODA", "BDF", "Radau")  # odeint is LSODA too, with no Python between its steps
TOLERANCES = (1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 3e-7, 1e-7, 3e-8)

Gears = list[dict[str, float]]


def scipy_solver(
    method: str,
    tolerance: float,
    tables: Tables,
    command: float,
    start: np.ndarray,
    small: np.ndarray,
    times: np.ndarray,
    watched: np.ndarray,
) -> np.ndarray:
    """For a gear with no pressure switch."""

    def slope(_: float, y: np.ndarray) -> np.ndarray:
        derivatives(tables, np.ascontiguousarray(y), dy := np.empty(len(y)))
        return dy

    def jacobian(_: float, y: np.ndarray) -> np.ndarray:
        linearise(tables, y.copy(), small, np.empty(len(y)), transposed := np.empty((len(y), len(y))))
        return transposed.T.copy()

    switch(tables, float(command), start)
    accuracy, (distinct, rows) = {"rtol": tolerance, "atol": tolerance * small}, np.unique(times, return_inverse=True)
    if method == "odeint":
        states = odeint(slope, start, [0, *distinct], Dfun=jacobian, tfirst=True, mxstep=100_000, **accuracy)[1:].T
    else:
        states = solve_ivp(slope, (0, times[-1]), start, method, distinct, jac=jacobian, **accuracy).y
    start[:] = states[:, -1]
    return states[watched][:, rows]


def field_gears(plant: Plant) -> Gears:
    streams = [generator(0, index) for index in range(COMPARED_CYCLES)]
    return [draw_gear(plant, "field", draw_faults(plant, "field", i, rng), rng) for i, rng in enumerate(streams)]


def signals(gears: Gears, solver: Solver) -> np.ndarray:
    return np.array([trajectory(packaged_plant().schematic, gear, solver).signals for gear in gears])


def worst_error(gears: Gears, solver: Solver, reference: np.ndarray) -> float:
    """RMS in % of full scale, in the worst channel of the worst cycle."""
    error = (signals(gears, solver) - reference) / load_plant(PLANT).full_scale
    return float(100 * np.sqrt(np.mean(error**2, axis=-1)).max())


def least_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(REPEATS))


def measure() -> dict[str, float]:
    """Each SciPy solver runs at its loosest tolerance that is as accurate as ours. Compiling is not timed."""
    plant = load_plant(PLANT)
    gears = field_gears(plant)
    reference = signals(gears, partial(scipy_solver, "Radau", 1e-8))
    our_error = worst_error(gears, rodas, reference)

    def ms_per_cycle(solver: Solver) -> float:
        return 1e3 * least_seconds(lambda: signals(gears, solver)) / len(gears)

    theirs = {}
    for method in METHODS:
        solvers = (partial(scipy_solver, method, tolerance) for tolerance in TOLERANCES)
        if solver := next((each for each in solvers if worst_error(gears, each, reference) <= our_error), None):
            theirs[f"{method.lower()}_ms_per_cycle"] = ms_per_cycle(solver)
    ours = ms_per_cycle(rodas)
    return {
        "seconds_for_1800_cycles": least_seconds(lambda: simulate_set(plant, "field", CYCLES, seed=0)),
        "rms_error_percent": our_error,
        "ms_per_cycle": ours,
        **theirs,
        "ratio_to_fastest_scipy": min(theirs.values()) / ours,
    }


def main() -> None:
    for name, value in measure().items():
        print(f"{name:26}{value:.3g}")


if __name__ == "__main__":
    main()
