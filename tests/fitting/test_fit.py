"""Whole fits: to a rig that the plant cannot match, and to gears that are not quite as their files say."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import geardiag
from geardiag.cli.circuit import PACKAGED
from geardiag.fitting.workflow import fit_plant
from geardiag.plant.mismatch import _warped
from geardiag.plant.parameters import load_plant

DRAWINGS = """
cylinder.piston_diameter = { value = 50, unit = "mm" }
cylinder.rod_diameter = { value = 22, unit = "mm" }
throttle.right_diameter = { value = 2.4, unit = "mm" }
throttle.left_diameter = { value = 1.9, unit = "mm" }
"""
SIMPLE = PACKAGED["fixed_pump"].read_text(encoding="utf-8")


@pytest.fixture
def fit(read, gear):
    def outcome(text, cycles):
        gear.write_text(text, encoding="utf-8")
        return fit_plant(gear, read(cycles), refine=True, on_step=lambda *_: None)

    return outcome


@pytest.fixture
def recorded(tmp_path):
    """Cycles of a gear that has this file, each with its faults."""

    def cycles(text, faults):
        (tmp_path / "true.toml").write_text(f'{text}\n[cycle]\nrate = "25 Hz"', encoding="utf-8")
        plant = load_plant(tmp_path / "true.toml")
        usual = replace(plant.regimes["field"], cold=None, logging={})
        plant = replace(plant, regimes={"field": usual})
        return [geardiag.simulate(each, "field", seed, plant) for seed, each in enumerate(faults)]

    return cycles


def refusal(outcome):
    assert outcome.plant is None
    return " ".join(outcome.summary.problems)


def test_a_wrong_bore_is_named(fit, cycles):
    assert "cylinder.piston_diameter near" in refusal(fit(DRAWINGS.replace("50", "70"), cycles[:3]))


def test_swapped_sides_are_named(fit, cycles):
    swapped = [cycle.set_axis(cycle.columns[[0, 1, 2, 4, 3]], axis=1) for cycle in cycles[:3]]
    assert "right_pressure and left_pressure swapped" in refusal(fit(DRAWINGS, swapped))


def test_a_one_way_restrictor_that_is_drawn_two_way_is_named(fit, recorded):
    true = SIMPLE.replace('"1.3 mm"', '"1.3 mm", check_forward = "4 mm"')
    assert "up_restrictor" in refusal(fit(SIMPLE, recorded(true, [{}] * 3)))


def test_one_faulty_cycle_is_left_out_and_one_that_is_held_out_stays_to_be_counted(fit, recorded):
    blocked, leaking = {"up_restrictor_blocked": 1.0}, {"actuator_leak": 0.02}
    outcome = fit(SIMPLE, recorded(SIMPLE, [{}, {}, {}, {}, blocked, leaking]))
    assert (outcome.summary.left_out, outcome.summary.fitted_cycles) == (["4.csv"], 4)
    left_out, held_out = outcome.summary.doubts
    assert left_out.startswith(("4.csv is unlike the other", "4.csv does not look healthy: it shows up_restrictor_b"))
    assert held_out.startswith("5.csv") and "counts as false" in held_out


def test_a_limit_that_the_healthy_gear_is_past_is_refused(fit, recorded):
    outcome = fit(f'{SIMPLE}\n[manual]\nextension_time = "3 s"', recorded(SIMPLE, [{}] * 3))
    assert "past its limit of 4 s" in refusal(outcome)


@pytest.mark.parametrize("name", ["doors", "free_fall"])
def test_other_circuits_are_fitted_with_whatever_sensors_they_have(fit, recorded, tmp_path, name):
    text = (Path(__file__).parents[1] / f"gears/{name}.toml").read_text(encoding="utf-8")
    true = text.replace('"cylinder",', '"cylinder", viscous_friction = "12 kN s/m", tilt = "0.5 kN",')
    outcome = fit(text, recorded(true, [{}] * 3))
    assert outcome.plant and max(outcome.summary.errors.values()) < 0.02
    outcome.plant.write(tmp_path / "fitted")
    assert not geardiag.simulate(plant=tmp_path / "fitted").attrs["late"]


def test_an_error_moves_with_its_landmark_and_keeps_its_shape_there():
    ours, theirs = np.array([2, 12, np.inf, 20]), np.array([3, 9, 14, 21])
    assert _warped(np.array([1.8, 2.3, 7, 11.9, 12.2, 20, 30]), ours, theirs) == approx([2.8, 3.3, 6, 8.9, 9.2, 21, 31])
