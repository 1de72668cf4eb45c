import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geardiag.errors import InputError, SimulationError
from geardiag.plant.parameters import packaged_plant
from geardiag.plant.simulation import simulate_cycle, simulate_set


def test_with_no_regime_the_gear_is_nominal_and_its_sensors_exact(plant):
    cycle = simulate_cycle(plant)
    assert (cycle.signals.shape, cycle.signals.dtype) == ((4, 3201), np.float32)
    assert cycle.signals[:, 0].tolist() == [0, 152, 0, 0]
    assert list(cycle.magnitudes.values())[:5] == [0.1, 3, 2.2, 0, 0]
    assert (cycle.late, cycle.stalled) == (False, False)
    assert np.array_equal(cycle.signals, simulate_cycle(plant, seed=5).signals)


def test_the_papers_pump_leak_stalls_the_gear(plant):
    cycle = simulate_cycle(plant, {"pump_leak": 3})
    assert (cycle.retraction_time, cycle.extension_time) == (math.inf, math.inf)
    assert (cycle.late, cycle.stalled) == (True, True)


def test_a_spool_stuck_up_retracts_the_gear_but_never_extends_it(plant):
    cycle = simulate_cycle(plant, {"spool_stuck": 10})
    assert (cycle.retraction_time, cycle.extension_time) == (pytest.approx(7.5, abs=0.1), math.inf)


def test_any_number_of_workers_gives_the_same_bytes_and_a_larger_set_extends_a_smaller(plant):
    small = simulate_set(plant, "field", 12, seed=4, workers=1)
    large = simulate_set(plant, "field", 18, seed=4, workers=3)
    assert small.signals.tobytes() == large.signals[:12].tobytes()
    assert all(np.array_equal(values, large.truth[key][:12]) for key, values in small.truth.items())
    assert small.truth["condition"].tolist() == ["normal", *plant.faults_in("field")] * 2


def test_seeds_share_no_cycle(plant):
    cycles = [signals for seed in (0, 1) for signals in simulate_set(plant, "field", 7, seed).signals]
    cycles.append(simulate_cycle(plant, regime="field", seed=0).signals)
    assert len({signals[0, 0] for signals in cycles}) == 15


def test_with_several_faults_the_condition_is_the_one_furthest_past_its_limit(plant):
    finished = []
    truth = simulate_set(plant, "wear", 5, seed=0, on_progress=finished.append).truth
    assert list(truth) == ["condition", *plant.faults, "retraction_time", "extension_time", "stalled", "late"]
    assert sum(finished) == 5
    for left, condition in ((1.7, "left_throttle_blocked"), (1.8, "actuator_leak")):
        imposed = {"actuator_leak": 0.02, "left_throttle_blocked": left}
        assert simulate_set(plant, "wide", 1, seed=0, impose=imposed).truth["condition"] == [condition]


@pytest.mark.parametrize(("leak", "condition"), [(0.02, "actuator_leak"), (0.001, "normal")])
def test_imposed_faults_replace_the_drawn_ones(plant, leak, condition):
    truth = simulate_set(plant, "field", 6, seed=0, impose={"actuator_leak": leak}).truth
    assert set(truth["actuator_leak"]) == {leak}
    assert set(truth["condition"]) == {condition}
    assert truth["air_in_oil"].max() <= 2


def test_a_cycle_that_fails_to_integrate_names_its_parameters(plant):
    broken = replace(plant, nominal={**plant.nominal, "selector.frequency": 1e308})
    with pytest.raises(SimulationError, match=r"gave up after .* pump\.speed = \d+.* rev/min"):
        simulate_set(broken, "field", 50, seed=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"faults": {"leak": 1}}, "Unknown fault 'leak'.*pump_leak"),
        ({"faults": {"pump_leak": -1}}, "pump_leak must be a number at least 0 and at most 20 mm, not -1"),
        ({"faults": {"air_in_oil": math.nan}}, "air_in_oil must be"),
        ({"regime": "feld"}, "Unknown regime 'feld'.*field"),
        ({"seed": -1}, "seed must be at least 0"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(plant, arguments, message):
    with pytest.raises(InputError, match=message):
        simulate_cycle(plant, **arguments)


@pytest.mark.parametrize("arguments", [{"count": 0}, {"count": 1, "workers": 0}])
def test_a_set_needs_cycles_and_workers(plant, arguments):
    with pytest.raises(InputError, match="at least 1"):
        simulate_set(plant, "field", seed=0, **arguments)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.dictionaries(st.sampled_from(list(packaged_plant().fault_parameters)), st.floats(0, 1), min_size=1, max_size=3)
)
def test_every_accepted_magnitude_integrates_and_keeps_the_piston_in_its_cylinder(plant, shares):
    most = {
        name: min(plant.schematic.parameters[each].quantity.most, 200) for name, each in plant.fault_parameters.items()
    }
    faults = {name: share * most[name] for name, share in shares.items() if share or name != "pump_set_low"}
    signals = simulate_cycle(plant, faults).signals
    assert np.isfinite(signals).all()
    assert -0.003 < signals[0].min() <= signals[0].max() < 0.279
