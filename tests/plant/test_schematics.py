"""Gears that are written as schematics: reading them, their faults, and `geardiag circuit`."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from geardiag.cli.circuit import PACKAGED
from geardiag.errors import InputError
from geardiag.plant.gear_file import written_schematic
from geardiag.plant.parameters import load_plant
from geardiag.plant.simulation import simulate_cycle, simulate_set
from geardiag.plant.travel import require_healthy_travel
from geardiag.plant.unseen import simulate_unseen, unseen_kinds
from geardiag.plant.visibility import seen_by

from projects import Project

GEARS = [*PACKAGED.values(), *sorted((Path(__file__).parents[1] / "gears").glob("*.toml"))]
SIMPLE = PACKAGED["fixed_pump"].read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    """The simplest packaged gear, with some text replaced and some added."""
    file = tmp_path_factory.mktemp("gear") / "gear.toml"

    def load(old="", new="", added=""):
        assert old in SIMPLE
        file.write_text(SIMPLE.replace(old, new, 1) + added, encoding="utf-8")
        return load_plant(file)

    return load


@pytest.mark.parametrize("file", GEARS, ids=lambda file: file.stem)
def test_each_gear_travels_shows_all_its_faults_and_is_written_back_whole(file, tmp_path):
    plant = load_plant(file)
    require_healthy_travel(plant, "wear")
    assert seen_by(plant, "wear", None).regime("wear").diagnoses == tuple(plant.faults)
    assert np.isfinite(simulate_set(plant, "wear", 100, seed=0).signals).all()
    assert all(len(simulate_unseen(plant, kind, 1, seed=0).signals) for kind in unseen_kinds(plant, "field"))
    (tmp_path / "gear.toml").write_text(written_schematic(plant.schematic, plant.nominal, str), encoding="utf-8")
    again = simulate_cycle(load_plant(tmp_path))
    assert again.retraction_time == approx(simulate_cycle(plant).retraction_time, abs=0.01)


def test_a_file_may_leave_out_every_value_and_its_commands(tmp_path):
    bare = [line.split(",")[0] + " }" if "," in line and "type" in line else line for line in SIMPLE.splitlines()]
    (tmp_path / "gear.toml").write_text("\n".join(line for line in bare if not line.startswith("commands")))
    cycle = simulate_cycle(load_plant(tmp_path))
    assert not cycle.late and 2 < cycle.retraction_time < 20


@settings(max_examples=10)
@given(st.sampled_from([("mm", 1), ("MM", 1), ("cm", 10), ("in", 25.4), ("inches", 25.4)]), st.floats(50, 60))
def test_any_unit_gives_the_same_gear(changed, unit, bore):
    assert changed('"56 mm"', f'"{bore / unit[1]}{unit[0]}"').nominal["actuator.bore"] == approx(bore)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("> filter >", "> filtre >", "plumbing: there is no part filtre. Did you mean filter"),
        ("> filter >", "> FILTER >", "filter is in none of the chains"),
        ("OUTLET > relief", "OUTLT > relief", "OUTLT is an open end"),
        ("relief > tank", "relief", "relief is an open end"),
        ("selector.T > tank", "", "selector.T is not connected"),
        ("selector.A", "selector", "selector needs one of its ports: selector.A"),
        ("actuator.rod", "actuator.rood", "Did you mean actuator.rod"),
        ('"check_valve"', '"checkvalve"', "check: there is no type checkvalve. Did you mean check_valve"),
        ("bore =", "boar =", "actuator.boar: there is no parameter boar"),
        ('"56 mm"', "56", 'actuator.bore: needs its unit, as in "56 mm"'),
        ('"56 mm"', '"56 bar"', "bar cannot be converted to mm"),
        ('"56 mm"', '"5,6 mm"', "with a decimal point and no comma"),
        ('"56 mm"', '"20 mm"', "actuator.rod: must be below actuator.bore"),
        ('"56 mm"', '"pump.speed"', "names pump.speed, which is no parameter in mm"),
        ('downlock = "up"', 'downlock = "door > 90 %"', "downlock: there is no cylinder door"),
        ('downlock = "up"', 'downlock = "down"', "never ends its retraction"),
        ('= "UP"', '= "UPP"', "up_pressure: there is no junction or cylinder UPP. Did you mean UP"),
        ("up at 2 s", "up after 2 s", "commands: must list up, down and neutral with their times"),
        ("up at 2 s", "up at 14 s", "commands: must be in the order of their times"),
        ("[sensors]", "[sensor]", "no heading sensor. Did you mean sensors"),
        ("filter = {", "oil = {", "oil: that name is taken"),
    ],
)
def test_a_mistake_is_refused_by_name(changed, old, new, message):
    with pytest.raises(InputError, match=f"gear.toml: .*{message}"):
        changed(old, new)


def test_a_file_amends_the_usual_faults_and_adds_its_own(changed):
    usual = changed().faults
    faults = changed(
        added="""[faults]
        pump_leak = { limit = "0.05 in" }
        up_restrictor_blocked = { limit = "0.8 x", inspect = "restrictor 32-31-07" }
        clogged_filter = { limit = "late" }
        selector_leak = false
        slow_motor = { parameter = "pump.speed", limit = "2800 rpm", worst = "0.3 x" }"""
    ).faults
    assert faults.keys() == usual.keys() - {"selector_leak"} | {"slow_motor"}
    assert faults["pump_leak"].limit == approx(1.27)
    assert faults["pump_leak"].worst / usual["pump_leak"].worst == approx(1.27 / usual["pump_leak"].limit)
    assert (faults["up_restrictor_blocked"].limit, faults["slow_motor"].worst) == approx((1.04, 1020))
    assert (faults["up_restrictor_blocked"].inspect, faults["slow_motor"].inspect) == (
        "restrictor 32-31-07",
        "the pump",
    )
    assert faults["clogged_filter"].limit > 3 * usual["clogged_filter"].limit
    assert not any(fault.is_past_limit(size) for fault in faults.values() for size in fault.healthy)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("pump_leek = false", "Did you mean pump_leak"),
        (
            'up_restrictor_blocked = { limit = "2 mm" }',
            "limit must lie between the healthy value, 1.3 mm, and the worst",
        ),
        ('slow = { parameter = "pump.sped", limit = "0.8 x", worst = "0.5 x" }', "Did you mean pump.speed"),
        ('slow = { parameter = "pump.speed" }', "needs a limit and a worst"),
        ('pump_leak = { limit = "3 bar" }', "limit: bar cannot be converted to mm"),
    ],
)
def test_a_bad_fault_is_refused_by_name(changed, entry, message):
    with pytest.raises(InputError, match=message):
        changed(added=f"[faults]\n{entry}")


def test_a_tied_value_follows_its_leader_into_a_fault(changed):
    plant = changed('"1.4 mm"', '"up_restrictor.diameter"')
    assert "down_restrictor_blocked" not in plant.faults
    tied = simulate_cycle(plant, {"up_restrictor_blocked": 1.0})
    apart = simulate_cycle(changed(), {"up_restrictor_blocked": 1.0, "down_restrictor_blocked": 1.0})
    assert tied.retraction_time == approx(apart.retraction_time)


def test_a_fault_that_the_sensors_cannot_show_is_left_out(changed):
    plant = changed()
    assert "accumulator_precharge_lost" in seen_by(plant, "wear", ["system_pressure"]).faults_in("wear")
    assert "accumulator_precharge_lost" not in seen_by(plant, "wear", ["displacement"]).faults_in("wear")
    with pytest.raises(InputError, match="no sensor left_pressure"):
        seen_by(plant, "wear", ["left_pressure"])


def test_the_command_prints_a_schematic_then_checks_and_draws_it_and_spares_a_users_picture(tmp_path):
    project = Project(tmp_path)
    (tmp_path / "mine.toml").write_text(project.run("geardiag", "circuit", "power_pack").stdout, encoding="utf-8")
    for _ in range(2):
        assert "up_shuttle_leak" in project.run("geardiag", "circuit", "mine.toml").stdout
    assert (tmp_path / "mine.png").read_bytes().startswith(b"\x89PNG")
    (tmp_path / "mine.png").write_text("a photograph")
    assert "would overwrite" in project.run("geardiag", "circuit", "mine.toml", status=2).stderr
    assert "transport" in project.run("geardiag", "circuit", "airbus", status=2).stderr
