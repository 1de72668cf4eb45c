"""Put together the screen that a model's answers pass through."""

from dataclasses import dataclass, replace

import numpy as np

from geardiag.cycles.groups import independent_groups
from geardiag.cycles.sets import SetsApart
from geardiag.cycles.table import CycleTable
from geardiag.inference.detector import Detector
from geardiag.inference.screen import Screen
from geardiag.inference.signals import SignalLimits
from geardiag.models.data import TrainingData
from geardiag.models.detector import FalseAlarmBound, terms_when_disturbed, with_limits
from geardiag.models.signal_limits import learn_signal_limits

HEADROOM = 1.25  # Over the largest terms and scores of a gear's few healthy cycles


@dataclass(frozen=True)
class CalibratedScreen:
    screen: Screen
    detector: Detector
    # Where cycles are scarce: each training cycle's anomaly score when its fold was left out, and what so few can show
    out_of_fold_scores: np.ndarray | None = None
    bound: FalseAlarmBound | None = None


def calibrate_screen(
    data: TrainingData, detector: Detector, out_of_fold: np.ndarray | None, sets: SetsApart, false_alarms: float
) -> CalibratedScreen:
    """Set the detector's limits by its terms out of fold, or else on the calibration cycles."""
    table, limits = data.table, learn_signal_limits(data)
    scores, bound = None, None
    if out_of_fold is not None:
        detector = with_limits(detector, out_of_fold, false_alarms)
        scores, groups = detector.combine(out_of_fold[0]), independent_groups(data.train_labels, fewest_groups=2)
        bound = FalseAlarmBound(false_alarms, len(scores), len(set(groups)))
    else:
        assert sets.calibration
        detector = with_limits(detector, terms_when_disturbed(detector, data, sets.calibration), false_alarms)
    if sets.gear:
        detector, limits = _passing(detector, data, sets.gear.fitted), _widened(limits, data, sets.gear.fitted)
    return CalibratedScreen(Screen(table.channels, table.rate, data.window, limits, detector), detector, scores, bound)


def _passing(detector: Detector, data: TrainingData, recorded: CycleTable) -> Detector:
    """The detector, with limits that the gear's own healthy cycles stay well within."""
    framed = data.window.frame(recorded.signals, recorded.rows["samples"].to_numpy())
    terms = detector.terms(framed)
    wider = replace(detector, limits=np.maximum(detector.limits, HEADROOM * terms.max(axis=0)))
    return replace(wider, limits=wider.limits * max(1, HEADROOM * wider.combine(terms).max()))


def _widened(limits: tuple[SignalLimits, ...], data: TrainingData, recorded: CycleTable) -> tuple[SignalLimits, ...]:
    """The limits of the signals, widened to what the gear's own logger does."""
    every = np.arange(len(recorded))
    theirs = learn_signal_limits(TrainingData(recorded, every, every[:0], data.augment, (), data.sort), may_rest=True)
    return tuple(
        replace(
            ours,
            highest=max(ours.highest, other.highest),
            spike=max(ours.spike, other.spike),
            flatness=max(ours.flatness, other.flatness),
            lowest=min(ours.lowest, other.lowest),
            bandwidth=min(ours.bandwidth, other.bandwidth),
            typical_bandwidth=min(ours.typical_bandwidth, other.typical_bandwidth),
            saturates=(ours.saturates[0] or other.saturates[0], ours.saturates[1] or other.saturates[1]),
        )
        for ours, other in zip(limits, theirs, strict=True)
    )
