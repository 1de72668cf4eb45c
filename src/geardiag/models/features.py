"""The base of the kinds that measure features of each cycle, and fit a head on them for each target."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.preprocessing import StandardScaler

from geardiag.cycles.folds import each_fold
from geardiag.errors import InputError
from geardiag.inference.features import Transform
from geardiag.inference.task import Target
from geardiag.models.data import TrainingData
from geardiag.models.heads import Head
from geardiag.models.kind import Fitted, Kind, OnEpoch
from geardiag.models.onnx_graphs import GraphWriter
from geardiag.settings.sections import Recipe

DISTURBED_AT_ONCE = 512  # Cycles
MEASURED_AT_ONCE = 2**15  # Samples of each channel, so that the work stays in the processor's cache


@dataclass(frozen=True)
class Rows:
    """What heads learn from."""

    features: np.ndarray  # (rows, features), standardised
    labels: np.ndarray  # (rows, targets)
    targets: Sequence[Target]
    seed: int
    is_fold: bool = False  # Its heads are only scored, so they may be smaller.

    def for_fold(self, kept: np.ndarray) -> Self:
        return replace(self, features=self.features[kept], labels=self.labels[kept], is_fold=True)

    @property
    def truths(self) -> Iterator[tuple[Target, np.ndarray]]:
        """Each target that is learned, with its labels."""
        return ((target, truth) for target, truth in zip(self.targets, self.labels.T, strict=True) if target.width)


class FeatureKind(Kind):
    is_quick = True
    options: ClassVar[dict[str, int | None]]  # Each a whole number, with its default if it has one
    largest_deviation: ClassVar[float] = math.inf  # Standardised features stop here.
    precision: ClassVar[type] = np.float32

    @abstractmethod
    def transform(self, data: TrainingData, seed: int) -> Transform:
        """What is measured of each cycle. It may be fitted to the training cycles, but not to their labels."""

    @abstractmethod
    def heads(self, rows: Rows) -> list[Head]:
        """Side by side they give each target's outputs: a logit a class, or a low, middle and high estimate."""

    def resolve(self, length: int) -> Recipe:
        arguments = self.options | self.recipe.arguments
        if len(arguments) > len(self.options) or any(type(each) is not int or each < 1 for each in arguments.values()):
            wanted = " and of ".join(self.options)
            raise InputError(f"{self.recipe.architecture} needs a whole number of {wanted}, and has no other option.")
        return self.recipe.with_arguments(arguments)

    def option(self, name: str) -> int:
        return int((self.options | self.recipe.arguments)[name] or 0)

    def fit(
        self, data: TrainingData, seed: int, checkpoint: Path | None = None, on_epoch: OnEpoch | None = None
    ) -> Fitted:
        return self._fit(data, seed, fold_of=None)

    def cross_fit(self, data: TrainingData, seed: int) -> Fitted:
        """The features are measured once, and only the heads are fitted for each fold."""
        return self._fit(data, seed, data.folds)

    def _fit(self, data: TrainingData, seed: int, fold_of: np.ndarray | None) -> Fitted:
        transform = self.transform(data, seed)
        features, cycles = self._measure(transform, data, seed)
        scaler = StandardScaler(copy=False).fit(features)

        def standardise(features: np.ndarray) -> np.ndarray:
            return scaler.transform(features).clip(-self.largest_deviation, self.largest_deviation, out=features)

        rows = Rows(standardise(features), data.train.labels[cycles], data.targets, seed)
        graph, width = GraphWriter(), sum(target.width for target in data.targets)
        scaled = graph.add(
            "Div", graph.add("Sub", graph.features(transform, len(scaler.mean_)), scaler.mean_), scaler.scale_
        )
        scaled = graph.add("Clip", scaled, -self.largest_deviation, self.largest_deviation)
        fitted = Fitted(graph.finish([head.write(graph, scaled) for head in self.heads(rows)], width))
        if fold_of is None:
            return fitted
        plain = rows.features[: len(data.train)]
        if not np.array_equal(cycles[: len(data.train)], np.arange(len(data.train))):  # max_cycles left some out.
            plain = standardise(measure(transform, data.train.signals).astype(self.precision))
        outputs = np.empty((len(plain), width), np.float32)
        for others, own in each_fold(data.train_labels.rows, fold_of):
            if not others[cycles].any():
                raise InputError(f"{self.recipe.architecture}: max_cycles is too small to fill the folds.")
            heads = self.heads(rows.for_fold(others[cycles]))
            outputs[own] = np.hstack([head(plain[own]) for head in heads])
        return replace(fitted, out_of_fold=outputs)

    def _measure(self, transform: Transform, data: TrainingData, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The features of each training cycle and of a disturbed copy, and the cycle that each row stands for."""
        rng, signals, cycles = np.random.default_rng(seed), data.train.signals, np.arange(len(data.train))
        if (most := self.recipe.max_cycles) and most < len(cycles):
            cycles = rng.choice(len(cycles), most, replace=False)
            signals = signals[cycles]
        features = [measure(transform, signals)]
        if data.disturb:
            chunks = (signals[start : start + DISTURBED_AT_ONCE] for start in range(0, len(signals), DISTURBED_AT_ONCE))
            features += [measure(transform, data.disturb(chunk, rng)) for chunk in chunks]
        return np.concatenate(features, dtype=self.precision), np.tile(cycles, 1 + bool(data.disturb))


def measure(transform: Transform, signals: np.ndarray) -> np.ndarray:
    """The transform of any number of cycles, on all cores."""
    size = max(1, MEASURED_AT_ONCE // signals.shape[2])
    batches = [signals[start : start + size] for start in range(0, len(signals), size)]
    return np.concatenate(Parallel(-1 if len(batches) > 1 else 1, prefer="threads")(map(delayed(transform), batches)))
