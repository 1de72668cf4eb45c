"""Simulated cycles as a cycle table."""

from dataclasses import replace

import pandas as pd

from geardiag.cycles.table import CycleTable
from geardiag.inference.task import Target
from geardiag.plant.parameters import Plant
from geardiag.plant.simulation import CycleSet

GROSS_FAULT = "pump_leak"  # Past the paper's limit for it the gear hardly moves, so other faults leave no trace.


def targets_of(plant: Plant, regime: str) -> tuple[Target, ...]:
    """The condition, or where faults come together, the magnitude of each."""
    if not plant.regime(regime).several_faults:
        return (Target("condition", plant.conditions, healthy_class="normal"),)
    hiding = {GROSS_FAULT: plant.paper_faults[GROSS_FAULT].limit}
    return tuple(
        Target(name, unit=f.unit, best=f.best, worst=f.worst, limit=f.limit, hides_others_beyond=hiding.get(name))
        for name, f in plant.faults_in(regime).items()
    )


def as_table(cycles: CycleSet, plant: Plant, regime: str, name: str) -> CycleTable:
    rows = pd.DataFrame({"id": [f"{name}-{n}" for n in range(len(cycles.signals))], **cycles.truth})
    if plant.regime(regime).several_faults:
        rows = rows.assign(**_ranges(rows, plant, regime))
    return CycleTable.from_cycles(rows, cycles.signals, plant.channels, targets_of(plant, regime), plant.rate, regime)


def without_noise(plant: Plant, regime: str) -> Plant:
    """The same gears and sensor offsets, to which any level of noise can then be added."""
    noisy = plant.regime(regime)
    return replace(plant, regimes={regime: replace(noisy, sensors=noisy.sensors._replace(noise=0.0))})


def _ranges(rows: pd.DataFrame, plant: Plant, regime: str) -> dict[str, pd.Series]:
    """For each part, whether it is in its healthy range, its faulty one, or between them."""
    return {
        f"{name}_range": pd.Series("between", rows.index)
        .mask(rows[name].between(*fault.healthy), "healthy")
        .mask(rows[name].between(*fault.faulty), "faulty")
        for name, fault in plant.faults_in(regime).items()
    }
