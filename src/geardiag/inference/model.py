"""A self-contained model: it checks a cycle, and answers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .answers import Answers, decode
from .graph import Graph
from .manifest import GRAPH, HEALTHY_BAND, LEARNED_FROM, NOVELTY, Manifest, RefusedError
from .novelty import Novelty

LARGEST_VALUE = 1e15  # Its square still fits a float32.


class Model:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = Manifest.load(folder)
        self.graph = Graph(folder / GRAPH, self.manifest.segments)
        self.novelty = Novelty.load(folder / NOVELTY)

    @property
    def learned_from(self) -> set[str]:
        """The hashes of the cycles that it was trained, chosen or calibrated on, and of recorded ones' names."""
        return set((self.folder / LEARNED_FROM).read_text().split())

    @property
    def healthy_band(self) -> np.ndarray:
        """The 5th, 50th and 95th percentile of its healthy training cycles, as (3, channels, samples)."""
        return np.load(self.folder / HEALTHY_BAND)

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
            fault = "too short" if cycle.shape[1] < window.shortest else "too long"
            raise RefusedError(
                f"The cycle is {fault}: its length is {self._duration(cycle.shape[1])}, and this model "
                f"judges {self._duration(window.shortest)} to {self._duration(window.longest)}."
            )
        for channel, sample in np.argwhere(~(np.abs(cycle) < LARGEST_VALUE))[:1]:
            value = "NaN" if np.isnan(cycle[channel, sample]) else f"{cycle[channel, sample]:g}"
            raise RefusedError(f"{channels[channel].name} is {value} at sample {sample + 1}.")

    def frame(self, cycle: np.ndarray) -> np.ndarray:
        return self.manifest.window.frame(cycle[None].astype(np.float32), np.array([cycle.shape[1]]))[0]

    def answer(self, framed: np.ndarray) -> list[Answers]:
        return decode(self.graph(framed), self.manifest.targets, self.manifest.calibration)

    def diagnose(self, cycles: Sequence[np.ndarray]) -> list[dict[str, Any]]:
        for cycle in cycles:
            self.check(cycle)
        window = self.manifest.window
        framed = np.stack([self.frame(cycle) for cycle in cycles])
        answers = self.answer(framed)
        strange = ~(self.novelty.score(framed) <= self.novelty.threshold)
        return [
            {
                "unfamiliar": bool(strange[i]) or window.outlasts(cycle.shape[1]),
                "targets": {each.target.name: each.to_json(i) for each in answers},
                "notes": self._length_notes(cycle.shape[1]),
            }
            for i, cycle in enumerate(cycles)
        ]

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
