"""From a model's raw outputs to probabilities, intervals and verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .task import Target, output_slices

COVERAGE = 0.9


@dataclass(frozen=True)
class ClassAnswers:
    target: Target
    probabilities: np.ndarray  # (cycles, classes)

    @property
    def chosen(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    def to_json(self, cycle: int) -> dict[str, Any]:
        chances = dict(zip(self.target.classes, self.probabilities[cycle].round(6).tolist(), strict=True))
        value = self.target.classes[self.probabilities[cycle].argmax()]
        return {"value": value, "probability": chances[value], "probabilities": chances}


@dataclass(frozen=True)
class NumberAnswers:
    """In wear: 0 at the target's best and 1 at its worst."""

    target: Target
    low: np.ndarray
    middle: np.ndarray
    high: np.ndarray
    hidden: np.ndarray

    @property
    def verdicts(self) -> np.ndarray:
        limit = self.target.to_wear(self.target.limit)
        conditions = [self.hidden, self.low > limit, self.high <= limit]
        return np.select(conditions, ["undetermined", "fault", "ok"], "undetermined")

    def to_json(self, cycle: int) -> dict[str, Any]:
        wear = (self.middle[cycle], self.low[cycle], self.high[cycle])
        value, *ends = (float(f"{self.target.from_wear(each):.5g}") for each in wear)
        answer = {"value": value, "interval": sorted(ends), "unit": self.target.unit}
        if self.target.limit is not None:
            answer |= {"limit": self.target.limit, "verdict": str(self.verdicts[cycle])}
        return answer


Answers = ClassAnswers | NumberAnswers


def decode(outputs: np.ndarray, targets: Sequence[Target], calibration: Mapping[str, float]) -> list[Answers]:
    """`calibration` holds each class target's temperature, and the margin that each number's interval gains."""
    blocks = {t: outputs[:, part].astype(np.float64) for t, part in zip(targets, output_slices(targets), strict=True)}
    hiding = {
        target: np.median(block, axis=1) > target.to_wear(target.hides_others_beyond)
        for target, block in blocks.items()
        if target.hides_others_beyond is not None
    }

    def answer(target: Target) -> Answers:
        if target.is_class:
            return ClassAnswers(target, softmax(blocks[target] / calibration[target.name]))
        low, middle, high = in_order(blocks[target])
        margin = calibration[target.name]
        low, high = (low - margin).clip(0, middle), (high + margin).clip(middle, 1)
        others = [hides for other, hides in hiding.items() if other != target]
        return NumberAnswers(target, low, middle, high, np.any([np.zeros(len(low), bool), *others], axis=0))

    return [answer(target) for target in targets]


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def in_order(quantiles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Low, middle and high, moved together until the middle lies within the span."""
    low, middle, high = np.sort(quantiles, axis=1).T
    within = middle.clip(0, 1)
    return low - middle + within, within, high - middle + within
