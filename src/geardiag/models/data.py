"""A cycle table as a model sees it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from geardiag.cycles.folds import can_be_folded, k_folds
from geardiag.cycles.lengths import runs_on
from geardiag.cycles.splits import Splits
from geardiag.cycles.table import CycleTable, read_table
from geardiag.errors import InputError
from geardiag.files import digest
from geardiag.inference.task import Target, travel_times
from geardiag.inference.window import Window
from geardiag.models.augment import Disturbance
from geardiag.models.residuals import Derived
from geardiag.settings.layout import CYCLES, SPLITS
from geardiag.settings.params import Params, channels_of
from geardiag.settings.sections import Augment
from geardiag.settings.sorts import Sort

DISTURBED_COPIES = 2  # Of the validation cycles
FOLDS = 5
HEALTHY_WEAR = 0.5  # Of a part's limit, or of its span if it has none. A travel time need only be on time.


@dataclass(frozen=True)
class Examples:
    signals: np.ndarray  # (cycles, channels, samples), framed
    labels: np.ndarray  # (cycles, targets): a class's index, or a number's wear

    def __len__(self) -> int:
        return len(self.labels)

    def with_disturbed_copies(self, disturb: Disturbance, copies: int, seed: int = 0) -> "Examples":
        if not disturb:
            return self
        rng = np.random.default_rng(seed)
        signals = np.concatenate([self.signals, *(disturb(self.signals, rng) for _ in range(copies))])
        return Examples(signals, np.tile(self.labels, (1 + copies, 1)))


@dataclass(frozen=True)
class TrainingData:
    """Nothing here is fitted to a test cycle.

    The scaling comes from the training cycles. So do the window and the spans, unless cycles are scarce, when the
    registered model learns from the validation cycles too.
    """

    table: CycleTable
    train_positions: np.ndarray
    validation_positions: np.ndarray
    augment: Augment
    targets: tuple[Target, ...]
    sort: Sort
    dataset: str = "all"
    validates: bool = True  # Whether the validation cycles may choose anything

    @classmethod
    def from_splits(cls, table: CycleTable, splits: Splits, augment: Augment, sort: Sort, dataset: str = "all") -> Self:
        train, validation = (splits.positions(table, name) for name in ("train", "validation"))
        targets = table.targets
        if sort.has_scarce_cycles:  # A number's span is otherwise the one that its plant's files give.
            targets = tuple(_spanning(table.rows.iloc[np.union1d(train, validation)], target) for target in targets)
        return cls(table, train, validation, augment, targets, sort, dataset)

    @classmethod
    def load(cls, params: Params, dataset: str | None = None) -> Self:
        """The data of the pipeline in the current folder, with that dataset's channels or else the default ones."""
        dataset = dataset or params.dataset
        table = read_table(CYCLES, channels_of(dataset))
        return cls.from_splits(table, Splits.load(SPLITS), params.augment, params.sort, dataset)

    @cached_property
    def shift(self) -> int:
        shift = round(self.augment.shift * (self.table.rate or 1))
        if 4 * shift > self.table.rows["samples"].min():
            raise InputError(f"augment.shift is {self.augment.shift:g}, which is over a quarter of a cycle.")
        return shift

    @cached_property
    def window(self) -> Window:
        rows = self.table.rows.iloc[self.familiar.train_positions]
        samples = rows["samples"].to_numpy()
        return Window.around(samples[~runs_on(samples, rows, self.targets)], self.shift)

    def frame(self, table: CycleTable) -> Examples:
        signals = self.window.frame(table.signals, table.rows["samples"].to_numpy())
        return Examples(signals, encode_labels(table.rows, self.targets))

    @cached_property
    def train(self) -> Examples:
        return self.frame(self.table.take(self.train_positions))

    def release_train(self) -> None:
        """Free the memory of `train`, which is a copy. It is made again when it is next used."""
        vars(self).pop("train", None)

    @cached_property
    def validation(self) -> Examples:
        """The validation cycles and disturbed copies, so that a model is chosen for what it is trained for."""
        plain = self.frame(self.table.take(self.validation_positions))
        return plain.with_disturbed_copies(self.disturb, DISTURBED_COPIES)

    @cached_property
    def faults(self) -> np.ndarray:
        """By training cycle, how many of its targets are not clearly healthy."""
        labels = encode_labels(self.train_labels.rows, self.targets)
        faults, times = np.zeros(len(labels)), travel_times(self.targets)
        for target, truth in zip(self.targets, labels.T, strict=True):
            if target.healthy_class:
                faults += truth != target.classes.index(target.healthy_class)
            elif not target.is_class:
                limit = 1 if target.limit is None else target.to_wear(target.limit)
                faults += truth > (limit if target in times else HEALTHY_WEAR * limit)
        return faults

    def healthiest(self, most: int) -> np.ndarray:
        """The framed signals of up to that many of the training cycles with the fewest faults, spread over them."""
        positions = self.train_positions[self.faults == self.faults.min()]
        return self.frame(self.table.take(positions[:: math.ceil(len(positions) / most)])).signals

    @cached_property
    def disturb(self) -> Disturbance:
        """A channel's full scale is its sensor's, if known, or else its range over the training cycles."""
        signals = self.table.signals[:, :, : self.window.length]  # Not `train`, which would be a copy
        lowest, highest = (end(end(signals, axis=2)[self.train_positions], axis=0) for end in (np.min, np.max))
        scales = [
            channel.full_scale or span for channel, span in zip(self.table.channels, highest - lowest, strict=True)
        ]
        return Disturbance(np.array(scales + [0] * self.window.marks_end), self.augment.noise, self.shift)

    @cached_property
    def scaling(self) -> tuple[np.ndarray, np.ndarray]:
        """Each channel's mean and deviation. A constant channel's deviation counts as 1."""
        means = np.array([cycle.mean(axis=1, dtype=np.float64) for cycle in self.train.signals])
        variances = np.array([cycle.var(axis=1, dtype=np.float64) for cycle in self.train.signals])
        mean, deviation = means.mean(axis=0), np.sqrt(variances.mean(axis=0) + means.var(axis=0))
        return mean, np.where(deviation > 1e-7 * np.abs(mean), deviation, 1)

    @cached_property
    def derived(self) -> Derived:
        return Derived.learn(self.train.signals, *self.scaling)

    @property
    def train_labels(self) -> CycleTable:
        """The training cycles' table, without their signals."""
        return replace(self.table, signals=self.table.signals[:, :0]).take(self.train_positions)

    @cached_property
    def folds(self) -> np.ndarray | None:
        """Each training cycle's fold, or None if they cannot be parted."""
        fold_of = k_folds(self.train_labels, FOLDS, fewest_groups=2)  # The test split may have taken the third.
        return fold_of if can_be_folded(self.train_labels.rows, fold_of) else None

    @cached_property
    def known(self) -> Self:
        """The same data with every cycle outside the test split to train on."""
        return self.refit_on(np.union1d(self.train_positions, self.validation_positions))

    @property
    def familiar(self) -> Self:
        """The same data with the cycles to train on that a registered model knows."""
        return self.known if self.sort.has_scarce_cycles else self

    def refit_on(self, positions: np.ndarray) -> Self:
        """The same data with these cycles to train on. A fold has no validation cycles, so none chooses anything."""
        return replace(self, train_positions=positions, validation_positions=positions[:1], validates=False)

    @cached_property
    def description(self) -> dict[str, Any]:
        """What sets it apart from other training data."""
        folds = [None if each.folds is None else each.folds.tolist() for each in (self, self.known)]
        return {
            "dataset": self.dataset,
            "regime": self.table.regime or "recordings",
            "cycles": len(self.table),
            "augment.noise": self.augment.noise,
            "augment.shift": self.augment.shift,
            "data_hash": self.table.digest,
            "split_hash": digest(self.train_positions.tolist(), self.validation_positions.tolist(), folds),
        }


