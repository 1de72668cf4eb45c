"""RODAS, Hairer and Wanner's stiffly accurate, L-stable Rosenbrock method of order 4, applied to the circuit.

Stage i solves (I / (γ h) - J) kᵢ = f(y + Σ Aᵢⱼ kⱼ) + Σ Cᵢⱼ kⱼ / h. The last stage is also the error estimate.
A step needs no Newton iteration, and a cubic between steps gives the samples, so a gear at rest takes long
steps. Loops are written out because Numba compiles them several times faster than array expressions.
"""

import math

import numpy as np

from geardiag.plant.circuit import SMALL, STATES, derivatives
from geardiag.plant.components import Gear, compiled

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


@compiled
def linearise(gear: Gear, command: float, y: np.ndarray, f: np.ndarray, jacobian: np.ndarray) -> None:
    """Fill `f`, and by forward differences the Jacobian's transpose."""
    derivatives(gear, command, y, f)
    for j in range(STATES):
        held = y[j]
        nudge = NUDGE * (abs(held) + SMALL[j])
        y[j] = held + nudge
        derivatives(gear, command, y, jacobian[j])
        y[j] = held
        for i in range(STATES):
            jacobian[j, i] = (jacobian[j, i] - f[i]) / nudge


@compiled
def factorise(lu: np.ndarray, pivots: np.ndarray) -> None:
    """LU in place, with partial pivoting. At this size a call to LAPACK costs more than the arithmetic."""
    for k in range(STATES):
        pivot = k
        for i in range(k + 1, STATES):
            if abs(lu[i, k]) > abs(lu[pivot, k]):
                pivot = i
        pivots[k] = pivot
        for j in range(k, STATES):
            lu[k, j], lu[pivot, j] = lu[pivot, j], lu[k, j]
        for i in range(k + 1, STATES):
            if lu[i, k] != 0:
                lu[i, k] /= lu[k, k]
                for j in range(k + 1, STATES):
                    lu[i, j] -= lu[i, k] * lu[k, j]


@compiled
def solve(lu: np.ndarray, pivots: np.ndarray, b: np.ndarray) -> None:
    for k in range(STATES):
        b[k], b[pivots[k]] = b[pivots[k]], b[k]
        for i in range(k + 1, STATES):
            b[i] -= lu[i, k] * b[k]
    for i in range(STATES - 1, -1, -1):
        for j in range(i + 1, STATES):
            b[i] -= lu[i, j] * b[j]
        b[i] /= lu[i, i]


@compiled
def workspace() -> tuple[np.ndarray, ...]:
    """The slope, the Jacobian, its factors, their pivots and the stages."""
    square = (STATES, STATES)
    return np.empty(STATES), np.empty(square), np.empty(square), np.empty(STATES, np.int64), np.empty(square)


@compiled
def step(gear: Gear, command: float, y: np.ndarray, h: float, work: tuple, ahead: np.ndarray) -> None:
    """Write the state `h` seconds after `y` into `ahead`. `work` must have been linearised at `y`."""
    f, jacobian, lu, pivots, k = work
    for i in range(STATES):
        for j in range(STATES):
            lu[i, j] = -jacobian[j, i]
        lu[i, i] += 1 / (GAMMA * h)
        k[0, i] = f[i]
    factorise(lu, pivots)
    solve(lu, pivots, k[0])
    for stage in range(1, STAGES):
        for i in range(STATES):
            ahead[i] = y[i]
            for j in range(stage):
                ahead[i] += A[stage, j] * k[j, i]
        derivatives(gear, command, ahead, k[stage])
        for j in range(stage):
            weight = C[stage, j] / h
            for i in range(STATES):
                k[stage, i] += weight * k[j, i]
        solve(lu, pivots, k[stage])
    for i in range(STATES):
        ahead[i] += k[STAGES - 1, i]


@compiled
def relative_error(y: np.ndarray, ahead: np.ndarray, estimate: np.ndarray) -> float:
    total = 0.0
    for i in range(STATES):
        total += (estimate[i] / (SMALL[i] + min(abs(y[i]), abs(ahead[i])))) ** 2
    return math.sqrt(total / STATES) if math.isfinite(total) else math.inf


@compiled
def interpolate(y: np.ndarray, ahead: np.ndarray, k: np.ndarray, share: float, out: np.ndarray) -> None:
    for i in range(STATES):
        bend = 0.0
        for j in range(STAGES - 1):
            bend += (DENSE[0, j] + share * DENSE[1, j]) * k[j, i]
        out[i] = (1 - share) * y[i] + share * (ahead[i] + (1 - share) * bend)


@compiled
def integrate(gear: Gear, command: float, y: np.ndarray, times: np.ndarray, tolerance: float, out: np.ndarray) -> float:
    """Advance `y` from time 0 through `times`, writing a row of `out` at each. Returns the time reached."""
    work, ahead = workspace(), np.empty(STATES)
    f, jacobian, _, _, k = work
    t, h, end, row, moved = 0.0, FIRST_STEP, times[-1], 0, True
    for _attempt in range(MOST_STEPS):
        if moved:
            linearise(gear, command, y, f, jacobian)
        reach = min(t + h, end)
        h = reach - t
        step(gear, command, y, h, work, ahead)
        error = relative_error(y, ahead, k[STAGES - 1]) / tolerance
        most_growth = 5.0 if moved else 1.0
        moved = error <= 1
        if moved:
            while row < len(times) and times[row] <= reach:
                interpolate(y, ahead, k, (times[row] - t) / h, out[row])
                row += 1
            for i in range(STATES):
                y[i] = ahead[i]
            t = reach
        if t == end or h == 0:
            break
        h = min(h * min(max(0.85 * error**-0.25, 0.2), most_growth), LONGEST_STEP)
    return t
