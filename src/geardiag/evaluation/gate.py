"""The checks that a model must pass to become champion, on cycles that neither it nor the champion learned from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import binom, binomtest

from geardiag.cycles.sets import GearRecordings
from geardiag.errors import InputError
from geardiag.evaluation.judged import Judged, TodaysCycles
from geardiag.evaluation.own_gear import score_on_gear
from geardiag.evaluation.scores import ClassScores, wholly_right
from geardiag.evaluation.shares import Share, mean_ratio, sums_by_group
from geardiag.inference.answers import Answers, ClassAnswers
from geardiag.inference.model import Model
from geardiag.inference.task import part_names
from geardiag.settings.sections import Promotion, RecordedFloors

GUESSING_DEVIATIONS = 2.33  # Guessing gets this far above its mean once in a hundred tries.
GUESSING_ERROR_SHARE = 0.75  # Of the error of always answering the median
ALARMS_CONFIDENCE = 0.9
CLEARLY = 0.05  # The chance of so many more cycles without an answer, between two equal models
WORST_ERROR_RATIO = 1.25  # To the champion's, for any one of several numbers
SCORES_IN_WORDS = {
    "missed faults": "share of missed faults",
    "error": "mean error as a share of the span",
    "undetermined": "share of undetermined or unanswered cycles",
    "undetermined past the limit": "share of undetermined or unanswered cycles among those past the limit",
}


@dataclass(frozen=True)
class Check:
    name: str
    measured: str
    required: str
    passed: bool
    explanation: str = ""  # Of a failure, where the name and the figures would not do

    @property
    def failure(self) -> str:
        """Why it failed, as a sentence."""
        target, _, score = self.name.partition(": ")
        subject = f"For {target}, the {SCORES_IN_WORDS.get(score, score)}" if score else f"The {self.name}"
        required = self.required.replace("≥", "at least").replace("≤", "at most")
        return self.explanation or f"{subject} is {self.measured}, and must be {required}."


def run_gate(challenger: Model, champion: Model | None, tables: Sequence[Path], floors: Promotion) -> list[Check]:
    """Judge the tables' cycles afresh with both models, as a user would, less those that either learned from."""
    today = TodaysCycles(tables)
    learned_by_either = challenger.learned_from | (champion.learned_from if champion else set())
    # Without labels there are few cycles to spare, and an earlier release's champion has learned them all.
    learned = learned_by_either if challenger.manifest.targets else challenger.learned_from
    checks = list(_enough_cycles(today, learned, floors.min_cycles, bool(challenger.manifest.targets)))
    if not all(check.passed for check in checks):
        return checks
    try:
        judged = today.judged(challenger, learned)
        if any((judged.truth.labels[t.name] < 0).any() for t in challenger.manifest.targets if t.is_class):
            raise InputError("the data has classes that it never learned")
    except InputError as error:
        return [*checks, _unmet("reads today's data", error, "It cannot read today's data")]
    checks += against_floors(judged, floors)
    checks += against_guessing(judged)
    checks += across_groups(today.with_out_of_fold(judged, challenger))
    if champion and today.count(learned_by_either):
        if learned != learned_by_either:
            judged = today.judged(challenger, learned_by_either)
        try:
            checks += against_champion(judged, today.judged(champion, learned_by_either))
        except InputError as error:
            checks.append(_unmet("the champion reads today's data", error, "The champion cannot read today's data"))
    return checks


def against_floors(judged: Judged, floors: Promotion) -> Iterator[Check]:
    """That each score meets its bound under `promotion`."""
    scores = judged.scores
    unanswered = judged.truth.share(~judged.judgements.answered)
    if not scores.targets:
        yield from _few_alarms(unanswered, floors.max_false_alarms)
        return
    yield from _at_most("share of cycles that are unfamiliar or refused", unanswered, floors.max_unanswered)
    for name, each in scores.targets.items():
        yield from _at_least(f"{name}: accuracy", each.accuracy, floors.min_accuracy)
        yield from _at_most(f"{name}: missed faults", each.missed_faults, floors.max_missed_faults)
        if isinstance(each, ClassScores):
            for label, recall in each.recall.items():
                yield from _at_least(f"{name}: recall of {label}", recall, floors.min_recall)
            continue
        yield from _at_most(f"{name}: error", each.error, floors.max_error)
        yield from _at_most(f"{name}: undetermined", each.undetermined, floors.max_undetermined)
        if each.undetermined_faults and each.undetermined_faults.count:
            past = f"{name}: undetermined past the limit"
            yield from _at_most(past, each.undetermined_faults, floors.max_undetermined)