def _spanning(rows: pd.DataFrame, target: Target) -> Target:
    """The target, with a number's span set to that of these labels."""
    if target.is_class:
        return target
    values = rows[target.name].to_numpy(float)
    wear = target.to_wear(values)
    if wear.min() == wear.max():
        raise InputError(f"{target.name} is {values[0]:g} in every training cycle, so there is nothing to learn.")
    return replace(target, best=float(values[wear.argmin()]), worst=float(values[wear.argmax()]), open_ended=True)


def encode_labels(rows: pd.DataFrame, targets: Sequence[Target]) -> np.ndarray:
    """(cycles, targets). A class that the target lacks becomes -1, and an endless travel the longest time."""
    columns = [
        pd.Index(target.classes).get_indexer(rows[target.name])
        if target.is_class
        else target.to_wear(rows[target.name])
        for target in targets
    ]
    return np.nan_to_num(np.array(columns, np.float32).reshape(len(targets), len(rows)).T, posinf=1)


def balancing_weights(labels: np.ndarray, classes: int) -> np.ndarray:
    """By class, weights with a mean of 1 over `labels`, under which each class present counts the same."""
    counts = np.bincount(labels.astype(int), minlength=classes)
    return len(labels) / (np.count_nonzero(counts) * counts.clip(1))
