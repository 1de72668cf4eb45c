from dataclasses import replace

import numpy as np
import pytest

from geardiag.errors import InputError
from geardiag.plant.simulation import simulate_cycle
from geardiag.plant.unseen import simulate_unseen, unseen_kinds
from geardiag.plant.unseen_faults import KINDS, SENSOR_KINDS

PRESSURES = ["system_pressure", "right_pressure", "left_pressure"]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in SENSOR_KINDS])
def test_a_hydraulic_fault_makes_the_nominal_gear_late_over_its_whole_range_or_never(plant, kind):
    *_, mild, severe = plant.unseen[kind]
    late = {simulate_cycle(plant, {kind: size}).late for size in np.linspace(mild, severe, 5)}
    assert late == {kind != "lost_precharge"}


@pytest.mark.parametrize("kind", KINDS)
def test_the_rest_of_the_gear_is_healthy(plant, kind):
    truth = simulate_unseen(plant, kind, 4, seed=0).truth
    assert set(truth["condition"]) == {kind}
    for name, fault in plant.faults_in("field").items():
        assert fault.healthy[0] <= truth[name].min() <= truth[name].max() <= fault.healthy[1]


@pytest.mark.parametrize("kind", SENSOR_KINDS)
def test_a_sensor_fault_spoils_just_the_channels_that_it_names(plant, kind):
    exact = replace(plant, regimes={"exact": replace(plant.regimes["ideal"], scatter={})})
    cycles = simulate_unseen(exact, kind, 20, seed=0, regime="exact")
    for signals, size, names in zip(cycles.signals, cycles.truth["magnitude"], cycles.truth["channel"], strict=True):
        expected = simulate_cycle(plant).signals
        rows = [1 + PRESSURES.index(name) for name in names.split("+")]
        if kind == "stuck_sensor":
            expected[rows, int(size * 100) :] = expected[rows[0], int(size * 100)]
        else:
            expected[rows] = expected[rows[::-1]] * {"dead_sensor": 0, "swapped_sensors": 1}.get(kind, size)
        np.testing.assert_allclose(signals, expected, rtol=1e-6, atol=1e-30)
    assert len(set(cycles.truth["channel"])) == 3


def test_a_misscaled_sensor_reads_high_or_low(plant):
    factors = simulate_unseen(plant, "misscaled_sensor", 20, seed=0).truth["magnitude"]
    assert 0.5 <= factors.min() < 1 < factors.max() <= 2
    assert np.maximum(factors, 1 / factors).min() >= 1.25


def test_an_unknown_kind_is_refused(plant):
    with pytest.raises(InputError, match=r"pump_leak.*clogged_filter"):
        simulate_unseen(plant, "pump_leak", 1, seed=0)


def test_what_a_regime_diagnoses_is_not_unseen_in_it(plant):
    assert set(KINDS) - set(unseen_kinds(plant, "service")) == {"clogged_filter", "binding_piston", "lost_precharge"}
