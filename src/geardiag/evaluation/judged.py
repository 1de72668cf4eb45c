"""A registered model's judgements of today's cycles that it never learned from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype

from geardiag.cycles.groups import independent_groups
from geardiag.cycles.overlaps import apart_from
from geardiag.cycles.table import CycleTable, read_table
from geardiag.errors import InputError
from geardiag.evaluation.scores import SetScores, score
from geardiag.evaluation.truth import Truth
from geardiag.inference.judgements import Judgements
from geardiag.inference.model import Model
from geardiag.inference.task import Target


@dataclass(frozen=True)
class Judged:
    """A model's judgements beside the truth."""

    judgements: Judgements
    truth: Truth

    @cached_property
    def scores(self) -> SetScores:
        return score(self.judgements, self.truth)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.judgements + other.judgements, self.truth + other.truth)


class TodaysCycles:
    """The tables of a pipeline. Their signals are read only for a model, in its own channels."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._tables = {path: read_table(path, channels=[]) for path in paths}
        self._groups, first = {}, 0
        for path, table in self._tables.items():
            self._groups[path] = first + independent_groups(table)
            first = self._groups[path].max() + 1

    def unlearned(self, learned: set[str]) -> dict[Path, np.ndarray]:
        """By table, the positions of the cycles that share no sample with a learned one, each once."""
        positions, seen = {}, set(learned)
        for path, table in self._tables.items():
            hashes = table.rows["hash"]
            is_known = table.identifiers.isin(seen).any(axis=1).groupby(hashes).transform("any").to_numpy()
            positions[path] = np.flatnonzero(apart_from(table.rows, is_known) & ~hashes.duplicated())
            seen |= set(hashes)
        return positions

    def count(self, learned: set[str]) -> int:
        return sum(map(len, self.unlearned(learned).values()))

    def judged(self, model: Model, learned: set[str]) -> Judged:
        """The model's judgements of the cycles that were not learned. Raises InputError if it cannot read them."""
        manifest, parts = model.manifest, []
        for path, positions in self.unlearned(learned).items():
            table = read_table(path, [channel.name for channel in manifest.channels])
            if table.rate != manifest.rate or [c.unit for c in table.channels] != [c.unit for c in manifest.channels]:
                raise InputError("the rate or units have changed")
            _check_targets(manifest.targets, table)
            if len(positions):
                parts.append(Judged(model.judge(table.take(positions).cycles()), self._truth(path, positions, model)))
        return reduce(add, parts)

    def with_out_of_fold(self, judged: Judged, model: Model) -> Judged:
        """Add what the model's recipe said, when it had not learned them, of the cycles that are still here."""
        if not (arrays := dict(model.out_of_fold)):
            return judged
        hashes, manifest = pd.Series(arrays.pop("hashes")), model.manifest
        out_of_fold = Judgements.of(**arrays, targets=manifest.targets, calibration=manifest.calibration)
        for path, table in self._tables.items():
            places = {each: position for position, each in enumerate(table.rows["hash"])}
            is_here = (hashes.isin(places) & ~hashes.duplicated()).to_numpy()
            positions = hashes[is_here].map(places).to_numpy(int)
            judged += Judged(out_of_fold.take(is_here), self._truth(path, positions, model))
        return judged

    def _truth(self, path: Path, positions: np.ndarray, model: Model) -> Truth:
        truth = Truth.of(self._tables[path].rows.iloc[positions], model.manifest.targets)
        return replace(truth, groups=self._groups[path][positions])


def _check_targets(targets: Sequence[Target], table: CycleTable) -> None:
    """Raise unless the table holds the truth for each target. It may hold sizes that are not asked today."""
    today = {target.name: (target.is_class, target.unit) for target in table.targets}
    for target in targets:
        if target.name not in today and not is_float_dtype(table.rows.get(target.name)):
            raise InputError(f"{target.name} is no longer a target")
        if today.get(target.name, (target.is_class, target.unit)) != (target.is_class, target.unit):
            raise InputError(f"the kind or unit of {target.name} has changed")
