"""The paper's gear as a schematic, and as the files of release 0.2.0, against the cycles of that release."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from geardiag.plant.commands import commands, read_commands, written_commands
from geardiag.plant.parameters import load_plant
from geardiag.plant.quantities import NEVER
from geardiag.plant.sensors import sensed
from geardiag.plant.simulation import simulate_cycle
from geardiag.plant.trajectory import trajectory, travel_times

STORED = Path(__file__).parents[1] / "stored/plant-0.2.0.npz"
POSITION, SYSTEM, RIGHT, LEFT = range(4)


@pytest.fixture
def with_entries(folder):
    """The signals of the release's gear, with these entries of its gear.toml added or changed."""

    def signals(**entries):
        document = tomlkit.parse(original)
        for name, text in entries.items():
            (heading, key), (value, unit) = name.split("_", 1), text.split(" ", 1)
            document.setdefault(heading, {})[key] = {"value": float(value), "unit": unit, "source": "given"}
        (folder / "gear.toml").write_text(tomlkit.dumps(document))
        return simulate_cycle(load_plant(folder)).signals

    original = (folder / "gear.toml").read_text(encoding="utf-8")
    return signals


@pytest.mark.parametrize("regime", ["ideal", "field", "wear", "wide"])
def test_a_seed_gives_the_cycle_that_it_gave_in_the_release(plant, folder, regime):
    with np.load(STORED) as stored:
        signals, (faults, times) = stored[regime].astype(float), json.loads(str(stored[f"{regime} truth"]))
    for each in (plant, load_plant(folder)):
        cycle = simulate_cycle(each, faults, regime, seed=1)
        assert np.sqrt((((cycle.signals - signals) / plant.full_scale) ** 2).mean(axis=1)).max() < 0.005
        assert {name: cycle.truth[name] for name in times} == approx(times, rel=0.002)


def test_the_releases_files_keep_their_five_faults(folder):
    assert len(load_plant(folder).faults_in("wide")) == 5


def test_nominal_gear_keeps_the_manuals_times(plant):
    assert travel_times(plant.schematic, plant.nominal) == approx((7.5, 10.8), abs=0.02)


def test_the_falling_leg_does_not_cavitate_the_cylinder(plant):
    assert simulate_cycle(plant).signals[RIGHT, 1650:2600].min() > 100


def test_the_uplock_holds_the_leg_after_the_pressure_has_leaked_away(with_entries):
    signals = with_entries(cylinder_leakage="0.05 L/min/bar", selector_down_time="30 s")[:, 2900]
    assert (signals[LEFT], signals[POSITION]) == (approx(signals[RIGHT], abs=1), approx(0.2761, abs=5e-4))


def test_the_leg_waits_for_the_unlock_actuator(with_entries):
    assert with_entries(unlock_load="20 kN")[POSITION].max() < 1e-4


def test_what_other_rigs_add_still_acts(with_entries):
    assert with_entries(tank_pressure="30 bar")[[LEFT, RIGHT], [0, 1400]] == approx(30, rel=1e-3)
    assert with_entries(supply_run_up="10 s")[SYSTEM, 0] == approx(205 / (1 + 0.005 * 10 / 25), 1e-4)
    assert with_entries(selector_lead_time="10 s")[[RIGHT, LEFT], 0] == approx([204.6, 0], abs=0.3)
    assert with_entries(unlock_bypass="100 %")[LEFT, 215] > 175 > 25 > with_entries()[LEFT, 215]
    assert with_entries(valve_neutral_opening="20 %")[LEFT, 1590] < 25
    slow = {"unlock_port_diameter": "0.5 mm", "cylinder_leakage": "0.004 L/min/bar"}
    assert with_entries(unlock_vent="100 %", **slow)[RIGHT, 1630] < 25 < 100 < with_entries(**slow)[RIGHT, 1612]
    usual, with_hose = (with_entries(**each)[:, 600] for each in ({}, {"hose_left_diameter": "2.2 mm"}))
    assert with_hose[SYSTEM] - with_hose[LEFT] == approx(1.8 * (usual[SYSTEM] - usual[LEFT]), rel=0.08)
    snubbed = np.diff(with_entries(snubber_length="30 mm", snubber_strength="1 1")[POSITION, 300:1500])
    assert snubbed[snubbed > 1e-5][-8] == approx(snubbed[300] / 2, rel=0.12)


def test_sensors_lag_and_have_their_own_gain_and_zero(plant):
    step = np.tile(np.arange(50) > 0, (4, 1)).astype(float)
    changes = {"cycle.sensor_lag": 0.1, "displacement.gain": -1, "displacement.zero": 3}
    assert sensed(plant.schematic, plant.nominal | changes, step)[0] == approx(2 + np.exp(-np.arange(50) / 10))


def with_commands(plant, written):
    never = {f"lever.{name}_time": NEVER for name in ("up", "neutral", "down")}
    return plant.nominal | never | read_commands(written)


@pytest.mark.parametrize(
    ("written", "times"),
    [
        (["UP at 18 s"], (7.5, math.nan)),
        (["down at 2 s"], (math.nan, 10.8)),
        (["up", "off at 1 s", "down at 2000 ms", "up at 18 s"], (7.5, 10.8)),
    ],
)
def test_a_cycle_may_hold_either_stroke_or_both_in_either_order(plant, written, times):
    values = with_commands(plant, written)
    assert travel_times(plant.schematic, values) == approx(times, abs=0.05, nan_ok=True)
    assert with_commands(plant, written_commands(values)) == values


def test_a_pump_may_begin_to_leak_after_it_has_raised_the_gear(plant):
    leaking = with_commands(plant, ["up at -15 s", "down at 2 s"]) | {"pump.leak": 5}
    starts = [trajectory(plant.schematic, leaking | {"cycle.leak_age": age}).signals[:, 0] for age in (NEVER, 5)]
    assert [start[POSITION] for start in starts] == approx([0, 0.2761], abs=0.03)
    assert starts[1][SYSTEM] == approx(starts[0][SYSTEM], rel=0.1)


@given(st.lists(st.floats(0.01, 40) | st.just(NEVER), min_size=4, max_size=4), st.floats(-30, 30), st.floats(0, 20))
def test_commands_never_go_back_in_time(plant, times, release, lead):
    names = [f"lever.{name}_time" for name in ("up", "neutral", "down", "rest", "release", "lead")]
    values = plant.nominal | dict(zip(names, [min(times[0], 31), *times[1:], release, lead], strict=True))
    moments = [time for time, _ in commands(values)]
    assert moments == sorted(moments)
