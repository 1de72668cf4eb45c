"""Scores under noise, a shifted start, and faults that no model has seen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from geardiag.evaluation.scores import Score, share
from geardiag.inference.answers import Answers, ClassAnswers
from geardiag.inference.novelty import Novelty
from geardiag.training.augment import add_noise, shift
from geardiag.training.data import Examples

Answerer = Callable[[np.ndarray], list[Answers]]

NOISE_SEED = 0
MOST_FAMILIAR_NOISE = 0.1


def noisy_copies(quiet: Examples, full_scale: np.ndarray, levels: Sequence[float]) -> Iterator[tuple[str, np.ndarray]]:
    """One at a time, named by percent. Every model of every run gets the same noise."""
    for level in levels:
        yield (f"{100 * level:g}", add_noise(quiet.signals, full_scale, level, np.random.default_rng(NOISE_SEED)))


def shifted_copy(cycles: Examples, samples: int) -> np.ndarray:
    """Half of the cycles start that much earlier, and half later."""
    return shift(cycles.signals, np.random.default_rng(NOISE_SEED).choice([-samples, samples], len(cycles)))


@dataclass(frozen=True)
class UnseenFaults:
    """How a novelty detector fares on them."""

    signals: np.ndarray
    rows: pd.DataFrame
    strangeness: np.ndarray
    novelty: Novelty

    def by_kind(self, familiar: np.ndarray) -> Score:
        """`familiar` holds the strangeness of familiar cycles, against which the AUROC is taken."""
        kinds = self.rows.groupby("condition", sort=False).indices
        return {kind: self._score_kind(self.strangeness[members], familiar) for kind, members in kinds.items()}

    def late_but_not_normal(self, answerer: Answerer) -> Score:
        """The share of late gears that get a fault or are called unfamiliar."""
        late = self.rows["late"].to_numpy()
        healthy = np.all([_looks_healthy(answers) for answers in answerer(self.signals[late])], axis=0)
        return share(~healthy | (self.strangeness[late] > self.novelty.threshold))

    def _score_kind(self, unseen: np.ndarray, familiar: np.ndarray) -> Score:
        auroc = roc_auc_score([0] * len(familiar) + [1] * len(unseen), np.concatenate([familiar, unseen]))
        return {"flagged": share(unseen > self.novelty.threshold), "auroc": float(auroc)}


def _looks_healthy(answers: Answers) -> np.ndarray:
    if isinstance(answers, ClassAnswers):
        return np.take(answers.target.classes, answers.chosen) == answers.target.healthy_class
    return answers.verdicts != "fault"
