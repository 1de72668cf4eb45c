"""A self-contained model: it checks a cycle, and answers."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .answers import Answers, NumberAnswers, mark_stalls
from .detector import Detector
from .differences import Difference
from .graph import predictor
from .judgements import Judgements
from .logs import cut_log
from .manifest import DETECTOR, GRAPH, HEALTHY_BAND, LEARNED_FROM, OUT_OF_FOLD, SHAPES, Manifest, RefusedError
from .pieces import Piece, blind_pieces, clear_of_blanks
from .screen import AnyDetector, Screen, Screened
from .shapes import Shapes
from .signals import Checked, check_signals
from .suspects import suspects

MOST_NAMED = 3  # Channels that differ


class Model:
    """All of a model's folder, in memory."""

    out_of_fold: dict[str, np.ndarray]  # For the recorded cycles that it learned: what its recipe said when it had not

    def __init__(self, folder: Path) -> None:
        manifest, graph = Manifest.load(folder), folder / GRAPH
        with np.load(folder / DETECTOR) as file:
            detector = Detector.from_arrays(file)
            self.out_of_fold = {name.removeprefix(OUT_OF_FOLD): file[name] for name in file if OUT_OF_FOLD in name}
        self.predict = predictor(graph.read_bytes() if graph.exists() else None)
        self._assemble(folder, manifest, detector, Shapes.load(folder / SHAPES))

    def _assemble(self, folder: Path, manifest: Manifest, detector: AnyDetector, shapes: Shapes) -> None:
        self.manifest, self._shapes = manifest, shapes
        self.screen = Screen(manifest.channels, manifest.rate, manifest.window, manifest.signal_limits, detector)
        # The hashes of the cycles that it was trained, chosen or calibrated on, and of recorded ones' names
        self.learned_from = set((folder / LEARNED_FROM).read_text().split())
        # The 5th, 50th and 95th percentile of its healthy training cycles, as (3, channels, samples)
        self.healthy_band: np.ndarray = np.load(folder / HEALTHY_BAND)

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
        if cause := self.screen.refusal(cycle):
            raise RefusedError(cause)

    def cut(self, recording: np.ndarray) -> list[Piece] | None:
        """All that is not rest in a (channels, samples) log, or None if it is to be judged as one cycle."""
        window, samples = self.manifest.window, recording.shape[1]
        if samples <= window.longest and not window.outlasts(samples):
            return None
        pieces = cut_log(recording, self._shapes, window)
        if samples <= window.longest and not (pieces and all(piece.is_cycle for piece in pieces)):
            return None  # One cycle that ran far too long
        pieces = [clear_of_blanks(piece, recording, window.shortest) for piece in pieces]
        return sorted([*pieces, *blind_pieces(recording, window.shortest, self.manifest.rate)])

    def check_signals(self, cycle: np.ndarray) -> Checked:
        return check_signals(cycle, self.manifest.signal_limits, self.manifest.channels, self.manifest.rate)

    def judge(self, cycles: Sequence[np.ndarray]) -> Judgements:
        """What it says of each (channels, samples) array, which may be that it is refused."""
        return self._conclude(self.screen(cycles))

    def diagnose(self, cycles: Sequence[np.ndarray]) -> list[dict[str, Any]]:
        """The same with the reasons, as `geardiag diagnose --json` prints it. A refusal is raised."""
        if not len(cycles):
            return []
        for cycle in cycles:
            self.check(cycle)
        screened = self.screen(cycles)
        judgements = self._conclude(screened)
        return [self._answer(judgements, screened, n, cycle.shape[1]) for n, cycle in enumerate(cycles)]

    def _conclude(self, screened: Screened) -> Judgements:
        outputs, manifest = self.predict(screened.framed), self.manifest
        return Judgements.of(outputs, screened.anomaly_scores, screened.refused, manifest.targets, manifest.calibration)

    def _answer(self, judgements: Judgements, screened: Screened, n: int, samples: int) -> dict[str, Any]:
        targets = {each.target.name: each.to_json(n) for each in judgements.answers}
        mark_stalls(targets, self.manifest.targets)
        differences = self._named_differences(screened.framed[n]) if screened.detector_scores[n] > 1 else []
        notes = list(screened.problems[n])
        if differences:
            notes.append(f"It differs most in {'; '.join(map(self._in_words, differences))}.")
        notes += screened.notes[n]
        for each in judgements.answers:
            notes += _edge_notes(each, n, targets[each.target.name].get("completed", True))
        answer = {
            "status": str(judgements.statuses[n]),
            "unfamiliar": bool(judgements.unfamiliar[n]),
            "anomaly_score": _rounded_up(judgements.anomaly_scores[n]),
            "targets": targets,
            "differences": [self._as_json(each) for each in differences],
            "notes": notes + self._length_notes(samples),
        }
        return answer | {"suspects": suspects(answer, self.manifest)}

    def differences(self, cycle: np.ndarray) -> list[Difference]:
        """Where a (channels, samples) array differs from the healthy cycles, the most first."""
        signals = self.check_signals(cycle).signals
        framed = self.manifest.window.frame(signals[None].astype(np.float32), np.array([signals.shape[1]]))
        return self.screen.detector.differences(framed[0])

    def _named_differences(self, framed: np.ndarray) -> list[Difference]:
        """The largest of each of the channels that differ most."""
        by_channel: dict[int, Difference] = {}
        for each in self.screen.detector.differences(framed):
            by_channel.setdefault(each.channel, each)
        return list(by_channel.values())[:MOST_NAMED]

    def span_in_words(self, start: int, stop: int) -> str:
        """Those samples, to about a thousandth of a cycle."""
        if not (rate := self.manifest.rate):
            return f"from sample {start + 1} to {stop}"
        digits = 2 - math.floor(math.log10(self.manifest.window.length / rate))
        return f"from {round(start / rate, digits):g} to {round((stop - 1) / rate, digits):g} s"

    def _in_words(self, difference: Difference) -> str:
        place = self._as_json(difference)
        if difference.channel == len(self.manifest.channels):
            return "its length"
        if self.manifest.rate:
            return f"{place['channel']} from {place['start']:g} to {place['end']:g} s"
        return f"{place['channel']}, samples {place['start']} to {place['end']}"

    def _as_json(self, difference: Difference) -> dict[str, Any]:
        """In seconds, or else in samples from 1. The input that marks a cycle's end has no channel."""
        name = [*(channel.name for channel in self.manifest.channels), None][difference.channel]
        if rate := self.manifest.rate:
            start, end = (
                round(each / rate, 9)
                for each in (difference.start, min(difference.stop, self.manifest.window.length - 1))
            )
            return {"channel": name, "start": start, "end": end}
        return {"channel": name, "start": difference.start + 1, "end": difference.stop}

    def _length_notes(self, samples: int) -> list[str]:
        window = self.manifest.window
        if samples > window.length:
            return [f"Only the first {self.screen.duration(window.length)} were judged."]
        if samples < window.length and not window.marks_end:
            return [f"The cycle is {window.length - samples} samples short; its last value was held."]
        return []


def _rounded_up(anomaly_score: float) -> float:
    """Rounded up, so that it stays on its side of 1."""
    return math.ceil(1e4 * anomaly_score) / 1e4


def _edge_notes(answers: Answers, cycle: int, is_completed: bool) -> list[str]:
    target = answers.target
    if not is_completed:
        return [f"The gear did not complete its {target.name.removesuffix('_time')} within {target.worst:.3g} s."]
    if isinstance(answers, NumberAnswers) and answers.is_at_edge(cycle):
        span = target.span_in_words
        return [f"{target.name} is at the edge of what the model learned, {span}, so the truth may lie beyond."]
    return []
