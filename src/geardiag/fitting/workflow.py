"""From drawings and a table of healthy cycles to a checked plant."""

from dataclasses import dataclass
from itertools import compress

from geardiag.cycles.gear import HELD_OUT
from geardiag.cycles.table import CycleTable
from geardiag.errors import InputError
from geardiag.fitting.checks import check_cycles, check_fit, check_recordings
from geardiag.fitting.drawings import Drawings
from geardiag.fitting.fit import Fit, OnStep, Start
from geardiag.fitting.plant_files import FittedPlant
from geardiag.fitting.recordings import recordings_of
from geardiag.fitting.summary import FitSummary
from geardiag.fitting.uncertainty import Posterior

STEPS = 6
MOST_CHECKED = 50  # Held-out cycles that are each fitted, to see that they are healthy


@dataclass(frozen=True)
class FitResult:
    fit: Fit
    summary: FitSummary
    plant: FittedPlant | None  # None if the summary has problems


def fit_plant(drawings: Drawings, table: CycleTable, refine: bool, on_step: OnStep) -> FitResult:
    """Fit the cycles that are not held out, and check them all. Without `refine` the first guess stands, unchecked."""
    recordings, held_out = recordings_of(table), table.rows[HELD_OUT].to_numpy()
    check_recordings(everything := Start.of(drawings, recordings))
    start = everything.only(compress(recordings, ~held_out))
    fit = start.fitted(on_step) if refine else start.unfitted()
    try:
        if refine:
            check_fit(start, fit)
            on_step("checking the drawings", fit)
        plant = FittedPlant(fit, drawings, Posterior(fit) if refine else None)
        summary = FitSummary.of(fit, held_out.sum(), plant)
        if refine:
            others = list(compress(recordings, held_out))[:MOST_CHECKED]
            with_others = fit.adding(everything.cycles(others, start.coarse.delay))
            summary.doubts = check_cycles(with_others, plant.faults, {each.name for each in others})
            on_step("checking each cycle", fit)
        return FitResult(fit, summary, plant)
    except InputError as error:
        return FitResult(fit, FitSummary.of(fit, held_out.sum(), problems=str(error).splitlines()), None)
