"""From a model's raw outputs to probabilities, intervals and verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .condition import condition_probabilities
from .task import Target, output_slices, part_names

EDGE = 0.1  # Of the span. Models pull their estimates inwards, so this near an end may mean beyond it.


@dataclass(frozen=True)
class ClassAnswers:
    target: Target
    probabilities: np.ndarray  # (cycles, classes)
    verdicts_of_parts: np.ndarray | None = None  # (parts, cycles), where the class follows from numbers

    @property
    def chosen(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    @property
    def verdicts(self) -> np.ndarray:
        """By cycle: `ok` or `fault`, or `known` where no class is the healthy one."""
        if self.verdicts_of_parts is not None:
            return _gravest(self.verdicts_of_parts)
        if self.target.healthy_class is None:
            return np.full(len(self.probabilities), "known")
        return np.where(self.chosen == self.target.classes.index(self.target.healthy_class), "ok", "fault")

    def notes(self, cycle: int) -> list[str]:
        return []

    def to_json(self, cycle: int) -> dict[str, Any]:
        chances = dict(zip(self.target.classes, self.probabilities[cycle].round(6).tolist(), strict=True))
        value = self.target.classes[self.probabilities[cycle].argmax()]
        return {"value": value, "probability": chances[value], "probabilities": chances}


@dataclass(frozen=True)
class NumberAnswers:
    """A number's estimate and interval for each cycle, in wear: 0 at the target's best and 1 at its worst."""

    target: Target
    low: np.ndarray
    middle: np.ndarray
    high: np.ndarray
    hidden: np.ndarray  # Where the cycle cannot show this number

    @property
    def at_worst_edge(self) -> np.ndarray:
        return self.target.open_ended & ((self.middle >= 1 - EDGE) | (self.high >= 1))

    @property
    def at_best_edge(self) -> np.ndarray:
        return self.target.open_ended & ((self.middle <= EDGE) | (self.low <= 0))

    @cached_property
    def verdicts(self) -> np.ndarray:
        """By cycle: `ok`, `fault` or `undetermined`, or empty where there is no limit."""
        if self.target.limit is None:
            return np.full(len(self.middle), "")
        limit = self.target.to_wear(self.target.limit)
        fault = (self.low > limit) & ~(self.at_best_edge & (limit < 0))
        ok = (self.high <= limit) & ~self.at_worst_edge
        return np.select([self.hidden, fault, ok], ["undetermined", "fault", "ok"], "undetermined")

    def notes(self, cycle: int) -> list[str]:
        if not (self.at_worst_edge[cycle] or self.at_best_edge[cycle]):
            return []
        span = self.target.span_in_words
        return [f"{self.target.name} is at the edge of what the model learned, {span}, so the truth may lie beyond."]

    def to_json(self, cycle: int) -> dict[str, Any]:
        wear = (self.middle[cycle], self.low[cycle], self.high[cycle])
        value, *ends = (float(f"{self.target.from_wear(each):.5g}") for each in wear)
        answer = {"value": value, "interval": sorted(ends), "unit": self.target.unit}
        if self.target.limit is not None:
            answer |= {"limit": self.target.limit, "verdict": str(self.verdicts[cycle])}
        return answer


Answers = ClassAnswers | NumberAnswers


def decode(
    outputs: np.ndarray,
    targets: Sequence[Target],
    calibration: Mapping[str, float],
    unfamiliar: np.ndarray | bool = False,
) -> list[Answers]:
    """Each target's answers.

    `calibration` holds each class target's temperature, and the margin that each number's interval gains.
    A number that never saw a fault gives no verdict on the `unfamiliar` cycles, as that is how one would show.
    """
    blocks = {t: outputs[:, part].astype(np.float64) for t, part in zip(targets, output_slices(targets), strict=True)}
    hiding = {
        target: np.median(block, axis=1) > target.to_wear(target.hides_others_beyond)
        for target, block in blocks.items()
        if target.hides_others_beyond is not None
    }

    summarised = part_names(targets)

    def number(target: Target) -> NumberAnswers:
        low, middle, high = in_order(blocks[target])
        margin = calibration[target.name]
        low, high = (low - margin).clip(0, middle), (high + margin).clip(middle, 1)
        can_hide = target.name in summarised or not summarised
        others = [hides for other, hides in hiding.items() if other != target and can_hide]
        unknown = np.full(len(low), target.saw_no_fault) & unfamiliar
        return NumberAnswers(target, low, middle, high, np.any([unknown, *others], axis=0))

    numbers = {target.name: number(target) for target in targets if not target.is_class}

    def classes(target: Target) -> ClassAnswers:
        if target.parts:
            return _condition(target, [numbers[name] for name in target.parts])
        return ClassAnswers(target, softmax(blocks[target] / calibration[target.name]))

    return [classes(target) if target.is_class else numbers[target.name] for target in targets]


def _condition(target: Target, parts: Sequence[NumberAnswers]) -> ClassAnswers:
    """The class that the parts' sizes give. A part that is hidden is never named."""
    past = [np.array([part.low, part.middle, part.high]) - part.target.to_wear(part.target.limit) for part in parts]
    low, middle, high = np.stack(past, axis=2)
    middle = np.where(np.array([part.hidden for part in parts]).T, middle.clip(max=0), middle)
    chances = condition_probabilities(low, middle, high)
    return ClassAnswers(target, chances, np.array([part.verdicts for part in parts]))


def statuses(answers: Sequence[Answers], unfamiliar: np.ndarray) -> np.ndarray:
    """By cycle, the one word to act on: the gravest of its verdicts. With no targets, a familiar cycle is `ok`."""
    verdicts = _gravest(np.array([each.verdicts for each in answers])) if answers else "ok"
    return np.where(unfamiliar, "unfamiliar", verdicts)


def _gravest(verdicts: np.ndarray) -> np.ndarray:
    """Each cycle's gravest verdict, from (targets, cycles)."""
    by_gravity = ["fault", "undetermined", "known", "ok"]
    return np.select([(verdicts == verdict).any(axis=0) for verdict in by_gravity], by_gravity, "known")


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def in_order(quantiles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Low, middle and high, moved together until the middle lies within the span."""
    low, middle, high = np.sort(quantiles, axis=1).T
    within = middle.clip(0, 1)
    return low - middle + within, within, high - middle + within
