"""The random part of a cycle: its faults, and how its gear differs from nominal."""

from collections.abc import Mapping

import numpy as np

from geardiag.errors import InputError
from geardiag.plant.parameters import Plant
from geardiag.plant.quantities import FAULT_PARAMETERS

MOST_FAULTS_AT_ONCE = 3
AS_ASSUMED_SHARE = 0.4  # Of the gears of a regime with tolerances


def generator(seed: int, *key: int) -> np.random.Generator:
    """An independent stream for each seed and key."""
    if seed < 0:
        raise InputError(f"The seed must be at least 0, not {seed}.")
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def draw_faults(plant: Plant, regime: str, index: int, rng: np.random.Generator) -> dict[str, float]:
    """The faulty parts of a set's cycle. Single faults take turns, so that the classes are balanced."""
    faults = plant.faults_in(regime)
    if plant.regime(regime).several_faults:
        names = rng.choice(list(faults), rng.integers(MOST_FAULTS_AT_ONCE + 1), replace=False).tolist()
        return {name: rng.uniform(*faults[name].span) for name in names}
    condition = plant.conditions[index % len(plant.conditions)]
    return {condition: rng.uniform(*faults[condition].faulty)} if condition in faults else {}


def draw_gear(
    plant: Plant, regime: str | None, faults: Mapping[str, float], rng: np.random.Generator
) -> dict[str, float]:
    """Every parameter of one gear. The draws do not depend on `faults`, which are set last."""
    healthy = {} if regime is None else _draw_healthy(plant, regime, rng)
    return {**plant.nominal, **healthy, **{FAULT_PARAMETERS[name]: float(size) for name, size in faults.items()}}


def _draw_healthy(plant: Plant, name: str, rng: np.random.Generator) -> dict[str, float]:
    regime = plant.regime(name)
    scattered = {key: plant.nominal[key] + rng.uniform(*offsets) for key, offsets in regime.scatter.items()}
    values = {}
    if regime.viscosity:
        values["oil.viscosity"] = float(np.exp(rng.uniform(*np.log(regime.viscosity))))
    if regime.others_vary:
        values |= {FAULT_PARAMETERS[part.name]: rng.uniform(*part.healthy) for part in plant.paper_faults.values()}
    if regime.tolerances:
        share = max(0.0, rng.random() - AS_ASSUMED_SHARE) / (1 - AS_ASSUMED_SHARE)
        values |= {key: plant.nominal[key] + share * rng.uniform(*ends) for key, ends in regime.tolerances.items()}
    return values | scattered
