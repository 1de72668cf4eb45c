import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from geardiag.plant import rosenbrock
from geardiag.plant.circuit import SMALL, SPEED, STATES, derivatives
from geardiag.plant.components import compiled
from geardiag.plant.draws import draw_gear, generator
from geardiag.plant.trajectory import METHOD, trajectory, true_signals


def radau(gear, command, start, times, tolerance=1e-6):
    def slope(_, y):
        derivatives(gear, command, np.ascontiguousarray(y), dy := np.empty(STATES))
        return dy

    solution = solve_ivp(slope, (0, times[-1]), start, "Radau", times, rtol=tolerance, atol=tolerance * SMALL)
    assert solution.success
    return solution.y.T


@pytest.mark.parametrize(
    ("regime", "faults"),
    [
        (None, {}),
        ("field", {}),
        ("field", {"air_in_oil": 15}),
        ("field", {"right_throttle_blocked": 1}),
        ("field", {"left_throttle_blocked": 1}),
        ("field", {"pump_leak": 2}),
        ("ideal", {"pump_leak": 3.15}),
        ("field", {"actuator_leak": 0.05}),
        ("wear", {"air_in_oil": 8, "pump_leak": 1.8, "actuator_leak": 0.02}),
        ("field", {"binding_piston": 30, "lost_precharge": 0}),
    ],
    ids=str,
)
def test_whole_cycles_agree_with_radau(plant, regime, faults):
    values = draw_gear(plant, regime, faults, generator(1))
    error = (true_signals(trajectory(values)) - true_signals(trajectory(values, radau))) / plant.full_scale
    assert np.sqrt(np.mean(error**2, axis=1)).max() < 0.0005  # a fifth of the 0.25% that we promise


def test_the_method_converges_with_order_four(plant, gear):
    start = trajectory(plant.nominal)[2000]
    start[SPEED] *= 1.1  # Sets the leg ringing in mid-travel, where every law is smooth.
    exact = radau(gear, -1.0, start, [0.1], tolerance=1e-11)[0]

    def error(steps):
        y, work = start.copy(), METHOD.workspace()
        for _ in range(steps):
            METHOD.linearise(gear, -1.0, y, *work[:2])
            METHOD.step(gear, -1.0, y.copy(), 0.1 / steps, work, y)
        return np.linalg.norm((y - exact) / SMALL)

    errors = np.array([error(steps) for steps in (25, 50, 100, 200)])
    order = -np.polyfit(np.arange(4), np.log2(errors), 1)[0]
    assert order == pytest.approx(4, abs=0.3)


def test_the_solver_takes_other_equations():
    """A stiff pair: the second state follows the first, which decays to the command."""

    @compiled
    def lag(rate, command, y, dy):
        dy[0], dy[1] = command - y[0], rate * (y[0] - y[1])

    times, found = np.linspace(0.1, 3, 30), np.empty((30, 2))
    assert rosenbrock.rodas(lag, np.ones(2)).integrate(1e6, 2.0, np.zeros(2), times, 1e-8, found) == 3
    assert pytest.approx(np.tile(2 * (1 - np.exp(-times)), (2, 1)), abs=1e-5) == found.T


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 2**32))
def test_linear_solve_inverts_the_matrix(seed):
    rng = np.random.default_rng(seed)
    matrix, x = rng.normal(size=(STATES, STATES)), rng.normal(size=STATES)
    np.fill_diagonal(matrix, 0)
    b, pivots = matrix @ x, np.empty(STATES, np.int64)
    METHOD.factorise(matrix, pivots)
    METHOD.solve(matrix, pivots, b)
    assert b == pytest.approx(x)
