import numpy as np

from geardiag.evaluation.selection import choose_best

from tables import make_table, training_data

ARCHITECTURES = {"net": "ResidualNet", "linear": "LinearDiscriminant"}
GROUPS = [f"g{n // 10}" for n in range(400)]


def choose(table, lead):
    data = training_data(table)
    groups = table.rows["group"].to_numpy()[data.validation_positions]
    return choose_best({"net": np.zeros(len(groups)), "linear": lead(groups)}, ARCHITECTURES, data)


def test_a_lead_in_one_group_does_not_displace_the_baseline_but_a_lead_in_all_does():
    table = make_table("ab" * 200, group=GROUPS)
    assert choose(table, lambda groups: 1.0 * (groups == groups[0])) == "linear"
    assert choose(table, lambda groups: np.full(len(groups), 0.01)) == "net"


def test_on_simulated_cycles_the_lowest_loss_wins():
    assert choose(make_table("ab" * 200, regime="field", group=GROUPS), lambda groups: np.eye(len(groups))[0]) == "net"
