"""The gate judges what users get, on cycles that are fresh evidence."""

import re

import numpy as np
import pandas as pd
import pytest

from projects import TREES, Project

NO_NETWORKS = TREES | {"networks": {}, "search": None}


def train(folder, cycles, labels, *options, settings=NO_NETWORKS):
    """The project of these (samples,) cycles and their sheet's columns, and what its run printed."""
    (folder / "files").mkdir()
    for number, cycle in enumerate(cycles):
        pd.DataFrame({"force": cycle}).to_csv(folder / f"files/{number}.csv", index=False)
    sheet = pd.DataFrame({"file": [f"files/{n}.csv" for n in range(len(cycles))], **labels})
    sheet.to_csv(folder / "labels.csv", index=False)
    Project(folder).run("geardiag", "init", "rig", "--recordings", "labels.csv", "--trigger", "none", *options)
    (project := Project(folder / "rig")).set(settings)
    return project, project.run("dvc", "repro").stdout


def test_noise_in_overlapping_windows_is_refused(tmp_path):
    noise = np.random.default_rng(0).normal(size=(3, 1100))
    cycles = [each[start : start + 100] for each in noise for start in range(0, 1000, 5)]
    project, output = train(tmp_path, cycles, {"condition": np.repeat(["a", "b", "c"], 200)})
    assert "cycles are in no split, because they share samples" in output
    assert "not clearly better than guessing" in output and "champion too" not in output
    assert project.scores["models"]["ExtraTrees"]["out_of_fold"]["best_guess"]["value"] < 0.5


def test_three_lucky_test_units_make_no_champion_and_no_narrow_interval(tmp_path):
    rng, units = np.random.default_rng(0), np.arange(30).repeat(20)
    levels = np.arange(30.0)  # Each unit has its own, which says nothing of its class.
    levels[27:] = levels[:3] + 0.01  # The test units happen to be like some others of their class.
    labels = {"condition": np.array(["a", "b", "c"])[units % 3], "unit": units}
    labels["split"] = np.where(units < 27, "train", "test")
    project, output = train(tmp_path, rng.normal(levels[units, None], 0.3, (600, 60)), labels, "--group", "unit")
    accuracy = project.scores["models"]["ExtraTrees"]["test"]["accuracy"]
    assert accuracy["value"] > 0.8 and accuracy["interval"][0] < 1 / 3
    assert "Over its 30 groups" in output and "champion too" not in output
    assert "These cycles come from 3 groups" in output and "from 30 groups in all" in output


@pytest.mark.parametrize(
    ("spoil", "status"), [(lambda cycle: cycle + 40, "unfamiliar"), (lambda cycle: cycle[:120], "refused")]
)
def test_a_model_that_gives_no_answer_for_its_test_cycles_is_refused_and_listed_so(tmp_path, spoil, status):
    rng, is_leaking, is_test = np.random.default_rng(0), np.arange(120) % 2, np.arange(120) >= 90
    cycles = rng.normal(0, 1, (120, 200)) + 6 * np.outer(is_leaking, np.sin(np.arange(200)))
    labels = {"condition": np.where(is_leaking, "leak", "normal"), "split": np.where(is_test, "test", "train")}
    project, output = train(tmp_path, [spoil(each) if n >= 90 else each for n, each in enumerate(cycles)], labels)
    assert f"100.0% {status}" in output and "champion too" not in output
    assert re.search(r"ExtraTrees +100.0% +0.0%", project.run("geardiag", "models").stdout)


def test_a_healthy_only_model_is_gated_on_cycles_that_it_did_not_learn(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "healthy").mkdir()
    for number in range(60):
        drifted = rng.normal(30 * (number >= 54), 1, 80)
        pd.DataFrame({"force": drifted}).to_csv(tmp_path / f"healthy/{number}.csv", index=False)
    Project(tmp_path).run("geardiag", "init", "rig", "--healthy", "healthy", "--trigger", "none")
    assert "It raises 6 false alarms on 6 held-out" in Project(tmp_path / "rig").run("dvc", "repro").stdout
