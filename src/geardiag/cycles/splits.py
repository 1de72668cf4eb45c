"""Training, validation and test cycles, and the file that remembers them."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from geardiag.cycles.groups import Groups, class_matrix, group_cycles
from geardiag.cycles.overlaps import apart_from
from geardiag.cycles.table import CycleTable
from geardiag.errors import InputError
from geardiag.files import write_text
from geardiag.settings.sections import Split
from geardiag.settings.sorts import Sort

NAMES = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
OPEN = -1
LEFT_OUT = 3  # It shares samples with a cycle of another split.
SHUFFLED_TOGETHER = 10


@dataclass(frozen=True)
class Splits:
    by_hash: dict[str, str]
    method: str
    caveats: list[str]
    settings: dict[str, object]  # What it was made with. Earlier splits hold only while these do.
    frozen: bool = False  # To rebuild a model: other cycles are in no split.

    def positions(self, table: CycleTable, name: str) -> np.ndarray:
        return np.flatnonzero(table.rows["hash"].map(self.by_hash) == name)

    def save(self, path: Path) -> None:
        write_text(path, json.dumps(asdict(self), indent=1))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_text()))


def split_cycles(
    table: CycleTable, settings: Split, sort: Sort, earlier: Splits | None = None, group: str | None = None
) -> Splits:
    """Give each cycle a split. `group` is the name that the table's groups had in the label sheet.

    Cycles keep the split that they had in `earlier`, unless the settings have changed or a split would lack a class.
    """
    if earlier and earlier.frozen:
        if missing := len(earlier.by_hash.keys() - set(table.rows["hash"])):
            raise InputError(f"The splits are a model's own, and {missing:,} of its cycles are not in today's data.")
        return earlier
    made_with = settings.model_dump() | {
        "grouped": "group" in table.rows,
        "group": group,
        "given": "split" in table.rows,
    }
    if earlier and earlier.settings.items() <= made_with.items():
        with suppress(InputError):
            return _split(table, settings, sort, earlier.by_hash, made_with)
    return _split(table, settings, sort, {}, made_with)


def _split(
    table: CycleTable, settings: Split, sort: Sort, kept: dict[str, str], made_with: dict[str, object]
) -> Splits:
    shares = np.array([1 - settings.validation - settings.test, settings.validation, settings.test])
    caveats = []
    if not sort.has_scarce_cycles:
        method, chosen = "at random within each class", _split_at_random(table, shares, settings.seed)
    else:
        groups = group_cycles(table, fewest_groups=len(NAMES))
        chosen = _split_by_group(table, groups, _fixed_splits(table.rows, groups, kept), shares, settings.seed)
        method, caveats = groups.method, groups.caveats
        if "split" in table.rows:
            method = "as the label sheet's split column says"
    caveats += _check_classes(table, chosen)
    by_hash = {each: NAMES[split] for each, split in zip(table.rows["hash"], chosen, strict=True) if split != LEFT_OUT}
    return Splits(by_hash, method, caveats, made_with)


def _split_at_random(table: CycleTable, shares: np.ndarray, seed: int) -> np.ndarray:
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


def _fixed_splits(rows: pd.DataFrame, groups: Groups, kept: dict[str, str]) -> np.ndarray:
    """By cycle, the split that the sheet or an earlier run gave to its group."""
    codes = {name: code for code, name in enumerate(NAMES)}
    # A group that was partly trained on can only be trained on.
    fixed = rows["hash"].map(kept).map(codes).groupby(groups.labels).transform("min")
    if "split" in rows:
        given = rows["split"].map(codes).groupby(groups.labels)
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


def _split_by_group(table: CycleTable, groups: Groups, chosen: np.ndarray, shares: np.ndarray, seed: int) -> np.ndarray:
    classes = class_matrix(table)
    if "split" in table.rows and table.rows["split"].isin(NAMES).all():
        shares = shares * [1, 1, 0] / shares[:TEST].sum()
    _place_groups(chosen, groups, classes, shares, np.random.default_rng(seed))
    for members in groups.ordered_strata:
        if not table.targets and round(shares[TEST] * len(members)) <= 1 and chosen[members[-1]] == OPEN:
            # One test cycle can show no drift, and the latest may be the only one of how the machine runs now.
            members = np.roll(members, 1)
        _place_in_order(chosen, members, shares, table.rows)
    chosen = pd.Series(chosen).groupby(groups.labels).transform("min").to_numpy(copy=True)
    for split in (TEST, VALIDATION):
        chosen[(chosen < split) & ~apart_from(table.rows, chosen == split)] = LEFT_OUT
    return chosen


def _place_groups(
    chosen: np.ndarray, groups: Groups, classes: np.ndarray, shares: np.ndarray, rng: np.random.Generator
) -> None:
    """Place the open groups, largest first, each where it best fills the classes' shares."""
    wanted = np.outer(shares, classes[~groups.in_order].sum(axis=0)) + 1e-9
    held = np.array([classes[~groups.in_order & (chosen == split)].sum(axis=0) for split in range(len(NAMES))])
    open_groups = rng.permutation(np.unique(groups.labels[~groups.in_order & (chosen == OPEN)]))
    counts = np.array([classes[groups.labels == group].sum(axis=0) for group in open_groups])
    order = np.argsort([-count.sum() for count in counts], kind="stable")
    for turn, index in enumerate(order):
        count = counts[index]
        cost = (((held + count - wanted) ** 2 - (held - wanted) ** 2) / wanted).sum(axis=1)
        # Once a class has no groups to spare, they go to the splits that still lack it, training first.
        lacking = (held == 0) & (shares > 0)[:, None]
        scarce = (count > 0) & ((counts[order[turn:]] > 0).sum(axis=0) <= lacking.sum(axis=0))
        urgent = lacking[:, scarce].sum(axis=1)
        split = TRAIN if urgent[TRAIN] else np.lexsort((cost, -urgent))[0]
        chosen[groups.labels == open_groups[index]] = split
        held[split] += count


