"""Gears that wear from cycle to cycle, each with sensors that are always off in the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from geardiag.plant.draws import generator
from geardiag.plant.parameters import Plant
from geardiag.plant.simulation import CycleSet, Truth, gather, run_cycle

LAWS = ("linear", "accelerating", "noisy", "steady")
POWERS, GROWTHS = (1.5, 3), (2, 5)  # Of accelerating wear: t to the power, or e to the growth times t
LIFE_SCATTER = 0.1  # Of noisy wear, as a share of the life


@dataclass(frozen=True)
class WearingUnit:
    """One gear's history. Cycles count from 0."""

    law: str
    part: str | None  # The one that wears
    sizes: Mapping[str, np.ndarray]  # Of each part, by cycle
    life: int | None  # The first cycle at or past the limit
    plant: Plant  # With its sensors' own errors
    regime: str
    seed: int
    number: int

    def simulate(self, count: int, workers: int | None = None) -> CycleSet:
        """Its first cycles. Loads, oil and noise are drawn afresh for each."""

        def simulate(index: int) -> tuple[np.ndarray, Truth]:
            sizes = {name: float(values[index]) for name, values in self.sizes.items()}
            cycle = run_cycle(self.plant, sizes, self.regime, generator(self.seed, self.number, index))
            return cycle.signals, cycle.truth

        return gather(self.plant, simulate, count, workers)


def draw_unit(plant: Plant, regime: str, number: int, lives: tuple[float, float], seed: int = 0) -> WearingUnit:
    """A gear with one part whose life lies between `lives`, or a steady one. Laws and parts take turns."""
    rng, faults, law = generator(seed, number), plant.faults_in(regime), LAWS[number % len(LAWS)]
    cycles = np.arange(3 * int(lives[1]) + 3)
    sizes = {name: np.full(len(cycles), rng.uniform(*fault.healthy)) for name, fault in faults.items()}
    own_plant = _with_own_sensors(plant, regime, rng)
    if law == "steady":
        return WearingUnit(law, None, sizes, None, own_plant, regime, seed, number)
    fault = list(faults.values())[number % len(faults)]
    used, new = _life_used(law, cycles / rng.uniform(*lives), rng), sizes[fault.name][0]
    sizes[fault.name] = (new + used * (fault.limit - new)).clip(*fault.span)
    return WearingUnit(law, fault.name, sizes, int(np.argmax(used >= 1)), own_plant, regime, seed, number)


def _life_used(law: str, age: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The share of the way to the limit, for each age as a share of the life."""
    if law == "linear":
        return age
    if law == "noisy":  # A gamma process
        return np.append(0, rng.gamma(np.diff(age) / LIFE_SCATTER**2, LIFE_SCATTER**2).cumsum())
    if rng.random() < 0.5:
        return age ** rng.uniform(*POWERS)
    growth = rng.uniform(*GROWTHS)
    return np.expm1(growth * age) / np.expm1(growth)


def _with_own_sensors(plant: Plant, name: str, rng: np.random.Generator) -> Plant:
    """The plant with one draw of its sensors' gains and offsets, which then no longer vary."""
    regime, nominal = plant.regime(name), dict(plant.nominal)
    for channel in plant.channels:
        nominal[f"{channel.name}.gain"] *= rng.normal(1, regime.sensors.gain)
        nominal[f"{channel.name}.zero"] += rng.normal(0, regime.sensors.offset) * (channel.full_scale or 0)
    fixed = replace(regime, sensors=regime.sensors._replace(gain=0.0, offset=0.0), tolerances={})
    return replace(plant, nominal=nominal, regimes={name: fixed})
