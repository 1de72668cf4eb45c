"""Simulated cycles as a cycle table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from geardiag.cycles.table import CycleTable
from geardiag.inference.task import Target
from geardiag.plant.commands import STROKES, Stroke, deadline, strokes_of
from geardiag.plant.parameters import Plant
from geardiag.plant.simulation import CycleSet

FASTEST_SHARE = 0.6  # Of the manual's time: where a travel time's span starts


def targets_of(plant: Plant, regime: str) -> tuple[Target, ...]:
    """The condition. Where faults come together it follows from each part's size, and the travel times go with it."""
    faults = plant.faults_in(regime)
    condition = Target("condition", ("normal", *faults), healthy_class="normal")
    if not plant.regime(regime).several_faults:
        return (condition,)
    parts = [
        Target(
            name,
            unit=fault.unit,
            best=fault.best,
            worst=fault.worst,
            limit=fault.limit,
            hides_others_beyond=plant.faults[name].limit if fault.one_second_limit else None,
            advice=fault.inspect,
        )
        for name, fault in faults.items()
    ]
    mismatch, strokes = plant.mismatch_in(regime), strokes_of(plant.nominal)
    times = [_travel_time(plant, s) for s in STROKES if s in strokes and (not mismatch or s.name in mismatch.strokes)]
    return (replace(condition, parts=tuple(part.name for part in parts)), *parts, *times)


def _travel_time(plant: Plant, stroke: Stroke) -> Target:
    """A stroke's time as a target. A stalled gear counts as taking all the time that the cycle leaves it."""
    manual = plant.nominal[f"manual.{stroke.name}_time"]
    room = plant.nominal[deadline(plant.nominal, stroke)] - plant.nominal[stroke.start]
    limit = manual + plant.nominal["manual.allowance"]
    return Target(
        f"{stroke.name}_time",
        unit="s",
        best=FASTEST_SHARE * manual,
        worst=max(room, limit + plant.nominal["manual.allowance"]),
        limit=limit,
        open_ended=True,
        advice=f"what slows the {stroke.name}, such as cold oil",
    )


def as_table(cycles: CycleSet, plant: Plant, regime: str, name: str) -> CycleTable:
    rows = pd.DataFrame({"id": [f"{name}-{n}" for n in range(len(cycles.signals))], **cycles.truth})
    signals: list[np.ndarray] | np.ndarray = cycles.signals
    if (cycles.samples < cycles.signals.shape[2]).any():
        signals = [cycle[:, :samples] for cycle, samples in zip(cycles.signals, cycles.samples, strict=True)]
    return CycleTable.from_cycles(rows, signals, plant.channels, targets_of(plant, regime), plant.rate, regime)


def without_noise(plant: Plant, regime: str) -> Plant:
    """The same gears and sensor offsets, to which any level of noise can then be added."""
    noisy = plant.regime(regime)
    return replace(plant, regimes={regime: replace(noisy, sensors=noisy.sensors._replace(noise=0.0))})
