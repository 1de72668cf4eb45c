"""Trends from made-up answers, whose true course is known."""

import random
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geardiag.errors import InputError
from geardiag.inference.answers import NumberAnswers
from geardiag.models.calibration import bias_correction
from geardiag.reports.forecasts import unit_as_text

from fleets import DAY, LEAK, as_listed, followed, line, unit


def test_linear_wear_reaches_its_limit_when_the_line_does_whichever_way_it_wears():
    diagnoses = unit(0.1 * np.arange(76), 3 - np.arange(76) / 125, scatter=0.005)
    for target, today, left in (("leak", 7.5, 25), ("bore", 2.4, 50)):
        found = line(diagnoses, target)
        assert found["value"] == pytest.approx(today, 0.01)
        assert found["cycles_to_limit"] == pytest.approx(left, rel=0.1)
        assert found["interval"][0] < left < found["interval"][1]
        assert found["date_of_limit"] == (DAY + timedelta((75 + found["cycles_to_limit"]) / 2)).date().isoformat()


@pytest.mark.parametrize("course", [lambda t: t**2, lambda t: np.expm1(4 * t) / np.expm1(4)])
def test_accelerating_wear_is_foreseen_and_its_intervals_cover(course):
    found = [line(unit(10 * course(np.arange(91) / 120), seed=seed)) for seed in range(20)]
    assert np.median([abs(each["cycles_to_limit"] - 30) for each in found]) < 0.25 * 30
    assert sum(each["interval"][0] <= 30 <= each["interval"][1] for each in found) >= 17


@given(st.integers(8, 300), st.floats(0, 7), st.floats(0.002, 0.05), st.integers(0, 999))
def test_a_steady_part_has_no_cycles_to_its_limit(cycles, size, scatter, seed):
    found = line(unit(np.full(cycles, size), seed=seed, scatter=scatter))
    assert (found["status"], found["cycles_to_limit"], found["interval"]) == ("steady", None, None)


@given(st.randoms(use_true_random=False))
def test_the_order_of_the_rows_changes_nothing(shuffler):
    diagnoses = unit(0.2 * np.arange(30), date=[f"{1 + n // 2}.3.2026" for n in range(30)])
    assert line(as_listed(shuffler.sample(diagnoses, len(diagnoses)))) == line(diagnoses)


def test_without_dates_a_cycle_column_orders_the_rows_or_else_they_keep_their_order():
    numbered = unit(0.2 * np.arange(30), date=None, cycle=[str(n) for n in range(30)])
    assert line(as_listed(numbered[::-1])) == line(numbered)
    plain = unit(0.2 * np.arange(30), date=None)
    assert "order of the sheet's rows" in line(as_listed([*plain[15:], *plain[:15]]))["notes"][-1]
    with pytest.raises(InputError, match="newest may come first"):
        line(as_listed(plain[::-1]))


def test_stray_and_unfamiliar_cycles_count_as_use_and_move_nothing():
    leaks = 0.1 * np.arange(76)
    leaks[[10, 20, 30]], leaks[60:68] = 9.5, 0
    found = line(unit(leaks, unfamiliar=range(60, 68)))
    assert found["cycles_to_limit"] == pytest.approx(25, rel=0.2)
    assert "8 of its cycles" in found["notes"][-1]
    assert line(unit(np.ones(30), unfamiliar=range(27, 30)))["status"] == "unfamiliar"
    assert line(unit(np.ones(5), unfamiliar=range(5)))["value"] is None


def test_a_step_moves_the_level_and_not_the_pace():
    jumped = 4.0 * (np.arange(80) >= 60)
    steady, wearing, past = (line(unit(leaks)) for leaks in (1 + jumped, 0.05 * np.arange(80) + jumped, 7 + jumped))
    assert (steady["value"], steady["cycles_to_limit"]) == (pytest.approx(5, abs=0.2), None)
    assert steady["notes"] == ["It got suddenly worse at cycle 61."]
    assert wearing["cycles_to_limit"] == pytest.approx(41, rel=0.25)
    assert (past["status"], past["cycles_to_limit"]) == ("past_limit", 0)


