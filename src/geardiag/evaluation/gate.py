"""The checks that a model must pass to become champion, on cycles that neither it nor the champion learned from."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binom, binomtest

from geardiag.cycles.table import CycleTable, read_table
from geardiag.errors import InputError
from geardiag.evaluation.own_gear import GearRecordings
from geardiag.evaluation.scores import ClassScores, NumberScores, SetScores, Share, score, wholly_right
from geardiag.inference.answers import Answers
from geardiag.inference.model import Model
from geardiag.inference.task import Target
from geardiag.models.data import encode_labels
from geardiag.settings.sections import Promotion, RecordedFloors

GUESSING_DEVIATIONS = 2.33  # Guessing gets this far above its mean once in a hundred tries.
GUESSING_ERROR_SHARE = 0.75  # Of the error of always answering the median
ALARMS_CONFIDENCE = 0.9
WORST_ERROR_RATIO = 1.25  # To the champion's, for any one of several numbers
SCORES_IN_WORDS = {
    "missed faults": "share of missed faults",
    "error": "mean error as a share of the span",
    "undetermined": "share of undetermined cycles",
    "undetermined past the limit": "share of undetermined cycles among those past the limit",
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


@dataclass(frozen=True)
class Answered:
    """A model's answers for the gate's cycles, beside the truth."""

    answers: list[Answers]
    labels: np.ndarray
    unfamiliar: np.ndarray | bool = False

    @cached_property
    def scores(self) -> SetScores:
        return score(self.answers, self.labels, self.unfamiliar)

    def classes_right(self, names: Collection[str]) -> np.ndarray:
        """By cycle, whether each of the named class targets is right."""
        classes = [n for n, each in enumerate(self.answers) if each.target.name in names]
        return wholly_right([self.answers[n] for n in classes], self.labels[:, classes])


def run_gate(challenger: Model, champion: Model | None, tables: Sequence[Path], floors: Promotion) -> list[Check]:
    """Score both models afresh on the tables' cycles, less those that either learned from.

    A model with no targets has learned from every cycle that it was given, so it is scored on them all.
    """
    learned = challenger.learned_from | (champion.learned_from if champion else set())
    learned = learned if challenger.manifest.targets else set()
    count = pd.concat(_unlearned(read_table(path, []), learned).rows["hash"] for path in tables).nunique()
    name = "cycles that neither model learned from" if learned else "cycles"
    too_few = f"There are {count} {name}, and the gate needs {floors.min_cycles}."
    checks = [Check(name, str(count), f"≥ {floors.min_cycles}", count >= floors.min_cycles, too_few)]
    if not checks[0].passed:
        return checks
    try:
        answered = _answer(challenger, tables, learned)
        if (answered.labels[:, np.array([t.is_class for t in challenger.manifest.targets], bool)] < 0).any():
            raise InputError("the data has classes that it never learned")
    except InputError as error:
        return [*checks, _unmet("reads today's data", error, "It cannot read today's data")]
    checks += against_floors(answered, floors)
    if champion:
        try:
            checks += against_champion(answered, _answer(champion, tables, learned))
        except InputError as error:
            checks.append(_unmet("the champion reads today's data", error, "The champion cannot read today's data"))
    return checks


def against_floors(answered: Answered, floors: Promotion) -> Iterator[Check]:
    """That each target clearly beats guessing and meets its floors, or with none, that false alarms are few."""
    if not answered.answers:
        right = answered.scores.accuracy
        yield from _few_alarms("today's", right.count - right.hits, right.count, floors.max_false_alarms)
    for (name, scores), truth in zip(answered.scores.targets.items(), answered.labels.T, strict=True):
        if isinstance(scores, ClassScores):
            yield from _class_checks(name, scores, floors)
        else:
            yield from _number_checks(name, scores, truth, floors)
        yield from _at_least(f"{name}: accuracy", scores.accuracy, floors.min_accuracy)
        yield from _at_most(f"{name}: missed faults", scores.missed_faults, floors.max_missed_faults)


def against_recordings(challenger: Model, pipeline: Path, floors: RecordedFloors) -> Iterator[Check]:
    """For a fitted plant: that its gear's own recordings bear the model out."""
    try:
        gear = GearRecordings.load([channel.name for channel in challenger.manifest.channels], pipeline)
    except InputError as error:
        yield _unmet("reads this gear's recordings", error, "It cannot read this gear's recordings")
        return
    if gear is None:
        return
    scores = gear.score(challenger, challenger.learned_from)
    yield from _few_alarms("held-out", scores.false_alarms.hits, scores.false_alarms.count, floors.max_false_alarms)
    if scores.accuracy and scores.accuracy.count:
        yield from _at_least("accuracy on labelled recordings", scores.accuracy, floors.min_accuracy)
    if scores.missed_faults and scores.missed_faults.count:
        yield from _at_most("share of recorded faults called ok", scores.missed_faults, floors.max_missed_faults)


