"""From a model's raw outputs to probabilities, intervals and verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .condition import condition_probabilities
from .task import Target, output_slices, part_names, travel_times

EDGE = 0.1  # Of the span. Models pull their estimates inwards, so this near an end may mean beyond it.
ROUNDING = 0.005  # Of the span


@dataclass(frozen=True)
class ClassAnswers:
    target: Target
    probabilities: np.ndarray  # (cycles, classes)
    verdicts: np.ndarray  # By cycle: `ok`, `fault` or `undetermined`, or `known` where no class is the healthy one

    @classmethod
    def of(cls, target: Target, probabilities: np.ndarray, parts: Sequence["NumberAnswers"] = ()) -> Self:
        """A class that follows from the parts' sizes has the gravest of their verdicts."""
        if parts:
            verdicts = _gravest(np.array([part.verdicts for part in parts]))
        elif target.healthy_class is None:
            verdicts = np.full(len(probabilities), "known")
        else:
            is_healthy = probabilities.argmax(axis=1) == target.classes.index(target.healthy_class)
            verdicts = np.where(is_healthy, "ok", "fault")
        return cls(target, probabilities, verdicts)

    @property
    def chosen(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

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
    verdicts: np.ndarray  # By cycle: `ok`, `fault` or `undetermined`, or empty where there is no limit

    @classmethod
    def of(
        cls,
        target: Target,
        low: np.ndarray,
        middle: np.ndarray,
        high: np.ndarray,
        hidden: np.ndarray,
        untried: np.ndarray | bool = False,
    ) -> Self:
        """A verdict needs the whole interval on one side of the limit. A part that is `untried` is never `ok`."""
        if target.limit is None:
            return cls(target, low, middle, high, hidden, np.full(len(middle), ""))
        limit = target.to_wear(target.limit)
        fault = (low > limit) & ~(_at_best_edge(target, low, middle) & (limit < 0))
        ok = (high <= limit) & ~(_at_worst_edge(target, middle, high) | untried)
        verdicts = np.select([hidden, fault, ok], ["undetermined", "fault", "ok"], "undetermined")
        return cls(target, low, middle, high, hidden, verdicts)

    def is_at_edge(self, cycle: int) -> bool:
        """Whether the truth may lie beyond all that the model learned."""
        low, middle, high = self.low[cycle], self.middle[cycle], self.high[cycle]
        return bool(_at_best_edge(self.target, low, middle) or _at_worst_edge(self.target, middle, high))

    def to_json(self, cycle: int) -> dict[str, Any]:
        wear = (self.middle[cycle], self.low[cycle], self.high[cycle])
        value, *ends = (float(f"{self.target.from_wear(each):.5g}") for each in wear)
        answer = {"value": value, "interval": sorted(ends), "unit": self.target.unit}
        if self.target.limit is not None:
            answer |= {"limit": self.target.limit, "verdict": str(self.verdicts[cycle])}
        return answer


Answers = ClassAnswers | NumberAnswers


def _at_worst_edge(target: Target, middle: np.ndarray, high: np.ndarray) -> np.ndarray:
    return target.open_ended & ((middle >= 1 - EDGE) | (high >= 1))


def _at_best_edge(target: Target, low: np.ndarray, middle: np.ndarray) -> np.ndarray:
    return target.open_ended & ((middle <= EDGE) | (low <= 0))


def mark_stalls(answers: Mapping[str, dict[str, Any]], targets: Sequence[Target]) -> None:
    """Say in each travel time's answer whether the gear `completed` that stroke.

    A model learns a stall as the longest time that the cycle has room for.
    """
    for target in travel_times(targets):
        answer = answers[target.name]
        is_near_longest = target.to_wear(answer["value"]) >= 1 - EDGE
        may_be_longest = target.to_wear(answer["interval"][1]) >= 1 - ROUNDING
        answer["completed"] = not (answer["verdict"] == "fault" and is_near_longest and may_be_longest)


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
    stalls = [np.median(blocks[time], axis=1) >= 1 - EDGE for time in travel_times(targets)]
    never_travelled = np.all(stalls, axis=0) if stalls else False

    def number(target: Target) -> NumberAnswers:
        low, middle, high = in_order(blocks[target])
        margin = calibration[target.name]
        low, high = (low - margin).clip(0, middle), (high + margin).clip(middle, 1)
        can_hide = target.name in summarised or not summarised
        others = [hides for other, hides in hiding.items() if other != target and can_hide]
        untried = np.logical_and(never_travelled, target.name in summarised)
        unknown = np.full(len(low), target.saw_no_fault) & unfamiliar
        return NumberAnswers.of(target, low, middle, high, np.any([unknown, *others], axis=0), untried)

    numbers = {target.name: number(target) for target in targets if not target.is_class}

    def classes(target: Target) -> ClassAnswers:
        if target.parts:
            return _condition(target, [numbers[name] for name in target.parts])
        return ClassAnswers.of(target, softmax(blocks[target] / calibration[target.name]))

    return [classes(target) if target.is_class else numbers[target.name] for target in targets]


def _condition(target: Target, parts: Sequence[NumberAnswers]) -> ClassAnswers:
    """The class that the parts' sizes give. A part that is hidden is never named."""
    past = [np.array([part.low, part.middle, part.high]) - part.target.to_wear(part.target.limit) for part in parts]
    low, middle, high = np.stack(past, axis=2)
    middle = np.where(np.array([part.hidden for part in parts]).T, middle.clip(max=0), middle)
    return ClassAnswers.of(target, condition_probabilities(low, middle, high), parts)


def gravest_verdicts(answers: Sequence[Answers], cycles: int) -> np.ndarray:
    """By cycle, the gravest of all the targets' verdicts. With no targets it is `ok`."""
    return _gravest(np.array([each.verdicts for each in answers])) if answers else np.full(cycles, "ok")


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
