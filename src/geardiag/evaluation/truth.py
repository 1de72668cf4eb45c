"""What is known of the cycles that a model is scored on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from geardiag.evaluation.shares import Share
from geardiag.inference.task import Target
from geardiag.models.data import encode_labels


@dataclass(frozen=True)
class Truth:
    """Each array has an entry for each cycle."""

    labels: Mapping[str, np.ndarray]  # By target: a class's index, or -1 for another class; or a number's wear
    groups: np.ndarray  # Cycles with the same label are not independent.

    @classmethod
    def of(cls, rows: pd.DataFrame, targets: Sequence[Target], groups: np.ndarray | None = None) -> Self:
        """That of those targets which the rows have a column for. Without groups, the cycles are independent."""
        known = [target for target in targets if target.name in rows]
        labels = dict(zip((target.name for target in known), encode_labels(rows, known).T, strict=True))
        return cls(labels, np.arange(len(rows)) if groups is None else groups)

    def take(self, cycles: np.ndarray) -> Self:
        return type(self)({name: each[cycles] for name, each in self.labels.items()}, self.groups[cycles])

    def __add__(self, other: Self) -> Self:
        """These cycles and then the other's, whose groups are those of the same table."""
        labels = {name: np.concatenate([each, other.labels[name]]) for name, each in self.labels.items()}
        return type(self)(labels, np.concatenate([self.groups, other.groups]))

    def share(self, hits: np.ndarray, among: np.ndarray | slice = slice(None)) -> Share:
        return Share.of(hits[among], self.groups[among])

    def faults(self, target: Target) -> np.ndarray | None:
        """Whether each cycle has a fault in this target, or None if it has no healthy class and no limit."""
        if target.healthy_class:
            return self.labels[target.name] != target.classes.index(target.healthy_class)
        if target.limit is None:
            return None
        return self.labels[target.name] > np.float32(target.to_wear(target.limit))
