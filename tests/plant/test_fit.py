import shutil

import pytest

from geardiag.errors import InputError
from geardiag.plant.fit import refit
from geardiag.plant.parameters import PACKAGED, load_plant
from geardiag.plant.simulation import simulate_cycle


def contents(folder):
    return {file.name: file.read_text(encoding="utf-8") for file in folder.iterdir()}


def test_the_stored_numbers_are_what_the_fit_gives(plant, tmp_path):
    stored = {**plant.nominal, **{k: v.mild for k, v in plant.unseen.items()}}
    stored["pump_leak"] = plant.faults["pump_leak"].one_second_limit
    fitted = refit(shutil.copytree(PACKAGED, tmp_path / "plant"))
    assert load_plant(tmp_path / "plant").nominal == pytest.approx(plant.nominal, rel=1e-3)
    assert fitted == pytest.approx({name: stored[name] for name in fitted}, rel=1e-3)


def test_a_refit_restores_the_travel_times_of_a_changed_gear_and_keeps_the_comments(folder, edit):
    edit("gear.toml", "mass = { value = 200", "mass = { value = 320")
    before = contents(folder)
    assert simulate_cycle(load_plant(folder)).retraction_time > 7.7
    refit(folder)
    cycle = simulate_cycle(load_plant(folder))
    assert (cycle.retraction_time, cycle.extension_time) == pytest.approx((7.5, 10.8), abs=0.02)
    assert all(text.count("#") == before[name].count("#") for name, text in contents(folder).items())


def test_the_pump_leak_limit_is_where_the_gear_turns_late(plant):
    limit = plant.faults_in("field")["pump_leak"].limit
    assert simulate_cycle(plant, {"pump_leak": limit}).late
    assert not simulate_cycle(plant, {"pump_leak": limit - 0.002}).late


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("gear.toml", "value = 7.5", "value = 1", "No restrictors"),
        ("unseen.toml", "severe = 300", "severe = 4000", "slow_pump: it does not make the gear late"),
    ],
)
def test_an_impossible_fit_says_so_and_changes_nothing(folder, edit, file, old, new, message):
    edit(file, old, new)
    before = contents(folder)
    with pytest.raises(InputError, match=message):
        refit(folder)
    assert contents(folder) == before
