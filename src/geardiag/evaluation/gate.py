"""The checks that a model must pass to become champion, on cycles that neither it nor the champion learned from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from geardiag.cycles.table import CycleTable, read_table
from geardiag.errors import InputError
from geardiag.evaluation.scores import Score, score, wholly_right
from geardiag.inference.answers import Answers, NumberAnswers
from geardiag.inference.model import Model
from geardiag.inference.task import Target
from geardiag.settings.sections import Promotion
from geardiag.training.data import encode_labels

GUESSING_DEVIATIONS = 2.33  # Guessing gets this far above its mean once in a hundred tries.
GUESSING_ERROR_SHARE = 0.75  # Of the error of always answering the median


@dataclass(frozen=True)
class Check:
    name: str
    measured: str
    required: str
    passed: bool


@dataclass(frozen=True)
class _Sitting:
    answers: list[Answers]
    labels: np.ndarray

    @property
    def right(self) -> np.ndarray:
        return wholly_right(self.answers, self.labels)

    @property
    def error(self) -> float | None:
        """The mean over number targets, in their own units relative to their spans."""
        pairs = zip(self.answers, self.labels.T, strict=True)
        errors = [np.abs(each.middle - truth).mean() for each, truth in pairs if isinstance(each, NumberAnswers)]
        return float(np.mean(errors)) if errors else None


def run_gate(challenger: Model, champion: Model | None, tables: Sequence[Path], floors: Promotion) -> list[Check]:
    learned = challenger.learned_from | (champion.learned_from if champion else set())
    count = pd.concat(_unlearned(read_table(path, []), learned).rows["hash"] for path in tables).nunique()
    checks = [
        Check(
            "cycles that neither model learned from", str(count), f"≥ {floors.min_cycles}", count >= floors.min_cycles
        )
    ]
    if not checks[0].passed:
        return checks
    try:
        sitting = _sit(challenger, tables, learned)
        if (sitting.labels[:, [t.is_class for t in challenger.manifest.targets]] < 0).any():
            raise InputError("the data has classes that it never learned")
    except InputError as error:
        return [*checks, Check("reads today's data", f"no: {error}", "yes", passed=False)]
    scores = score(sitting.answers, sitting.labels)["targets"]
    for target, truth in zip(challenger.manifest.targets, sitting.labels.T, strict=True):
        checks += [_beats_guessing(target, scores[target.name], truth), *_floors(target, scores[target.name], floors)]
    if champion:
        try:
            checks.append(_paired(sitting, _sit(champion, tables, learned)))
        except InputError as error:
            checks.append(Check("the champion reads today's data", f"no: {error}", "yes", passed=False))
    return checks


def _unlearned(table: CycleTable, learned: set[str]) -> CycleTable:
    """Each such cycle once. One that is identical to a learned cycle counts as learned."""
    known = table.marks.isin(learned).any(axis=1).groupby(table.rows["hash"]).transform("any")
    return table.take(np.flatnonzero(~known & ~table.rows["hash"].duplicated()))


def _sit(model: Model, tables: Sequence[Path], learned: set[str]) -> _Sitting:
    manifest, signals, rows = model.manifest, [], []
    seen = set(learned)
    for path in tables:
        table = read_table(path, [channel.name for channel in manifest.channels])
        if table.rate != manifest.rate or [c.unit for c in table.channels] != [c.unit for c in manifest.channels]:
            raise InputError("the rate or units have changed")
        if {(t.name, t.is_class) for t in table.targets} != {(t.name, t.is_class) for t in manifest.targets}:
            raise InputError("the targets have changed")
        fresh = _unlearned(table, seen)
        seen |= set(fresh.rows["hash"])
        signals.append(manifest.window.frame(fresh.signals, fresh.rows["samples"].to_numpy()))
        rows.append(fresh.rows)
    return _Sitting(model.answer(np.concatenate(signals)), encode_labels(pd.concat(rows), manifest.targets))


def _beats_guessing(target: Target, scores: Score, truth: np.ndarray) -> Check:
    if not target.is_class:
        bar = GUESSING_ERROR_SHARE * float(np.abs(truth - np.median(truth)).mean())
        return _at_most(f"{target.name}: error, against guessing", scores["error"], bar)
    recalls = [recall for recall in scores["recall"].values() if recall["count"]]
    chance = 1 / max(2, len(recalls))
    deviation = math.sqrt(sum(chance * (1 - chance) / recall["count"] for recall in recalls)) / len(recalls)
    mean = float(np.mean([recall["value"] for recall in recalls]))
    return _at_least(f"{target.name}: mean recall, against guessing", mean, chance + GUESSING_DEVIATIONS * deviation)


def _floors(target: Target, scores: Score, floors: Promotion) -> Iterator[Check]:
    if floors.min_accuracy is not None:
        yield _at_least(f"{target.name}: accuracy", scores["accuracy"]["value"], floors.min_accuracy)
    if floors.min_recall is not None:
        for name, recall in scores.get("recall", {}).items():
            yield _at_least(f"{target.name}: recall of {name}", recall["value"], floors.min_recall)
    if floors.max_missed_faults is not None and "missed_faults" in scores:
        yield _at_most(f"{target.name}: missed faults", scores["missed_faults"]["value"], floors.max_missed_faults)
    if floors.max_error is not None and "error" in scores:
        yield _at_most(f"{target.name}: error", scores["error"], floors.max_error)


def _paired(challenger: _Sitting, champion: _Sitting) -> Check:
    if (
        challenger.error is not None
        and champion.error is not None
        and all(isinstance(answers, NumberAnswers) for answers in challenger.answers)
    ):
        return _at_most("error, against the champion", challenger.error, champion.error)
    wins, losses = (int((challenger.right & ~champion.right).sum()), int((champion.right & ~challenger.right).sum()))
    chance = binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
    measured = f"wins {wins}, loses {losses} (McNemar p = {chance:.2g})"
    return Check("cycles against the champion", measured, "wins ≥ losses", wins >= losses)


def _at_least(name: str, value: float | None, floor: float) -> Check:
    return Check(name, _percent(value), f"≥ {floor:.2%}", value is not None and value >= floor)


def _at_most(name: str, value: float | None, ceiling: float) -> Check:
    return Check(name, _percent(value), f"≤ {ceiling:.2%}", value is not None and value <= ceiling)


def _percent(value: float | None) -> str:
    return "no cycles" if value is None else f"{value:.2%}"
