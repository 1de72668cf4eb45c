"""Cross-validation folds that keep groups and identical cycles whole."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from geardiag.cycles.groups import class_matrix, group_cycles
from geardiag.cycles.overlaps import apart_from
from geardiag.cycles.table import CycleTable
from geardiag.errors import InputError

MOST_FOLDS = 100


def k_folds(table: CycleTable, folds: int, fewest_groups: int = 3) -> np.ndarray:
    """Each cycle's fold. A class with under `fewest_groups` groups is cut into stretches of recorded order."""
    groups = group_cycles(table, fewest_groups)
    fold_of = np.zeros(len(table), int)
    grouped = ~groups.in_order
    fold_of[grouped] = _deal(groups.labels[grouped], class_matrix(table)[grouped], folds)
    for members in groups.ordered_strata:
        fold_of[members] = np.arange(len(members)) * folds // len(members)
    return pd.Series(fold_of).groupby(groups.labels).transform("min").to_numpy()


def each_fold(rows: pd.DataFrame, fold_of: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Two masks for each fold: the cycles to learn from, and its own, with which none of those shares a sample."""
    for fold in np.unique(fold_of):
        yield apart_from(rows, fold_of == fold), fold_of == fold


def can_be_folded(rows: pd.DataFrame, fold_of: np.ndarray) -> bool:
    return all(others.any() for others, _ in each_fold(rows, fold_of))


def _deal(groups: np.ndarray, classes: np.ndarray, folds: int) -> np.ndarray:
    """Each cycle's fold. The largest group goes first, and each to the fold that has least of its classes."""
    shares = pd.DataFrame(classes / classes.sum(axis=0).clip(1)).groupby(groups).sum()
    held, fold_of = np.zeros((folds, classes.shape[1])), {}
    for group in pd.Series(groups).value_counts(sort=False).sort_values(ascending=False, kind="stable").index:
        own = shares.loc[group].to_numpy()
        fold_of[group] = np.lexsort((held.sum(axis=1), (held @ own).round(12)))[0]
        held[fold_of[group]] += own
    return np.array([fold_of[group] for group in groups], int)


def leave_out_folds(table: CycleTable, column: str) -> np.ndarray:
    """One fold for each value of a column of the label sheet."""
    if column not in table.rows:
        raise InputError(f"evaluate.leave_out: the cycles have no column {column!r}.")
    fold_of, values = pd.factorize(table.rows[column], use_na_sentinel=False)
    if not 2 <= len(values) <= MOST_FOLDS:
        raise InputError(f"evaluate.leave_out: {column} has {len(values)} values; it needs 2 to {MOST_FOLDS}.")
    return pd.Series(fold_of).groupby(table.rows["hash"]).transform("min").to_numpy()
