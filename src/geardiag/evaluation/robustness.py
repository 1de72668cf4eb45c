"""Scores under noise, a shifted start, and faults that no model has seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from geardiag.evaluation.results import UnseenAnswers, UnseenScores
from geardiag.evaluation.scores import Share
from geardiag.inference.answers import Answers, statuses
from geardiag.models.augment import add_noise, shift
from geardiag.models.data import Examples

NOISE_SEED = 0
MOST_FAMILIAR_NOISE = 0.1


def noisy_copies(quiet: Examples, full_scale: np.ndarray, levels: Sequence[float]) -> Iterator[tuple[str, np.ndarray]]:
    """A copy for each level of noise, named by percent. Every model of every run gets the same noise."""
    for level in levels:
        yield (f"{100 * level:g}", add_noise(quiet.signals, full_scale, level, np.random.default_rng(NOISE_SEED)))


def shifted_copy(cycles: Examples, samples: int) -> np.ndarray:
    """Half of the cycles start that much earlier, and half later."""
    return shift(cycles.signals, np.random.default_rng(NOISE_SEED).choice([-samples, samples], len(cycles)))


@dataclass(frozen=True)
class UnseenFaults:
    """Cycles with faults that no model learns, and how the models fare on them."""

    signals: np.ndarray
    rows: pd.DataFrame
    strangeness: np.ndarray
    unfamiliar: np.ndarray  # By the detector, or by the checks of the signals

    def by_kind(self, familiar: np.ndarray) -> dict[str, UnseenScores]:
        """How often each kind is flagged. The AUROC is against the `familiar` cycles' strangeness."""
        return {kind: self._score_kind(members, familiar) for kind, members in self._kinds.items()}

    def score_answers(self, answers: Sequence[Answers]) -> dict[str, Any]:
        """By kind, how often a model is not satisfied and how often it blames a part; and the same for late gears."""
        not_ok = statuses(answers, self.unfamiliar) != "ok"
        blamed = ~self.unfamiliar & np.any(
            [each.verdicts == "fault" for each in answers if each.target.is_class], axis=0
        )
        by_kind = {
            kind: UnseenAnswers(not_ok=Share.of(not_ok[members]), blamed=Share.of(blamed[members]))
            for kind, members in self._kinds.items()
        }
        return {"unseen": by_kind, "late_but_not_normal": Share.of(not_ok[self.rows["late"].to_numpy()])}

    @property
    def _kinds(self) -> dict[str, np.ndarray]:
        return self.rows.groupby("condition", sort=False).indices

    def _score_kind(self, members: np.ndarray, familiar: np.ndarray) -> UnseenScores:
        auroc = roc_auc_score([0] * len(familiar) + [1] * len(members), np.append(familiar, self.strangeness[members]))
        return UnseenScores(flagged=Share.of(self.unfamiliar[members]), auroc=auroc)
