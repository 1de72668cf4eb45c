"""Calibrate and score every model of one dataset on the same cycles."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from geardiag.cycles.groups import independent_groups
from geardiag.cycles.splits import Splits
from geardiag.cycles.table import CycleTable, read_table
from geardiag.evaluation.calibration import calibrate, shortfalls
from geardiag.evaluation.own_gear import GearRecordings
from geardiag.evaluation.results import ModelScores, NoveltyScores
from geardiag.evaluation.robustness import MOST_FAMILIAR_NOISE, UnseenFaults, noisy_copy, shifted_copy
from geardiag.evaluation.scores import SetScores, cycle_losses, score, score_sizes
from geardiag.evaluation.screening import FittedScreen, screen_for_recordings, screen_for_simulation
from geardiag.evaluation.shares import Share
from geardiag.evaluation.truth import Truth
from geardiag.inference.answers import ClassAnswers, decode
from geardiag.inference.judgements import Judgements
from geardiag.inference.manifest import Shortfalls
from geardiag.inference.screen import Screened
from geardiag.models.data import TrainingData, encode_labels
from geardiag.models.kind import Predictor
from geardiag.settings import layout
from geardiag.settings.sections import Evaluate

SHIFT_SECONDS = 1.0


@dataclass(frozen=True)
class ScoringSets:
    """The cycles that no model trains on. Recordings have only test cycles."""

    test_positions: np.ndarray
    held_out: CycleTable | None = None
    noiseless: CycleTable | None = None
    calibration: CycleTable | None = None
    unseen: CycleTable | None = None
    gear: GearRecordings | None = None  # Where the plant was fitted

    @classmethod
    def load(cls, table: CycleTable, splits: Splits) -> Self:
        """Those of the pipeline in the current folder, with the table's channels."""
        paths = (layout.HELD_OUT, layout.NOISELESS, layout.CALIBRATION, layout.UNSEEN)
        channels = [channel.name for channel in table.channels]
        held_out, noiseless, calibration, unseen = (read_table(p, channels) if p.exists() else None for p in paths)
        test = splits.positions(table, "test")
        return cls(test, held_out, noiseless, calibration, unseen, GearRecordings.load(channels))


class _Set(NamedTuple):
    """Cycles that have been screened once for all the models, and their truth."""

    screened: Screened
    truth: Truth


