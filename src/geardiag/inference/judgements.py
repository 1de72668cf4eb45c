"""What a model says of some cycles. Users get this, and it is what is scored and gated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from .answers import Answers, decode, gravest_verdicts
from .task import Target


@dataclass(frozen=True)
class Judgements:
    """Each array has an entry for each cycle."""

    answers: Sequence[Answers]  # By target. They mean nothing for a cycle that is refused.
    anomaly_scores: np.ndarray
    refused: np.ndarray

    @classmethod
    def of(
        cls,
        outputs: np.ndarray,
        anomaly_scores: np.ndarray,
        refused: np.ndarray,
        targets: Sequence[Target],
        calibration: Mapping[str, float],
    ) -> Self:
        """From a predictor's outputs, and what the screen made of the same cycles."""
        return cls(decode(outputs, targets, calibration, anomaly_scores > 1), anomaly_scores, refused)

    def __len__(self) -> int:
        return len(self.refused)

    @cached_property
    def unfamiliar(self) -> np.ndarray:
        return (self.anomaly_scores > 1) & ~self.refused

    @cached_property
    def answered(self) -> np.ndarray:
        """Whether a user may rely on the cycle's answers."""
        return ~(self.unfamiliar | self.refused)

    @cached_property
    def statuses(self) -> np.ndarray:
        """The one word to act on: `refused`, `unfamiliar`, or else the gravest of the cycle's verdicts."""
        verdicts = gravest_verdicts(self.answers, len(self))
        return np.select([self.refused, self.unfamiliar], ["refused", "unfamiliar"], verdicts)

    def take(self, cycles: np.ndarray) -> Self:
        """Those of the cycles at these positions, or where this mask is true."""
        answers = [replace(each, **{name: a[cycles] for name, a in _arrays(each).items()}) for each in self.answers]
        return type(self)(answers, self.anomaly_scores[cycles], self.refused[cycles])

    def __add__(self, other: Self) -> Self:
        """These cycles and then the other's, which has the same targets."""
        answers = []
        for ours, theirs in zip(self.answers, other.answers, strict=True):
            joined: dict = {
                name: np.concatenate([array, getattr(theirs, name)]) for name, array in _arrays(ours).items()
            }
            answers.append(replace(ours, **joined))
        anomaly_scores = np.concatenate([self.anomaly_scores, other.anomaly_scores])
        return type(self)(answers, anomaly_scores, np.concatenate([self.refused, other.refused]))


def _arrays(answers: Answers) -> dict:
    return {name: value for name, value in vars(answers).items() if isinstance(value, np.ndarray)}
