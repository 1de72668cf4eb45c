"""Which recorded cycles must stay together, so that no split or fold flatters a model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from geardiag.cycles.overlaps import neighbourhoods, recorded_order
from geardiag.cycles.table import CycleTable


@dataclass(frozen=True)
class Groups:
    labels: np.ndarray  # By cycle. Those of one group share a label, as do identical ones.
    in_order: np.ndarray  # By cycle: whether it is split in recorded order, for want of groups
    ordered_strata: list[np.ndarray]  # The positions of such cycles, for each combination of classes
    method: str
    caveats: list[str]


def class_matrix(table: CycleTable) -> np.ndarray:
    """(cycles, every class of every target). With no class target, all cycles are of one class."""
    columns = [table.rows[target.name] == name for target in table.targets for name in target.classes]
    return np.array(columns or [np.ones(len(table), bool)]).T


def group_cycles(table: CycleTable, fewest_groups: int = 3) -> Groups:
    """Find the sets of cycles that stay together.

    A class with under `fewest_groups` groups cannot fill the splits, so its groups are not kept whole.
    """
    rows, classes = table.rows, class_matrix(table)
    in_order, caveats = np.ones(len(table), bool), []
    groups = np.arange(len(table))
    if "group" in rows:
        scarce = np.array([rows["group"][members].nunique() < fewest_groups for members in classes.T])
        in_order[:] = classes[:, scarce].any(axis=1)
        groups = np.where(in_order, len(table) + groups, pd.factorize(rows["group"])[0])
        names = np.array([f"{t.name} {name}" for t in table.targets for name in t.classes] or ["the data"])
        if scarce.any():
            caveats.append(
                f"Too few groups to fill the splits: {', '.join(names[scarce])}. These cycles were split in "
                "recorded order, so the score does not show transfer to another unit."
            )
    strata = np.unique(classes, axis=0, return_inverse=True)[1].ravel()
    order = recorded_order(rows)
    ordered = [order[(in_order & (strata == stratum))[order]] for stratum in np.unique(strata[in_order])]
    method = "in recorded order within each class" if in_order.all() else "by group"
    return Groups(_join(groups, pd.factorize(rows["hash"])[0]), in_order, ordered, method, caveats)


def independent_groups(table: CycleTable, fewest_groups: int = 3) -> np.ndarray:
    """A label for each cycle, which those share that are no fresh evidence of how a model will do elsewhere."""
    return _join(group_cycles(table, fewest_groups).labels, neighbourhoods(table.rows))


def _join(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Label the sets of cycles that share a value of either array."""
    nodes = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), shape=(nodes, nodes))
    return connected_components(links, directed=False)[1][first]