class Scorer:
    def __init__(self, data: TrainingData, sets: ScoringSets, settings: Evaluate) -> None:
        self.data, self.sets, self._settings = data, sets, settings
        self.familiar = data if data.table.regime else data.known  # What the screen learns from
        self.truth = Truth.of(data.table.rows, data.targets, independent_groups(data.table))  # Of the whole table
        self._calibration = sets.calibration or data.table.take(data.validation_positions)

    @cached_property
    def fitted_screen(self) -> FittedScreen:
        return self.fit_screen(self.familiar)

    def fit_screen(self, data: TrainingData) -> FittedScreen:
        if data.table.regime:
            return screen_for_simulation(data, self._calibration, self.sets.gear)
        return screen_for_recordings(data, self._settings.false_alarms)

    def calibrate(
        self, predict: Predictor, out_of_fold: np.ndarray | None = None
    ) -> tuple[dict[str, float], Shortfalls]:
        """A model's calibration, and on simulated cycles its shortfalls.

        Its outputs out of fold serve if it has them, as it has then learned from the validation cycles.
        """
        targets = self.data.targets
        if out_of_fold is not None:
            return calibrate(out_of_fold, self._familiar_labels, targets), {}
        examples = self.data.frame(self._calibration)
        outputs = predict(examples.signals)
        calibration = calibrate(outputs, examples.labels, targets)
        if not self.sets.calibration:
            return calibration, {}
        return calibration, shortfalls(decode(outputs, targets, calibration), examples.labels)

    def losses(self, out_of_fold: np.ndarray, calibration: dict[str, float]) -> np.ndarray:
        """The loss of each cycle outside the test split."""
        return cycle_losses(decode(out_of_fold, self.data.targets, calibration), self._familiar_labels)

    def out_of_fold_arrays(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        """What `Judgements.of` needs for the cycles outside the test split, each as if it were new."""
        assert self.fitted_screen.out_of_fold_scores is not None
        refused = ~self.data.window.admits(self.familiar.train_labels.rows["samples"].to_numpy())
        return {"outputs": outputs, "anomaly_scores": self.fitted_screen.out_of_fold_scores, "refused": refused}

    def score(
        self, predict: Predictor, calibration: dict[str, float], out_of_fold: np.ndarray | None = None
    ) -> ModelScores:
        targets, is_simulated = self.data.targets, self.sets.held_out is not None

        def judge(cycles: _Set) -> Judgements:
            outputs, screened = predict(cycles.screened.framed), cycles.screened
            return Judgements.of(outputs, screened.anomaly_scores, screened.refused, targets, calibration)

        def score_on(cycles: _Set) -> SetScores:
            return score(judge(cycles), cycles.truth)

        final = judge(self._final)
        sets: dict[str, Any] = {"further" if is_simulated else "test": score(final, self._final.truth)}
        if is_simulated:
            sets["test"] = score_on(self._test)
        if out_of_fold is not None:
            sets |= self._score_out_of_fold(out_of_fold, calibration, final)
        elif targets:
            sets["validation"] = score_on(self._validation)
        loss = sets["validation"].loss if targets else 0
        if is_simulated:  # With disturbed copies, so that a model is chosen for what it is trained for
            copies = self.data.validation
            loss = cycle_losses(decode(predict(copies.signals), targets, calibration), copies.labels).mean()
        learned = self.data if targets and out_of_fold is None else self.familiar
        return ModelScores(
            selection_loss=loss,
            training_cycles=len(learned.train_positions),
            noise={f"{100 * level:g}": score_on(cycles) for level, cycles in self._noisy.items()},
            sizes=score_sizes(final, self._final.truth),
            unchanged_by_shift=_unchanged(final, judge(self._shifted)) if is_simulated and self._shifted else None,
            **sets,
            **(self._unseen.score_answers(judge(self._unseen_set)) if self._unseen else {}),
        )

    def score_novelty(self) -> NoveltyScores:
        """How often the screen, which all the models share, flags familiar cycles and unseen faults."""
        familiar = {"as recorded": self._final}
        if self.data.disturb.noise >= MOST_FAMILIAR_NOISE:
            levels = [level for level in self._noisy if level <= MOST_FAMILIAR_NOISE]
            familiar |= {f"noise {100 * level:g}%": self._noisy[level] for level in levels}
        if self._shifted:
            familiar["shifted"] = self._shifted
        scores = np.concatenate([each.screened.anomaly_scores for each in familiar.values()])
        return NoveltyScores(
            false_alarms={name: each.truth.share(each.screened.anomaly_scores > 1) for name, each in familiar.items()},
            unseen=self._unseen.by_kind(self._unseen_set.screened.anomaly_scores, scores) if self._unseen else {},
            firmness=self.fitted_screen.firmness,
        )

    def _score_out_of_fold(
        self, outputs: np.ndarray, calibration: dict[str, float], test: Judgements
    ) -> dict[str, SetScores]:
        arrays, positions = self.out_of_fold_arrays(outputs), self.familiar.train_positions
        known = Judgements.of(**arrays, targets=self.data.targets, calibration=calibration)
        truth, validating = self.truth.take(positions), np.isin(positions, self.data.validation_positions)
        return {
            "validation": score(known.take(validating), truth.take(validating)),
            "out_of_fold": score(known, truth),
            "pooled": score(known + test, truth + self._test.truth),
        }

    def _screened(self, table: CycleTable, truth: Truth | None = None) -> _Set:
        return _Set(self.fitted_screen.screen(table.cycles()), truth or Truth.of(table.rows, self.data.targets))

    def _split(self, positions: np.ndarray) -> _Set:
        return self._screened(self.data.table.take(positions), self.truth.take(positions))

    @cached_property
    def _familiar_labels(self) -> np.ndarray:
        return encode_labels(self.familiar.train_labels.rows, self.data.targets)

    @cached_property
    def _validation(self) -> _Set:
        return self._split(self.data.validation_positions)

    @cached_property
    def _test(self) -> _Set:
        return self._split(self.sets.test_positions)

    @cached_property
    def _final(self) -> _Set:
        return self._screened(self.sets.held_out) if self.sets.held_out else self._test

    @cached_property
    def _noisy(self) -> dict[float, _Set]:
        quiet = self.sets.noiseless or self.data.table.take(self.sets.test_positions)
        truth, full_scale = None if self.sets.noiseless else self._test.truth, self.data.disturb.full_scale
        levels = self._settings.noise_levels
        return {level: self._screened(noisy_copy(quiet, full_scale, level), truth) for level in levels}

    @cached_property
    def _shifted(self) -> _Set | None:
        if not (samples := min(self.data.shift, round(SHIFT_SECONDS * (self.data.table.rate or 1)))):
            return None
        table = self.sets.held_out or self.data.table.take(self.sets.test_positions)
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
