"""The plant is a value: its files decide the cycle, the sensors and what scatters."""

import re

import numpy as np
import pytest

from geardiag.errors import InputError
from geardiag.plant.draws import draw_gear, generator
from geardiag.plant.fit import refit
from geardiag.plant.parameters import load_plant
from geardiag.plant.simulation import simulate_cycle
from geardiag.plant.travel import require_healthy_travel
from geardiag.plant.unseen import simulate_unseen


def test_two_gears_with_their_own_cycles_and_sensors_live_side_by_side(plant, folder, edit):
    edit("gear.toml", "duration = { value = 32", "duration = { value = 50")
    edit("gear.toml", "rate = { value = 100", "rate = { value = 40")
    edit("gear.toml", "down_time = { value = 16", "down_time = { value = 35")
    edit("gear.toml", "left_pressure = { value = 207", "left_pressure = { value = 414")
    other = load_plant(folder)
    cycle = simulate_cycle(other)
    assert (cycle.signals.shape, simulate_cycle(plant).signals.shape) == ((4, 2001), (4, 3201))
    assert (cycle.retraction_time, cycle.extension_time) == pytest.approx((7.5, 10.8), abs=0.03)
    noise = simulate_cycle(other, regime="field").signals[2:, :55].std(axis=1)
    assert noise == pytest.approx([2.07, 4.14], rel=0.25)
    assert simulate_unseen(other, "stuck_sensor", 2, seed=0).signals.shape == (2, 4, 2001)
    assert refit(folder)["spool_stuck"] == pytest.approx(35, abs=0.02)


def test_a_gear_file_without_cycle_or_sensors_has_the_papers(folder, edit):
    before = load_plant(folder)
    edit("gear.toml", "[valve]\n", '[valve]\nseizure_time = { value = 32, unit = "s", source = "assumed" }\n')
    text = (folder / "gear.toml").read_text(encoding="utf-8")
    (folder / "gear.toml").write_text(re.sub(r"(?s)\[cycle].*(?=\[selector])", "", text), encoding="utf-8")
    cycles = [simulate_cycle(each, regime="field").signals for each in (before, load_plant(folder))]
    assert np.array_equal(*cycles)


def test_any_parameter_scatters_by_a_share_or_over_a_range(folder, edit):
    edit("regimes.toml", "drag = 0.4", 'oil.density = 0.02, "cylinder.external_load" = [1, 3]')
    plant = load_plant(folder)
    gears = [draw_gear(plant, "field", {}, generator(n)) for n in range(500)]
    for name, ends in {"oil.density": (833, 867), "actuator.load": (1, 3), "leg.drag": (1.2, 1.2)}.items():
        drawn = [gear[name] for gear in gears]
        assert (min(drawn), max(drawn)) == pytest.approx(ends, abs=0.02 * (ends[1] - ends[0]))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("neutral_time = { value = 15", "neutral_time = { value = 8", "needs 7.5 s to retract.*lever.neutral_time"),
        ("duration = { value = 32", "duration = { value = 25", "needs 10.8 s to extend.*cycle.duration"),
        ("duration = { value = 32", "duration = { value = 27", "scatter of field.*cycle.duration"),
        ("mass = { value = 200", "mass = { value = 5000", "cannot retract"),
        ("[valve]", '[valve]\nseizure_time = { value = 15.5, unit = "s", source = "assumed" }', "seizes at 15.5 s"),
    ],
)
def test_a_healthy_gear_that_stalls_is_refused_with_the_cause(folder, edit, old, new, cause):
    edit("gear.toml", old, new)
    with pytest.raises(InputError, match=cause):
        require_healthy_travel(load_plant(folder), "field")
