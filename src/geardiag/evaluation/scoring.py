"""Calibrate and score every model of one dataset on the same cycles."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from geardiag.cycles.splits import Splits
from geardiag.cycles.table import CycleTable, read_table
from geardiag.evaluation.calibration import calibrate, shortfalls
from geardiag.evaluation.departures import Firmness, fit_departures
from geardiag.evaluation.novelty import fit_novelty
from geardiag.evaluation.own_gear import GearRecordings
from geardiag.evaluation.results import ModelScores, NoveltyScores
from geardiag.evaluation.robustness import MOST_FAMILIAR_NOISE, UnseenFaults, noisy_copies, shifted_copy
from geardiag.evaluation.scores import (
    SetScores,
    Share,
    cycle_losses,
    score,
    score_sizes,
    score_statuses,
    statuses_by_truth,
)
from geardiag.evaluation.signals import learn_usual
from geardiag.inference.answers import Answers, ClassAnswers, decode
from geardiag.inference.departures import Departures
from geardiag.inference.manifest import Shortfalls
from geardiag.inference.novelty import Detector
from geardiag.inference.signals import Usual, check_signals
from geardiag.models.data import Examples, TrainingData, encode_labels
from geardiag.models.kind import Predictor
from geardiag.settings import layout
from geardiag.settings.sections import Evaluate

SHIFT_SECONDS = 1.0


@dataclass(frozen=True)
class ScoringSets:
    """The cycles that no model trains on. Recordings have only test cycles."""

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
    def __init__(self, data: TrainingData, sets: ScoringSets, settings: Evaluate) -> None:
        self.data, self.sets, self._settings = data, sets, settings
        self.familiar = data if data.table.regime else data.known  # What the detector and the checks learn from
        self._validation = data.frame(data.table.take(data.validation_positions))
        self._calibration = data.frame(sets.calibration) if sets.calibration else self._validation
        self._quiet = data.frame(sets.noiseless or sets.test)
        self._fresh = data.frame(sets.held_out or sets.test)

    @cached_property
    def novelty(self) -> Detector:
        if not self.data.table.regime:
            return self._departures[0]
        novelty = fit_novelty(
            self.data.train.signals, self._calibration.signals, self.data.disturb, 0, with_motifs=True
        )
        return self.sets.gear.accepting(novelty, self.data) if self.sets.gear else novelty

    @property
    def firmness(self) -> Firmness | None:
        return None if self.data.table.regime else self._departures[1]

    @cached_property
    def usual(self) -> tuple[Usual, ...]:
        usual = learn_usual(self.familiar, lenient=not self.data.table.regime)
        return self.sets.gear.allowing(usual, self.data) if self.sets.gear else usual

    def calibrate(
        self, predict: Predictor, out_of_fold: np.ndarray | None = None
    ) -> tuple[dict[str, float], Shortfalls]:
        """A model's calibration, and on simulated cycles its shortfalls.

        Its outputs out of fold serve if it has them, as it has then learned from the validation cycles.
        """
        targets, labels = self.data.targets, self._calibration.labels
        if out_of_fold is not None:
            return calibrate(out_of_fold, self._familiar_labels, targets), {}
        calibration = calibrate(outputs := predict(self._calibration.signals), labels, targets)
        return calibration, shortfalls(decode(outputs, targets, calibration), labels) if self.sets.calibration else {}

    def losses(self, out_of_fold: np.ndarray, calibration: dict[str, float]) -> np.ndarray:
        """The loss of each cycle outside the test split."""
        return cycle_losses(decode(out_of_fold, self.data.targets, calibration), self._familiar_labels)

    def score(
        self, predict: Predictor, calibration: dict[str, float], out_of_fold: np.ndarray | None = None
    ) -> ModelScores:
        targets = self.data.targets
        heeds_detector = not targets or any(target.saw_no_fault for target in targets)

        def answer(signals: np.ndarray) -> list[Answers]:
            return decode(predict(signals), targets, calibration, heeds_detector and self.novelty.flags(signals))

        def score_on(examples: Examples) -> SetScores:
            return score(
                answer(examples.signals), examples.labels, not targets and self.novelty.flags(examples.signals)
            )

        fresh, held_out = answer(self._fresh.signals), self.sets.held_out
        final = score(fresh, self._fresh.labels, self._fresh_unfamiliar)
        if out_of_fold is None:
            validation, known = score_on(self._validation), None
            loss = score_on(self.data.validation).loss if self.data.table.regime else validation.loss
        else:
            chosen = np.isin(self.familiar.train_positions, self.data.validation_positions)
            validation, known = (
                score(decode(out_of_fold[cycles], targets, calibration), self._familiar_labels[cycles])
                for cycles in (chosen, np.ones_like(chosen))
            )
            loss = validation.loss
        return ModelScores(
            selection_loss=loss,
            training_cycles=len((self.data if targets and out_of_fold is None else self.familiar).train_positions),
            validation=validation if targets else None,
            out_of_fold=known,
            test=score_on(self.data.frame(self.sets.test)) if held_out else final,
            noise={level: score_on(Examples(noisy, self._quiet.labels)) for level, noisy in self._noisy_copies()},
            status=score_statuses(fresh, self._fresh.labels, self._fresh_unfamiliar),
            by_truth=statuses_by_truth(fresh, self._fresh.labels, self._fresh_unfamiliar),
            sizes=score_sizes(fresh, self._fresh.labels),
            further=final if held_out else None,
            unchanged_by_shift=self._unchanged(fresh, answer) if held_out and self._shift else None,
            **(self._unseen.score_answers(answer(self._unseen.signals)) if self._unseen else {}),
        )

    def score_novelty(self) -> NoveltyScores:
        """How often the detector, which all the models share, flags familiar cycles and unseen faults."""
        familiar = {"as recorded": self._fresh_strangeness}
        if self.data.disturb.noise >= MOST_FAMILIAR_NOISE:
            levels = [level for level in self._settings.noise_levels if level <= MOST_FAMILIAR_NOISE]
            copies = noisy_copies(self._quiet, self.data.disturb.full_scale, levels)
            familiar |= {f"noise {level}%": self.novelty.score(noisy) for level, noisy in copies}
        if self._shift:
            familiar["shifted"] = self.novelty.score(shifted_copy(self._fresh, self._shift))
        flagged = {name: scores > self.novelty.threshold for name, scores in familiar.items()}
        flagged["as recorded"] = self._fresh_unfamiliar
        return NoveltyScores(
            false_alarms={name: Share.of(each) for name, each in flagged.items()},
            unseen=self._unseen.by_kind(np.concatenate([*familiar.values()])) if self._unseen else {},
            firmness=self.firmness,
        )

    def _unchanged(self, fresh: list[Answers], answer: Callable[[np.ndarray], list[Answers]]) -> Share:
        """The cycles whose classes stay the same when the recording starts earlier or later."""
        pairs = zip(fresh, answer(shifted_copy(self._fresh, self._shift)), strict=True)
        same = [a.chosen == b.chosen for a, b in pairs if isinstance(a, ClassAnswers) and isinstance(b, ClassAnswers)]
        return Share.of(np.all(same, axis=0))

    @cached_property
    def _departures(self) -> tuple[Departures, Firmness]:
        return fit_departures(self.familiar, self._settings.false_alarms)

    @cached_property
    def _familiar_labels(self) -> np.ndarray:
        return encode_labels(self.familiar.train_labels.rows, self.data.targets)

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
        return noisy_copies(self._quiet, self.data.disturb.full_scale, self._settings.noise_levels)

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
