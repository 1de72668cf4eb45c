"""What the report and the card say of a model, from answers that are written out here."""

from dataclasses import replace

import numpy as np
import pytest

from geardiag.evaluation.results import DetectorScores, ModelScores
from geardiag.evaluation.scores import score, score_sizes
from geardiag.inference.manifest import Manifest
from geardiag.inference.task import Channel, Target
from geardiag.inference.window import Window
from geardiag.models.candidate import Record
from geardiag.reports.overview.recordings import HealthyOnlyOverview, LabelledOverview
from geardiag.reports.wording import in_range, with_interval
from geardiag.settings.sections import Baseline

from answers import judged

SEAL = Target("seal", ("sound", "worn", "torn"), "sound")
GAP = Target("gap", unit="um", best=20, worst=0, limit=10)  # The lower, the worse


def overview(target, outputs, labels, **kinds):
    """Of a model of recordings that has that one target, or none."""
    targets = (target,) if target else ()
    labels = np.array(labels, np.float32)[:, None][:, : len(targets)]
    both = judged(outputs, labels, targets, {"seal": 1, "gap": 0.06}, **kinds)
    scores = ModelScores(selection_loss=0, training_cycles=90, test=score(*both), noise={}, sizes=score_sizes(*both))
    manifest = Manifest(
        "Trees", (Channel("force", "kN"),), {}, 50, Window(80, 80, 80, False), targets, {}, None, [], (), *[{}] * 4
    )
    record = Record(
        recipe=Baseline(architecture="Trees"), fingerprint="", parameters={}, tags={}, history=[], seconds=1
    )
    return (LabelledOverview if target else HealthyOnlyOverview)(
        manifest, record, scores, DetectorScores(false_alarms={}, unseen={}), "by group", {}
    )


def of_gaps(estimates, truths, target=GAP):
    return overview(target, np.tile(target.to_wear(np.array(estimates))[:, None], 3), target.to_wear(np.array(truths)))


def test_a_class_is_told_with_its_missed_faults_false_alarms_and_confusions():
    model = overview(SEAL, 9 * np.eye(3)[[0, 0, 1, 0, 0, 1, 2, 2]], [0, 0, 0, 1, 1, 1, 2, 2], unfamiliar=[7])
    assert list(model.purpose()) == [
        "From one cycle of a machine, it tells the seal (sound, worn or torn).",
        "It reads force [kN], in cycles of 80 samples at 50 Hz.",
    ]
    assert [(each.name, each.share.hits) for each in model.outcomes()] == [
        ("right", 4),
        ("plainly wrong", 3),
        ("unfamiliar", 1),
    ]
    assert list(model.quality())[:2] == [
        "Missed faults: it let 2 of 5 faulty cycles pass, and gave no answer for 1.",
        "False alarms: it called 1 of 3 healthy cycles faulty.",
    ]
    assert next(model.misses()) == "It mistook seal worn for sound in 2 of 3 cycles."


def test_refused_cycles_and_few_groups_are_told():
    model = overview(SEAL, 9 * np.eye(3)[[0, 1, 2] * 4], [0, 1, 2] * 4, refused=[0], groups=np.arange(12) // 4)
    assert [(each.name, each.share.hits) for each in model.outcomes()][::3] == [("right", 11), ("refused", 1)]
    assert list(model.quality())[-1] == "These cycles come from 3 groups, and the intervals allow for how few that is."
    assert model.scores.status.right.interval[0] < 0.3


def test_a_number_is_told_with_its_sizes_and_its_worst_miss():
    model = of_gaps(estimates=[18, 10, 15, 15, 3], truths=[18, 10, 9.5, 7, 3])
    assert "gap is off by 2.7 um on average, over true values of 3 to 18 um." in model.quality()
    assert list(model.misses()) == ["It called gap ok in 2 of 3 cycles past the limit of 10, at worst at 7 um."]


def test_a_size_at_the_limit_is_drawn_on_its_healthy_side():
    sizes = of_gaps(estimates=[18, 10, 15, 3], truths=[18, 10, 9.5, 3]).scores.sizes["gap"]
    limit = sizes.edges.index(10)
    assert {verdict: (sum(bins[:limit]), sum(bins[limit:])) for verdict, bins in sizes.verdicts.items()} == {
        "ok": (1, 1),
        "undetermined": (1, 0),
        "fault": (0, 1),
    }


def test_a_number_with_no_limit_is_never_called_right():
    model = of_gaps([18, 3], [3, 18], replace(GAP, limit=None))
    assert model.outcomes() == []
    assert list(model.quality()) == ["gap is off by 15 um on average, over true values of 3 to 18 um."]


def test_a_model_that_was_tested_on_no_fault_says_so():
    assert next(of_gaps([18, 15], [18, 15]).quality()) == "No faulty cycle was among them."


def test_noise_is_a_failing_only_where_it_clearly_costs_answers():
    clean, unlucky, ruined = (of_gaps([18] * (16 - wrong) + [3] * wrong, [18] * 16) for wrong in (0, 2, 12))
    noise = {"10": ruined.scores.test, "0": clean.scores.test, "3": ruined.scores.test, "1": unlucky.scores.test}
    model = replace(clean, scores=clean.scores.model_copy(update={"noise": noise}))
    assert list(model.misses()) == [
        "With added sensor noise of 3% of full scale, it gave a wrong answer or none in 12 of 16 cycles."
    ]


def test_a_healthy_only_model_claims_no_fault():
    model = overview(None, np.empty((10, 0)), [0] * 10, unfamiliar=[3])
    alarms, faults = model.quality()
    assert alarms.startswith("It raised a false alarm in 1 of 10 healthy test cycles.") and "under 40.4%" in alarms
    assert "not known" in faults
    assert next(model.data()) == "It learned from 90 recorded cycles, all taken to be healthy."


def test_one_mistake_in_thousands_is_not_rounded_away():
    model = overview(SEAL, 9 * np.eye(3)[[1] + [0] * 2999], [0] * 3000)
    assert with_interval(model.scores.status.right).startswith("99.9% (2,999 of 3,000")
    assert with_interval(model.scores.status.wrong).startswith("0.1% (1 of 3,000")


@pytest.mark.parametrize(
    ("ends", "text"), [((1.7e-6, 0.04993), "0 to 0.0499"), ((1000.2, 1001.7), "1000.2 to 1001.7"), ((0, 0), "0 to 0")]
)
def test_a_range_keeps_the_digits_that_tell_its_ends_apart(ends, text):
    assert in_range(*ends, None) == text
