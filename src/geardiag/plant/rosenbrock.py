"""RODAS, Hairer and Wanner's stiffly accurate, L-stable Rosenbrock method of order 4.

Stage i solves (I / (γ h) - J) kᵢ = f(y + Σ Aᵢⱼ kⱼ) + Σ Cᵢⱼ kⱼ / h. The last stage is also the error estimate.
A step needs no Newton iteration, and a cubic between steps gives the samples, so a system at rest takes long
steps. Loops are written out because Numba compiles them several times faster than array expressions.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from geardiag.compiling import compiled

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
LONGEST_STEP = 0.5
MOST_STEPS = 100_000
LARGE = 10  # Times its small size, up to which a state's error is judged against the state itself


@compiled
def factorise(lu: np.ndarray, pivots: np.ndarray) -> None:
    """LU in place, with partial pivoting. At this size a call to LAPACK costs more than the arithmetic."""
    states = len(pivots)
    for k in range(states):
        pivot = k
        for i in range(k + 1, states):
            if abs(lu[i, k]) > abs(lu[pivot, k]):
                pivot = i
        pivots[k] = pivot
        for j in range(k, states if pivot != k else k):
            lu[k, j], lu[pivot, j] = lu[pivot, j], lu[k, j]
        lu[k, k] = 1 / lu[k, k]  # Each of a step's six solutions would otherwise divide by it.
        for i in range(k + 1, states):
            if lu[i, k] != 0:
                lu[i, k] = factor = lu[i, k] * lu[k, k]
                for j in range(k + 1, states):
                    lu[i, j] -= factor * lu[k, j]


@compiled
def solve(lu: np.ndarray, pivots: np.ndarray, b: np.ndarray) -> None:
    states = len(pivots)
    for k in range(states):
        b[k], b[pivots[k]] = b[pivots[k]], b[k]
        known = b[k]
        for i in range(k + 1, states):
            b[i] -= lu[i, k] * known
    for k in range(states - 1, -1, -1):
        known = b[k] * lu[k, k]
        b[k] = known
        for i in range(k):
            b[i] -= lu[i, k] * known


@compiled
def relative_error(y: np.ndarray, ahead: np.ndarray, estimate: np.ndarray, small: np.ndarray) -> float:
    total = 0.0
    for i in range(len(y)):
        total += (estimate[i] / (small[i] + min(abs(y[i]), abs(ahead[i]), LARGE * small[i]))) ** 2
    return math.sqrt(total / len(y)) if math.isfinite(total) else math.inf


@compiled
def interpolate(y: float, ahead: float, k: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
    """One state at those shares of a step, from its stages `k`."""
    bend = twist = 0.0
    for j in range(STAGES - 1):
        bend += DENSE[0, j] * k[j]
        twist += DENSE[1, j] * k[j]
    for n, share in enumerate(shares):
        out[n] = (1 - share) * y + share * (ahead + (1 - share) * (bend + share * twist))


def rodas(
    derivatives: Callable[..., None],
    linearise: Callable[..., None],
    switch: Callable[..., None],
    safe_share: Callable[..., float],
) -> Callable[..., float]:
    """Compile the method for a system with these Numba functions. `geardiag.plant.equations` says what each does."""

    @compiled
    def step(system: Any, y: np.ndarray, h: float, work: tuple, ahead: np.ndarray) -> None:
        """Write the state `h` seconds after `y` into `ahead`. `work` must have been linearised at `y`."""
        f, jacobian, lu, pivots, k = work
        for i in range(len(y)):
            for j in range(len(y)):
                lu[i, j] = -jacobian[j, i]
            lu[i, i] += 1 / (GAMMA * h)
            k[0, i] = f[i]
        factorise(lu, pivots)
        solve(lu, pivots, k[0])
        for stage in range(1, STAGES):
            for i in range(len(y)):
                total = y[i]
                for j in range(stage):
                    total += A[stage, j] * k[j, i]
                ahead[i] = total
            derivatives(system, ahead, k[stage])
            for j in range(stage):
                weight = C[stage, j] / h
                for i in range(len(y)):
                    k[stage, i] += weight * k[j, i]
            solve(lu, pivots, k[stage])
        for i in range(len(y)):
            ahead[i] += k[STAGES - 1, i]

    @njit(error_model="numpy")
    def integrate(
        system: Any,
        command: float,
        y: np.ndarray,
        small: np.ndarray,
        times: np.ndarray,
        tolerance: float,
        watched: np.ndarray,
        out: np.ndarray,
    ) -> float:
        """Advance `y` from time 0 through `times`, and return the time reached.

        `out` gets a row for each `watched` state. Below its size in `small`, a state's error is judged absolutely.
        """
        n, shares = len(y), np.empty(len(times))
        f, jacobian, k, ahead = np.empty(n), np.empty((n, n)), np.empty((STAGES, n)), np.empty(n)
        work = f, jacobian, np.empty((n, n)), np.empty(n, np.uint32), k
        t, h, end, written, moved = 0.0, FIRST_STEP, times[-1], 0, True
        for _attempt in range(MOST_STEPS):
            if moved:
                switch(system, command, y)
                linearise(system, y, small, f, jacobian)
            reach = min(t + h, end)
            h = reach - t
            step(system, y, h, work, ahead)
            error = relative_error(y, ahead, k[STAGES - 1], small) / tolerance
            growth = min(max(0.85 * error**-0.25, 0.2), 5.0 if moved else 1.0)
            share = safe_share(system, y, ahead) if error <= 1 else 1.0
            moved = error <= 1 and share == 1
            if moved:
                first = written
                while written < len(times) and times[written] <= reach:
                    shares[written] = (times[written] - t) / h
                    written += 1
                for row, i in enumerate(watched[: len(watched) if written > first else 0]):
                    interpolate(y[i], ahead[i], k[:, i], shares[first:written], out[row, first:written])
                for i in range(n):
                    y[i] = ahead[i]
                t = reach
            if t == end or h == 0:
                break
            h = min(h * (growth if share == 1 else share), LONGEST_STEP)
        return t

    return integrate
