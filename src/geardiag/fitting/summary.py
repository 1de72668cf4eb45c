"""What a fit found, for its page, its MLflow run and the model's card."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from geardiag.files import write_text
from geardiag.fitting.fit import Fit
from geardiag.fitting.plant_files import FittedPlant
from geardiag.plant.mismatch import PHASES, landmarks_of
from geardiag.plant.quantities import NEVER

DISAGREES = 0.01  # Of the span
FIRST_PHASE = "before the first command"


class Parameter(BaseModel):
    value: float
    unit: str
    source: str
    undetermined: bool  # The fit tried, and the recordings say little of it.


class Disagreement(BaseModel):
    channel: str
    phase: str
    size: float  # The root of the mean square, without noise
    unit: str
    share: float  # Of the channel's span


class FitSummary(BaseModel):
    refined: bool
    fitted_cycles: int
    held_out_cycles: int
    errors: dict[str, float]  # By channel: the mean absolute error without noise, as a share of its span
    disagreements: list[Disagreement]
    parameters: dict[str, Parameter] = {}
    limits: dict[str, str] = {}
    problems: list[str] = []
    doubts: list[str] = []  # Of the cycles that look odd
    left_out: list[str] = []  # Those of them that were to be fitted

    @classmethod
    def of(cls, fit: Fit, held_out: int, plant: FittedPlant | None = None, problems: Sequence[str] = ()) -> Self:
        schematic = fit.problem.schematic
        summary = cls(
            refined=not plant or plant.posterior is not None,
            fitted_cycles=len(fit.values),
            held_out_cycles=held_out,
            errors={each.name: error for each, error in zip(schematic.sensors, fit.mean_errors, strict=True)},
            disagreements=sorted(_disagreements(fit), key=lambda each: -each.share),
            problems=list(problems),
        )
        if plant:
            summary.limits = {name: f"{fault.limit:.3g} {fault.unit}" for name, fault in plant.shown_faults.items()}
            summary.parameters = {
                name: Parameter(
                    value=value,
                    unit=schematic.parameters[name].quantity.unit,
                    source=plant.sources[name],
                    undetermined=plant.sources[name] == "assumed" and name in plant.remaining,
                )
                for name, value in plant.gear.items()
                if plant.sources[name] == "given"
                or (value and not (value == NEVER and name.endswith(("_time", "_age"))))
            }
        return summary

    def save(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=1))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())


def _disagreements(fit: Fit) -> Iterator[Disagreement]:
    by_phase: dict[str, list[np.ndarray]] = {}
    for values, trace, errors in zip(fit.values, fit.traces, fit.smooth_errors, strict=True):
        starts = sorted(zip(landmarks_of(values, trace.travel), PHASES, strict=True))
        edges = [round(time * values["cycle.rate"]) for time, _ in starts if np.isfinite(time)]
        for phase, part in zip([FIRST_PHASE, *(name for _, name in starts)], np.split(errors, edges, 1), strict=False):
            by_phase.setdefault(phase, []).append(part)
    for phase, parts in by_phase.items():
        joined = np.concatenate(parts, axis=1)
        sizes = np.sqrt((joined**2).sum(axis=1) / max(joined.shape[1], 1))
        for sensor, size, span in zip(fit.problem.schematic.sensors, sizes, fit.problem.sensors.span, strict=True):
            if size > DISAGREES * span:
                yield Disagreement(channel=sensor.name, phase=phase, size=size, unit=sensor.unit, share=size / span)
