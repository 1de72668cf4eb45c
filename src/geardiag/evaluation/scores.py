"""How good a set of answers is."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy.stats import binomtest

from geardiag.inference.answers import Answers, ClassAnswers, NumberAnswers, statuses
from geardiag.inference.task import COVERAGE, Target
from geardiag.models.data import balancing_weights

CONFIDENCE_BINS = 15
SMALLEST_PROBABILITY = 1e-6
SIZE_BINS = 20
VERDICTS = ("ok", "undetermined", "fault")
STATUSES = ("ok", "known", "fault", "undetermined", "unfamiliar")


class Scores(BaseModel):
    """The base of all scores, which are stored as JSON."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")


class Share(Scores):
    """A share of cycles, with its count and 95% Wilson interval."""

    value: float | None  # None where there are no cycles
    hits: int
    count: int
    interval: tuple[float, float]

    @classmethod
    def of(cls, hits: np.ndarray) -> Self:
        if not hits.size:
            return cls(value=None, hits=0, count=0, interval=(0, 1))
        interval = binomtest(int(hits.sum()), hits.size).proportion_ci(method="wilson")
        return cls(value=hits.mean(), hits=hits.sum(), count=hits.size, interval=interval)

    @property
    def opposite(self) -> Self:
        """The share of the other cycles."""
        return self.of(np.arange(self.count) >= self.hits)

    def __float__(self) -> float:
        return np.nan if self.value is None else self.value


class ClassScores(Scores):
    accuracy: Share
    loss: float
    calibration_error: float
    recall: dict[str, Share]
    precision: dict[str, Share]
    confusion: list[list[int]]  # Rows are the truth.
    missed_faults: Share | None = None


class NumberScores(Scores):
    accuracy: Share  # Estimates on the right side of the limit, or with no limit, intervals that cover the truth
    loss: float
    error: float  # The mean, as a share of the span
    error_in_unit: float
    unit: str | None
    width: float  # Of the interval, as a share of the span
    coverage: Share
    undetermined: Share | None = None
    found_faults: Share | None = None  # Of the cycles past the limit, those called `fault`
    undetermined_faults: Share | None = None
    missed_faults: Share | None = None  # Those called `ok`


class SetScores(Scores):
    """One model on one set of cycles."""

    accuracy: Share  # Cycles in which every target is right
    loss: float
    targets: dict[str, ClassScores | NumberScores]
    folds: int | None = None

    @property
    def errors(self) -> float:
        """The sum of each class's share of wrong answers, and of each number's error as a share of its span."""
        wrong = sum(1 - float(each.accuracy) for each in self.classes.values())
        return round(wrong + sum(each.error for each in self.numbers.values()), 9)

    @property
    def classes(self) -> dict[str, ClassScores]:
        return {name: each for name, each in self.targets.items() if isinstance(each, ClassScores)}

    @property
    def numbers(self) -> dict[str, NumberScores]:
        return {name: each for name, each in self.targets.items() if isinstance(each, NumberScores)}


class StatusScores(Scores):
    """What became of each cycle. The four shares add up to all of them."""

    right: Share
    wrong: Share  # It got `ok` or `fault`, and a class or a verdict was mistaken.
    undetermined: Share
    unfamiliar: Share


class SizeScores(Scores):
    """The true sizes that a number was tested on, in its unit, and the verdicts that each size got."""

    smallest: float
    largest: float
    edges: list[float] = []  # Of bins, from the healthiest size to the worst. The limit is one of them.
    verdicts: dict[str, list[int]] = {}  # By verdict, the cycles in each bin
    worst_missed: float | None = None  # The furthest past the limit that was called `ok`


def score_statuses(answers: Sequence[Answers], labels: np.ndarray, unfamiliar: np.ndarray) -> StatusScores:
    status = statuses(answers, unfamiliar)
    mistaken = np.any([_is_mistaken(each, truth) for each, truth in zip(answers, labels.T, strict=True)], axis=0)
    given = ~unfamiliar & (status != "undetermined")
    return StatusScores(
        right=Share.of(given & ~mistaken),
        wrong=Share.of(given & mistaken),
        undetermined=Share.of(status == "undetermined"),
        unfamiliar=Share.of(unfamiliar),
    )


def statuses_by_truth(
    answers: Sequence[Answers], labels: np.ndarray, unfamiliar: np.ndarray
) -> dict[str, dict[str, Share]]:
    """The share of each status among the `healthy` cycles and the `faulty` ones, if the targets tell them apart."""
    faults = [_is_faulty(each.target, truth) for each, truth in zip(answers, labels.T, strict=True)]
    if not (known := [each for each in faults if each is not None]):
        return {}
    status, faulty = statuses(answers, unfamiliar), np.any(known, axis=0)
    return {
        name: {each: Share.of(status[members] == each) for each in STATUSES}
        for name, members in (("healthy", ~faulty), ("faulty", faulty))
    }


def score_sizes(answers: Sequence[Answers], labels: np.ndarray) -> dict[str, SizeScores]:
    """For each number, the sizes that were tested and the verdicts on them."""
    pairs = zip(answers, labels.T, strict=True)
    return {each.target.name: _score_size(each, truth) for each, truth in pairs if isinstance(each, NumberAnswers)}