@pytest.mark.parametrize(
    "marks",
    [
        None,
        ["no"] * 50 + ["Yes"] + [""] * 29,
        ["0"] * 50 + ["1"] * 30,
        ["2026-01-26"] * 80,
        [""] * 50 + ["Leak replaced"] + [""] * 29,
    ],
)
def test_a_repair_starts_the_history_again_however_it_is_marked(marks):
    found = line(unit(0.18 * (np.arange(80) % 50), repaired=marks, scatter=0.005))
    assert (found["cycles"], found["cycles_to_limit"]) == (pytest.approx(30, abs=1), pytest.approx(26.5, rel=0.15))


def test_a_repair_that_names_a_part_spares_the_others_and_a_short_history_says_so():
    diagnoses = unit(np.ones(40), 3 - np.arange(40) / 80, repaired=[""] * 37 + ["leak", "", ""])
    leak, bore = line(diagnoses), line(diagnoses, "bore")
    assert (leak["status"], leak["cycles_to_limit"], leak["value"]) == ("too_short", None, pytest.approx(1, abs=0.5))
    assert "too short" in leak["notes"][0]
    assert bore["cycles_to_limit"] == pytest.approx(41, rel=0.25)


def test_a_count_of_cycles_stands_for_those_that_were_not_recorded():
    found = line(unit(0.25 * np.arange(31), cycle_count=[str(1000 + 10 * n) for n in range(31)], scatter=0.005))
    assert found["cycles_to_limit"] == pytest.approx(100, rel=0.1)


def test_units_come_in_order_of_urgency_and_say_what_to_do():
    paces = {"steady": 0, "soon": 0.22, "past": 0.4, "later": 0.1, "sooner": 0.24}
    diagnoses = [each for name, pace in paces.items() for each in unit(pace * np.arange(40), name=name)]
    random.Random(0).shuffle(diagnoses)
    texts = [unit_as_text(trends) for trends in followed(diagnoses)]
    assert [text.splitlines()[0] for text in texts] == [
        "past: PAST LIMIT. Inspect leak.",
        "sooner: WARNING. Plan to inspect leak.",
        "soon: WARNING. Plan to inspect leak.",
        "later: WEARING. Watch leak.",
        "steady: STEADY. No wear shows in 40 cycles.",
    ]


def test_a_model_without_numbers_is_followed_by_its_anomaly_score():
    scores = 0.2 * np.exp(np.arange(61) / 80 * np.log(5) + np.random.default_rng(0).normal(0, 0.05, 61))
    found = line(unit(scores), "anomaly_score", SimpleNamespace(targets=(), bias_correction={}, parts=set()))
    assert (found["limit"], found["cycles_to_limit"]) == (1, pytest.approx(20, rel=0.3))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"date": ["2026-01-01", "", "2026-01-03"]}, "A/1.csv has no date"),
        ({"date": ["01/02/2026", "02/02/2026", "03/02/2026"]}, "day or the month first"),
        ({"date": ["2026-01-01", "soon", ""]}, "'soon' is not a date"),
        ({"cycle_count": ["1", "2", "many"]}, "cycle_count of A/2.csv"),
        ({"Unit": ["A", " ", "A"]}, "no unit for A/1.csv"),
    ],
)
def test_a_sheet_that_leaves_the_order_in_doubt_is_refused_with_the_cause(columns, cause):
    with pytest.raises(InputError, match=cause):
        followed(unit([1, 1, 1], **columns))


def test_the_bias_of_a_model_that_overlooks_faint_wear_is_learned():
    truth = np.random.default_rng(0).random(4000)
    estimate = np.where(truth < 0.4, truth**2 / 0.4, truth)
    answers = NumberAnswers.of(LEAK, estimate, estimate, estimate, np.zeros(4000, bool))
    estimates, excess = bias_correction([answers], truth[:, None])["leak"]
    assert np.interp([0.1, 0.7], estimates, excess) == pytest.approx([0.1, 0], abs=0.01)
