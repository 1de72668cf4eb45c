"""Scores under noise, a shifted start, and faults that no model has seen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from geardiag.evaluation.results import UnseenScores
from geardiag.evaluation.scores import Share
from geardiag.inference.answers import Answers
from geardiag.inference.novelty import Novelty
from geardiag.models.augment import add_noise, shift
from geardiag.models.data import Examples

Answerer = Callable[[np.ndarray], list[Answers]]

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
    """How a novelty detector fares on them."""

    signals: np.ndarray
    rows: pd.DataFrame
    strangeness: np.ndarray
    novelty: Novelty

    def by_kind(self, familiar: np.ndarray) -> dict[str, UnseenScores]:
        """How often each kind is flagged. The AUROC is against the `familiar` cycles' strangeness."""
        kinds = self.rows.groupby("condition", sort=False).indices
        return {kind: self._score_kind(self.strangeness[members], familiar) for kind, members in kinds.items()}

    def late_but_not_normal(self, answerer: Answerer) -> Share:
        """The share of late gears that get a fault or are called unfamiliar."""
        late = self.rows["late"].to_numpy()
        healthy = np.all([answers.verdicts != "fault" for answers in answerer(self.signals[late])], axis=0)
        return Share.of(~healthy | (self.strangeness[late] > self.novelty.threshold))

    def _score_kind(self, unseen: np.ndarray, familiar: np.ndarray) -> UnseenScores:
        auroc = roc_auc_score([0] * len(familiar) + [1] * len(unseen), np.concatenate([familiar, unseen]))
        return UnseenScores(flagged=Share.of(unseen > self.novelty.threshold), auroc=auroc)
