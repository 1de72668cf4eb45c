"""Score every model of one dataset on the same cycles."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from geardiag.cycles.groups import independent_groups
from geardiag.cycles.sets import SetsApart
from geardiag.cycles.table import CycleTable
from geardiag.evaluation.results import DetectorScores, ModelScores
from geardiag.evaluation.robustness import MOST_FAMILIAR_NOISE, UnseenFaults, noisy_copy, shifted_copy
from geardiag.evaluation.scores import SetScores, cycle_losses, score, score_sizes
from geardiag.evaluation.shares import Share
from geardiag.evaluation.truth import Truth
from geardiag.inference.answers import ClassAnswers, decode
from geardiag.inference.judgements import Judgements
from geardiag.inference.screen import Screened
from geardiag.models.data import TrainingData
from geardiag.models.kind import Predictor
from geardiag.models.screen import CalibratedScreen

SHIFT_SECONDS = 1.0


class _Set(NamedTuple):
    """Cycles that have been screened once for all the models, and their truth."""

    screened: Screened
    truth: Truth


class Scorer:
    def __init__(
        self,
        data: TrainingData,
        test_positions: np.ndarray,
        sets: SetsApart,
        screen: CalibratedScreen,
        noise_levels: tuple[float, ...],
    ) -> None:
        self.data, self.sets, self._screen = data, sets, screen
        self._test_positions, self._noise_levels = test_positions, noise_levels
        self.truth = Truth.of(data.table.rows, data.targets, independent_groups(data.table))  # Of the whole table

    def score(self, predict: Predictor, calibration: dict[str, float], out_of_fold: Judgements | None) -> ModelScores:
        """A model that has judgements out of fold has learned from the validation cycles too."""
        targets = self.data.targets

        def judge(cycles: _Set) -> Judgements:
            outputs, screened = predict(cycles.screened.framed), cycles.screened
            return Judgements.of(outputs, screened.anomaly_scores, screened.refused, targets, calibration)

        def score_on(cycles: _Set) -> SetScores:
            return score(judge(cycles), cycles.truth)

        final, loss = judge(self._final), 0.0
        sets: dict[str, Any] = {"test": score_on(self._test)}
        if self.sets.held_out:
            sets["further"] = score(final, self._final.truth)
            sets["unchanged_by_shift"] = self._shifted and _unchanged(final, judge(self._shifted))
        if out_of_fold is not None:
            sets |= self._score_out_of_fold(out_of_fold, final)
            loss = sets["validation"].loss
        elif targets:
            sets["validation"] = score_on(self._validation)
            copies = self.data.validation  # With disturbed ones, so that a model is chosen for what it is trained for
            loss = cycle_losses(decode(predict(copies.signals), targets, calibration), copies.labels).mean()
        learned = self.data if targets and out_of_fold is None else self.data.familiar
        return ModelScores(
            selection_loss=loss,
            training_cycles=len(learned.train_positions),
            noise={f"{100 * level:g}": score_on(cycles) for level, cycles in self._noisy.items()},
            sizes=score_sizes(final, self._final.truth),
            **sets,
            **(self._unseen.score_answers(judge(self._unseen_set)) if self._unseen else {}),
        )

    def score_detector(self) -> DetectorScores:
        """How often the screen, which all the models share, flags familiar cycles and unseen faults."""
        familiar = {"as recorded": self._final}
        if self.data.disturb.noise >= MOST_FAMILIAR_NOISE:
            levels = [level for level in self._noisy if level <= MOST_FAMILIAR_NOISE]
            familiar |= {f"noise {100 * level:g}%": self._noisy[level] for level in levels}
        if self._shifted:
            familiar["shifted"] = self._shifted
        scores = np.concatenate([each.screened.anomaly_scores for each in familiar.values()])
        return DetectorScores(
            false_alarms={name: each.truth.share(each.screened.anomaly_scores > 1) for name, each in familiar.items()},
            unseen=self._unseen.by_kind(self._unseen_set.screened.anomaly_scores, scores) if self._unseen else {},
            bound=self._screen.bound,
        )

    def _score_out_of_fold(self, known: Judgements, test: Judgements) -> dict[str, SetScores]:
        positions = self.data.familiar.train_positions
        truth, validating = self.truth.take(positions), np.isin(positions, self.data.validation_positions)
        return {
            "validation": score(known.take(validating), truth.take(validating)),
            "out_of_fold": score(known, truth),
            "pooled": score(known + test, truth + self._test.truth),
        }

    def _screened(self, table: CycleTable, truth: Truth | None = None) -> _Set:
        return _Set(self._screen.screen(table.cycles()), truth or Truth.of(table.rows, self.data.targets))

    def _split(self, positions: np.ndarray) -> _Set:
        return self._screened(self.data.table.take(positions), self.truth.take(positions))

    @cached_property
    def _validation(self) -> _Set:
        return self._split(self.data.validation_positions)

    @cached_property
    def _test(self) -> _Set:
        return self._split(self._test_positions)

    @cached_property
    def _final(self) -> _Set:
        return self._screened(self.sets.held_out) if self.sets.held_out else self._test

    @cached_property
    def _noisy(self) -> dict[float, _Set]:
        clean = self.sets.noise_free or self.data.table.take(self._test_positions)
        truth, full_scale = None if self.sets.noise_free else self._test.truth, self.data.disturb.full_scale
        return {level: self._screened(noisy_copy(clean, full_scale, level), truth) for level in self._noise_levels}

    @cached_property
    def _shifted(self) -> _Set | None:
        if not (samples := min(self.data.shift, round(SHIFT_SECONDS * (self.data.table.rate or 1)))):
            return None
        table = self.sets.held_out or self.data.table.take(self._test_positions)
        return self._screened(shifted_copy(table, samples), self._final.truth)

    @cached_property
    def _unseen(self) -> UnseenFaults | None:
        return UnseenFaults(self.sets.unseen.rows) if self.sets.unseen else None

    @cached_property
    def _unseen_set(self) -> _Set:
        assert self.sets.unseen
        return self._screened(self.sets.unseen)


def _unchanged(before: Judgements, after: Judgements) -> Share:
    """The cycles whose classes stay the same when the recording starts earlier or later."""
    pairs = zip(before.answers, after.answers, strict=True)
    same = [a.chosen == b.chosen for a, b in pairs if isinstance(a, ClassAnswers) and isinstance(b, ClassAnswers)]
    return Share.of(np.all(same, axis=0))
