from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, ttest_1samp

from geardiag.evaluation.scores import score
from geardiag.evaluation.shares import Share, mean_ratio
from geardiag.inference.answers import decode, gravest_verdicts, softmax
from geardiag.inference.condition import condition_probabilities
from geardiag.inference.task import Target
from geardiag.inference.window import Window
from geardiag.models.calibration import calibrate

from answers import judged

CONDITION = Target("condition", ("normal", "leak", "air"), "normal")
THROTTLE = Target("throttle", unit="mm", best=3, worst=1, limit=2)
PUMP = Target("pump", best=0, worst=5, limit=1.5, hides_others_beyond=3)


def test_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (20_000, 3))
    labels = (softmax(logits).cumsum(axis=1) < rng.random((20_000, 1))).sum(axis=1, keepdims=True)
    calibration = calibrate(4 * logits, labels, [CONDITION])
    assert calibration["condition"] == pytest.approx(4, rel=0.05)
    errors = [
        score(*judged(4 * logits, labels, [CONDITION], each)).targets["condition"].calibration_error
        for each in (calibration, {"condition": 1})
    ]
    assert errors[0] < 0.015 < 0.1 < errors[1]


def test_a_few_cycles_without_an_error_do_not_justify_certainty():
    outputs, labels = 500 * np.eye(3)[[0, 1, 2] * 3], np.array([[0], [1], [2]] * 3)
    (answers,) = decode(outputs, [CONDITION], calibrate(outputs, labels, [CONDITION]))
    assert answers.probabilities.max() == pytest.approx(10 / 11, abs=0.01)  # Laplace's rule of succession


def test_many_cycles_without_an_error_leave_doubt_about_the_narrowest_calls():
    labels = np.arange(1200)[:, None] % 3
    outputs = np.eye(3)[labels[:, 0]] * np.linspace(2, 60, 1200)[:, None]
    (answers,) = decode(outputs, [CONDITION], calibrate(outputs, labels, [CONDITION]))
    assert answers.probabilities[0].max() < 0.99 < answers.probabilities[-1].max()


def test_intervals_cover_90_percent_of_easy_and_of_hard_cycles():
    rng = np.random.default_rng(0)
    middle, spread = rng.uniform(0.4, 0.6, 20_000), np.tile([0.01, 0.08], 10_000)
    truth = rng.normal(middle, spread)[:, None]
    too_wide = 1.645 * spread + 0.02  # As after training under more noise than the cycles have
    outputs = np.column_stack([middle - too_wide, middle, middle + too_wide])
    (answers,) = decode(outputs[4000:], [THROTTLE], calibrate(outputs[:4000], truth[:4000], [THROTTLE]))
    covered = (answers.low <= truth[4000:, 0]) & (truth[4000:, 0] <= answers.high)
    assert [covered[::2].mean(), covered[1::2].mean()] == pytest.approx([0.9, 0.9], abs=0.03)


@pytest.mark.parametrize(
    ("throttle", "pump", "verdict"),
    [(0.2, 0.1, "ok"), (0.8, 0.1, "fault"), (0.45, 0.1, "undetermined"), (0.2, 0.9, "undetermined")],
)
def test_verdicts_follow_the_interval_and_a_gross_pump_leak_hides_the_rest(throttle, pump, verdict):
    outputs = np.array([[throttle - 0.1, throttle, throttle + 0.1, pump, pump, pump]])
    first, second = (each.to_json(0) for each in decode(outputs, [THROTTLE, PUMP], {"throttle": 0, "pump": 0}))
    assert (first["verdict"], first["value"]) == (verdict, pytest.approx(3 - 2 * throttle))
    assert first["interval"] == pytest.approx([first["value"] - 0.2, first["value"] + 0.2], abs=0.003)
    assert second["verdict"] == ("fault" if pump > 0.3 else "ok")


@given(st.floats(-5, 5), st.floats(0, 0.3), st.floats(-0.2, 1.5), st.booleans())
def test_an_open_ended_number_is_never_ok_at_its_worse_edge(estimate, margin, limit, rises):
    best, worst = (5, 20) if rises else (20, 5)
    target = Target("gap", best=best, worst=worst, limit=best + limit * (worst - best), open_ended=True)
    (answers,) = decode(np.full((1, 3), estimate), [target], {"gap": margin})
    if estimate >= 0.9:
        assert answers.verdicts[0] != "ok"
        assert answers.is_at_edge(0)
    elif 0.1 + margin < estimate < min(limit, 0.9) - margin - 1e-9:
        assert (answers.verdicts[0], answers.is_at_edge(0)) == ("ok", False)


