from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geardiag.cycles.folds import k_folds, leave_out_folds
from geardiag.cycles.splits import split_cycles
from geardiag.errors import InputError
from geardiag.settings.sorts import LABELLED, SIMULATED

from tables import SPLIT, make_table


def splits_of(table, earlier=None, settings=SPLIT):
    return table.rows["hash"].map(
        split_cycles(table, settings, SIMULATED if table.regime else LABELLED, earlier).by_hash
    )


def test_simulated_cycles_split_8_1_1_and_keep_their_split_in_a_larger_set():
    small, large = (make_table("abc" * count, regime="field") for count in (50, 77))
    assert pd.crosstab(small.rows["condition"], splits_of(small)).to_numpy().tolist() == [[5, 40, 5]] * 3
    assert splits_of(large)[:150].equals(splits_of(small))
    assert not splits_of(small, settings=SPLIT.model_copy(update={"seed": 1})).equals(splits_of(small))


def test_without_groups_each_class_is_split_in_recorded_order():
    table = make_table("ab" * 20)
    assert splits_of(table)[::2].tolist() == ["train"] * 16 + ["validation"] * 2 + ["test"] * 2


@given(st.lists(st.lists(st.integers(1, 9), min_size=3, max_size=8), min_size=2, max_size=4), st.integers(0, 9))
def test_groups_never_straddle_and_every_class_fills_every_split(sizes_by_class, seed):
    cycles = [
        (f"k{k}", f"g{k}-{g}")
        for k, sizes in enumerate(sizes_by_class)
        for g, size in enumerate(sizes)
        for _ in range(size)
    ]
    labels, groups = zip(*cycles, strict=True)
    table = make_table(labels, group=groups)
    splits = splits_of(table, settings=SPLIT.model_copy(update={"seed": seed}))
    assert (splits.groupby(table.rows["group"]).nunique() == 1).all()
    assert (splits.groupby(table.rows["condition"]).nunique() == 3).all()
    assert (pd.Series(k_folds(table, 3)).groupby(table.rows["group"]).nunique() == 1).all()


def test_identical_cycles_stay_together_even_across_groups_and_folds():
    table = make_table("a" * 40 + "b" * 40, group=[f"g{n // 2}" for n in range(80)])
    table.rows.loc[[0, 21, 39], "hash"] = "twin"
    assert splits_of(table)[[0, 1, 20, 21, 38, 39]].nunique() == 1
    assert len(set(k_folds(table, 5)[[0, 1, 20, 21, 38, 39]])) == 1
    assert len(set(leave_out_folds(table, "group")[[0, 21, 39]])) == 1


def test_a_class_with_one_unit_is_split_in_order_and_the_caveat_says_so():
    table = make_table("a" * 40 + "b" * 10, group=[f"g{n // 10}" for n in range(50)])
    assert splits_of(table)[40:].tolist() == ["train"] * 8 + ["validation", "test"]
    assert (splits_of(table)[:40].groupby(table.rows["group"]).nunique() == 1).all()
    (caveat,) = split_cycles(table, SPLIT, LABELLED).caveats
    assert "condition b" in caveat
    assert "transfer to another unit" in caveat
    assert k_folds(table, 5)[40:].tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


@pytest.mark.parametrize("grouped", [False, True])
def test_recordings_keep_their_split_when_others_are_added(grouped):
    before, after = (
        make_table("ab" * count, **({"group": [f"g{n // 4}" for n in range(2 * count)]} if grouped else {}))
        for count in (20, 40)
    )
    splits = splits_of(after, split_cycles(before, SPLIT, LABELLED))
    assert splits[:40].equals(splits_of(before))
    assert splits.value_counts().tolist() == [64, 8, 8]


def test_a_split_column_is_honoured():
    given_splits = ["test", "test", "validation", "validation"] + ["train"] * 16
    assert splits_of(make_table("ab" * 10, split=given_splits)).tolist() == given_splits


def test_validation_comes_from_the_training_cycles_if_the_sheet_names_none():
    splits = splits_of(make_table("ab" * 12, split=["test"] * 4 + ["train"] * 20))
    assert splits.tolist() == ["test"] * 4 + ["train"] * 18 + ["validation"] * 2


def test_a_split_column_that_cuts_a_group_is_refused():
    table = make_table("a" * 8, group=np.repeat([*"wxyz"], 2), split=["train", "test"] + [""] * 6)
    with pytest.raises(InputError, match="c0, c1"):
        split_cycles(table, SPLIT, LABELLED)


def test_too_few_cycles_are_refused():
    with pytest.raises(InputError, match="at least 3"):
        split_cycles(make_table("aabb"), SPLIT, LABELLED)


@pytest.mark.parametrize(("count", "tested"), [(11, [9]), (20, [18, 19])])
def test_the_latest_healthy_cycle_is_learned_unless_others_are_tested_with_it(count, tested):
    table = replace(make_table("a" * count), targets=())
    assert split_cycles(table, SPLIT, LABELLED).positions(table, "test").tolist() == tested
