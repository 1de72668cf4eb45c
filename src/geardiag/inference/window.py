"""The rule by which a cycle of any accepted length becomes a model's input."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

EQUAL_LENGTH_TOLERANCE = 0.01
SHORTEST_SHARE = 0.9  # Of the shortest training cycle, where lengths vary
LONGEST_MULTIPLE = 2  # Of the longest
USUAL_MULTIPLE = 1.1  # Of the longest; past it a cycle is unfamiliar


@dataclass(frozen=True)
class Window:
    """Cycles keep their time scale, because duration is a symptom.

    A longer one is cut to `length`, and a shorter one holds its last value. Where the training cycles
    differed in length, one more channel tells the model where the recording ended.
    """

    length: int
    shortest: int
    longest: int
    marks_end: bool

    @classmethod
    def around(cls, lengths: np.ndarray, shift: int) -> Self:
        """The window for training cycles of these lengths, which were shifted by up to `shift` samples."""
        shortest, longest = int(lengths.min()), int(lengths.max())
        slack = int(EQUAL_LENGTH_TOLERANCE * longest)
        if longest - shortest <= slack:
            return cls(longest, shortest - max(slack, shift), longest + max(slack, shift), marks_end=False)
        return cls(longest, int(SHORTEST_SHARE * shortest), LONGEST_MULTIPLE * longest, marks_end=True)

    def frame(self, signals: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """From (cycles, channels, any length), each holding its last value past its `samples`."""
        framed = signals[:, :, : self.length]
        if missing := self.length - framed.shape[2]:
            framed = np.pad(framed, ((0, 0), (0, 0), (0, missing)), mode="edge")
        if self.marks_end:
            recorded = np.arange(self.length) < samples[:, None, None]
            framed = np.concatenate([framed, recorded], axis=1)
        return framed

    def admits(self, samples: Any) -> Any:
        """Whether a cycle of that length can be judged, or for an array of lengths, each."""
        return (self.shortest <= samples) & (samples <= self.longest)

    def outlasts(self, samples: int) -> bool:
        """Whether a cycle ran far longer than any that the model learned from."""
        return self.marks_end and samples > USUAL_MULTIPLE * self.length
