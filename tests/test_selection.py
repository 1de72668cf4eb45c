from types import SimpleNamespace

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from geardiag.cycles.folds import k_folds
from geardiag.evaluation.selection import choose_best

from tables import make_table, training_data

FOLD_OF = np.arange(100) // 20


def entrant(errors, losses=0.5, extrapolates=True, pools=False):
    kind = SimpleNamespace(extrapolates=extrapolates, pools=pools)
    return SimpleNamespace(errors=errors, losses=np.broadcast_to(losses, 100), kind=kind)


def test_the_fewest_errors_win_and_a_tie_goes_to_the_trees():
    trees = entrant(0.1, extrapolates=False)
    assert choose_best({"linear": entrant(0.1), "trees": trees}, FOLD_OF) == "trees"
    assert choose_best({"linear": entrant(0.09), "trees": trees}, FOLD_OF) == "linear"


def test_a_mixture_yields_only_to_a_lead_that_holds_across_the_folds():
    def choose(errors, lead):
        return choose_best({"other": entrant(errors, 0.5 - lead), "mixture": entrant(0.1, pools=True)}, FOLD_OF)

    assert choose(0.05, 0.05 + 0.01 * FOLD_OF) == "other"
    assert choose(0.05, 0.5 * (FOLD_OF == 0)) == "mixture"
    assert choose(0.05, 0.003) == "mixture"
    assert choose(0.1, 0.3) == "mixture"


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
