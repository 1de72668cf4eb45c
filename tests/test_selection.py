from types import SimpleNamespace

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from geardiag.cycles.folds import k_folds
from geardiag.evaluation.selection import best_model, slow_model_to_refit

from tables import make_table, training_data


def choose(choice=best_model, **models):
    """Each model is its errors out of fold, or None, and then its errors and loss on the validation cycles."""
    scores = {
        name: SimpleNamespace(
            out_of_fold=None if errors is None else SimpleNamespace(errors=errors, loss=errors),
            validation=SimpleNamespace(errors=validation, loss=validation),
            selection_loss=validation,
        )
        for name, (errors, validation) in models.items()
    }
    return choice(scores, {name: SimpleNamespace(extrapolates=name != "trees") for name in models})


def test_the_fewest_errors_out_of_fold_win_and_a_tie_goes_to_the_trees():
    assert choose(linear=(0.1, 0), trees=(0.1, 1), network=(None, 0)) == "trees"
    assert choose(linear=(0.09, 1), trees=(0.1, 0)) == "linear"
    assert choose(small=(None, 0.3), large=(None, 0.2)) == "large"


def test_only_a_slow_model_that_leads_the_validation_is_fitted_on_the_folds():
    assert choose(slow_model_to_refit, trees=(0.1, 0.2), small=(None, 0.3), large=(None, 0.1)) == "large"
    assert choose(slow_model_to_refit, trees=(0.1, 0.2), small=(None, 0.3)) is None
    assert choose(slow_model_to_refit, small=(None, 0.3)) == "small"


def test_folds_keep_units_whole_when_only_two_are_left():
    folds = training_data(make_table("ab" * 30, group=np.repeat([*"xyz"], 20))).known.folds
    assert [len(set(unit)) for unit in folds.reshape(2, 20)] == [1, 1]
    assert len(set(folds)) == 2


@given(st.integers(2, 7), st.integers(3, 12), st.integers(2, 6))
def test_each_class_is_spread_evenly_over_the_folds(classes, each, folds):
    table = make_table("abcdefg"[:classes] * each, group=range(classes * each))
    counts = pd.crosstab(table.rows["condition"], k_folds(table, folds))
    assert (counts.max(axis=1) - counts.min(axis=1)).max() <= 1
    assert counts.shape[1] == min(folds, len(table))
