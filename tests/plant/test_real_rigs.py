"""What real rigs have and the paper's gear lacks, each against its closed form."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.integrate import quad

from geardiag.errors import InputError
from geardiag.plant import components as law
from geardiag.plant.circuit import LEFT, POSITION, RIGHT, SPEED, SYSTEM, gear_record
from geardiag.plant.draws import draw_gear, generator
from geardiag.plant.parameters import load_plant
from geardiag.plant.quantities import EXTRAS, NEVER
from geardiag.plant.selector import commands
from geardiag.plant.sensors import sensed
from geardiag.plant.trajectory import trajectory, travel_times

BORE = np.pi / 4 * 0.069596**2
ANNULUS = BORE - np.pi / 4 * 0.030099**2
LEFT_VOLUME = 0.3e-3 + BORE * 0.2761  # With the gear up
LONG_NEUTRAL = {"oil.air_content": 0, "selector.down_time": 31}


def test_all_are_off_in_the_packaged_regimes(plant):
    for regime in plant.regimes:
        gear = draw_gear(plant, regime, {}, generator(0))
        assert not any(gear[name] for name in EXTRAS)


def test_oil_leaves_the_cylinder_against_the_return_lines_pressure(plant):
    states = trajectory(plant.nominal | {"tank.pressure": 30})
    assert states[[0, 0, 1400, -1], [LEFT, RIGHT, RIGHT, LEFT]] == approx(30e5, rel=1e-3)
    area = ((np.pi / 4 * 1.007e-3**2) ** -2 + (np.pi / 4 * 3e-3**2) ** -2) ** -0.5
    assert ANNULUS * states[600, SPEED] == approx(0.7 * area * np.sqrt(2 * (states[600, RIGHT] - 30e5) / 850), rel=0.01)


@pytest.mark.parametrize("compliance", [0, 0.2])
def test_trapped_pressure_leaks_away_with_the_time_constant_of_the_oil_and_its_hose(plant, compliance):
    changes = LONG_NEUTRAL | {"hose.compliance": compliance, "valve.leakage": 0.001, "cylinder.stop_stiffness": 1e5}
    left = trajectory(plant.nominal | changes | {"leg.mass": 20})[[1600, 1900], LEFT]
    capacitance = LEFT_VOLUME / 1.7e9 + compliance * 1e-11
    assert np.log(left[0] / left[1]) == approx(3 * (0.001 / 6e9) / capacitance, rel=0.03)


def test_a_hose_and_its_throttle_lose_as_much_as_two_orifices_in_a_row(plant):
    state = trajectory(plant.nominal | {"hose.left_diameter": 2, "restrictor.check_diameter": 20})[600]
    drop = 850 / 2 * (BORE * state[SPEED] / (0.7 * np.pi / 4)) ** 2 * (2.2e-3**-4 + 2e-3**-4)
    assert state[SYSTEM] - state[LEFT] == approx(drop, rel=0.02)


def test_a_valve_that_leaks_both_ways_divides_the_supplys_pressure(plant):
    states = trajectory(plant.nominal | LONG_NEUTRAL | {"valve.leakage": 0.006, "valve.supply_leakage": 0.002})
    assert states[3000, [LEFT, RIGHT]] == approx(states[3000, SYSTEM] / 4, rel=1e-2)


def test_stiction_adds_to_friction_at_a_creep_and_is_gone_at_speed(plant):
    gear = gear_record(plant.nominal | {"cylinder.stiction": 3, "cylinder.viscous_friction": 0})
    assert law.friction(gear, -0.005) == approx(-(1e3 + 3e3 / math.e) * math.tanh(5))
    assert law.friction(gear, 0.03) == approx(1e3)


def test_stiction_holds_a_piston_that_would_otherwise_slide(plant):
    weak = plant.nominal | {"cylinder.friction": 55, "leg.mass": 1, "leg.drag": 0}  # The piston stalls at 78 kN.
    assert trajectory(weak)[1400, POSITION] > 0.1
    assert trajectory(weak | {"cylinder.stiction": 150})[1400, POSITION] < 12 * law.SLIDING_SPEED * np.arctanh(78 / 205)


def test_a_snubber_slows_the_end_of_each_stroke_by_its_strength(plant):
    free = plant.nominal | {"throttle.left_diameter": 20, "throttle.right_diameter": 20, "oil.viscosity": 1}
    states = trajectory(free | {"snubber.length": 30, "snubber.strength": 1})
    for start, end, outlet, area, diameter in ((200, 0.2761, RIGHT, ANNULUS, 1.007), (1600, 0, LEFT, BORE, 0.9246)):
        stroke = states[start:]
        for gap, share in ((0.05, 1), (0.015, 1 / 1.5), (0.002, 1 / 2)):
            state = stroke[np.argmax(np.abs(stroke[:, POSITION] - end) < gap)]
            unsnubbed = 0.7 * np.pi / 4 * (diameter / 1e3) ** 2 * np.sqrt(2 * state[outlet] / 850) / area
            assert abs(state[SPEED]) == approx(share * unsnubbed, rel=0.03)


def test_a_pump_that_has_run_up_starts_the_cycle_where_its_flow_meets_its_slip(plant):
    assert trajectory(plant.nominal | {"supply.run_up": 10})[0, SYSTEM] == approx(205e5 / (1 + 0.005 * 10 / 25), 1e-4)


def test_a_selector_that_was_held_down_starts_the_cycle_with_the_rod_side_charged(plant):
    start = trajectory(plant.nominal | {"selector.lead_time": 10})[0]
    assert start[[RIGHT, LEFT, POSITION]] == approx([start[SYSTEM], 0, 0], abs=1e-3 * start[SYSTEM])


@pytest.mark.parametrize(
    ("change", "sample", "chamber", "usual", "changed"),
    [
        ({"unlock.bypass": 100}, 215, LEFT, 0, 200),  # While the lock is still closed
        ({"unlock.vent": 100, "unlock.port_diameter": 0.5, "cylinder.leakage": 0.004}, 1612, RIGHT, 140, 0),
        ({"valve.neutral_opening": 20}, 1590, LEFT, 200, 0),
    ],
)
def test_other_layouts_feed_or_vent_a_chamber_that_ours_shuts_off(plant, change, sample, chamber, usual, changed):
    layout = next(iter(change))
    pressures = [trajectory(plant.nominal | change | own)[sample, chamber] / 1e5 for own in ({layout: 0}, {})]
    assert pressures == approx([usual, changed], abs=25)


@given(st.floats(-20, 20), st.floats(-20, 20), st.floats(-20, 20))
def test_a_linkage_reshapes_the_load_and_does_no_work_over_the_stroke(plant, tilt, bow, twist):
    gear = gear_record(plant.nominal | {"linkage.tilt": tilt, "linkage.bow": bow, "linkage.twist": twist})
    assert law.linkage_load(gear, 0.2761) == approx(1e3 * (tilt + bow + twist), abs=1e-6)
    assert quad(lambda x: law.linkage_load(gear, x), 0, 0.2761)[0] == approx(0, abs=1e-6)


def test_sensors_lag_and_have_their_own_gain_and_zero(plant):
    step = np.tile(np.arange(50) > 0, (4, 1)).astype(float)
    changes = {"sensors.lag": 0.1, "gain.displacement": -1, "zero.displacement": 3}
    assert sensed(plant.nominal | changes, step)[0] == approx(2 + np.exp(-np.arange(50) / 10))


def test_a_cycle_may_hold_either_stroke_or_both_in_either_order(plant):
    never = dict.fromkeys(("selector.up_time", "selector.neutral_time", "selector.down_time"), NEVER)
    down, up = {"selector.down_time": 2, "selector.lead_time": 15}, {"selector.up_time": 18}
    for change, times in ((up, (7.5, math.nan)), (down, (math.nan, 10.8)), (down | up, (7.5, 10.8))):
        assert travel_times(plant.nominal | never | change) == approx(times, abs=0.05, nan_ok=True)


def test_a_pump_may_begin_to_leak_after_it_has_raised_the_gear(plant):
    leaking = {"selector.up_time": NEVER, "selector.lead_time": 15, "pump.bypass_diameter": 5}
    starts = [trajectory(plant.nominal | leaking | {"pump.leak_age": age})[0] for age in (NEVER, 5)]
    assert [start[POSITION] for start in starts] == approx([0, 0.2761], abs=0.03)
    assert starts[1][SYSTEM] == approx(starts[0][SYSTEM], rel=0.1)


@given(st.lists(st.floats(0.01, 40) | st.just(NEVER), min_size=4, max_size=4), st.floats(-30, 30), st.floats(0, 20))
def test_commands_never_go_back_in_time(plant, times, release, lead):
    names = [f"selector.{name}_time" for name in ("up", "neutral", "down", "rest", "release", "lead")]
    values = plant.nominal | dict(zip(names, [min(times[0], 31), *times[1:], release, lead], strict=True))
    moments = [time for time, _ in commands(values)]
    assert moments == sorted(moments)


def test_a_cycle_that_starts_with_an_extension_must_raise_the_gear_first(folder, edit):
    edit("gear.toml", 'up_time = { value = 2, unit = "s", source = "assumed" }', "")
    with pytest.raises(InputError, match="lead_time: must give the gear time to retract"):
        load_plant(folder)
