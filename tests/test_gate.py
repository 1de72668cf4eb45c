"""The gate's checks, on answers that are written out here."""

from dataclasses import replace

import numpy as np
import pytest

from geardiag.evaluation.gate import across_groups, against_champion, against_floors, against_guessing
from geardiag.evaluation.judged import Judged
from geardiag.evaluation.truth import Truth
from geardiag.inference.task import Target
from geardiag.settings.sections import Promotion

from answers import judged

CONDITION = Target("condition", ("normal", "leak"), "normal")
GAP = Target("gap", unit="um", best=0, worst=10, limit=5)
TRUTH = np.arange(100) % 2
GAPS = np.linspace(0, 10, 100)
NO_FLOORS = Promotion(min_cycles=1, min_accuracy=None, min_recall=None, max_missed_faults=None)


def classes(wrong=(), truth=TRUTH, **kinds):
    chosen = np.where(np.isin(np.arange(len(truth)), wrong), 1 - truth, truth)
    return Judged(*judged(9 * np.eye(2)[chosen], truth[:, None], [CONDITION], {"condition": 1}, **kinds))


def number(error, margin=0.0, target=GAP, truth=GAPS, **kinds):
    """Each estimate is `error` nearer to the middle, in the target's unit."""
    outputs = np.tile(target.to_wear(truth - error * np.sign(truth - 5.01))[:, None], 3)
    calibration = {target.name: margin / abs(target.worst - target.best)}
    return Judged(*judged(outputs, target.to_wear(truth)[:, None], [target], calibration, **kinds))


def both(one, other):
    judgements = replace(one.judgements, answers=[*one.judgements.answers, *other.judgements.answers])
    return Judged(judgements, Truth(one.truth.labels | other.truth.labels, one.truth.groups))


def healthy(unfamiliar):
    return Judged(*judged(np.empty((100, 0)), np.empty((100, 0)), [], {}, unfamiliar))


def alone(answers, floors):
    return [*against_floors(answers, floors), *against_guessing(answers), *across_groups(answers)]


def failed(checks):
    return [check.name for check in checks if not check.passed]


@pytest.mark.parametrize(
    ("wrong", "floors", "expected"),
    [
        ([], {"min_accuracy": 1, "min_recall": 1, "max_missed_faults": 0}, []),
        ([0, 2], {"min_accuracy": 0.98, "max_missed_faults": 0}, []),
        ([0, 2, 4], {"min_accuracy": 0.98}, ["accuracy"]),
        ([1, 3, 5], {"min_recall": 0.95}, ["recall of leak"]),
        ([1], {"max_missed_faults": 0.01}, ["missed faults"]),
        (range(38), {}, []),  # Guessing passes 61.65% once in a hundred tries.
        (range(39), {}, ["mean recall, against guessing"]),
    ],
)
def test_floors_for_a_class(wrong, floors, expected):
    checks = alone(classes(wrong), NO_FLOORS.model_copy(update=floors))
    assert failed(checks) == [f"condition: {name}" for name in expected]


def test_a_failure_is_explained_in_a_sentence():
    checks = alone(classes(range(39)), NO_FLOORS.model_copy(update={"min_accuracy": 0.9}))
    assert [check.failure for check in checks if not check.passed] == [
        "For condition, the accuracy is 61.00%, and must be at least 90.00%.",
        "condition is not clearly better than guessing. It is right in 61% of each class's cycles on average, "
        "and over 100 cycles lucky guesses can reach 62%.",
    ]


def test_always_answering_the_common_class_is_guessing():
    rare = (np.arange(100) < 5).astype(int)
    assert failed(alone(classes(range(5), rare), NO_FLOORS)) == ["condition: mean recall, against guessing"]


