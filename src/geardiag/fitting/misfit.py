"""How far a simulated cycle lies from a recording, in units of what may be expected of a good plant."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from geardiag.fitting.recordings import Recording, Sensors
from geardiag.plant.commands import in_neutral_at
from geardiag.plant.parts.supply import PressureSwitch
from geardiag.plant.schematic import Schematic
from geardiag.plant.sensors import sensed

CALM_BIN = 0.06  # Of a stroke's time
BRISK = 0.04  # Of the span: a pressure that moves this much in a fifth of a calm bin is in a transient.
PLANT_ERROR = 0.0007  # Of the span, where the signals are calm
TRANSIENT_ERROR = 0.1  # Of the signal's own movement nearby
TRAPPED_ERROR = 0.05  # Of the span. Trapped oil also cools and stretches its hoses, which the plant leaves out.
HELD_SECONDS = 0.5  # The rise to a switch's pressure shows the volumes, so it counts in full.
BLUR_ERROR = 0.03  # Of the span, for a blur as long as a stroke


@dataclass(frozen=True)
class Misfit:
    """Compares means over bins, which are long where the signals are calm and short in transients.

    Counting every sample would let a small, steady error of the plant outweigh all that the transients say.
    """

    schematic: Schematic
    recording: Recording
    commands: Mapping[str, float]  # As first guessed
    sensors: Sensors
    stroke_seconds: float
    blur: float  # Of a stroke's time. Both signals are smoothed over it, so that events pull together from afar.

    def __call__(self, values: Mapping[str, float], true: np.ndarray) -> np.ndarray:
        """The residuals of a gear with these values, whose true signals are given, as (channels, bins)."""
        return self._binned(self.errors(values, true)) / self._expected

    def errors(self, values: Mapping[str, float], true: np.ndarray) -> np.ndarray:
        """By channel and sample, the recording less the simulation."""
        simulated = sensed(self.schematic, values, true)
        return self.recording.signals - simulated.clip(self.sensors.floor[:, None], self.sensors.ceiling[:, None])

    @property
    def _width(self) -> int:
        return round(self.blur * self.stroke_seconds * self.recording.rate)

    @cached_property
    def _edges(self) -> np.ndarray:
        calm = max(round(CALM_BIN * self.stroke_seconds * self.recording.rate), self._width // 2, 2)
        brisk, reach = max(self._width // 3, calm // 24, 1), max(calm // 5, 3)
        pressures = (self.recording.smooth / self.sensors.span[:, None])[self.sensors.is_pressure]
        moves = (_range_nearby(pressures, reach) > BRISK).any(axis=0)
        in_transient = maximum_filter1d(moves, 2 * reach + self._width)
        count = np.cumsum(np.where(in_transient, 1 / brisk, 1 / calm) + 1e-9).astype(int)
        return np.unique([0, *np.flatnonzero(np.diff(count)) + 1, *np.flatnonzero(np.diff(in_transient)) + 1])

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.diff(self._edges, append=self.recording.signals.shape[1])

    def _binned(self, signals: np.ndarray) -> np.ndarray:
        for _ in range(2 if self._width > 1 else 0):
            signals = uniform_filter1d(signals, self._width, mode="nearest")
        return np.add.reduceat(signals, self._edges, axis=1) / self._counts

    @property
    def _is_switched(self) -> np.ndarray:
        """By channel and sample, whether a pressure is one at which a switch may have stopped the pump.

        It then depends on just when that happened.
        """
        nominal, switches = self.schematic.nominal(), self.schematic.of_kind(PressureSwitch)
        lowest = min((self.schematic.value(nominal, f"{each.name}.closes_at") for each in switches), default=np.inf)
        is_high = self.sensors.is_pressure[:, None] & (self.recording.smooth > lowest)
        return minimum_filter1d(is_high, round(HELD_SECONDS * self.recording.rate) + 1, axis=1)

    @cached_property
    def _expected(self) -> np.ndarray:
        sensors, movement = self.sensors, _range_nearby(self._binned(self.recording.signals), 3)
        noise = sensors.noise[:, None] ** 2 / np.maximum(self._counts, self._width)
        plant = (PLANT_ERROR + BLUR_ERROR * self.blur) * sensors.span[:, None]
        is_trapped = np.outer(self.schematic.beyond_supply, in_neutral_at(self.commands, self.recording.times))
        trapped = TRAPPED_ERROR * sensors.span[:, None] * self._binned((is_trapped | self._is_switched).astype(float))
        return np.sqrt(noise + plant**2 + trapped**2 + (TRANSIENT_ERROR * movement) ** 2)


def _range_nearby(signals: np.ndarray, width: int) -> np.ndarray:
    return maximum_filter1d(signals, width, axis=1) - minimum_filter1d(signals, width, axis=1)
