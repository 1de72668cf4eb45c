"""A self-contained model: it checks a cycle, and answers."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .answers import Answers, decode, statuses
from .departures import Stretch
from .graph import Graph
from .logs import Piece, cut_log
from .manifest import GRAPH, HEALTHY_BAND, LEARNED_FROM, NOVELTY, SHAPES, Manifest, RefusedError
from .novelty import load_detector
from .shapes import Shapes
from .signals import Checked, check_signals

LARGEST_VALUE = 1e15  # Its square still fits a float32.
FAILED_CHECK_SCORE = 2.0  # The least anomaly score of a cycle whose signals or length fail a check


class Model:
    """All of a model's folder, in memory."""

    def __init__(self, folder: Path) -> None:
        self.manifest = Manifest.load(folder)
        self.graph = Graph((folder / GRAPH).read_bytes(), self.manifest.segments)
        self.novelty = load_detector(folder / NOVELTY)
        # The hashes of the cycles that it was trained, chosen or calibrated on, and of recorded ones' names
        self.learned_from = set((folder / LEARNED_FROM).read_text().split())
        # The 5th, 50th and 95th percentile of its healthy training cycles, as (3, channels, samples)
        self.healthy_band: np.ndarray = np.load(folder / HEALTHY_BAND)
        self._shapes = Shapes.load(folder / SHAPES) if self.manifest.format >= 4 else None

    def stack(self, columns: Mapping[str, Any]) -> np.ndarray:
        """One cycle from a sequence of numbers for each channel, whose names may be in any case."""
        by_name = {str(name).casefold(): values for name, values in columns.items()}
        names = [channel.name for channel in self.manifest.channels]
        if missing := [name for name in names if by_name.get(name.casefold()) is None]:
            raise RefusedError(f"The channel {', '.join(missing)} is missing.")
        try:
            return np.array([by_name[name.casefold()] for name in names], dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise RefusedError(f"{', '.join(names)} must be lists of numbers, all of one length.") from error

    def check(self, cycle: np.ndarray) -> None:
        """Refuse a (channels, samples) array that this model cannot judge."""
        channels, window = self.manifest.channels, self.manifest.window
        if cycle.ndim != 2 or len(cycle) != len(channels):
            raise RefusedError(f"A cycle needs a list of numbers for each of {len(channels)} channels.")
        if not window.shortest <= cycle.shape[1] <= window.longest:
            problem = "too short" if cycle.shape[1] < window.shortest else "too long"
            raise RefusedError(f"The cycle is {problem}: {self.length_in_words(cycle.shape[1])}.")
        for channel, sample in np.argwhere(~(np.abs(cycle) < LARGEST_VALUE))[:1]:
            value = "NaN" if np.isnan(cycle[channel, sample]) else f"{cycle[channel, sample]:g}"
            raise RefusedError(f"{channels[channel].name} is {value} at sample {sample + 1}.")

    def cut(self, recording: np.ndarray) -> list[Piece] | None:
        """The cycles and other activity in a (channels, samples) log, or None if it is to be judged as one cycle."""
        window, samples = self.manifest.window, recording.shape[1]
        if samples <= window.longest and not window.outlasts(samples):
            return None
        # Before format 4 a model kept no cycle but the median healthy one.
        shapes = self._shapes or Shapes.of(self.healthy_band[1:2, : len(recording)], np.array([window.length]))
        pieces = cut_log(recording, shapes, window)
        if samples <= window.longest and not (pieces and all(piece.is_cycle for piece in pieces)):
            return None  # One cycle that ran far too long
        return pieces

    def check_signals(self, cycle: np.ndarray) -> Checked:
        return check_signals(cycle, self.manifest.usual, self.manifest.channels, self.manifest.rate)

    def frame(self, cycle: np.ndarray) -> np.ndarray:
        return self.manifest.window.frame(cycle[None].astype(np.float32), np.array([cycle.shape[1]]))[0]

    def answer(self, framed: np.ndarray) -> tuple[list[Answers], np.ndarray]:
        """Each target's answers, and by cycle whether it is unfamiliar."""
        unfamiliar = self.novelty.flags(framed)
        return decode(self.graph(framed), self.manifest.targets, self.manifest.calibration, unfamiliar), unfamiliar

    def diagnose(self, cycles: Sequence[np.ndarray]) -> list[dict[str, Any]]:
        """The answer for each (channels, samples) array, as `geardiag diagnose --json` prints it."""
        if not len(cycles):
            return []
        for cycle in cycles:
            self.check(cycle)
        checked = [self.check_signals(cycle) for cycle in cycles]
        framed = np.stack([self.frame(each.signals) for each in checked])
        scores = np.nan_to_num(self.novelty.score(framed) / self.novelty.threshold, nan=LARGEST_VALUE)
        answers = decode(self.graph(framed), self.manifest.targets, self.manifest.calibration, scores > 1)
        differences = [
            self.novelty.differences(cycle) if score > 1 else [] for cycle, score in zip(framed, scores, strict=True)
        ]
        failed = [bool(each.problems) or self.manifest.window.outlasts(each.signals.shape[1]) for each in checked]
        scores = scores.clip(np.where(failed, FAILED_CHECK_SCORE, 0), LARGEST_VALUE)
        return [
            {
                "status": status,
                "unfamiliar": status == "unfamiliar",
                "anomaly_score": math.ceil(1e4 * scores[i]) / 1e4,  # Rounded up, so that it stays on its side of 1
                "targets": {each.target.name: each.to_json(i) for each in answers},
                "differences": [self._as_json(stretch) for stretch in differences[i]],
                "notes": [
                    *checked[i].problems,
                    *(
                        [f"It differs most in {'; '.join(map(self._in_words, differences[i]))}."]
                        if differences[i]
                        else []
                    ),
                    *checked[i].notes,
                    *(note for each in answers for note in each.notes(i)),
                    *self._length_notes(cycles[i].shape[1]),
                ],
            }
            for i, status in enumerate(statuses(answers, scores > 1).tolist())
        ]

    def length_in_words(self, samples: int) -> str:
        shortest, longest = map(self._duration, (self.manifest.window.shortest, self.manifest.window.longest))
        return f"its length is {self._duration(samples)}, and this model judges {shortest} to {longest}"

    def span_in_words(self, start: int, stop: int) -> str:
        """Those samples, to about a thousandth of a cycle."""
        if not (rate := self.manifest.rate):
            return f"from sample {start + 1} to {stop}"
        digits = 2 - math.floor(math.log10(self.manifest.window.length / rate))
        return f"from {round(start / rate, digits):g} to {round((stop - 1) / rate, digits):g} s"

    def _in_words(self, stretch: Stretch) -> str:
        place = self._as_json(stretch)
        if stretch.channel == len(self.manifest.channels):
            return "its length"
        if self.manifest.rate:
            return f"{place['channel']} from {place['start']:g} to {place['end']:g} s"
        return f"{place['channel']}, samples {place['start']} to {place['end']}"

    def _as_json(self, stretch: Stretch) -> dict[str, Any]:
        """In seconds, or else in samples from 1. The input that marks a cycle's end has no channel."""
        name = [*(channel.name for channel in self.manifest.channels), None][stretch.channel]
        if rate := self.manifest.rate:
            start, end = (
                round(each / rate, 9) for each in (stretch.start, min(stretch.stop, self.manifest.window.length - 1))
            )
            return {"channel": name, "start": start, "end": end}
        return {"channel": name, "start": stretch.start + 1, "end": stretch.stop}

    def _length_notes(self, samples: int) -> list[str]:
        window = self.manifest.window
        if samples > window.length:
            return [f"Only the first {self._duration(window.length)} were judged."]
        if samples < window.length and not window.marks_end:
            return [f"The cycle is {window.length - samples} samples short; its last value was held."]
        return []

    def _duration(self, samples: int) -> str:
        rate = self.manifest.rate
        return f"{samples:,} samples" + (f" ({(samples - 1) / rate:.4g} s)" if rate else "")