@pytest.mark.parametrize(
    ("error", "margin", "floors", "expected"),
    [
        (0.1, 0.2, {"max_error": 0.011}, []),
        (0.2, 0.2, {"max_error": 0.011}, ["error"]),
        (2, 0, {}, ["error, against guessing"]),
        (0, 3, {}, ["undetermined", "undetermined past the limit"]),
        (0, 3, {"max_undetermined": None}, []),
    ],
)
def test_floors_for_a_number(error, margin, floors, expected):
    checks = alone(number(error, margin), NO_FLOORS.model_copy(update=floors))
    assert failed(checks) == [f"gap: {name}" for name in expected]


def test_many_healthy_cycles_do_not_hide_that_no_fault_gets_a_verdict():
    answered = number(0, margin=1.5, target=replace(GAP, limit=9))
    assert failed(alone(answered, NO_FLOORS)) == ["gap: undetermined past the limit"]


@pytest.mark.parametrize(("ours", "theirs", "passes"), [([1], [2], True), ([1], [2, 3], True), ([1, 2], [3], False)])
def test_classes_are_compared_cycle_by_cycle(ours, theirs, passes):
    (check,) = against_champion(classes(ours), classes(theirs))
    assert (check.passed, check.measured.split(" (")[0]) == (passes, f"wins {len(theirs)}, loses {len(ours)}")


def test_numbers_are_compared_in_their_unit_whatever_the_spans():
    wide, narrow = number(3, target=replace(GAP, worst=40)), number(1)
    assert wide.scores.numbers["gap"].error < narrow.scores.numbers["gap"].error
    check, _ = against_champion(wide, narrow)
    assert (check.measured, check.required, check.passed) == ("3 um", "≤ 1 um", False)
    assert not failed(against_champion(narrow, wide))


def test_right_classes_do_not_excuse_a_worse_number():
    checks = against_champion(both(classes(), number(0.3)), both(classes([1, 2]), number(0.1)))
    assert failed(checks) == ["gap: error, against the champion"]


@pytest.mark.parametrize(("errors", "failures"), [((1.1, 0.5), 0), ((1.1, 1.1), 1), ((3, 0.1), 1)])
def test_several_numbers_may_trade_a_little_but_not_a_lot(errors, failures):
    other = replace(GAP, name="leak")
    challenger, champion = (both(number(a), number(b, target=other)) for a, b in (errors, (1, 1)))
    assert len(failed(against_champion(challenger, champion))) == failures


@pytest.mark.parametrize("make", [classes, lambda **kinds: number(0, **kinds)])
@pytest.mark.parametrize("kind", ["unfamiliar", "refused"])
def test_right_guesses_do_not_pass_where_users_get_no_answer(make, kind):
    assert not failed(alone(make(**{kind: range(0, 100, 9)}), NO_FLOORS))
    assert "share of cycles that are unfamiliar or refused" in failed(alone(make(**{kind: range(60)}), NO_FLOORS))


def test_a_lead_that_one_of_few_groups_brings_is_luck():
    units = np.arange(100) // 25
    sound = classes(range(0, 100, 9), groups=units)
    one_unit_is_right = classes([n for n in range(75) if n % 25 < 11], groups=units)
    assert failed(alone(one_unit_is_right, NO_FLOORS)) == ["condition: least mean recall, over 4 groups"]
    assert not failed(alone(sound, NO_FLOORS))


def test_a_number_must_beat_guessing_across_groups_too():
    units = np.arange(100) % 4
    assert not failed(alone(number(0.5, groups=units), NO_FLOORS))
    checks = alone(number(np.where(units == 0, 6, 0), groups=units), NO_FLOORS)
    assert failed(checks) == ["gap: most error against guessing, over 4 groups"]


def test_a_challenger_that_flags_what_the_champion_answers_loses():
    assert failed(against_champion(classes(unfamiliar=[1, 2]), classes([3]))) == ["cycles against the champion"]
    for ours, theirs, failures in ((range(8), [9], 1), ([1, 2], [], 0), ([], range(8), 0)):
        assert len(failed(against_champion(healthy(ours), healthy(theirs)))) == failures
