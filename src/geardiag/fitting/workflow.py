"""From a gear's file and a table of healthy cycles to a checked plant."""

from dataclasses import dataclass
from pathlib import Path

from geardiag.cycles.gear import HELD_OUT
from geardiag.cycles.table import CycleTable
from geardiag.errors import InputError
from geardiag.fitting.checks import check_fit, check_recordings, doubtful_cycles, most_left_out
from geardiag.fitting.fit import Fit, OnStep
from geardiag.fitting.plant_files import FittedPlant
from geardiag.fitting.recordings import recordings_of
from geardiag.fitting.start import FINAL_STEPS, Start
from geardiag.fitting.summary import FitSummary
from geardiag.fitting.uncertainty import Posterior
from geardiag.plant.faults import faults_of
from geardiag.plant.gear_file import read_schematic

STEPS = 6
MOST_CHECKED = 50  # Held-out cycles that are each fitted, to see that they are healthy
LEFT_OUT = "It is left out."
# A rate of false alarms means nothing once the likeliest alarms have been removed.
STAYS = "It is held out, so it is not learned, and an alarm on it counts as false."


@dataclass(frozen=True)
class FitResult:
    fit: Fit
    summary: FitSummary
    plant: FittedPlant | None  # None if the summary has problems


def check_gear_file(file: Path) -> None:
    """Refuse a file that the fit would, before any recording is read."""
    schematic = read_schematic(file, for_fit=True)
    faults_of(schematic, schematic.nominal(), file)


def start_from(file: Path, table: CycleTable) -> Start:
    """All the table's cycles, for the gear with only the sensors that they have."""
    schematic = read_schematic(file, for_fit=True).with_sensors([channel.name for channel in table.channels])
    return Start.of(schematic, recordings_of(schematic, table))


def fit_plant(file: Path, table: CycleTable, refine: bool, on_step: OnStep) -> FitResult:
    """Fit the cycles that are not held out, and check them all. Without `refine` the first guess stands, unchecked."""
    everything, held_out = start_from(file, table), set(table.rows["id"][table.rows[HELD_OUT]])
    doubts = check_recordings(everything)
    start = everything.only(each for each in everything.travels if each.name not in {*held_out, *doubts})
    fit = start.fitted(on_step) if refine else start.unfitted()
    try:
        if refine:
            check_fit(start, fit)
            on_step("checking the drawings", fit)
            others = [each for each in everything.travels if each.name in held_out - doubts.keys()][:MOST_CHECKED]
            with_others = fit.adding(everything.cycles(others, start.coarse.delays))
            doubts |= doubtful_cycles(with_others, FittedPlant(fit, file, None).faults)
            fit = _without(fit, {name: why for name, why in doubts.items() if name not in held_out}, len(table))
            on_step("checking each cycle", fit)
        plant = FittedPlant(fit, file, Posterior(fit) if refine else None)
        summary = FitSummary.of(fit, len(held_out), plant)
    except InputError as error:
        return FitResult(fit, FitSummary.of(fit, len(held_out), problems=str(error).splitlines()), None)
    summary.doubts = [f"{why} {STAYS if name in held_out else LEFT_OUT}" for name, why in doubts.items()]
    summary.left_out = sorted(doubts.keys() - held_out)
    return FitResult(fit, summary, plant)


def _without(fit: Fit, doubts: dict[str, str], cycles: int) -> Fit:
    """The fit of the other cycles. Many doubtful ones mean that the gear was not healthy, or is not as drawn."""
    kept = [n for n, cycle in enumerate(fit.problem.cycles) if cycle.recording.name not in doubts]
    if len(doubts) > most_left_out(cycles) or not kept:
        raise InputError("\n".join([*doubts.values(), "That is too many to leave out. Keep only healthy cycles."]))
    return fit.only(kept).refined({0.0: FINAL_STEPS}) if len(kept) < len(fit.values) else fit
