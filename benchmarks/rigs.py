"""Gears that the plant cannot match, from a model that shares no code with it. The tests use these too.

python benchmarks/rigs.py FOLDER

Unlike the plant they have a three-bar linkage, a pump that answers late and ripples, a lock that a timer frees, pipes
with laminar losses, seals whose friction grows with pressure, isothermal air, oil that cools, and filtered sensors.
"""

import math
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit
from scipy.optimize import brentq
from scipy.signal import bessel, lfilter

STEP = 2.5e-4  # s
BAR, PSI, INCH = 1e5, 6894.757, 0.0254
FAULTS = ("air_in_oil", "right_throttle_blocked", "left_throttle_blocked", "pump_leak", "actuator_leak")


class Rig(NamedTuple):
    """In SI units, but for the five parts, which are in those of faults.toml."""

    bore: float
    rod: float
    stroke: float
    supply: float
    pump_flow: float
    restrictors: tuple[float, float]  # Right and left
    weight: float  # The most force that the leg puts on the rod
    commands: tuple[tuple[float, float], ...]  # Times and positions. The first, at 0, has been held for long.
    duration: float
    rate: float
    open_centre: bool
    sequenced: bool  # Whether oil waits for the lock
    snubbing: float
    right_throttle_blocked: float
    left_throttle_blocked: float
    air_in_oil: float = 1.0
    pump_leak: float = 0.0
    actuator_leak: float = 0.0
    viscosity: float = 1.0  # Against the usual


RIGS = {
    # Small and quick. It is fed while still locked, and its selector vents both sides in neutral.
    "commuter": Rig(
        *(0.05, 0.022, 0.2, 207 * BAR, 2.2e-4, (0.85e-3, 0.85e-3), 4e3),
        *(((0.0, 0.0), (1.0, 1.0), (8.0, 0.0), (9.5, -1.0)), 18.0, 50.0, True, False, 0.0, 2.4, 1.9),
    ),
    # Large, at 5,000 psi, with snubbers. It starts held up, extends first, and ends held up again.
    "freighter": Rig(
        *(0.12, 0.07, 0.55, 345 * BAR, 1.3e-3, (1.35e-3, 1.9e-3), 7e4),
        *(((0.0, 1.0), (3.0, -1.0), (24.0, 0.0), (27.0, 1.0)), 48.0, 80.0, False, True, 1.5, 4.5, 4.2),
    ),
}


@njit(cache=True, nogil=True)
def conductance(diameters, viscosity, drop):
    """Flow for each pascal across orifices in a row and their pipe."""
    turbulent = 430 / (0.66 * math.pi / 4) ** 2 * (diameters[0] ** -4 + diameters[1] ** -4)
    laminar = 2.5e3 * viscosity / diameters[0] ** 2
    return 2 / (laminar + math.sqrt(laminar**2 + 4 * turbulent * abs(drop)))


