"""Training, validation and test cycles, and the file that remembers them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from geardiag.cycles.table import CycleTable
from geardiag.cycles.ties import Units, class_matrix, tie_cycles
from geardiag.errors import InputError
from geardiag.settings.sections import Split

NAMES = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
OPEN = -1
SHUFFLED_TOGETHER = 10


@dataclass(frozen=True)
class Splits:
    by_hash: dict[str, str]
    method: str
    caveats: list[str]
    settings: dict[str, object]  # What it was made with. Earlier splits hold only while these do.

    def positions(self, table: CycleTable, name: str) -> np.ndarray:
        return np.flatnonzero(table.rows["hash"].map(self.by_hash) == name)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(asdict(self), indent=1))
        partial.replace(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_text()))


def split_cycles(table: CycleTable, settings: Split, earlier: Splits | None = None) -> Splits:
    """Cycles keep the split that they had in `earlier`, as far as their groups allow."""
    shares = np.array([1 - settings.validation - settings.test, settings.validation, settings.test])
    made_with = {**settings.model_dump(), "grouped": "group" in table.rows, "given": "split" in table.rows}
    caveats = []
    if table.regime:
        method, chosen = "at random within each class", _split_simulated(table, shares, settings.seed)
    else:
        kept = earlier.by_hash if earlier and earlier.settings == made_with else {}
        units = tie_cycles(table, fewest_groups=len(NAMES))
        chosen = _split_recorded(table, units, _fixed_splits(table.rows, units, kept), shares, settings.seed)
        method, caveats = units.method, units.caveats
        if "split" in table.rows:
            method = "as the label sheet's split column says"
    caveats += _check_classes(table, chosen)
    return Splits(
        dict(zip(table.rows["hash"], np.take(NAMES, chosen).tolist(), strict=True)), method, caveats, made_with
    )


def _split_simulated(table: CycleTable, shares: np.ndarray, seed: int) -> np.ndarray:
    """A cycle's split depends only on its rank in its class, so a larger set keeps a smaller one's splits."""
    chosen = np.empty(len(table), int)
    for stratum, members in enumerate(class_matrix(table).T):
        blocks = -(-members.sum() // SHUFFLED_TOGETHER)
        pattern = _apportion(blocks * SHUFFLED_TOGETHER, shares).reshape(blocks, -1)
        shuffled = [np.random.default_rng([seed, stratum, n]).permutation(block) for n, block in enumerate(pattern)]
        chosen[members] = np.concatenate(shuffled)[: members.sum()]
    return chosen


def _apportion(count: int, shares: np.ndarray) -> np.ndarray:
    """A sequence of splits, every beginning of which is as near to the shares as it can be."""
    sequence, held = np.empty(count, int), np.zeros(len(shares))
    for n in range(count):
        sequence[n] = np.argmax((n + 1) * shares - held)
        held[sequence[n]] += 1
    return sequence


def _fixed_splits(rows: pd.DataFrame, units: Units, kept: dict[str, str]) -> np.ndarray:
    """By cycle, the split that the sheet or an earlier run gave to its unit."""
    codes = {name: code for code, name in enumerate(NAMES)}
    # A unit that was partly trained on can only be trained on.
    fixed = rows["hash"].map(kept).map(codes).groupby(units.labels).transform("min")
    if "split" in rows:
        given = rows["split"].map(codes).groupby(units.labels)
        if (straddling := given.transform("nunique") > 1).any():
            raise InputError(
                "The split column puts one group, or identical cycles, into different splits: "
                f"{', '.join(rows['id'][straddling].head(6))}."
            )
        stated = given.transform("min")
        if stated.notna().all() and not (stated == VALIDATION).any():
            stated = stated.mask(stated == TRAIN)  # The sheet names no validation cycles, so they come from these.
            fixed = fixed.mask(fixed == TEST)
        fixed = stated.fillna(fixed)
    return fixed.fillna(OPEN).to_numpy(int, copy=True)


def _split_recorded(table: CycleTable, units: Units, chosen: np.ndarray, shares: np.ndarray, seed: int) -> np.ndarray:
    classes = class_matrix(table)
    if "split" in table.rows and table.rows["split"].isin(NAMES).all():
        shares = shares * [1, 1, 0] / shares[:TEST].sum()
    _place_groups(chosen, units, classes, shares, np.random.default_rng(seed))
    for members in units.ordered_strata:
        _place_in_order(chosen, members, shares)
    return pd.Series(chosen).groupby(units.labels).transform("min").to_numpy()


def _place_groups(
    chosen: np.ndarray, units: Units, classes: np.ndarray, shares: np.ndarray, rng: np.random.Generator
) -> None:
    """Place the open groups, largest first, each where it best fills the classes' shares."""
    wanted = np.outer(shares, classes[~units.in_order].sum(axis=0)) + 1e-9
    held = np.array([classes[~units.in_order & (chosen == split)].sum(axis=0) for split in range(len(NAMES))])
    open_units = rng.permutation(np.unique(units.labels[~units.in_order & (chosen == OPEN)]))
    counts = np.array([classes[units.labels == unit].sum(axis=0) for unit in open_units])
    order = np.argsort([-count.sum() for count in counts], kind="stable")
    for turn, index in enumerate(order):
        count = counts[index]
        cost = (((held + count - wanted) ** 2 - (held - wanted) ** 2) / wanted).sum(axis=1)
        # Once a class has no groups to spare, they go to the splits that still lack it, training first.
        lacking = (held == 0) & (shares > 0)[:, None]
        scarce = (count > 0) & ((counts[order[turn:]] > 0).sum(axis=0) <= lacking.sum(axis=0))
        urgent = lacking[:, scarce].sum(axis=1)
        split = TRAIN if urgent[TRAIN] else np.lexsort((cost, -urgent))[0]
        chosen[units.labels == open_units[index]] = split
        held[split] += count


def _place_in_order(chosen: np.ndarray, members: np.ndarray, shares: np.ndarray) -> None:
    """The latest open cycles make up the test share, and those before them the validation share."""
    open_members = list(members[chosen[members] == OPEN])
    chosen[open_members] = TRAIN
    for split in (TEST, VALIDATION):
        wanted = max(round(shares[split] * len(members)), shares[split] > 0 and len(members) >= len(NAMES))
        for _ in range(min(wanted - (chosen[members] == split).sum(), len(open_members))):
            chosen[open_members.pop()] = split


def _check_classes(table: CycleTable, chosen: np.ndarray) -> list[str]:
    """Refuse splits that nothing can be learned or measured on. Returns caveats about thin ones."""
    for split, name in enumerate(NAMES):
        if not (chosen == split).any():
            raise InputError(f"No cycle is left for the {name} split. Each class needs at least 3 different cycles.")
    caveats = []
    for target in table.targets:
        present = [set(table.rows[target.name][chosen == split]) for split in range(len(NAMES))]
        if unlearned := [name for name in target.classes if name not in present[TRAIN]]:
            raise InputError(f"No training cycle has the {target.name} {', '.join(unlearned)}.")
        if untested := [name for name in target.classes if name not in present[TEST]]:
            caveats.append(f"No test cycle has the {target.name} {', '.join(untested)}, so the score omits it.")
    return caveats
