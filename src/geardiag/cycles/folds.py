"""Cross-validation folds that keep groups and identical cycles whole."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from geardiag.cycles.groups import group_cycles
from geardiag.cycles.table import CycleTable
from geardiag.errors import InputError

MOST_FOLDS = 100


def k_folds(table: CycleTable, folds: int, fewest_groups: int = 3) -> np.ndarray:
    """Each cycle's fold. A class with under `fewest_groups` groups is cut into stretches of recorded order."""
    groups = group_cycles(table, fewest_groups)
    fold_of = np.zeros(len(table), int)
    grouped = np.flatnonzero(~groups.in_order)
    if len(grouped):
        count = min(folds, len(np.unique(groups.labels[grouped])))
        for fold, (_, held_out) in enumerate(GroupKFold(count).split(grouped, groups=groups.labels[grouped])):
            fold_of[grouped[held_out]] = fold
    for members in groups.ordered_strata:
        fold_of[members] = np.arange(len(members)) * folds // len(members)
    return pd.Series(fold_of).groupby(groups.labels).transform("min").to_numpy()


def leave_out_folds(table: CycleTable, column: str) -> np.ndarray:
    """One fold for each value of a column of the label sheet."""
    if column not in table.rows:
        raise InputError(f"evaluate.leave_out: the cycles have no column {column!r}.")
    fold_of, values = pd.factorize(table.rows[column], use_na_sentinel=False)
    if not 2 <= len(values) <= MOST_FOLDS:
        raise InputError(f"evaluate.leave_out: {column} has {len(values)} values; it needs 2 to {MOST_FOLDS}.")
    return pd.Series(fold_of).groupby(table.rows["hash"]).transform("min").to_numpy()
