"""RODAS, Hairer and Wanner's stiffly accurate, L-stable Rosenbrock method of order 4.

Stage i solves (I / (γ h) - J) kᵢ = f(y + Σ Aᵢⱼ kⱼ) + Σ Cᵢⱼ kⱼ / h. The last stage is also the error estimate.
A step needs no Newton iteration, and a cubic between steps gives the samples, so a system at rest takes long
steps. Loops are written out because Numba compiles them several times faster than array expressions.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from geardiag.plant.components import compiled

STAGES = 6
GAMMA = 0.25
A = np.array(
    [
        [0, 0, 0, 0, 0],
        [1.544, 0, 0, 0, 0],
        [0.9466785280815826, 0.2557011698983284, 0, 0, 0],
        [3.314825187068521, 2.896124015972201, 0.9986419139977817, 0, 0],
        [1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895, 0],
        [1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895, 1],
    ]
)
C = np.array(
    [
        [0, 0, 0, 0, 0],
        [-5.6688, 0, 0, 0, 0],
        [-2.430093356833875, -0.2063599157091915, 0, 0, 0],
        [-0.1073529058151375, -9.594562251023355, -20.47028614809616, 0, 0],
        [7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616, 0],
        [8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054],
    ]
)
DENSE = np.array(
    [
        [10.12623508344586, -7.487995877610167, -34.80091861555747, -7.992771707568723, 1.025137723295662],
        [-0.6762803392801253, 6.087714651680015, 16.43084320892478, 24.76722511418386, -6.594389125716872],
    ]
)

FIRST_STEP = 1e-4
LONGEST_STEP = 0.25
MOST_STEPS = 200_000
NUDGE = 1e-8


class Method(NamedTuple):
    """RODAS compiled for one system of equations. Most callers need only `integrate`."""

    integrate: Callable[..., float]
    step: Callable[..., None]
    linearise: Callable[..., None]
    workspace: Callable[[], tuple[np.ndarray, ...]]
    factorise: Callable[..., None]
    solve: Callable[..., None]


def rodas(derivatives: Callable[..., None], small: np.ndarray) -> Method:
    """Compile the method for `derivatives(parameters, command, y, dy)`, a Numba function that writes into `dy`.

    `small` holds for each state the size below which its error is judged absolutely. Both are closed over,
    so that the compiler inlines the equations and unrolls the loops.
    """
    states = len(small)

    @compiled
    def linearise(parameters: Any, command: float, y: np.ndarray, f: np.ndarray, jacobian: np.ndarray) -> None:
        """Fill `f`, and by forward differences the Jacobian's transpose."""
        derivatives(parameters, command, y, f)
        for j in range(states):
            held = y[j]
            nudge = NUDGE * (abs(held) + small[j])
            y[j] = held + nudge
            derivatives(parameters, command, y, jacobian[j])
            y[j] = held
            for i in range(states):
                jacobian[j, i] = (jacobian[j, i] - f[i]) / nudge

    @compiled
    def factorise(lu: np.ndarray, pivots: np.ndarray) -> None:
        """LU in place, with partial pivoting. At this size a call to LAPACK costs more than the arithmetic."""
        for k in range(states):
            pivot = k
            for i in range(k + 1, states):
                if abs(lu[i, k]) > abs(lu[pivot, k]):
                    pivot = i
            pivots[k] = pivot
            for j in range(k, states):
                lu[k, j], lu[pivot, j] = lu[pivot, j], lu[k, j]
            for i in range(k + 1, states):
                if lu[i, k] != 0:
                    lu[i, k] /= lu[k, k]
                    for j in range(k + 1, states):
                        lu[i, j] -= lu[i, k] * lu[k, j]

    @compiled
    def solve(lu: np.ndarray, pivots: np.ndarray, b: np.ndarray) -> None:
        for k in range(states):
            b[k], b[pivots[k]] = b[pivots[k]], b[k]
            for i in range(k + 1, states):
                b[i] -= lu[i, k] * b[k]
        for i in range(states - 1, -1, -1):
            for j in range(i + 1, states):
                b[i] -= lu[i, j] * b[j]
            b[i] /= lu[i, i]

    @compiled
    def workspace() -> tuple[np.ndarray, ...]:
        """The slope, the Jacobian, its factors, their pivots and the stages."""
        square, stages = (states, states), (STAGES, states)
        return np.empty(states), np.empty(square), np.empty(square), np.empty(states, np.int64), np.empty(stages)

    @compiled
    def step(parameters: Any, command: float, y: np.ndarray, h: float, work: tuple, ahead: np.ndarray) -> None:
        """Write the state `h` seconds after `y` into `ahead`. `work` must have been linearised at `y`."""
        f, jacobian, lu, pivots, k = work
        for i in range(states):
            for j in range(states):
                lu[i, j] = -jacobian[j, i]
            lu[i, i] += 1 / (GAMMA * h)
            k[0, i] = f[i]
        factorise(lu, pivots)
        solve(lu, pivots, k[0])
        for stage in range(1, STAGES):
            for i in range(states):
                ahead[i] = y[i]
                for j in range(stage):
                    ahead[i] += A[stage, j] * k[j, i]
            derivatives(parameters, command, ahead, k[stage])
            for j in range(stage):
                weight = C[stage, j] / h
                for i in range(states):
                    k[stage, i] += weight * k[j, i]
            solve(lu, pivots, k[stage])
        for i in range(states):
            ahead[i] += k[STAGES - 1, i]

    @compiled
    def relative_error(y: np.ndarray, ahead: np.ndarray, estimate: np.ndarray) -> float:
        total = 0.0
        for i in range(states):
            total += (estimate[i] / (small[i] + min(abs(y[i]), abs(ahead[i])))) ** 2
        return math.sqrt(total / states) if math.isfinite(total) else math.inf

    @compiled
    def interpolate(y: np.ndarray, ahead: np.ndarray, k: np.ndarray, share: float, out: np.ndarray) -> None:
        for i in range(states):
            bend = 0.0
            for j in range(STAGES - 1):
                bend += (DENSE[0, j] + share * DENSE[1, j]) * k[j, i]
            out[i] = (1 - share) * y[i] + share * (ahead[i] + (1 - share) * bend)

    @compiled
    def integrate(
        parameters: Any, command: float, y: np.ndarray, times: np.ndarray, tolerance: float, out: np.ndarray
    ) -> float:
        """Advance `y` from time 0 through `times`, writing a row of `out` at each. Returns the time reached."""
        work, ahead = workspace(), np.empty(states)
        f, jacobian, _, _, k = work
        t, h, end, row, moved = 0.0, FIRST_STEP, times[-1], 0, True
        for _attempt in range(MOST_STEPS):
            if moved:
                linearise(parameters, command, y, f, jacobian)
            reach = min(t + h, end)
            h = reach - t
            step(parameters, command, y, h, work, ahead)
            error = relative_error(y, ahead, k[STAGES - 1]) / tolerance
            most_growth = 5.0 if moved else 1.0
            moved = error <= 1
            if moved:
                while row < len(times) and times[row] <= reach:
                    interpolate(y, ahead, k, (times[row] - t) / h, out[row])
                    row += 1
                for i in range(states):
                    y[i] = ahead[i]
                t = reach
            if t == end or h == 0:
                break
            h = min(h * min(max(0.85 * error**-0.25, 0.2), most_growth), LONGEST_STEP)
        return t

    return Method(integrate, step, linearise, workspace, factorise, solve)
