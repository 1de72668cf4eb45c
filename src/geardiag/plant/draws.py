"""The random part of a cycle: its faults, and how its gear differs from nominal."""

from collections.abc import Mapping, Sequence

import numpy as np

from geardiag.errors import InputError
from geardiag.plant.faults import Fault
from geardiag.plant.parameters import Plant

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
        count = min(_draw_count(plant.regime(regime).counts, rng), len(faults))
        names = rng.choice(list(faults), count, replace=False).tolist()
        return {name: _draw_size(faults[name], plant.regime(regime).near_limit, rng) for name in names}
    condition = ["normal", *faults][index % (1 + len(faults))]
    return {condition: rng.uniform(*faults[condition].faulty)} if condition in faults else {}


def draw_gear(
    plant: Plant, regime: str | None, faults: Mapping[str, float], rng: np.random.Generator
) -> dict[str, float]:
    """Every parameter of one gear. The draws do not depend on `faults`, which are set last."""
    healthy = {} if regime is None else _draw_healthy(plant, regime, rng)
    return {**plant.nominal, **healthy, **{plant.fault_parameters[name]: float(size) for name, size in faults.items()}}


def _draw_count(weights: Sequence[float] | None, rng: np.random.Generator) -> int:
    if weights is None:
        return int(rng.integers(MOST_FAULTS_AT_ONCE + 1))
    return int(rng.choice(len(weights), p=np.divide(weights, sum(weights))))


def _draw_size(fault: Fault, near_limit: float, rng: np.random.Generator) -> float:
    """Anywhere in its span. The share `near_limit` lies no further past the limit than the best is within it."""
    if near_limit and rng.random() < near_limit:
        return float(np.clip(fault.limit + (fault.limit - fault.best) * rng.uniform(-1, 1), *fault.span))
    return rng.uniform(*fault.span)


def _draw_healthy(plant: Plant, name: str, rng: np.random.Generator) -> dict[str, float]:
    regime = plant.regime(name)
    scattered = {key: plant.nominal[key] + rng.uniform(*offsets) for key, offsets in regime.scatter.items()}
    values = {}
    if regime.viscosity:
        values["oil.viscosity"] = float(np.exp(rng.uniform(*np.log(regime.viscosity))))
    if regime.others_vary:
        values |= {plant.faults[each].parameter: rng.uniform(*plant.faults[each].healthy) for each in regime.diagnoses}
    if regime.tolerances:
        share = max(0.0, rng.random() - AS_ASSUMED_SHARE) / (1 - AS_ASSUMED_SHARE)
        values |= {key: plant.nominal[key] + share * rng.uniform(*ends) for key, ends in regime.tolerances.items()}
    if regime.cold and rng.random() < regime.cold.share:
        values["oil.viscosity"] = regime.cold.draw(rng.random())
    return values | scattered
