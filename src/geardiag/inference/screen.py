"""What is asked of a cycle before a model's answer for it is believed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .differences import Difference
from .signals import SignalLimits, check_signals
from .task import Channel
from .window import Window

LARGEST_VALUE = 1e15  # Its square still fits a float32.
FAILED_CHECK_SCORE = 2.0  # The least anomaly score of a cycle whose signals or length fail a check


class AnyDetector(Protocol):
    """`Detector`, or what stands for it in a model of an earlier release."""

    def score(self, framed: np.ndarray) -> np.ndarray: ...

    def differences(self, framed: np.ndarray) -> list[Difference]: ...


@dataclass(frozen=True)
class Screened:
    """Cycles that have been through the screen. Each array and list has an entry for each."""

    framed: np.ndarray  # The predictor's input, with brief spikes mended
    refused: np.ndarray
    detector_scores: np.ndarray
    anomaly_scores: np.ndarray  # The same, but raised where a check failed
    problems: list[list[str]]  # The failed checks, as sentences
    notes: list[list[str]]  # What the checks found harmless


@dataclass(frozen=True)
class Screen:
    """The rule of length, the checks of the signals and the detector. All the models of one dataset share it."""

    channels: Sequence[Channel]
    rate: float | None
    window: Window
    signal_limits: Sequence[SignalLimits]
    detector: AnyDetector

    def __call__(self, cycles: Sequence[np.ndarray]) -> Screened:
        """Screen (channels, samples) arrays. One that is refused is framed as zeros."""
        window, count = self.window, len(cycles)
        framed = np.zeros((count, len(self.channels) + window.marks_end, window.length), np.float32)
        refused = np.array([self.refusal(cycle) is not None for cycle in cycles], bool)
        failed = np.zeros(count, bool)
        problems: list[list[str]] = [[] for _ in cycles]
        notes: list[list[str]] = [[] for _ in cycles]
        for n in np.flatnonzero(~refused).tolist():
            signals, notes[n], problems[n] = check_signals(cycles[n], self.signal_limits, self.channels, self.rate)
            framed[n] = window.frame(signals[None].astype(np.float32), np.array([signals.shape[1]]))[0]
            failed[n] = bool(problems[n]) or window.outlasts(signals.shape[1])
        scores = np.nan_to_num(self.detector.score(framed), nan=LARGEST_VALUE)
        raised = scores.clip(np.where(failed, FAILED_CHECK_SCORE, 0), LARGEST_VALUE)
        return Screened(framed, refused, scores, raised, problems, notes)

    def refusal(self, cycle: np.ndarray) -> str | None:
        """Why a (channels, samples) array cannot be judged, if it cannot."""
        if cycle.ndim != 2 or len(cycle) != len(self.channels):
            return f"A cycle needs a list of numbers for each of {len(self.channels)} channels."
        if not self.window.admits(cycle.shape[1]):
            problem = "too short" if cycle.shape[1] < self.window.shortest else "too long"
            return f"The cycle is {problem}: {self.length_in_words(cycle.shape[1])}."
        is_usable = np.abs(cycle) < LARGEST_VALUE
        if is_usable.all():
            return None
        channel, sample = np.argwhere(~is_usable)[0]
        value = "NaN" if np.isnan(cycle[channel, sample]) else f"{cycle[channel, sample]:g}"
        return f"{self.channels[channel].name} is {value} at sample {sample + 1}."

    def length_in_words(self, samples: int) -> str:
        shortest, longest = self.duration(self.window.shortest), self.duration(self.window.longest)
        return f"its length is {self.duration(samples)}, and this model judges {shortest} to {longest}"

    def duration(self, samples: int) -> str:
        return f"{samples:,} samples" + (f" ({(samples - 1) / self.rate:.4g} s)" if self.rate else "")