def against_guessing(judged: Judged) -> Iterator[Check]:
    """That lucky guesses would not do as well on so many cycles."""
    for name, scores in judged.scores.classes.items():
        recalls = [recall for recall in scores.recall.values() if recall.count]
        chance = 1 / max(2, len(recalls))
        deviation = math.sqrt(sum(chance * (1 - chance) / recall.count for recall in recalls)) / len(recalls)
        mean, lucky = sum(map(float, recalls)) / len(recalls), chance + GUESSING_DEVIATIONS * deviation
        explanation = (
            f"{name} is not clearly better than guessing. It is right in {mean:.0%} of each class's cycles on average, "
            f"and over {scores.accuracy.count} cycles lucky guesses can reach {min(lucky, 1):.0%}."
        )
        yield from _at_least(f"{name}: mean recall, against guessing", mean, lucky, explanation)
    parts = part_names([each.target for each in judged.judgements.answers])
    for name, number in judged.scores.numbers.items():
        if name in parts:  # A gear's sensors may show one part faintly. Its condition shows whether the model learned.
            continue
        guessing = float(_errors_of_guessing(judged.truth.labels[name]).mean())
        explanation = (
            f"{name} is not clearly better than guessing. It is off by {number.error:.1%} of its span on average, "
            f"and always answering the median is off by {guessing:.1%}."
        )
        bound = GUESSING_ERROR_SHARE * guessing
        yield from _at_most(f"{name}: error, against guessing", number.error, bound, explanation)


def across_groups(judged: Judged) -> Iterator[Check]:
    """That the lead over guessing is no luck of a few groups. A group's cycles tend to be right or wrong together."""
    count = len(np.unique(judged.truth.groups))
    if 1 < count < len(judged.judgements):
        for answers in judged.judgements.answers:
            yield from _target_across_groups(answers, judged, count)


def against_recordings(challenger: Model, pipeline: Path, floors: RecordedFloors) -> Iterator[Check]:
    """For a fitted plant: that its gear's own recordings bear the model out."""
    try:
        gear = GearRecordings.load([channel.name for channel in challenger.manifest.channels], pipeline)
    except InputError as error:
        yield _unmet("reads this gear's recordings", error, "It cannot read this gear's recordings")
        return
    scores = score_on_gear(challenger, gear)
    yield from _few_alarms(scores.false_alarms, floors.max_false_alarms)
    if scores.accuracy and scores.accuracy.count:
        yield from _at_least("accuracy on labelled recordings", scores.accuracy, floors.min_accuracy)
    if scores.missed_faults and scores.missed_faults.count:
        yield from _at_most("share of recorded faults called ok", scores.missed_faults, floors.max_missed_faults)


def against_champion(challenger: Judged, champion: Judged) -> Iterator[Check]:
    """Compare the champion's targets: classes cycle by cycle, and numbers by their errors in their own units."""
    if lacking := [name for name in champion.scores.targets if name not in challenger.scores.targets]:
        yield _unmet("answers all that the champion does", f"it lacks {', '.join(lacking)}", "It answers too little")
    if classes := champion.scores.classes.keys() & challenger.scores.classes:
        wins, losses = _wins_and_losses(_classes_right(challenger, classes), _classes_right(champion, classes))
        chance = binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
        measured = f"wins {wins}, loses {losses} (McNemar p = {chance:.2g})"
        worse = f"It does worse against the champion: it alone is right in {wins} cycles, and alone wrong in {losses}."
        yield Check("cycles against the champion", measured, "wins ≥ losses", wins >= losses, worse)
    yield from _errors_against_champion(challenger, champion)
    if not classes:
        yield _as_many_answers(challenger, champion)


def _enough_cycles(today: TodaysCycles, learned: set[str], fewest: int, has_targets: bool) -> Iterator[Check]:
    needed = {"cycles that neither model learned from": (today.count(learned), fewest)}
    if not has_targets:  # The check of its false alarms allows for how few cycles it has.
        needed = {"cycles": (today.count(set()), fewest), "cycles that it did not learn": (today.count(learned), 1)}
    for name, (count, least) in needed.items():
        too_few = f"There are {count} {name}, and the gate needs {least}."
        yield Check(name, str(count), f"≥ {least}", count >= least, too_few)


def _few_alarms(alarms: Share, rate: float | None) -> Iterator[Check]:
    """A few healthy cycles cannot show a low rate of false alarms, so this fails only where they show a high one."""
    if rate is None:
        return
    most = int(binom.ppf(ALARMS_CONFIDENCE, alarms.count, rate))
    many = (
        f"It raises {alarms.hits} false alarms on {alarms.count} held-out healthy recordings, where {most} are allowed."
    )
    if not alarms.count:
        many = "There are no held-out healthy recordings to count its false alarms on."
    passed = alarms.count > 0 and alarms.hits <= most
    name = "false alarms on held-out healthy recordings"
    yield Check(name, f"{alarms.hits} of {alarms.count}", f"≤ {most}", passed, many)


