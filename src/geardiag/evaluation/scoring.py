"""Calibrate and score every model of one dataset on the same cycles."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from geardiag.cycles.splits import Splits
from geardiag.cycles.table import CycleTable, read_table
from geardiag.evaluation.calibration import calibrate
from geardiag.evaluation.novelty import fit_novelty
from geardiag.evaluation.own_gear import GearRecordings
from geardiag.evaluation.results import ModelScores, NoveltyScores
from geardiag.evaluation.robustness import MOST_FAMILIAR_NOISE, UnseenFaults, noisy_copies, shifted_copy
from geardiag.evaluation.scores import SetScores, Share, cycle_losses, score, score_statuses
from geardiag.evaluation.signals import learn_usual
from geardiag.inference.answers import Answers, ClassAnswers, decode
from geardiag.inference.novelty import Novelty
from geardiag.inference.signals import Usual, check_signals
from geardiag.models.data import Examples, TrainingData
from geardiag.models.kind import Predictor
from geardiag.settings import layout

SHIFT_SECONDS = 1.0


@dataclass(frozen=True)
class ScoringSets:
    """The cycles that no model trains on. Recordings have only test cycles, and calibrate on validation."""

    test: CycleTable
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
        test = table.take(splits.positions(table, "test"))
        return cls(test, held_out, noiseless, calibration, unseen, GearRecordings.load(channels))


class Scorer:
    def __init__(self, data: TrainingData, sets: ScoringSets, noise_levels: Sequence[float]) -> None:
        self.data, self.sets, self._noise_levels = data, sets, noise_levels
        self._validation = data.frame(data.table.take(data.validation_positions))
        self._calibration = data.frame(sets.calibration) if sets.calibration else self._validation
        self._quiet = data.frame(sets.noiseless or sets.test)
        self._fresh = data.frame(sets.held_out or sets.test)

    @cached_property
    def novelty(self) -> Novelty:
        train = self.data.train
        novelty = fit_novelty(
            train.signals,
            self._calibration.signals,
            self.data.disturb,
            seed=0,
            with_motifs=bool(self.data.table.regime),
        )
        return self.sets.gear.accepting(novelty, self.data) if self.sets.gear else novelty

    @cached_property
    def usual(self) -> tuple[Usual, ...]:
        usual = learn_usual(self.data)
        return self.sets.gear.allowing(usual, self.data) if self.sets.gear else usual

    def calibrate(self, predict: Predictor) -> dict[str, float]:
        return calibrate(predict(self._calibration.signals), self._calibration.labels, self.data.targets)

    def score(self, predict: Predictor, calibration: dict[str, float]) -> tuple[np.ndarray, ModelScores]:
        """Each validation cycle's loss over itself and its disturbed copies, and all the model's scores."""
        targets, validation = self.data.targets, self.data.validation

        def answer(signals: np.ndarray) -> list[Answers]:
            unfamiliar = any(target.saw_no_fault for target in targets) and self.novelty.flags(signals)
            return decode(predict(signals), targets, calibration, unfamiliar)

        def score_on(examples: Examples) -> SetScores:
            return score(answer(examples.signals), examples.labels)

        losses = cycle_losses(answer(validation.signals), validation.labels).reshape(-1, len(self._validation))
        fresh = answer(self._fresh.signals)
        return losses.mean(axis=0), ModelScores(
            selection_loss=losses.mean(axis=0).mean(),
            validation=score_on(self._validation),
            test=score_on(self.data.frame(self.sets.test)),
            noise={level: score_on(Examples(noisy, self._quiet.labels)) for level, noisy in self._noisy_copies()},
            status=score_statuses(fresh, self._fresh.labels, self._fresh_unfamiliar),
            further=score(fresh, self._fresh.labels) if self.sets.held_out else None,
            unchanged_by_shift=self._unchanged(fresh, answer) if self.sets.held_out and self._shift else None,
            **(self._unseen.score_answers(answer(self._unseen.signals)) if self._unseen else {}),
        )

    def score_novelty(self) -> NoveltyScores:
        """How often the detector, which all the models share, flags familiar cycles and unseen faults."""
        familiar = {"as recorded": self._fresh_strangeness}
        if self.data.disturb.noise >= MOST_FAMILIAR_NOISE:
            levels = [level for level in self._noise_levels if level <= MOST_FAMILIAR_NOISE]
            copies = noisy_copies(self._quiet, self.data.disturb.full_scale, levels)
            familiar |= {f"noise {level}%": self.novelty.score(noisy) for level, noisy in copies}
        if self._shift:
            familiar["shifted"] = self.novelty.score(shifted_copy(self._fresh, self._shift))
        flagged = {name: scores > self.novelty.threshold for name, scores in familiar.items()}
        flagged["as recorded"] = self._fresh_unfamiliar
        return NoveltyScores(
            false_alarms={name: Share.of(each) for name, each in flagged.items()},
            unseen=self._unseen.by_kind(np.concatenate([*familiar.values()])) if self._unseen else {},
        )

    def _unchanged(self, fresh: list[Answers], answer: Callable[[np.ndarray], list[Answers]]) -> Share:
        """The cycles whose classes stay the same when the recording starts earlier or later."""
        pairs = zip(fresh, answer(shifted_copy(self._fresh, self._shift)), strict=True)
        same = [a.chosen == b.chosen for a, b in pairs if isinstance(a, ClassAnswers) and isinstance(b, ClassAnswers)]
        return Share.of(np.all(same, axis=0))

    @cached_property
    def _fresh_strangeness(self) -> np.ndarray:
        return self.novelty.score(self._fresh.signals)

    @cached_property
    def _fresh_unfamiliar(self) -> np.ndarray:
        return self._unfamiliar(self.sets.held_out or self.sets.test, self._fresh_strangeness)

    def _unfamiliar(self, table: CycleTable, strangeness: np.ndarray) -> np.ndarray:
        """By cycle, whether the detector or the checks of its signals object."""
        checked = (check_signals(table.cycle(n), self.usual, table.channels, table.rate) for n in range(len(table)))
        return (strangeness > self.novelty.threshold) | [bool(each.problems) for each in checked]

    def _noisy_copies(self) -> Iterator[tuple[str, np.ndarray]]:
        return noisy_copies(self._quiet, self.data.disturb.full_scale, self._noise_levels)

    @property
    def _shift(self) -> int:
        return min(self.data.shift, round(SHIFT_SECONDS * (self.data.table.rate or 1)))

    @cached_property
    def _unseen(self) -> UnseenFaults | None:
        if not (table := self.sets.unseen):
            return None
        signals = self.data.window.frame(table.signals, table.rows["samples"].to_numpy())
        strangeness = self.novelty.score(signals)
        return UnseenFaults(signals, table.rows, strangeness, self._unfamiliar(table, strangeness))
