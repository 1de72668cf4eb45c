"""Fit the screen that all the models of one dataset share."""

from dataclasses import dataclass

import numpy as np

from geardiag.cycles.table import CycleTable
from geardiag.evaluation.departures import Firmness, fit_departures
from geardiag.evaluation.novelty import fit_novelty
from geardiag.evaluation.own_gear import GearRecordings
from geardiag.evaluation.signals import learn_usual
from geardiag.inference.screen import Screen
from geardiag.models.data import TrainingData


@dataclass(frozen=True)
class FittedScreen:
    screen: Screen
    firmness: Firmness | None = None  # For recordings, as is the next
    out_of_fold_scores: np.ndarray | None = None  # Each training cycle's anomaly score, when its fold was left out


def screen_for_recordings(data: TrainingData, false_alarms: float) -> FittedScreen:
    detector, firmness, out_of_fold_scores = fit_departures(data, false_alarms)
    screen = Screen(data.table.channels, data.table.rate, data.window, learn_usual(data, lenient=True), detector)
    return FittedScreen(screen, firmness, out_of_fold_scores)


def screen_for_simulation(data: TrainingData, calibration: CycleTable, gear: GearRecordings | None) -> FittedScreen:
    """For a fitted plant, it also lets pass what the gear's own healthy recordings do."""
    detector = fit_novelty(data.train.signals, data.frame(calibration).signals, data.disturb, 0, with_motifs=True)
    usual = learn_usual(data)
    if gear:
        detector, usual = gear.accepting(detector, data), gear.allowing(usual, data)
    return FittedScreen(Screen(data.table.channels, data.table.rate, data.window, usual, detector))