@given(st.lists(st.tuples(st.floats(-0.2, 1.2), st.floats(0, 0.5), st.floats(0, 0.5)), min_size=3, max_size=3))
def test_the_condition_the_verdicts_and_the_status_never_contradict_each_other(estimates):
    condition = Target("condition", ("normal", "throttle", "pump"), "normal", parts=("throttle", "pump"))
    targets = [condition, THROTTLE, PUMP, Target("time", best=5, worst=15, limit=9, open_ended=True)]
    outputs = np.array(
        [[end for middle, below, above in estimates for end in (middle - below, middle, middle + above)]]
    )
    named, *numbers = answers = decode(outputs, targets, {"throttle": 0, "pump": 0, "time": 0})
    (status,), verdicts = gravest_verdicts(answers, 1), [each.verdicts[0] for each in numbers]
    past = [-1 if each.hidden[0] else each.middle[0] - each.target.to_wear(each.target.limit) for each in numbers[:2]]
    assert named.chosen[0] == (1 + np.argmax(past) if max(past) > 0 else 0)
    assert named.probabilities.sum() == pytest.approx(1)
    assert (status == "ok") == (verdicts == ["ok"] * 3)
    assert (status == "fault") == ("fault" in verdicts)
    assert named.chosen[0] == 0 or verdicts[named.chosen[0] - 1] != "ok"
    assert not numbers[2].hidden[0]


def test_a_part_whose_interval_ends_at_its_limit_has_a_chance_of_5_percent():
    chances = condition_probabilities(*np.array([[[-0.3, -0.9]], [[-0.1, -0.8]], [[0, -0.79]]]))
    assert chances[0] == pytest.approx([0.95, 0.05, 0])


def test_the_status_is_the_gravest_verdict():
    outputs = np.array(
        [[9, 0, 0, 0.1, 0.1, 0.1], [9, 0, 0, 0.4, 0.5, 0.6], [0, 9, 0, 0.4, 0.5, 0.6], [9, 0, 0, 0, 0, 0]]
    )
    calibration = {"condition": 1, "throttle": 0}
    for healthy, expected in (("normal", "ok undetermined fault"), (None, "known undetermined undetermined")):
        targets = [replace(CONDITION, healthy_class=healthy), THROTTLE]
        judgements, _ = judged(outputs, np.zeros((4, 2)), targets, calibration, unfamiliar=[3])
        assert judgements.statuses.tolist() == [*expected.split(), "unfamiliar"]


def test_class_scores_against_a_count_by_hand():
    outputs, labels = 9 * np.eye(3)[[0, 0, 0, 1, 2, 1]], [[0], [0], [1], [1], [2], [2]]
    scores = score(*judged(outputs, labels, [CONDITION], {"condition": 1})).targets["condition"]
    assert scores.confusion == [[2, 0, 0], [1, 1, 0], [0, 1, 1]]
    assert [scores.missed_faults.value, scores.recall["air"].value] == [0.25, 0.5]
    assert scores.precision["normal"].value == pytest.approx(2 / 3)


def test_a_cycle_that_gets_no_answer_is_never_right():
    labels = np.arange(10)[:, None] % 3
    scores = score(*judged(9 * np.eye(3)[labels[:, 0]], labels, [CONDITION], {"condition": 1}, [0, 1, 2], [3]))
    assert (scores.accuracy.hits, scores.classes["condition"].accuracy.hits, scores.best_guess.hits) == (6, 6, 9)
    assert [share.hits for _, share in scores.status] == [6, 0, 0, 3, 1]
    assert (scores.false_alarms.hits, scores.false_alarms.count) == (2, 4)


@given(st.integers(2, 30), st.floats(0, 1), st.integers(2, 50))
def test_groups_that_are_wholly_right_or_wrong_count_as_one_cycle_each(groups, share, size):
    right = np.arange(groups) < share * groups
    found = Share.of(right.repeat(size), np.arange(groups).repeat(size))
    assert found.groups == groups
    assert found.interval == pytest.approx(binomtest(int(right.sum()), groups).proportion_ci(), abs=0.03)


def test_the_jackknife_of_a_plain_mean_is_students_interval():
    values = np.random.default_rng(0).random(7)
    mean, margin = mean_ratio(values[:, None], np.ones((7, 1)))
    assert (mean - margin, mean + margin) == pytest.approx(ttest_1samp(values, 0).confidence_interval(0.98))


def test_180_cycles_cannot_tell_98_from_100_percent():
    assert Share.of(np.ones(180, bool)).interval[0] == pytest.approx(180 / (180 + 1.96**2), abs=1e-4)


@given(st.integers(60, 300))
def test_a_window_never_stretches_and_shows_where_a_cycle_ended(samples):
    window = Window.around(np.array([100, 150]), shift=0)
    framed = window.frame(np.arange(samples, dtype=np.float32)[None, None], np.array([samples]))[0]
    assert framed[0].tolist() == np.arange(150).clip(max=samples - 1).tolist()
    assert framed[1].sum() == min(samples, 150)
    assert (window.shortest, window.outlasts(samples)) == (90, samples > 165)
