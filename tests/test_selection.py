import numpy as np

from geardiag.evaluation.selection import choose_best

from tables import make_table, training_data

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