def _place_in_order(chosen: np.ndarray, members: np.ndarray, shares: np.ndarray, rows: pd.DataFrame) -> None:
    """The latest open cycles make up the test share, and those before them the validation share."""
    open_members = list(members[chosen[members] == OPEN])
    chosen[open_members] = TRAIN
    for split in (TEST, VALIDATION):
        wanted = max(round(shares[split] * len(members)), shares[split] > 0 and len(members) >= len(NAMES))
        for _ in range(min(wanted - (chosen[members] == split).sum(), len(open_members))):
            chosen[open_members.pop()] = split
        is_apart = apart_from(rows, chosen == split)
        open_members = [member for member in open_members if is_apart[member]]


def _check_classes(table: CycleTable, chosen: np.ndarray) -> list[str]:
    """Refuse splits that nothing can be learned or measured on. Returns caveats about thin ones."""
    remedy = "Each class needs at least 3 different cycles."
    if overlapping := (chosen == LEFT_OUT).sum():
        remedy = f"{overlapping:,} cycles share samples with those of another split, so they cannot be used. "
        remedy += "Record for longer, and let no split column part the windows of one recording."
    for split, name in enumerate(NAMES):
        if not (chosen == split).any():
            raise InputError(f"No cycle is left for the {name} split. {remedy}")
    caveats = []
    for target in table.targets:
        present = [set(table.rows[target.name][chosen == split]) for split in range(len(NAMES))]
        if unlearned := [name for name in target.classes if name not in present[TRAIN]]:
            raise InputError(f"No training cycle has the {target.name} {', '.join(unlearned)}. {remedy}")
        if untested := [name for name in target.classes if name not in present[TEST]]:
            caveats.append(f"No test cycle has the {target.name} {', '.join(untested)}, so the score omits it.")
    return caveats
