"""Hold a model of simulated cycles to the recordings of the gear that its plant was fitted to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from geardiag.cycles.gear import HELD_OUT
from geardiag.cycles.table import CycleTable, read_table
from geardiag.evaluation.results import GearScores
from geardiag.evaluation.scores import Share
from geardiag.evaluation.signals import learn_usual
from geardiag.inference.manifest import RefusedError
from geardiag.inference.model import Model
from geardiag.inference.novelty import Novelty
from geardiag.inference.signals import Usual
from geardiag.models.data import TrainingData
from geardiag.settings.layout import HEALTHY, LABELLED

HEADROOM = 1.25  # Over the strangest of so few healthy cycles
ALARMS = ("fault", "unfamiliar", "refused")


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
        """Diagnose the held-out healthy cycles and the labelled ones as `diagnose` would, less those `learned`."""
        unseen = {*learned, *self.fitted.rows["hash"]}
        answers = [_answers(model, self.healthy, unseen).assign(truth="normal")]
        if self.labelled:
            answers.append(_answers(model, self.labelled, {*unseen, *self.healthy.rows["hash"]}))
        rows = pd.concat(answers)
        healthy, faulty = (rows["status"][(rows["truth"] == "normal") == wanted].to_numpy() for wanted in (True, False))
        scores = GearScores(
            false_alarms=Share.of(np.isin(healthy, ALARMS)),
            undetermined=Share.of(rows["status"].to_numpy() == "undetermined"),
        )
        if self.labelled:
            named = answers[1][answers[1]["truth"].isin(model.manifest.targets[0].classes)]
            accuracy = Share.of((named["truth"] == named["condition"]).to_numpy())
            return scores.model_copy(update={"accuracy": accuracy, "missed_faults": Share.of(faulty == "ok")})
        return scores


def _answers(model: Model, table: CycleTable, left_out: Collection[str]) -> pd.DataFrame:
    def answer(position: int) -> tuple[str, str | None]:
        try:
            (result,) = model.diagnose([table.cycle(position)])
        except RefusedError:
            return "refused", None
        return result["status"], result["targets"]["condition"]["value"]

    chosen = np.flatnonzero(~table.rows["hash"].isin(left_out) & ~table.rows["hash"].duplicated())
    answers = pd.DataFrame(map(answer, chosen.tolist()), chosen, ["status", "condition"])
    return answers.assign(truth=table.rows.get("condition", pd.Series(dtype=str)).reindex(chosen))
