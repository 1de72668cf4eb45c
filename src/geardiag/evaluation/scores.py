"""How good a model's judgements of a set of cycles are. A cycle that gets no answer is never counted as right."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field
from sklearn.metrics import confusion_matrix

from geardiag.evaluation.shares import Scores, Share
from geardiag.evaluation.truth import Truth
from geardiag.inference.answers import Answers, ClassAnswers, NumberAnswers
from geardiag.inference.judgements import Judgements
from geardiag.inference.task import COVERAGE, Target, part_names
from geardiag.models.data import balancing_weights

CONFIDENCE_BINS = 15
SMALLEST_PROBABILITY = 1e-6
SIZE_BINS = 20
RELIABLY, FEWEST_FOUND = 0.9, 10  # The share of cycles, and how many of like size must show it
VERDICTS = ("ok", "undetermined", "fault")
STATUSES = ("ok", "known", "fault", "undetermined", "unfamiliar", "refused")
ALARMS = ("fault", "unfamiliar", "refused")


class ClassScores(Scores):
    accuracy: Share
    best_guess: Share  # The accuracy if unfamiliar cycles' answers were believed too, as other tools' are
    loss: float
    calibration_error: float
    recall: dict[str, Share]
    precision: dict[str, Share]
    confusion: list[list[int]]  # Of the cycles that were answered. Rows are the truth.
    missed_faults: Share | None = None


class NumberScores(Scores):
    accuracy: Share  # Estimates on the right side of the limit, or with no limit, intervals that cover the truth
    loss: float
    error: float  # The mean, as a share of the span. Unfamiliar cycles count, or a model could gain by flagging them.
    error_in_unit: float
    unit: str | None
    width: float  # Of the interval, as a share of the span
    coverage: Share
    undetermined: Share | None = None  # The cycles that got no verdict, for any reason
    found_faults: Share | None = None  # Of the cycles past the limit, those called `fault`
    undetermined_faults: Share | None = None
    missed_faults: Share | None = None  # Those called `ok`


class StatusScores(Scores):
    """What became of each cycle. The shares add up to all of them."""

    right: Share
    wrong: Share  # It got `ok` or `fault`, and a class or a verdict was mistaken.
    undetermined: Share
    unfamiliar: Share
    refused: Share


class SetScores(Scores):
    """One model on one set of cycles."""

    accuracy: Share  # Cycles that are answered, and in which every target is right
    best_guess: Share  # The same if unfamiliar cycles' answers were believed too
    loss: float
    targets: dict[str, ClassScores | NumberScores]
    status: StatusScores
    # The share of each status among the `healthy` cycles and the `faulty` ones, if the truth tells them apart
    by_truth: dict[str, dict[str, Share]] = Field(default={})
    false_alarms: Share | None = None  # Healthy cycles with a status among `ALARMS`
    folds: int | None = None

    @property
    def errors(self) -> float:
        """The sum of each class's share of wrong guesses, and of each number's error as a share of its span."""
        wrong = sum(1 - float(each.best_guess) for each in self.classes.values())
        return round(wrong + sum(each.error for each in self.numbers.values()), 9)

    @property
    def classes(self) -> dict[str, ClassScores]:
        return {name: each for name, each in self.targets.items() if isinstance(each, ClassScores)}

    @property
    def numbers(self) -> dict[str, NumberScores]:
        return {name: each for name, each in self.targets.items() if isinstance(each, NumberScores)}


class SizeScores(Scores):
    """The true sizes that a number was tested on, in its unit, and the verdicts that each size got."""

    smallest: float
    largest: float
    edges: list[float] = Field(default=[])  # Of bins, from the healthiest size to the worst. The limit is one of them.
    verdicts: dict[str, list[int]] = Field(default={})  # By verdict, the cycles in each bin
    worst_missed: float | None = None  # The furthest past the limit that was called `ok`
    smallest_found: float | None = None  # The mildest that is reliably called `fault`, where no part is worse


def score(judgements: Judgements, truth: Truth) -> SetScores:
    """Score the targets that the truth has. With no targets every cycle is healthy."""
    answers = [each for each in judgements.answers if each.target.name in truth.labels]
    targets: dict[str, ClassScores | NumberScores] = {}
    for each in answers:
        if isinstance(each, ClassAnswers):
            targets[each.target.name] = _score_class(each, judgements, truth)
        else:
            targets[each.target.name] = _score_number(each, judgements, truth)
    is_right, statuses = wholly_right(answers, truth), judgements.statuses
    by_truth, false_alarms = {}, None
    if (faulty := _faulty(answers, truth)) is not None:
        for name, members in (("healthy", ~faulty), ("faulty", faulty)):
            by_truth[name] = {status: truth.share(statuses == status, members) for status in STATUSES}
        false_alarms = truth.share(np.isin(statuses, ALARMS), ~faulty)
    return SetScores(
        accuracy=truth.share(is_right & judgements.answered),
        best_guess=truth.share(is_right & ~judgements.refused),
        loss=float(np.mean([each.loss for each in targets.values()] or [0])),
        targets=targets,
        status=_score_statuses(answers, judgements, truth),
        by_truth=by_truth if answers else {},
        false_alarms=false_alarms,
    )


def score_sizes(judgements: Judgements, truth: Truth) -> dict[str, SizeScores]:
    """For each number, the sizes that were tested and the verdicts on them."""
    numbers = [each for each in judgements.answers if isinstance(each, NumberAnswers)]
    names = part_names([each.target for each in judgements.answers])
    parts = [each.target for each in numbers if each.target.name in names]
    return {each.target.name: _score_size(each, _verdicts_given(each, judgements), truth, parts) for each in numbers}


def wholly_right(answers: Sequence[Answers], truth: Truth) -> np.ndarray:
    """By cycle, whether the best guess of each of these targets is right."""
    is_right = np.ones(len(truth.groups), bool)
    for each in answers:
        is_right &= _is_right(each, truth.labels[each.target.name])
    return is_right


def cycle_losses(answers: Sequence[Answers], labels: np.ndarray) -> np.ndarray:
    """By cycle, the mean loss of the targets, whose labels are (cycles, targets). It serves only to choose a model."""
    return np.mean([_losses(each, truth) for each, truth in zip(answers, labels.T, strict=True)], axis=0)


def _faulty(answers: Sequence[Answers], truth: Truth) -> np.ndarray | None:
    if not answers:
        return np.zeros(len(truth.groups), bool)
    known = [faults for each in answers if (faults := truth.faults(each.target)) is not None]
    return np.any(known, axis=0) if known else None


def _score_statuses(answers: Sequence[Answers], judgements: Judgements, truth: Truth) -> StatusScores:
    undetermined = judgements.statuses == "undetermined"
    given, mistaken = judgements.answered & ~undetermined, np.zeros(len(judgements), bool)
    for each in answers:
        mistaken |= _is_mistaken(each, truth)
    return StatusScores(
        right=truth.share(given & ~mistaken),
        wrong=truth.share(given & mistaken),
        undetermined=truth.share(undetermined),
        unfamiliar=truth.share(judgements.unfamiliar),
        refused=truth.share(judgements.refused),
    )


def _is_mistaken(answers: Answers, truth: Truth) -> np.ndarray:
    """A class that follows from numbers is judged by its verdict, as they are."""
    if answers.target.is_class and not answers.target.parts:
        return ~_is_right(answers, truth.labels[answers.target.name])
    if (faulty := truth.faults(answers.target)) is None:
        return np.zeros(len(answers.verdicts), bool)
    return answers.verdicts == np.where(faulty, "ok", "fault")


def _is_right(answers: Answers, labels: np.ndarray) -> np.ndarray:
    if isinstance(answers, ClassAnswers):
        return answers.chosen == labels
    if answers.target.limit is None:
        return _is_covered(answers, labels)
    limit = answers.target.to_wear(answers.target.limit)
    return (answers.middle > limit) == (labels > limit)


def _is_covered(answers: NumberAnswers, labels: np.ndarray) -> np.ndarray:
    return (answers.low <= labels) & (labels <= answers.high)


def _verdicts_given(answers: Answers, judgements: Judgements) -> np.ndarray:
    return np.where(judgements.answered, answers.verdicts, "undetermined")


def _losses(answers: Answers, labels: np.ndarray) -> np.ndarray:
    """Log loss with the classes weighted equally, or the interval score."""
    if isinstance(answers, NumberAnswers):
        outside = (answers.low - labels).clip(0) + (labels - answers.high).clip(0)
        return answers.high - answers.low + 2 / (1 - COVERAGE) * outside
    known = labels >= 0
    classes, losses = labels[known].astype(int), np.zeros(len(labels))
    chances = answers.probabilities[known, classes].clip(SMALLEST_PROBABILITY)
    losses[known] = -np.log(chances) * balancing_weights(classes, len(answers.target.classes))[classes]
    return losses


def _mean_unless_refused(values: np.ndarray, judgements: Judgements) -> float:
    return float(values[~judgements.refused].mean()) if not judgements.refused.all() else np.nan


def _score_class(answers: ClassAnswers, judgements: Judgements, truth: Truth) -> ClassScores:
    """A cycle of a class that the model lacks counts only among the faults that it must not call ok."""
    classes, labels = answers.target.classes, truth.labels[answers.target.name].astype(int)
    named = np.where(judgements.answered, answers.chosen, len(classes))  # The last stands for no answer.
    is_guessed, faulty = (answers.chosen == labels) & ~judgements.refused, truth.faults(answers.target)
    return ClassScores(
        accuracy=truth.share(named == labels, labels >= 0),
        best_guess=truth.share(is_guessed, labels >= 0),
        loss=_mean_unless_refused(_losses(answers, labels), judgements),
        calibration_error=_calibration_error(answers.probabilities.max(axis=1), is_guessed, judgements.answered),
        recall={name: truth.share(named == n, labels == n) for n, name in enumerate(classes)},
        precision={name: truth.share(labels == n, named == n) for n, name in enumerate(classes)},
        confusion=confusion_matrix(labels, named, labels=range(-1, len(classes)))[1:, 1:].tolist(),
        missed_faults=None if faulty is None else truth.share(_verdicts_given(answers, judgements) == "ok", faulty),
    )


def _calibration_error(confidence: np.ndarray, right: np.ndarray, answered: np.ndarray) -> float:
    bins = (confidence * CONFIDENCE_BINS).astype(int).clip(max=CONFIDENCE_BINS - 1)
    return float(np.abs(np.bincount(bins, (confidence - right) * answered)).sum() / max(answered.sum(), 1))


def _score_number(answers: NumberAnswers, judgements: Judgements, truth: Truth) -> NumberScores:
    target, labels, shares = answers.target, truth.labels[answers.target.name], {}
    if (faulty := truth.faults(target)) is not None:
        verdicts = _verdicts_given(answers, judgements)
        shares = {
            "undetermined": truth.share(verdicts == "undetermined"),
            "found_faults": truth.share(verdicts == "fault", faulty),
            "undetermined_faults": truth.share(verdicts == "undetermined", faulty),
            "missed_faults": truth.share(verdicts == "ok", faulty),
        }
    error = _mean_unless_refused(np.abs(answers.middle - labels), judgements)
    return NumberScores(
        accuracy=truth.share(_is_right(answers, labels) & judgements.answered),
        loss=_mean_unless_refused(_losses(answers, labels), judgements),
        error=error,
        error_in_unit=abs(target.from_wear(error) - target.from_wear(0)),
        unit=target.unit,
        width=_mean_unless_refused(answers.high - answers.low, judgements),
        coverage=truth.share(_is_covered(answers, labels), ~judgements.refused),
        **shares,
    )


def _score_size(answers: NumberAnswers, verdicts: np.ndarray, truth: Truth, parts: Sequence[Target]) -> SizeScores:
    target, labels = answers.target, truth.labels[answers.target.name]
    smallest, largest = sorted(target.from_wear(float(end)) for end in (labels.min(), labels.max()))
    if (faulty := truth.faults(target)) is None:
        return SizeScores(smallest=smallest, largest=largest)
    limit = np.float32(target.to_wear(target.limit))
    width = max(float(np.ptp(np.append(labels, limit))), 1) / SIZE_BINS
    bins = np.ceil((labels - limit) / width).astype(int)  # Bin 1 is the first past the limit.
    first, last = min(bins.min(), 0), max(bins.max(), 1)
    missed = labels[faulty & (verdicts == "ok")]
    return SizeScores(
        smallest=smallest,
        largest=largest,
        edges=target.from_wear(float(limit) + width * np.arange(first - 1, last + 1)).tolist(),
        verdicts={
            verdict: np.bincount(bins[verdicts == verdict] - first, minlength=last - first + 1).tolist()
            for verdict in VERDICTS
        },
        smallest_found=_smallest_found(target, verdicts == "fault", faulty & _is_worst(target, truth, parts), labels),
        worst_missed=target.from_wear(float(missed.max())) if missed.size else None,
    )


def _is_worst(target: Target, truth: Truth, parts: Sequence[Target]) -> np.ndarray:
    """By cycle, whether no part is further past its limit. A worse fault may hide this one."""
    excess = {part: truth.labels[part.name] - part.to_wear(part.limit) for part in parts}
    return excess[target] >= np.max([*excess.values()], axis=0) if target in parts else np.ones(len(truth.groups), bool)


def _smallest_found(target: Target, found: np.ndarray, among: np.ndarray, labels: np.ndarray) -> float | None:
    order = np.argsort(labels[among])
    sizes, found = labels[among][order], found[among][order]
    for n in range(len(sizes) - FEWEST_FOUND + 1):
        if found[n] and min(found[n : n + FEWEST_FOUND].mean(), found[n:].mean()) >= RELIABLY:
            return float(target.from_wear(float(sizes[n])))
    return None
