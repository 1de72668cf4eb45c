"""Windows that share samples never lie on both sides of a split or a fold."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geardiag.cycles.folds import each_fold, k_folds
from geardiag.cycles.overlaps import FIRST_SAMPLE, with_overlaps
from geardiag.cycles.splits import NAMES, split_cycles
from geardiag.cycles.table import CycleTable
from geardiag.errors import InputError
from geardiag.inference.task import Channel, Target
from geardiag.settings.sorts import LABELLED

from tables import SPLIT, make_table, training_data

LENGTH = 100


def windows(step, count=60, seed=0, resolution=1e-6, is_shuffled=False):
    """Each of two classes is one recording. The column `start` is the truth, and is far apart between them."""
    rng = np.random.default_rng(seed)
    recording = (rng.normal(size=(2, 20_000)) / resolution).round() * resolution
    starts = np.concatenate([first + step * np.arange(count) for first in (0, 10_000)])
    starts = rng.permutation(starts) if is_shuffled else starts
    rows = pd.DataFrame({"id": starts.astype(str), "start": starts, "condition": np.where(starts < 10_000, "a", "b")})
    cycles, channels = [recording[:, start : start + LENGTH] for start in starts], [Channel("x"), Channel("y")]
    return with_overlaps(CycleTable.from_cycles(rows, cycles, channels, [Target("condition", ("a", "b"))], None))


def share_samples(table, these, those):
    starts = table.rows["start"].to_numpy()
    return (np.abs(starts[these, None] - starts[those]) < LENGTH).any()


@given(st.integers(10, 75), st.integers(0, 99), st.sampled_from([1e-6, 1.0]), st.booleans())
def test_no_split_and_no_fold_shares_a_sample_with_another(step, seed, resolution, is_shuffled):
    table = windows(step, seed=seed, resolution=resolution, is_shuffled=is_shuffled)
    splits = split_cycles(table, SPLIT, LABELLED)
    train, validation, test = (splits.positions(table, name) for name in NAMES)
    assert not any(share_samples(table, *pair) for pair in ((train, validation), (train, test), (validation, test)))
    assert (len(validation), len(test)) == (12, 12) and len(train) >= 96 - 4 * (LENGTH // step)
    assert split_cycles(table, SPLIT, LABELLED, earlier=splits).by_hash == splits.by_hash
    for others, own in each_fold(table.rows, k_folds(table, 5)):
        assert others.sum() >= 60 and not share_samples(table, others, own)


def test_cycles_that_only_touch_or_rest_alike_are_left_as_they_are():
    assert FIRST_SAMPLE not in windows(step=LENGTH).rows
    table = make_table("ab" * 10)
    signals = table.signals.copy()
    signals[:, :, :20] = signals[:, :, -20:] = 0
    assert FIRST_SAMPLE not in with_overlaps(replace(table, signals=signals)).rows


def test_a_split_column_that_scatters_the_windows_is_refused_with_the_cause():
    table = windows(step=5)
    table.rows["split"] = np.resize(["train", "train", "validation", "test"], len(table))
    with pytest.raises(InputError, match="share samples"):
        split_cycles(table, SPLIT, LABELLED)


def test_other_groups_make_another_training_even_if_the_splits_stay():
    given_splits = {"split": np.repeat(["train", "validation", "test"], [24, 6, 6])}
    plain, grouped = (make_table("ab" * 18, **given_splits, **more) for more in ({}, {"group": np.arange(36) // 6}))
    assert training_data(plain).train_positions.tolist() == training_data(grouped).train_positions.tolist()
    assert training_data(plain).description != training_data(grouped).description
