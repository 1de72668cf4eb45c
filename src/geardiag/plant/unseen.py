"""Simulate the faults that no model trains or calibrates on."""

import zlib
from collections.abc import Callable

import numpy as np

from geardiag.errors import InputError
from geardiag.plant.draws import generator
from geardiag.plant.parameters import Plant
from geardiag.plant.simulation import CycleSet, Truth, gather, run_cycle
from geardiag.plant.unseen_faults import KINDS, SENSOR_KINDS, SIZED_SENSOR_KINDS


def unseen_kinds(plant: Plant, regime: str) -> list[str]:
    """Those that the gear can have, and that the regime does not diagnose."""
    faults = plant.faults_in(regime)
    diagnosed = {fault.parameter for fault in faults.values()}
    kinds = [name for name, each in plant.unseen.items() if each.parameter not in diagnosed and name not in faults]
    kinds += [name for name in SENSOR_KINDS if name not in SIZED_SENSOR_KINDS]
    return [name for name in KINDS if name in kinds and (name != "swapped_sensors" or len(_breakable(plant)) > 1)]


def simulate_unseen(
    plant: Plant,
    kind: str,
    count: int,
    seed: int,
    regime: str = "field",
    workers: int | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> CycleSet:
    """Otherwise healthy gears with one unseen fault.

    The truth's `condition` is the kind. It also holds the fault's `magnitude` (NaN for a dead sensor or
    a swap) and, for a sensor fault, its `channel`.
    """
    if kind not in (kinds := unseen_kinds(plant, regime)):
        raise InputError(f"Unknown kind of fault {kind!r}. In {regime}, the unseen kinds are {', '.join(kinds)}.")
    noise = plant.regime(regime).sensors.noise

    def simulate(index: int) -> tuple[np.ndarray, Truth]:
        rng = generator(seed, zlib.crc32(kind.encode()), index)
        magnitude = _draw_magnitude(plant, kind, rng)
        cycle = run_cycle(plant, {} if kind in SENSOR_KINDS else {kind: magnitude}, regime, rng)
        truth: Truth = {"condition": kind, "magnitude": magnitude, **cycle.truth}
        if kind in SENSOR_KINDS:
            truth["channel"] = _break_sensor(plant, cycle.signals, kind, magnitude, noise, rng)
        return cycle.signals, truth

    return gather(plant, simulate, count, workers, on_progress)


def _draw_magnitude(plant: Plant, kind: str, rng: np.random.Generator) -> float:
    if kind not in plant.unseen:
        return np.nan
    *_, mild, severe = plant.unseen[kind]
    magnitude = mild + (severe - mild) * rng.random()
    return 1 / magnitude if kind == "misscaled_sensor" and rng.random() < 0.5 else magnitude


def _breakable(plant: Plant) -> list[int]:
    """The pressure channels, or all if there are none."""
    return [n for n, each in enumerate(plant.channels) if each.unit == "bar"] or list(range(len(plant.channels)))


def _break_sensor(
    plant: Plant, signals: np.ndarray, kind: str, magnitude: float, noise: float, rng: np.random.Generator
) -> str:
    """Spoil a random pressure channel or pair in place, and name it."""
    channel, other = rng.permutation(_breakable(plant))[[0, -1]]
    match kind:
        case "dead_sensor":
            signals[channel] = rng.normal(0, noise * plant.full_scale[channel], signals.shape[1])
        case "stuck_sensor":
            frozen = int(magnitude * plant.rate)
            signals[channel, frozen:] = signals[channel, frozen]
        case "misscaled_sensor":
            signals[channel] *= magnitude
        case "swapped_sensors":
            signals[[channel, other]] = signals[[other, channel]]
            return "+".join(plant.channels[index].name for index in sorted((channel, other)))
    return plant.channels[channel].name
