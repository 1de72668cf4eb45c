"""Simulated cycles as a cycle table."""

from dataclasses import replace

import pandas as pd

from geardiag.cycles.table import CycleTable
from geardiag.inference.task import Target
from geardiag.plant.parameters import Plant
from geardiag.plant.quantities import WHAT_TO_INSPECT
from geardiag.plant.simulation import CycleSet

GROSS_FAULT = "pump_leak"  # Past the paper's limit for it the gear hardly moves, so other faults leave no trace.
FASTEST_SHARE = 0.6  # Of the manual's time: where a travel time's span starts


def targets_of(plant: Plant, regime: str) -> tuple[Target, ...]:
    """The condition. Where faults come together it follows from each part's size, and the travel times go with it."""
    condition = Target("condition", plant.conditions, healthy_class="normal")
    if not plant.regime(regime).several_faults:
        return (condition,)
    hiding = {GROSS_FAULT: plant.paper_faults[GROSS_FAULT].limit}
    parts = [
        Target(
            name,
            unit=fault.unit,
            best=fault.best,
            worst=fault.worst,
            limit=fault.limit,
            hides_others_beyond=hiding.get(name),
            advice=WHAT_TO_INSPECT.get(name),
        )
        for name, fault in plant.faults_in(regime).items()
    ]
    retraction = _travel_time(plant, "retraction", "selector.up_time", "selector.neutral_time")
    extension = _travel_time(plant, "extension", "selector.down_time", "cycle.duration")
    return (replace(condition, parts=tuple(part.name for part in parts)), *parts, retraction, extension)


def _travel_time(plant: Plant, stroke: str, start: str, end: str) -> Target:
    """A stroke's time as a target. A stalled gear counts as taking all the time that the cycle leaves it."""
    manual, room = plant.nominal[f"manual.{stroke}_time"], plant.nominal[end] - plant.nominal[start]
    limit = manual + plant.nominal["manual.allowance"]
    return Target(
        f"{stroke}_time",
        unit="s",
        best=FASTEST_SHARE * manual,
        worst=max(room, limit + plant.nominal["manual.allowance"]),
        limit=limit,
        open_ended=True,
        advice=f"what slows the {stroke}",
    )


def as_table(cycles: CycleSet, plant: Plant, regime: str, name: str) -> CycleTable:
    rows = pd.DataFrame({"id": [f"{name}-{n}" for n in range(len(cycles.signals))], **cycles.truth})
    return CycleTable.from_cycles(rows, cycles.signals, plant.channels, targets_of(plant, regime), plant.rate, regime)


def without_noise(plant: Plant, regime: str) -> Plant:
    """The same gears and sensor offsets, to which any level of noise can then be added."""
    noisy = plant.regime(regime)
    return replace(plant, regimes={regime: replace(noisy, sensors=noisy.sensors._replace(noise=0.0))})
