"""Calibrate and score every candidate of one dataset on the same cycles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geardiag.cycles.table import CycleTable
from geardiag.evaluation.calibration import calibrate
from geardiag.evaluation.novelty import fit_novelty
from geardiag.evaluation.robustness import MOST_FAMILIAR_NOISE, Answerer, UnseenFaults, noisy_copies, shifted_copy
from geardiag.evaluation.scores import Score, cycle_losses, score, score_wear, share, wholly_right
from geardiag.inference.answers import Answers, NumberAnswers, decode
from geardiag.inference.novelty import Novelty
from geardiag.training.candidate import Predictor
from geardiag.training.data import Examples, TrainingData

SHIFT_SECONDS = 1.0


@dataclass(frozen=True)
class HeldOut:
    """Recordings have only test cycles, and calibrate on their validation cycles."""

    test: CycleTable
    further: CycleTable | None = None
    noiseless: CycleTable | None = None
    calibration: CycleTable | None = None
    unseen: CycleTable | None = None


class Examination:
    def __init__(self, data: TrainingData, held_out: HeldOut, noise_levels: Sequence[float]) -> None:
        self._data, self._held_out, self._noise_levels = data, held_out, noise_levels
        self._validation = data.frame(data.table.take(data.validation_positions))
        self._calibration = data.frame(held_out.calibration) if held_out.calibration else self._validation
        self._quiet = data.frame(held_out.noiseless or held_out.test)
        self._fresh = data.frame(held_out.further or held_out.test)

    @cached_property
    def novelty(self) -> Novelty:
        train = self._data.train
        return fit_novelty(train.signals, self._calibration.signals, self._data.disturb, seed=0)

    def calibrate(self, predict: Predictor) -> dict[str, float]:
        return calibrate(predict(self._calibration.signals), self._calibration.labels, self._data.targets)

    def selection_losses(self, predict: Predictor, calibration: dict[str, float]) -> np.ndarray:
        """By validation cycle, over the cycle and its disturbed copies."""
        validation = self._data.validation
        losses = cycle_losses(decode(predict(validation.signals), self._data.targets, calibration), validation.labels)
        return losses.reshape(-1, len(self._validation)).mean(axis=0)

    def score(self, predict: Predictor, calibration: dict[str, float]) -> Score:
        def answer(signals: np.ndarray) -> list[Answers]:
            return decode(predict(signals), self._data.targets, calibration)

        def score_on(examples: Examples) -> Score:
            return score(answer(examples.signals), examples.labels)

        scores = {
            "validation": score_on(self._validation),
            "test": score_on(self._data.frame(self._held_out.test)),
            "noise": {level: score_on(Examples(noisy, self._quiet.labels)) for level, noisy in self._noisy_copies()},
        }
        if self._held_out.further:
            scores |= self._score_further(answer, self._held_out.further)
        if self._unseen:
            scores["late_but_not_normal"] = self._unseen.late_but_not_normal(answer)
        return scores

    def score_novelty(self) -> Score:
        """The detector is the same for every candidate."""
        familiar = {"as recorded": self.novelty.score(self._fresh.signals)}
        if self._data.disturb.noise >= MOST_FAMILIAR_NOISE:
            levels = [level for level in self._noise_levels if level <= MOST_FAMILIAR_NOISE]
            copies = noisy_copies(self._quiet, self._data.disturb.full_scale, levels)
            familiar |= {f"noise {level}%": self.novelty.score(noisy) for level, noisy in copies}
        if self._shift:
            familiar["shifted"] = self.novelty.score(shifted_copy(self._fresh, self._shift))
        return {
            "false_alarms": {name: share(scores > self.novelty.threshold) for name, scores in familiar.items()},
            "unseen": self._unseen.by_kind(np.concatenate([*familiar.values()])) if self._unseen else {},
        }

    def _score_further(self, answer: Answerer, further: CycleTable) -> Score:
        answers, labels = answer(self._fresh.signals), self._fresh.labels
        scores = {"further": score(answers, labels)}
        if numbers := [each for each in answers if isinstance(each, NumberAnswers)]:
            scores["wear"] = score_wear(numbers, labels, further.rows)
        elif self._shift:
            own_answers = np.array([each.chosen for each in answers if not isinstance(each, NumberAnswers)]).T
            scores["unchanged_by_shift"] = share(
                wholly_right(answer(shifted_copy(self._fresh, self._shift)), own_answers)
            )
        return scores

    def _noisy_copies(self) -> Iterator[tuple[str, np.ndarray]]:
        return noisy_copies(self._quiet, self._data.disturb.full_scale, self._noise_levels)

    @property
    def _shift(self) -> int:
        return min(self._data.shift, round(SHIFT_SECONDS * (self._data.table.rate or 1)))

    @cached_property
    def _unseen(self) -> UnseenFaults | None:
        if not (table := self._held_out.unseen):
            return None
        return UnseenFaults(table.signals, table.rows, self.novelty.score(table.signals), self.novelty)
