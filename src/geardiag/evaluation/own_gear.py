"""Hold a model of simulated cycles to the recordings of the gear that its plant was fitted to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from pathlib import Path
from typing import Self

import numpy as np

from geardiag.cycles.gear import HELD_OUT
from geardiag.cycles.table import CycleTable, read_table
from geardiag.evaluation.results import GearScores
from geardiag.evaluation.scores import score
from geardiag.evaluation.shares import Share
from geardiag.evaluation.signals import learn_usual
from geardiag.evaluation.truth import Truth
from geardiag.inference.judgements import Judgements
from geardiag.inference.model import Model
from geardiag.inference.novelty import Novelty
from geardiag.inference.signals import Usual
from geardiag.models.data import TrainingData
from geardiag.settings.layout import HEALTHY, LABELLED

HEADROOM = 1.25  # Over the strangest of so few healthy cycles
NO_CYCLES = Share.of(np.zeros(0, bool))


@dataclass(frozen=True)
class GearRecordings:
    healthy: CycleTable
    labelled: CycleTable | None

    @classmethod
    def load(cls, channels: Sequence[str], pipeline: Path = Path()) -> Self | None:
        """Those of the pipeline in that folder, if it fits a plant."""
        healthy, labelled = (
            read_table(p, channels) if p.exists() else None for p in (pipeline / HEALTHY, pipeline / LABELLED)
        )
        return cls(healthy, labelled) if healthy else None

    @property
    def fitted(self) -> CycleTable:
        return self.healthy.take(np.flatnonzero(~self.healthy.rows[HELD_OUT]))

    @property
    def caveats(self) -> list[str]:
        basis = f"Trained on a simulation fitted to {len(self.fitted)} healthy cycles of this gear."
        if not (faulty := (self.labelled.rows["condition"] != "normal").sum() if self.labelled else 0):
            return [f"{basis} No fault of this gear was ever seen, so every score for a fault is simulated."]
        return [f"{basis} It was scored, but not trained, on {faulty:,} recorded cycles with a fault."]

    def accepting(self, novelty: Novelty, data: TrainingData) -> Novelty:
        """The detector, with a threshold that the fitted cycles stay well within."""
        scores = novelty.score(data.window.frame(self.fitted.signals, self.fitted.rows["samples"].to_numpy()))
        return replace(novelty, threshold=max(novelty.threshold, HEADROOM * float(scores.max())))

    def allowing(self, usual: Sequence[Usual], data: TrainingData) -> tuple[Usual, ...]:
        """The checks of the signals, widened to what this gear's own logger does."""
        everything = np.arange(len(self.fitted))
        recorded = learn_usual(TrainingData(self.fitted, everything, everything[:0], data.augment, targets=()))
        return tuple(
            replace(
                ours,
                **{name: max(getattr(ours, name), getattr(theirs, name)) for name in ("highest", "spike", "flatness")},
                **{n: min(getattr(ours, n), getattr(theirs, n)) for n in ("lowest", "bandwidth", "typical_bandwidth")},
                saturates=tuple(np.logical_or(ours.saturates, theirs.saturates).tolist()),
            )
            for ours, theirs in zip(usual, recorded, strict=True)
        )

    def score(self, model: Model, learned: Collection[str] = ()) -> GearScores:
        """Judge the held-out healthy cycles and the labelled ones, less those `learned`."""
        seen = {*learned, *self.fitted.rows["hash"]}
        healthy = replace(self.healthy, rows=self.healthy.rows.assign(condition="normal"))
        held_out, labelled = _judged(model, healthy, seen), None
        if self.labelled:
            labelled = _judged(model, self.labelled, {*seen, *healthy.rows["hash"]})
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
