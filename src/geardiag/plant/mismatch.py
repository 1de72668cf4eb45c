"""How a fitted plant still differs from its gear's recordings, so that simulated cycles can differ likewise.

A network would otherwise learn the very ringing that the plant gets wrong, and find every real cycle faulty.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import uniform_filter1d

from geardiag.plant.commands import COMMAND_TIMES, EXTENSION, LEAD, RELEASE, STROKES, Stroke, strokes_of, time_within
from geardiag.plant.earlier import RENAMED
from geardiag.plant.faults import Fault
from geardiag.plant.parts.kind import Parameter
from geardiag.plant.quantities import NEVER

FILE = "mismatch.npz"
TIMING = (*COMMAND_TIMES, LEAD)
PHASES = (  # That follow each landmark
    "in neutral before the first stroke",
    "while unlocking to retract",
    "while retracting",
    "while held up",
    "in neutral after retracting",
    "while unlocking to extend",
    "while extending",
    "while held down",
    "in neutral after extending",
)
UNDER_WAY, ARRIVED = 0.01, 0.002  # Of the stroke: travelled, and still to go
TRANSIENT = 0.5  # s beside a landmark, in which an error moves with it and is not stretched
ERROR_SCALE = (0.0, 1.5)  # Of a recording's own error
STRAY = 1.0  # Random errors are up to this share of the recording's, wherever it has any.
STRAY_SECONDS = (0.02, 2.0)  # How slowly they wander
LENGTH_SCATTER = 0.03
FRESH_LEAKS = 0.6  # The share of gears that began to leak only after they had been raised
LEAD_SCATTER = 0.3  # Of its logarithm. A pump that a leak keeps restarting is then anywhere in its round.


@dataclass(frozen=True)
class Mismatch:
    # Gears that explain the recordings about as well as the fitted one
    parameters: np.ndarray  # Their names
    offsets: np.ndarray  # (gears, parameters), from gear.toml

    # By recording
    samples: np.ndarray
    timing: np.ndarray  # (recordings, TIMING)
    landmarks: np.ndarray  # (recordings, PHASES)
    errors: np.ndarray  # (recordings, channels, samples): the recording less the fit, without noise
    jitter: float  # The deviation added to each command's time, in seconds

    # By channel
    colour: np.ndarray  # The noise's amplitude from 0 Hz to half the rate, against the regime's white noise
    floor: np.ndarray
    ceiling: np.ndarray
    step: np.ndarray
    chambers: np.ndarray  # Those on either side of a cylinder

    def save(self, folder: Path) -> None:
        np.savez_compressed(folder / FILE, **vars(self))

    @classmethod
    def load(cls, folder: Path, parameters: Collection[str]) -> Self | None:
        """That of a gear with these parameters. A plant of the paper's circuit may have their earlier names."""
        if not (folder / FILE).exists():
            return None
        with np.load(folder / FILE) as file:
            fields = {name: array if array.ndim else array.item() for name, array in file.items()}
        names = np.array([each if each in parameters else RENAMED.get(each, each) for each in fields["parameters"]])
        kept = np.isin(names, list(parameters))
        renamed = {"parameters": names[kept], "offsets": fields["offsets"][:, kept]}
        return cls(**{"chambers": np.array([2, 3]), **fields, **renamed})

    @property
    def strokes(self) -> set[str]:
        """The names of those that every recording holds."""
        return {each.name for each in STROKES if (self.timing[:, TIMING.index(each.start)] < NEVER).all()}

    def vary(
        self,
        values: Mapping[str, float],
        parameters: Mapping[str, Parameter],
        faults: Iterable[Fault],
        recording: int,
        rng: np.random.Generator,
    ) -> dict[str, float]:
        """The gear as one of the likely ones, with about that recording's commands.

        Healthy cycles cannot show how strongly a fault acts. So each part acts as if its size were a little off, and a
        model's intervals widen to match.
        """
        varied = {**values, **{f.parameter: values[f.parameter] * rng.lognormal(0, f.size_error) for f in faults}}
        # A real gear's air is stated as a share of the mixture, and the plant's law takes it as one of the oil.
        varied["oil.air_content"] /= 1 - values["oil.air_content"] / 100
        for name, offset in zip(self.parameters.tolist(), rng.choice(self.offsets).tolist(), strict=True):
            quantity, least = parameters[name].quantity, 0.2 * varied[name] if varied[name] > 0 else 0
            varied[name] = min(max(varied[name] + offset, quantity.least or least), quantity.most)
        for name, time in zip(TIMING, self.timing[recording].tolist(), strict=True):
            moved = time + rng.normal(0, self.jitter)
            varied[name] = time if time == NEVER or name == LEAD else moved if name == RELEASE else max(moved, 1e-3)
        if strokes_of(varied)[0] is not EXTENSION:
            varied[LEAD] *= rng.lognormal(0, LEAD_SCATTER)
        elif rng.random() < FRESH_LEAKS:
            varied["cycle.leak_age"] = rng.uniform(0, varied[LEAD] / 3)
        return varied

    def error(self, recording: int, landmarks: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
        """That recording's error moved to a cycle with these landmarks, scaled, and with random error beside it."""
        times = np.arange(self.errors.shape[2]) / rate
        at = _warped(times, landmarks, self.landmarks[recording])
        error = np.array([np.interp(at, times, each) for each in self.errors[recording]])
        width = round(rate * math.exp(rng.uniform(*np.log(STRAY_SECONDS)))) + 1
        wander = uniform_filter1d(rng.standard_normal(error.shape), width, mode="wrap") * math.sqrt(width)
        reach = uniform_filter1d(np.abs(error), 5)
        # With a fault, an error on one side spreads to the other.
        reach[self.chambers] = reach[self.chambers].max(axis=0, initial=0)
        return rng.uniform(*ERROR_SCALE) * error + rng.uniform(0, STRAY) * wander * reach

    def coloured(self, white: np.ndarray) -> np.ndarray:
        """Noise with the spectrum of the recordings' own."""
        length = next_fast_len(white.shape[1], real=True)
        return irfft(rfft(white, length) * self._spectrum, length)[:, : white.shape[1]]

    def logged(self, readings: np.ndarray, recording: int, rng: np.random.Generator) -> np.ndarray:
        """The readings within the logger's range and resolution, and about as long as that recording."""
        step = self.step[:, None]
        rounded = np.where(step > 0, step * np.round(readings / np.where(step > 0, step, 1)), readings)
        scatter = LENGTH_SCATTER if np.ptp(self.samples) > LENGTH_SCATTER * self.samples.max() else 0
        samples = round(self.samples[recording] * (1 + rng.uniform(-scatter, scatter)))
        return rounded.clip(self.floor[:, None], self.ceiling[:, None])[:, :samples].astype(np.float32)

    @cached_property
    def _spectrum(self) -> np.ndarray:
        frequencies = np.linspace(0, 1, next_fast_len(self.errors.shape[2], real=True) // 2 + 1)
        return np.array([np.interp(frequencies, np.linspace(0, 1, len(each)), each) for each in self.colour])


def landmarks_of(values: Mapping[str, float], travel: np.ndarray) -> np.ndarray:
    """The time at which each of the phases starts, or infinity."""
    times = [values[RELEASE]]
    for stroke in STROKES:
        gaps = (1 - UNDER_WAY, ARRIVED) if stroke in strokes_of(values) else ()
        moves = [time_within(values, travel, stroke, gap) for gap in gaps] or [math.inf] * 2
        times += [values[stroke.start], *moves, values[stroke.stop]]
    return np.array([time if 0 < time < values["cycle.duration"] else math.inf for time in times])


def pause_after(stroke: Stroke, landmarks: np.ndarray) -> float:
    """The seconds from a stroke's arrival to neutral, or infinity if no neutral follows."""
    arrival, neutral = landmarks[1:].reshape(len(STROKES), -1)[STROKES.index(stroke), -2:].tolist()
    return max(neutral - arrival, 0) if math.isfinite(neutral) else math.inf


def _warped(times: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """For each of our times, theirs at the same point between the landmarks that both have."""
    knots = [np.full(2, -times[-1])]
    pairs = np.column_stack([ours, theirs])[np.argsort(ours)]
    for pair in pairs[np.isfinite(pairs).all(axis=1)]:
        if (room := min(pair - knots[-1])) > 0:
            kept = min(TRANSIENT, room / 3)
            knots += [knots[-1] + kept, pair - kept, pair]
    return np.interp(times, *np.transpose([*knots, knots[-1] + 2 * times[-1]]))
