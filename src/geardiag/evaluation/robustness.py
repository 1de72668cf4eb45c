"""Scores under noise, a shifted start, and faults that no model has seen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from geardiag.cycles.table import CycleTable
from geardiag.evaluation.results import UnseenAnswers, UnseenScores
from geardiag.evaluation.shares import Share
from geardiag.inference.judgements import Judgements
from geardiag.models.augment import add_noise, shift

NOISE_SEED = 0
MOST_FAMILIAR_NOISE = 0.1


def noisy_copy(clean: CycleTable, full_scale: np.ndarray, level: float) -> CycleTable:
    """The cycles with noise of that share of each channel's full scale. Every model of every run gets the same."""
    rng = np.random.default_rng(NOISE_SEED)
    return replace(clean, signals=add_noise(clean.signals, full_scale[: len(clean.channels)], level, rng))


def shifted_copy(table: CycleTable, samples: int) -> CycleTable:
    """Half of the cycles start that much earlier, and half later."""
    shifts = np.random.default_rng(NOISE_SEED).choice([-samples, samples], len(table))
    signals = table.signals.copy()
    for slot, cycle, own in zip(signals, table.cycles(), shifts, strict=True):
        slot[:, : cycle.shape[1]] = shift(cycle[None], own[None])[0]
    return replace(table, signals=signals)


@dataclass(frozen=True)
class UnseenFaults:
    """Cycles with faults that no model learns, and how the models fare on them."""

    rows: pd.DataFrame

    def by_kind(self, anomaly_scores: np.ndarray, familiar: np.ndarray) -> dict[str, UnseenScores]:
        """How often each kind is flagged. The AUROC is against the `familiar` cycles' anomaly scores."""
        scores = {}
        for kind, members in self._kinds.items():
            own = anomaly_scores[members]
            auroc = roc_auc_score([0] * len(familiar) + [1] * len(own), np.append(familiar, own))
            scores[kind] = UnseenScores(flagged=Share.of(own > 1), auroc=auroc)
        return scores

    def score_answers(self, judgements: Judgements) -> dict[str, Any]:
        """By kind, how often a model is not satisfied and how often it blames a part; and the same for late gears."""
        not_ok = judgements.statuses != "ok"
        classes = [each for each in judgements.answers if each.target.is_class]
        blamed = judgements.answered & np.any([each.verdicts == "fault" for each in classes], axis=0)
        by_kind = {
            kind: UnseenAnswers(not_ok=Share.of(not_ok[members]), blamed=Share.of(blamed[members]))
            for kind, members in self._kinds.items()
        }
        return {"unseen": by_kind, "late_but_not_normal": Share.of(not_ok[self.rows["late"].to_numpy()])}

    @property
    def _kinds(self) -> dict[str, np.ndarray]:
        return self.rows.groupby("condition", sort=False).indices