@njit(cache=True, nogil=True)
def integrate(rig, times, positions):
    """Displacement and the system's, right and left pressures at every step, each pressure stepped implicitly."""
    areas = np.array([math.pi / 4 * (rig.bore**2 - rig.rod**2), math.pi / 4 * rig.bore**2])
    throttles = (rig.right_throttle_blocked / 1e3, rig.left_throttle_blocked / 1e3)
    back, up = 5 * BAR, positions[0] > 0
    x, v, system, swash, locked_for = rig.stroke * up, 0.0, rig.supply, 0.0, 9.0
    p, warmth, was = np.array([back, rig.supply if up else back]), np.zeros(2), positions[0]
    settle, out = 8000, np.empty((round(rig.duration / STEP) + 1, 4))
    for n in range(-settle, len(out)):
        command = positions[np.searchsorted(times, max(n, 0) * STEP, side="right") - 1]
        locked_for, was = (locked_for + STEP if command == was else 0.0), command
        free = command != 0 and locked_for > 0.35 * math.sqrt(rig.supply / max(system, BAR))
        drawn = 0.0
        for side in range(2):
            gap = x if side else rig.stroke - x
            volume = areas[side] * (0.12 * rig.stroke + max(gap, 0.0))
            air = rig.air_in_oil / 100 * BAR / max(p[side] + BAR, 0.2 * BAR) ** 2
            capacity = volume * (1 / 1.5e9 + air) + 4e-11 * areas[1] * rig.stroke
            fed = command == (1.0 if side else -1.0)
            source, g = back, 3e-15 * rig.pump_flow / 2e-4
            if fed and (free or not rig.sequenced):
                source = system - 0.3 * BAR
                g = conductance((throttles[side], 2.5 * throttles[side]), rig.viscosity, source - p[side])
            elif (command != 0 and not fed) or (command == 0 and rig.open_centre):
                outlet = rig.restrictors[side] / math.sqrt(1 + rig.snubbing * max(1 - gap / (0.08 * rig.stroke), 0.0))
                g = conductance((throttles[side], outlet), rig.viscosity, source - p[side])
            flow = (v * areas[0] if side == 0 else -v * areas[1]) + rig.actuator_leak / 6e9 * (p[1 - side] - p[side])
            cooling = STEP * warmth[side] / 4.0
            new = (capacity * (p[side] - cooling) + STEP * (flow + g * source)) / (capacity + STEP * g)
            warmth[side] += 0.1 * (new - p[side]) - cooling
            p[side] = max(new, -0.9 * BAR)
            drawn += g * (source - new) if source > back else 0.0
        swash += STEP / 0.04 * (min(max((rig.supply - system) / (0.04 * rig.supply), 0.0), 1.0) - swash)
        leak = 0.66 * math.pi / 4 * (rig.pump_leak / 1e3) ** 2 * math.sqrt(max(system, 0.0) / 430)
        gas = (
            4.5 * rig.pump_flow * (0.5 * rig.supply / system) ** 0.8 / (1.25 * system) if system > rig.supply / 2 else 0
        )
        system += STEP * (rig.pump_flow * (swash - 0.04 * system / rig.supply) - leak - drawn) / (gas + 2e-12)
        system = max(system, 0.0)
        # The actuator is one side of a triangle, whose opposite angle is the leg's.
        angle = math.acos(min(max((1 + 0.45**2 - (0.7 + 0.55 * x / rig.stroke) ** 2) / 0.9, -1.0), 1.0))
        load = rig.weight * (0.15 + math.sin(angle - 0.6)) * (0.7 + 0.55 * x / rig.stroke) / (1.4 * math.sin(angle))
        seals = 0.006 * (areas[1] * p[1] + areas[0] * p[0]) + 0.02 * rig.weight
        mass, damping = 0.25 * rig.weight, 3 * rig.weight + seals / max(abs(v), 1e-3)
        v = (mass * v + STEP * (areas[1] * p[1] - areas[0] * p[0] - load)) / (mass + STEP * damping)
        held_down, held_up = x <= 0 and not (free and command > 0), x >= rig.stroke and not (free and command < 0)
        v = 0.0 if held_down or held_up or (x <= 0 and v < 0) or (x >= rig.stroke and v > 0) else v
        x += STEP * v
        if n >= 0:
            out[n] = x, system * (1 + 0.004 * swash * math.sin(n * STEP * 130)), p[0], p[1]
    return out


def run(rig, jitter=0.0):
    times, positions = np.array(rig.commands).T
    return integrate(rig._replace(commands=((0.0, 0.0),)), times + jitter * (times > 0), positions.copy())


def leak_limit(rig):
    """The pump leak that makes the retraction a second late."""
    patient = rig._replace(commands=((0.0, 0.0), (1.0, 1.0)), duration=rig.duration / 2 + 1)

    def retraction(leak):
        return (run(patient._replace(pump_leak=leak))[:, 0] < rig.stroke).sum() * STEP

    on_time = retraction(0.0)
    return brentq(lambda leak: retraction(leak) - on_time - 1, 0, 6, xtol=1e-3)


