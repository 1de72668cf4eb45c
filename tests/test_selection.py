import numpy as np

from geardiag.evaluation import selection
from geardiag.evaluation.cross_validation import out_of_fold
from geardiag.evaluation.selection import choose_best
from geardiag.models import kind_of
from geardiag.settings.sections import Baseline

from tables import SETTINGS, make_table, training_data

GROUPS = [f"g{n // 10}" for n in range(400)]


def choose(table, lead):
    data = training_data(table)
    groups = table.rows["group"].to_numpy()[data.validation_positions]
    return choose_best({"net": np.zeros(len(groups)), "linear": lead(groups)}, "linear", data)


def test_a_network_displaces_the_baseline_only_with_a_wide_or_a_consistent_lead():
    table = make_table("ab" * 200, group=GROUPS)
    assert choose(table, lambda groups: 0.1 * (groups == groups[0])) == "linear"
    assert choose(table, lambda groups: 3.0 * (groups == groups[0])) == "net"
    assert choose(table, lambda groups: np.full(len(groups), 0.02)) == "net"
    assert choose(table, lambda groups: np.full(len(groups), 0.003)) == "linear"


def test_baselines_are_ranked_on_whole_units_when_only_two_are_left(monkeypatch):
    data, folds = training_data(make_table("ab" * 30, group=np.repeat([*"xyz"], 20))), []

    def spy(*arguments):
        folds.append(arguments[-1])
        return out_of_fold(*arguments)

    monkeypatch.setattr(selection, "out_of_fold", spy)
    selection.best_baseline({"trees": kind_of(Baseline(architecture="ExtraTrees", segments=2), SETTINGS)}, data)
    assert [len(set(unit)) for unit in folds[0].reshape(2, 20)] == [1, 1]
    assert len(set(folds[0])) == 2
