"""Which parts an answer names, and what the advice makes of them."""

from types import SimpleNamespace

import numpy as np
import pytest

from geardiag.evaluation.scores import score_sizes
from geardiag.inference.answers import decode
from geardiag.inference.suspects import suspects
from geardiag.inference.task import Target
from geardiag.models.calibration import look_alikes
from geardiag.reports.answers import finding

from answers import judged

NAMES = ("pump", "filter", "seal")
PARTS = [Target(name, best=0, worst=1, limit=0.2, advice=f"the {name}") for name in NAMES]
TARGETS = [Target("condition", ("normal", *NAMES), "normal", parts=NAMES), *PARTS]
CALIBRATION, ADVICE = dict.fromkeys(NAMES, 0.0), {name: f"the {name}" for name in NAMES}
SOUND, FAULTY, WORSE, HIDDEN = (0, 0.05, 0.1), (0.3, 0.4, 0.5), (0.7, 0.8, 0.9), (0, 0.05, 0.8)


def answer_for(quantiles, alike):
    manifest = SimpleNamespace(targets=TARGETS, parts=set(NAMES), advice=ADVICE, look_alikes=alike)
    judgements, _ = judged(np.ravel(quantiles)[None], np.zeros((1, 4)), TARGETS, CALIBRATION)
    targets = {each.target.name: each.to_json(0) for each in judgements.answers}
    answer = {"status": judgements.statuses[0], "unfamiliar": False, "targets": targets}
    return answer | {"suspects": suspects(answer, manifest)}, manifest


@pytest.mark.parametrize(
    ("quantiles", "expected"),
    [
        ([SOUND, SOUND, SOUND], []),
        ([FAULTY, SOUND, WORSE], ["seal", "pump"]),
        ([FAULTY, HIDDEN, HIDDEN], ["pump", "filter"]),
        ([WORSE, HIDDEN, HIDDEN], ["pump"]),
        ([HIDDEN, HIDDEN, FAULTY], ["seal"]),
        ([HIDDEN, (0, 0.4, 0.6), (0, 0.05, 0.21)], ["filter", "pump"]),
    ],
)
def test_faulty_parts_come_first_and_a_doubtful_one_only_if_it_could_explain_the_cycle(quantiles, expected):
    assert answer_for(quantiles, {"pump": ["filter"]})[0]["suspects"] == expected


def test_the_advice_says_which_to_check_first():
    words = finding(*answer_for([FAULTY, HIDDEN, SOUND], {"pump": ["filter"]}))
    assert words.startswith("Inspect the pump.") and words.endswith("If you find nothing, check the filter.")
    assert finding(*answer_for([HIDDEN, (0, 0.4, 0.6), SOUND], {})).endswith("Check the filter, then the pump.")


def test_a_model_of_classes_suspects_its_likely_ones():
    manifest = SimpleNamespace(targets=[], parts=set(), advice=ADVICE)
    chances = {"normal": 0.3, "pump": 0.2, "filter": 0.48, "seal": 0.02}
    answer = {"status": "fault", "targets": {"condition": {"probabilities": chances}}}
    assert suspects(answer, manifest) == ["filter", "pump"]


def test_parts_look_alike_where_one_was_named_for_the_other():
    labels = np.array([[2, 0, 0.5, 0]] * 5 + [[3, 0, 0, 0.5]] * 5)
    outputs = np.array([np.ravel([FAULTY, HIDDEN, SOUND])] * 5 + [np.ravel([HIDDEN, HIDDEN, FAULTY])] * 5)
    assert look_alikes(decode(outputs, TARGETS, CALIBRATION), labels, NAMES) == {"pump": ["filter"], "filter": ["pump"]}


def test_the_smallest_size_that_is_reliably_found_is_where_the_interval_clears_the_limit():
    labels = np.zeros((200, 4))
    labels[:, 1] = np.linspace(0, 1, 200)
    outputs = labels[:, 1:].repeat(3, axis=1) + np.tile([-0.15, 0, 0.15], 3)
    sizes = score_sizes(*judged(outputs, labels, TARGETS, CALIBRATION))
    assert (sizes["pump"].smallest_found, sizes["seal"].smallest_found) == (pytest.approx(0.35, abs=0.01), None)