def ranges(rig):
    """By fault, its healthy and its faulty range."""
    right, left, leak = rig.right_throttle_blocked / 3, rig.left_throttle_blocked / 2.2, leak_limit(rig)
    return {
        "air_in_oil": ((0.1, 2), (5.25, 15)),
        "right_throttle_blocked": ((2.75 * right, 3.25 * right), (right, 2.375 * right)),
        "left_throttle_blocked": ((2.1 * left, 2.3 * left), (left, 1.9 * left)),
        "pump_leak": ((0, 0.3 * leak), (1.05 * leak, min(5, 3 * leak))),
        "actuator_leak": ((0, 0.004), (0.0105, 0.05)),
    }


def record(rig, sizes, rng):
    """One cycle on some day, as (4, samples) in m and bar."""
    day = {"weight": rig.weight * rng.uniform(0.85, 1.15), "pump_flow": rig.pump_flow * rng.uniform(0.92, 1.08)}
    today = rig._replace(**sizes, **day, viscosity=rng.uniform(0.5, 2.5))
    true = run(today, rng.uniform(-0.3, 0.3, len(rig.commands))).T / [[1], [BAR], [BAR], [BAR]]
    scale = np.array([[rig.stroke], *[[rig.supply / BAR]] * 3])
    sensed = true[:, :1] + lfilter(*bessel(2, 0.4 * rig.rate, fs=1 / STEP), true - true[:, :1])
    sampled = sensed[:, :: round(1 / (rig.rate * STEP))]
    noise = lfilter([0.7, 0.5], [1], rng.normal(0, 0.006, sampled.shape))
    readings = sampled * rng.normal(1, 0.002, scale.shape) + scale * (rng.normal(0, 0.001, scale.shape) + noise)
    return np.round(readings / scale * 1000) * scale / 1000


def as_exported(cycle, rig):
    """As an American logger would save it."""
    names = ["Displacement [in]", "System Pressure [psi]", "Right Pressure [psi]", "Left Pressure [psi]"]
    columns = dict(zip(names, cycle / [[INCH], *[[PSI / BAR]] * 3], strict=True))
    return pd.DataFrame({"Time [s]": np.arange(cycle.shape[1]) / rig.rate, **columns})


def drawings(rig):
    return f"""[cylinder]
piston_diameter = {{ value = {rig.bore / INCH:.4f}, unit = "in" }}
rod_diameter = {{ value = {rig.rod / INCH:.4f}, unit = "in" }}
stroke = {{ value = {rig.stroke / INCH:.3f}, unit = "in" }}

[pump]
displacement = {{ value = {rig.pump_flow / 60 / INCH**3:.4f}, unit = "in3/rev" }}
speed = {{ value = 3600, unit = "rpm" }}

[throttle]
right_diameter = {{ value = {rig.right_throttle_blocked}, unit = "mm" }}
left_diameter = {{ value = {rig.left_throttle_blocked}, unit = "mm" }}
"""


def make(folder, rig, healthy=20, scored=300):
    """Write a folder as `own_gear.py` takes it."""
    rng, limits = np.random.default_rng(0), ranges(rig)

    def sizes(condition):
        return {name: rng.uniform(*limits[name][name == condition]) for name in FAULTS}

    (folder / "healthy").mkdir(parents=True)
    (folder / "gear.toml").write_text(drawings(rig))
    for number in range(healthy):
        as_exported(record(rig, sizes("normal"), rng), rig).to_csv(folder / f"healthy/{number:02}.csv", index=False)
    conditions = np.resize(["normal", *FAULTS], scored)
    truth = [sizes(condition) for condition in conditions]
    cycles = np.array([record(rig, each, rng) for each in truth], np.float32)
    np.savez(folder / "scored.npz", X=cycles, condition=conditions, **pd.DataFrame(truth))


if __name__ == "__main__":
    for name, rig in RIGS.items():
        make(Path(sys.argv[1], name), rig)
