"""Where a fault starts to show against the scatter of healthy cycles."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from geardiag.errors import SimulationError
from geardiag.plant.draws import draw_gear, generator
from geardiag.plant.faults import Fault
from geardiag.plant.mismatch import landmarks_of
from geardiag.plant.parameters import Plant
from geardiag.plant.sensors import sensed
from geardiag.plant.trajectory import rough_rodas, trajectory

CYCLES = 200
PARTS_OF_PHASE = 3
LEVEL_ERROR, TIME_ERROR = 0.004, 0.04  # What no plant gets right: of a sensor's full scale, and in seconds
SHOWS = 4.0  # Deviations of the healthy cycles
STEPS = np.linspace(0, 0.4, 17)  # Of the way from the limit to the worst size


class HealthyScatter:
    """How the levels and durations of a cycle's phases vary among healthy gears."""

    def __init__(self, plant: Plant, regime: str) -> None:
        self._plant = warm = replace(plant, regimes={regime: replace(plant.regime(regime), cold=None)})
        self._nominal = self._summary(plant.nominal)
        summaries = [self._summary(draw_gear(warm, regime, {}, generator(0, n))) for n in range(CYCLES)]
        alike = np.array([each - self._nominal for each in summaries if each.shape == self._nominal.shape])
        self._covariance = alike.T @ alike / max(len(alike), 1) + np.eye(len(self._nominal))

    def distance(self, fault: Fault, size: float) -> float:
        """Mahalanobis's, of the nominal gear with that fault. One that loses a whole phase is infinitely far."""
        summary = self._summary({**self._plant.nominal, fault.parameter: size})
        if summary.shape != self._nominal.shape:
            return np.inf
        change = summary - self._nominal
        return float(np.sqrt(change @ np.linalg.solve(self._covariance, change)))

    def first_showing(self, fault: Fault) -> float:
        """Its limit, or the mildest size past that which shows. If none soon does, the limit stays."""
        sizes = fault.limit + STEPS * (fault.worst - fault.limit)
        return float(next((size for size in sizes if self.distance(fault, size) >= SHOWS), fault.limit))

    def _summary(self, values: Mapping[str, float]) -> np.ndarray:
        """In units of the plant's own error."""
        try:
            trace = trajectory(self._plant.schematic, values, rough_rodas)
        except SimulationError:
            return np.empty(0)
        signals = sensed(self._plant.schematic, values, trace.signals) / self._plant.full_scale
        landmarks = landmarks_of(values, trace.travel)
        edges = np.sort([0, *landmarks[np.isfinite(landmarks)], values["cycle.duration"]])
        at = np.concatenate([np.linspace(start, end, PARTS_OF_PHASE + 2)[1:-1] for start, end in pairwise(edges)])
        levels = signals[:, (at * self._plant.rate).astype(int)]
        return np.append(levels / LEVEL_ERROR, np.diff(edges) / TIME_ERROR)