def against_champion(challenger: Answered, champion: Answered) -> Iterator[Check]:
    """Compare the champion's targets: classes cycle by cycle, and numbers by their errors in their own units."""
    if lacking := [name for name in champion.scores.targets if name not in challenger.scores.targets]:
        yield _unmet("answers all that the champion does", f"it lacks {', '.join(lacking)}", "It answers too little")
    if classes := champion.scores.classes.keys() & challenger.scores.classes:
        ours, theirs = challenger.classes_right(classes), champion.classes_right(classes)
        wins, losses = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
        chance = binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
        measured = f"wins {wins}, loses {losses} (McNemar p = {chance:.2g})"
        worse = f"It does worse against the champion: it alone is right in {wins} cycles, and alone wrong in {losses}."
        yield Check("cycles against the champion", measured, "wins ≥ losses", wins >= losses, worse)
    numbers = {name: each for name, each in challenger.scores.numbers.items() if name in champion.scores.numbers}
    ratios = []
    allowed = WORST_ERROR_RATIO if len(numbers) > 1 else 1
    for name, scores in numbers.items():
        error, bar = scores.error_in_unit, champion.scores.numbers[name].error_in_unit
        ratios.append(max(error, math.ulp(0)) / max(bar, math.ulp(0)))
        measured, required = (f"{value:.3g} {scores.unit or ''}".strip() for value in (error, allowed * bar))
        worse = f"{name} does worse against the champion: it is off by {measured}, where {required} is allowed."
        yield Check(f"{name}: error, against the champion", measured, f"≤ {required}", ratios[-1] <= allowed, worse)
    if len(ratios) > 1:
        yield from _at_most("mean ratio of errors to the champion's", np.exp(np.log(ratios).mean()), 1)


def _few_alarms(which: str, alarms: int, cycles: int, rate: float | None) -> Iterator[Check]:
    """A few healthy cycles cannot show a low rate of false alarms, so this fails only where they show a high one."""
    if rate is not None:
        name, most = f"false alarms on {which} healthy recordings", int(binom.ppf(ALARMS_CONFIDENCE, cycles, rate))
        many = f"It raises {alarms} false alarms on {cycles} {which} healthy recordings, where {most} are allowed."
        unknown = f"There are no {which} healthy recordings to count its false alarms on."
        passed = cycles > 0 and alarms <= most
        yield Check(name, f"{alarms} of {cycles}", f"≤ {most}", passed, many if cycles else unknown)


def _class_checks(name: str, scores: ClassScores, floors: Promotion) -> Iterator[Check]:
    recalls = [recall for recall in scores.recall.values() if recall.count]
    chance = 1 / max(2, len(recalls))
    deviation = math.sqrt(sum(chance * (1 - chance) / recall.count for recall in recalls)) / len(recalls)
    mean, lucky = sum(map(float, recalls)) / len(recalls), chance + GUESSING_DEVIATIONS * deviation
    explanation = (
        f"{name} is not clearly better than guessing. It is right in {mean:.0%} of each class's cycles on average, "
        f"and over {scores.accuracy.count} cycles lucky guesses can reach {min(lucky, 1):.0%}."
    )
    yield from _at_least(f"{name}: mean recall, against guessing", mean, lucky, explanation)
    for each, recall in scores.recall.items():
        yield from _at_least(f"{name}: recall of {each}", recall, floors.min_recall)


def _number_checks(name: str, scores: NumberScores, truth: np.ndarray, floors: Promotion) -> Iterator[Check]:
    guessing = float(np.abs(truth - np.median(truth)).mean())
    explanation = (
        f"{name} is not clearly better than guessing. It is off by {scores.error:.1%} of its span on average, "
        f"and always answering the median is off by {guessing:.1%}."
    )
    yield from _at_most(f"{name}: error, against guessing", scores.error, GUESSING_ERROR_SHARE * guessing, explanation)
    yield from _at_most(f"{name}: error", scores.error, floors.max_error)
    yield from _at_most(f"{name}: undetermined", scores.undetermined, floors.max_undetermined)
    if scores.undetermined_faults and scores.undetermined_faults.count:
        yield from _at_most(f"{name}: undetermined past the limit", scores.undetermined_faults, floors.max_undetermined)


def _unlearned(table: CycleTable, learned: set[str]) -> CycleTable:
    """The cycles that were not learned from, each once. One that is identical to a learned cycle counts as learned."""
    known = table.identifiers.isin(learned).any(axis=1).groupby(table.rows["hash"]).transform("any")
    return table.take(np.flatnonzero(~known & ~table.rows["hash"].duplicated()))


def _answer(model: Model, tables: Sequence[Path], learned: set[str]) -> Answered:
    manifest, signals, rows = model.manifest, [], []
    seen = set(learned)
    for path in tables:
        table = read_table(path, [channel.name for channel in manifest.channels])
        if table.rate != manifest.rate or [c.unit for c in table.channels] != [c.unit for c in manifest.channels]:
            raise InputError("the rate or units have changed")
        _check_targets(manifest.targets, table)
        fresh = _unlearned(table, seen)
        seen |= set(fresh.rows["hash"])
        signals.append(manifest.window.frame(fresh.signals, fresh.rows["samples"].to_numpy()))
        rows.append(fresh.rows)
    answers, unfamiliar = model.answer(np.concatenate(signals))
    return Answered(answers, encode_labels(pd.concat(rows), manifest.targets), unfamiliar)


def _check_targets(targets: Sequence[Target], table: CycleTable) -> None:
    """Raise unless the table holds the truth for each target. A simulated one has it even for what is not asked."""
    today = {target.name: (target.is_class, target.unit) for target in table.targets}
    for target in targets:
        if target.name not in table.rows or (target.name not in today and not table.regime):
            raise InputError(f"{target.name} is no longer a target")
        if today.get(target.name, (target.is_class, target.unit)) != (target.is_class, target.unit):
            raise InputError(f"the kind or unit of {target.name} has changed")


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
