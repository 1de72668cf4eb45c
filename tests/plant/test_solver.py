from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geardiag.compiling import compiled
from geardiag.plant import equations, rosenbrock
from geardiag.plant.draws import draw_gear, generator
from geardiag.plant.trajectory import rodas, small_sizes, trajectory

from simulation import scipy_solver


@pytest.mark.parametrize(
    ("regime", "faults"),
    [
        (None, {}),
        ("field", {"air_in_oil": 15}),
        ("field", {"left_throttle_blocked": 1}),
        ("ideal", {"pump_leak": 3.15}),
        ("wear", {"air_in_oil": 8, "pump_leak": 1.8, "actuator_leak": 0.02}),
        ("field", {"binding_piston": 30, "lost_precharge": 0}),
        ("service", {"selector_leak": 0.03, "actuator_rod_line_leak": 0.8}),
    ],
    ids=str,
)
def test_whole_cycles_agree_with_radau(plant, regime, faults):
    values = draw_gear(plant, regime, faults, generator(1))
    ours, theirs = (trajectory(plant.schematic, values, each) for each in (rodas, partial(scipy_solver, "Radau", 1e-6)))
    error = (ours.signals - theirs.signals) / plant.full_scale
    assert np.sqrt(np.mean(error**2, axis=1)).max() < 0.0025


@given(st.floats(0.1, 8), st.sampled_from([1.0, 0.0]))
def test_the_jacobian_is_the_slope_of_the_whole_equations(plant, seconds, command):
    schematic = plant.schematic
    tables, y, small = schematic.tables(plant.nominal), schematic.initial_state(plant.nominal), small_sizes(schematic)
    rodas(tables, command, y, small, np.array([seconds]), np.array([2]))
    slope, ahead, transposed = np.empty(len(y)), np.empty(len(y)), np.empty((len(y), len(y)))
    equations.linearise(tables, y, small, slope, transposed)
    for j in {schematic.states[name] for name in ("SYSTEM", "LEFT", "actuator.speed", "selector.spool")}:
        moved = y + equations.NUDGE * (abs(y[j]) + small[j]) * (np.arange(len(y)) == j)
        equations.derivatives(tables, moved, ahead)
        expected = (ahead - slope) / (moved[j] - y[j]) / small
        assert transposed[j] / small == pytest.approx(expected, rel=1e-2, abs=1e-4 * np.abs(expected).max())


@compiled
def logistic(rate, y, dy):
    """The second state follows the first, at a rate that makes the pair stiff."""
    dy[0], dy[1] = y[0] * (1 - y[0]), rate * (y[0] - y[1])


@compiled
def linearised(rate, y, small, dy, transposed):
    logistic(rate, y, dy)
    transposed[0, 0], transposed[0, 1], transposed[1, 0], transposed[1, 1] = 1 - 2 * y[0], rate, 0, -rate


def test_the_solver_takes_other_equations_and_its_error_follows_its_tolerance():
    integrate = rosenbrock.rodas(logistic, linearised, compiled(lambda *_: None), compiled(lambda *_: 1.0))
    times, found = np.linspace(0.1, 6, 60), np.empty((2, 60))
    for tolerance in (1e-4, 1e-7):
        assert integrate(1e9, 0.0, np.full(2, 0.1), np.ones(2), times, tolerance, np.arange(2), found) == 6
        assert found == pytest.approx(np.tile(1 / (1 + 9 * np.exp(-times)), (2, 1)), abs=10 * tolerance)


@given(st.integers(0, 2**32), st.integers(2, 20))
def test_linear_solve_inverts_the_matrix(seed, size):
    rng = np.random.default_rng(seed)
    matrix, x = rng.normal(size=(size, size)), rng.normal(size=size)
    np.fill_diagonal(matrix, 0)
    b, pivots = matrix @ x, np.empty(size, np.uint32)
    rosenbrock.factorise(matrix, pivots)
    rosenbrock.solve(matrix, pivots, b)
    assert b == pytest.approx(x)
