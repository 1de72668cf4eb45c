"""Faults that no model trains or calibrates on. They test whether a model knows what it has not seen."""

import zlib
from collections.abc import Callable

import numpy as np

from geardiag.errors import InputError
from geardiag.plant.draws import generator
from geardiag.plant.parameters import Plant
from geardiag.plant.quantities import CHANNEL_UNITS, DELAYING_FAULTS, UNSEEN_FAULTS
from geardiag.plant.simulation import CycleSet, Truth, gather, run_cycle

HYDRAULIC_KINDS = tuple(UNSEEN_FAULTS)
SENSOR_KINDS = ("dead_sensor", "stuck_sensor", "swapped_sensors", "misscaled_sensor")
UNSEEN_KINDS = HYDRAULIC_KINDS + SENSOR_KINDS
NEVER_DELAYING_KINDS = tuple(kind for kind in UNSEEN_KINDS if kind not in DELAYING_FAULTS)

_PRESSURES = [index for index, unit in enumerate(CHANNEL_UNITS.values()) if unit == "bar"]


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
    if kind not in UNSEEN_KINDS:
        raise InputError(f"Unknown kind of fault {kind!r}. The kinds are {', '.join(UNSEEN_KINDS)}.")
    noise = plant.regime(regime).sensors.noise

    def simulate(index: int) -> tuple[np.ndarray, Truth]:
        rng = generator(seed, zlib.crc32(kind.encode()), index)
        magnitude = _draw_magnitude(plant, kind, rng)
        cycle = run_cycle(plant, {kind: magnitude} if kind in HYDRAULIC_KINDS else {}, regime, rng)
        truth: Truth = {"condition": kind, "magnitude": magnitude, **cycle.truth}
        if kind in SENSOR_KINDS:
            truth["channel"] = _break_sensor(plant, cycle.signals, kind, magnitude, noise, rng)
        return cycle.signals, truth

    return gather(plant, simulate, count, workers, on_progress)


def _draw_magnitude(plant: Plant, kind: str, rng: np.random.Generator) -> float:
    if kind not in plant.unseen:
        return np.nan
    _, mild, severe = plant.unseen[kind]
    magnitude = mild + (severe - mild) * rng.random()
    return 1 / magnitude if kind == "misscaled_sensor" and rng.random() < 0.5 else magnitude


def _break_sensor(
    plant: Plant, signals: np.ndarray, kind: str, magnitude: float, noise: float, rng: np.random.Generator
) -> str:
    """Spoil a random pressure channel or pair in place, and name it."""
    channel, other = rng.choice(_PRESSURES, 2, replace=False)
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