def _score_size(answers: NumberAnswers, truth: np.ndarray) -> SizeScores:
    target = answers.target
    smallest, largest = sorted(target.from_wear(float(end)) for end in (truth.min(), truth.max()))
    if (faulty := _is_faulty(target, truth)) is None:
        return SizeScores(smallest=smallest, largest=largest)
    limit = np.float32(target.to_wear(target.limit))
    width = max(float(np.ptp(np.append(truth, limit))), 1) / SIZE_BINS
    bins = np.ceil((truth - limit) / width).astype(int)  # Bin 1 is the first past the limit.
    first, last = min(bins.min(), 0), max(bins.max(), 1)
    missed = truth[faulty & (answers.verdicts == "ok")]
    return SizeScores(
        smallest=smallest,
        largest=largest,
        edges=target.from_wear(float(limit) + width * np.arange(first - 1, last + 1)).tolist(),
        verdicts={
            verdict: np.bincount(bins[answers.verdicts == verdict] - first, minlength=last - first + 1).tolist()
            for verdict in VERDICTS
        },
        worst_missed=target.from_wear(float(missed.max())) if missed.size else None,
    )


def _is_faulty(target: Target, truth: np.ndarray) -> np.ndarray | None:
    """By cycle, whether the truth is a fault, or None for a target with no healthy class and no limit."""
    if target.healthy_class:
        return truth != target.classes.index(target.healthy_class)
    return None if target.limit is None else truth > np.float32(target.to_wear(target.limit))


def _is_mistaken(answers: Answers, truth: np.ndarray) -> np.ndarray:
    """A class that follows from numbers is judged through their verdicts."""
    if answers.target.is_class:
        return ~_is_right(answers, truth) & (not answers.target.parts)
    return np.isin(answers.verdicts, ["ok", "fault"]) & ~_is_right(answers, truth)


def score(answers: Sequence[Answers], labels: np.ndarray, unfamiliar: np.ndarray | bool = False) -> SetScores:
    """With no targets every cycle is healthy, and its answer is right unless it is `unfamiliar`."""
    if not answers:
        return SetScores(accuracy=Share.of(~np.broadcast_to(unfamiliar, len(labels))), loss=0, targets={})
    targets = {
        each.target.name: _score_class(each, truth.astype(int))
        if isinstance(each, ClassAnswers)
        else _score_number(each, truth)
        for each, truth in zip(answers, labels.T, strict=True)
    }
    loss = cycle_losses(answers, labels).mean()
    return SetScores(accuracy=Share.of(wholly_right(answers, labels)), loss=loss, targets=targets)


def cycle_losses(answers: Sequence[Answers], labels: np.ndarray) -> np.ndarray:
    return np.mean([_losses(each, truth) for each, truth in zip(answers, labels.T, strict=True)], axis=0)


def _losses(answers: Answers, truth: np.ndarray) -> np.ndarray:
    """Log loss with the classes weighted equally, or the interval score."""
    if isinstance(answers, NumberAnswers):
        outside = (answers.low - truth).clip(0) + (truth - answers.high).clip(0)
        return answers.high - answers.low + 2 / (1 - COVERAGE) * outside
    truth = truth.astype(int)
    chances = answers.probabilities[np.arange(len(truth)), truth].clip(SMALLEST_PROBABILITY)
    return -np.log(chances) * balancing_weights(truth, len(answers.target.classes))[truth]


def wholly_right(answers: Sequence[Answers], labels: np.ndarray) -> np.ndarray:
    return np.all([_is_right(each, truth) for each, truth in zip(answers, labels.T, strict=True)], axis=0)


def _is_right(answers: Answers, truth: np.ndarray) -> np.ndarray:
    if isinstance(answers, ClassAnswers):
        return answers.chosen == truth
    if answers.target.limit is None:
        return _is_covered(answers, truth)
    limit = answers.target.to_wear(answers.target.limit)
    return (answers.middle > limit) == (truth > limit)


def _is_covered(answers: NumberAnswers, truth: np.ndarray) -> np.ndarray:
    return (answers.low <= truth) & (truth <= answers.high)


def _score_class(answers: ClassAnswers, truth: np.ndarray) -> ClassScores:
    classes, faulty, chosen = answers.target.classes, _is_faulty(answers.target, truth), answers.chosen
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (truth, chosen), 1)
    return ClassScores(
        accuracy=Share.of(chosen == truth),
        loss=_losses(answers, truth).mean(),
        calibration_error=_calibration_error(answers.probabilities.max(axis=1), chosen == truth),
        recall={name: Share.of(chosen[truth == n] == n) for n, name in enumerate(classes)},
        precision={name: Share.of(truth[chosen == n] == n) for n, name in enumerate(classes)},
        confusion=confusion.tolist(),
        missed_faults=None if faulty is None else Share.of(answers.verdicts[faulty] == "ok"),
    )


def _calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    bins = (confidence * CONFIDENCE_BINS).astype(int).clip(max=CONFIDENCE_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def _score_number(answers: NumberAnswers, truth: np.ndarray) -> NumberScores:
    target, verdicts = answers.target, {}
    if (faulty := _is_faulty(target, truth)) is not None:
        of_faults = answers.verdicts[faulty]
        verdicts = {
            "undetermined": Share.of(answers.verdicts == "undetermined"),
            "found_faults": Share.of(of_faults == "fault"),
            "undetermined_faults": Share.of(of_faults == "undetermined"),
            "missed_faults": Share.of(of_faults == "ok"),
        }
    return NumberScores(
        accuracy=Share.of(_is_right(answers, truth)),
        loss=_losses(answers, truth).mean(),
        error=np.abs(answers.middle - truth).mean(),
        error_in_unit=np.abs(target.from_wear(answers.middle) - target.from_wear(truth.astype(float))).mean(),
        unit=target.unit,
        width=(answers.high - answers.low).mean(),
        coverage=Share.of(_is_covered(answers, truth)),
        **verdicts,
    )
