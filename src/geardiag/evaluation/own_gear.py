"""Score a model of a fitted plant on the recordings of its gear."""

from collections.abc import Collection
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from geardiag.cycles.sets import GearRecordings
from geardiag.cycles.table import CycleTable
from geardiag.evaluation.results import GearScores
from geardiag.evaluation.scores import score
from geardiag.evaluation.shares import Share
from geardiag.evaluation.truth import Truth
from geardiag.inference.judgements import Judgements
from geardiag.inference.model import Model

NO_CYCLES = Share.of(np.zeros(0, bool))


def score_on_gear(model: Model, gear: GearRecordings) -> GearScores:
    """Judge the held-out healthy cycles and the labelled ones, less any that it learned."""
    seen = {*model.learned_from, *gear.fitted.rows["hash"]}
    healthy = replace(gear.healthy, rows=gear.healthy.rows.assign(condition="normal"))
    held_out, labelled = _judged(model, healthy, seen), None
    if gear.labelled:
        labelled = _judged(model, gear.labelled, {*seen, *healthy.rows["hash"]})
    if not (sets := [each for each in (held_out, labelled) if each]):
        return GearScores(false_alarms=NO_CYCLES, undetermined=NO_CYCLES)
    judgements, truth = (reduce(add, each) for each in zip(*sets, strict=True))
    together = score(judgements, replace(truth, groups=np.arange(len(judgements))))
    return GearScores(
        false_alarms=together.false_alarms or NO_CYCLES,
        undetermined=together.status.undetermined,
        accuracy=score(*labelled).classes["condition"].accuracy if labelled else None,
        missed_faults=together.by_truth["faulty"]["ok"] if labelled else None,
    )


def _judged(model: Model, table: CycleTable, left_out: Collection[str]) -> tuple[Judgements, Truth] | None:
    """The model's judgements of the table's other cycles, each once, beside their condition."""
    hashes = table.rows["hash"]
    others = table.take(np.flatnonzero(~hashes.isin(left_out) & ~hashes.duplicated()))
    if not len(others):
        return None
    return model.judge(others.cycles()), Truth.of(others.rows[["condition"]], model.manifest.targets)
