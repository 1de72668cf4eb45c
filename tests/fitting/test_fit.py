"""Whole fits, to a gear that the plant cannot match."""

import numpy as np
import pytest
from pytest import approx

from geardiag.fitting.drawings import Drawings
from geardiag.fitting.workflow import fit_plant
from geardiag.plant.mismatch import _warped

import rigs

GIVEN = {
    "cylinder.piston_diameter": 50,
    "cylinder.rod_diameter": 22,
    "throttle.right_diameter": 2.4,
    "throttle.left_diameter": 1.9,
}


def problems(table, **changes):
    outcome = fit_plant(Drawings(GIVEN | changes), table, refine=True, on_step=lambda *_: None)
    assert outcome.plant is None
    return " ".join(outcome.summary.problems)


def test_a_wrong_bore_is_named(read, cycles):
    assert "cylinder.piston_diameter near" in problems(read(cycles[:3]), **{"cylinder.piston_diameter": 70})


def test_swapped_sides_are_named(read, cycles):
    swapped = [cycle.set_axis(cycle.columns[[0, 1, 2, 4, 3]], axis=1) for cycle in cycles[:3]]
    assert "right_pressure and left_pressure swapped" in problems(read(swapped))


@pytest.fixture
def faulty(rig):
    return rigs.as_exported(rigs.record(rig, {"left_throttle_blocked": 1.4}, np.random.default_rng(1)), rig)


def test_a_faulty_cycle_among_the_fitted_is_named_with_its_fault(read, cycles, faulty):
    assert "0.csv does not look healthy: it shows left_throttle_blocked" in problems(read([faulty, *cycles]))


def test_one_that_is_held_out_is_named_too_but_stays_to_be_counted(read, cycles, faulty):
    outcome = fit_plant(Drawings(GIVEN), read([*cycles[:2], faulty]), refine=True, on_step=lambda *_: None)
    (doubt,) = outcome.summary.doubts
    assert outcome.plant and doubt.startswith("2.csv does not look healthy") and "counts as false" in doubt


def test_an_error_moves_with_its_landmark_and_keeps_its_shape_there():
    ours, theirs = np.array([2, 12, np.inf, 20]), np.array([3, 9, 14, 21])
    assert _warped(np.array([1.8, 2.3, 7, 11.9, 12.2, 20, 30]), ours, theirs) == approx([2.8, 3.3, 6, 8.9, 9.2, 21, 31])