def _errors_of_guessing(labels: np.ndarray) -> np.ndarray:
    return np.abs(labels - np.median(labels))


def _target_across_groups(answers: Answers, judged: Judged, groups: int) -> Iterator[Check]:
    name, truth, answered = answers.target.name, judged.truth, judged.judgements.answered
    labels, lead = truth.labels[name], f"{name} is not clearly better than guessing. Over its {groups} groups"
    if isinstance(answers, ClassAnswers):
        members = labels[:, None] == np.unique(labels)
        hits = members & (answered & (answers.chosen == labels))[:, None]
        mean, margin = mean_ratio(sums_by_group(hits, truth.groups), sums_by_group(members, truth.groups))
        chance, least = 1 / max(2, members.shape[1]), max(mean - margin, 0)
        explanation = (
            f"{lead} it is right in {mean:.0%} of each class's cycles on average. For other groups that may be as "
            f"low as {least:.0%}, and guessing gives {chance:.0%}."
        )
        yield from _at_least(f"{name}: least mean recall, over {groups} groups", least, chance, explanation)
    else:
        guessing = _errors_of_guessing(labels)
        errors = np.where(answered, np.abs(answers.middle - labels), guessing)
        mean, margin = mean_ratio(*(sums_by_group(each[:, None], truth.groups) for each in (errors, guessing)))
        explanation = (
            f"{lead} its error is {mean:.0%} of that of always answering the median. For other groups that may be as "
            f"high as {mean + margin:.0%}."
        )
        yield from _at_most(f"{name}: most error against guessing, over {groups} groups", mean + margin, 1, explanation)


def _classes_right(judged: Judged, names: set[str]) -> np.ndarray:
    answers = [each for each in judged.judgements.answers if each.target.name in names]
    return wholly_right(answers, judged.truth) & judged.judgements.answered


def _wins_and_losses(ours: np.ndarray, theirs: np.ndarray) -> tuple[int, int]:
    return int((ours & ~theirs).sum()), int((theirs & ~ours).sum())


def _as_many_answers(challenger: Judged, champion: Judged) -> Check:
    """Only a clear rise fails, because a detector that flags nothing would win every strict comparison."""
    wins, losses = _wins_and_losses(challenger.judgements.answered, champion.judgements.answered)
    passed = binom.cdf(wins, wins + losses, 0.5) > CLEARLY
    worse = f"It does worse against the champion: it alone flags {losses} cycles, and the champion alone {wins}."
    return Check(
        "unfamiliar cycles, against the champion", f"{losses} more, {wins} fewer", "no clear rise", passed, worse
    )


def _errors_against_champion(challenger: Judged, champion: Judged) -> Iterator[Check]:
    numbers = {name: each for name, each in challenger.scores.numbers.items() if name in champion.scores.numbers}
    ratios = []
    allowed = WORST_ERROR_RATIO if len(numbers) > 1 else 1
    for name, scores in numbers.items():
        error, bar = scores.error_in_unit, champion.scores.numbers[name].error_in_unit
        if math.isnan(bar):  # The champion refuses every cycle.
            continue
        ratios.append(max(error, math.ulp(0)) / max(bar, math.ulp(0)))
        measured, required = (f"{value:.3g} {scores.unit or ''}".strip() for value in (error, allowed * bar))
        worse = f"{name} does worse against the champion: it is off by {measured}, where {required} is allowed."
        yield Check(f"{name}: error, against the champion", measured, f"≤ {required}", ratios[-1] <= allowed, worse)
    if len(ratios) > 1:
        yield from _at_most("mean ratio of errors to the champion's", np.exp(np.log(ratios).mean()), 1)


def _unmet(name: str, cause: object, consequence: str) -> Check:
    return Check(name, f"no: {cause}", "yes", False, f"{consequence}: {str(cause).rstrip('.')}.")


def _at_least(name: str, value: Share | float | None, floor: float | None, explanation: str = "") -> Iterator[Check]:
    """The check, unless there is no such score or no such floor."""
    if value is not None and floor is not None:
        yield Check(name, _percent(float(value)), f"≥ {floor:.2%}", float(value) >= floor, explanation)


def _at_most(name: str, value: Share | float | None, ceiling: float | None, explanation: str = "") -> Iterator[Check]:
    if value is not None and ceiling is not None:
        yield Check(name, _percent(float(value)), f"≤ {ceiling:.2%}", float(value) <= ceiling, explanation)


def _percent(value: float) -> str:
    return "no cycles" if math.isnan(value) else f"{value:.2%}"
