"""Number targets on recordings, from the files to the gate."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from geardiag.pipeline.template import pipeline
from geardiag.settings.sorts import LABELLED

from projects import ONLY_TREES, Project

pytestmark = pytest.mark.xdist_group("stored")


def record(path, gap, seed, blur=0.3):
    """A stroke whose pressure rises with the gap, which it shows to within `blur`."""
    rng, time = np.random.default_rng(seed), np.arange(80) / 100
    pressure = (100 + 2 * (gap + rng.normal(0, blur))) * np.sin(4 * time) + rng.normal(0, 1, len(time))
    pd.DataFrame({"time [s]": time, "pressure [bar]": pressure}).to_csv(path, index=False)


def train(folder, limit, blur=0.3):
    """On gaps from 5 to 20 in each of ten units. The last unit is the test split."""
    rows = [(f"{n}.csv", 5 + n % 16, f"U{n // 16}", "test" if n >= 144 else "") for n in range(160)]
    for seed, (file, gap, _, _) in enumerate(rows):
        record(folder / file, gap, seed, blur)
    pd.DataFrame(rows, columns=["file", "gap", "unit", "split"]).to_csv(folder / "labels.csv", index=False)
    Project(folder).run("geardiag", "init", "rig", "--recordings", "labels.csv", "--target", "gap", "--group", "unit")
    project = Project(folder / "rig")
    (project.folder / "dvc.yaml").write_text(pipeline(LABELLED, search=False))
    project.set(ONLY_TREES | {"recordings.numbers": {"gap": {"unit": "um", "limit": limit}}})
    project.log.write_text(project.run("dvc", "repro").stdout)
    return project


def add_recording(project, gap, unit, split):
    """Its pressure shows only half of its gap, as where a law bends far out."""
    record(project.folder.parent / "added.csv", gap / 2, seed=999)
    with (project.folder.parent / "labels.csv").open("a") as sheet:
        sheet.write(f"added.csv,{gap},{unit},{split}\n")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(tmp_path_factory.mktemp("numbers"), limit=25)


@pytest.fixture
def project(trained, tmp_path):
    return Project(shutil.copytree(trained.folder.parent, tmp_path / "recordings") / "rig")


def test_a_part_beyond_all_that_the_model_learned_is_never_ok(trained, tmp_path):
    for gap in (12, 21, 26, 40, 400):
        record(tmp_path / f"{gap}.csv", gap, seed=500)
    usual, *beyond = trained.diagnose(tmp_path)
    assert (usual["targets"]["gap"]["verdict"], usual["notes"]) == ("ok", [])
    assert usual["targets"]["gap"]["value"] == pytest.approx(12, abs=1)
    for answer in beyond:
        assert answer["targets"]["gap"]["verdict"] == "undetermined"
        assert "5 to 20 um, so the truth may lie beyond" in answer["notes"][-1]


def test_a_test_cycle_does_not_widen_the_span(project):
    add_recording(project, 300, "U9", "test")
    project.run("dvc", "repro", "evaluate")
    (target,) = json.loads((project.folder / "models/packages/ExtraTrees/manifest.json").read_text())["targets"]
    assert (target["best"], target["worst"]) == (5, 20)


def test_a_wider_span_does_not_help_a_worse_model_through_the_gate(project):
    add_recording(project, 400, "U0", "train")
    project.set({"baselines": {"Linear": {"architecture": "LinearDiscriminant", "segments": 1}}})
    project.run("dvc", "repro")
    checks = project.run("geardiag", "promote", status=None).stdout
    line = next(line for line in checks.splitlines() if "against the champion" in line)
    challenger, champion = map(float, re.findall(r"([\d.]+) um", line))
    assert 1.5 * champion < challenger < 20 * champion
    assert "FAILED" in line


def test_flipping_the_worse_end_trains_anew(project):
    project.set({"baselines.ExtraTrees.segments": 4})
    project.run("dvc", "repro", "baseline@ExtraTrees")
    project.set({"recordings.numbers.gap.worse": "lower", "recordings.numbers.gap.limit": 8})
    project.run("dvc", "repro")
    (answer,) = project.diagnose("../12.csv", "--model", "challenger")
    assert answer["targets"]["gap"]["value"] == pytest.approx(17, abs=1)


def test_a_model_that_gives_few_verdicts_says_so_and_is_not_promoted(tmp_path):
    project = train(tmp_path, limit=17, blur=3)
    assert re.search(r"not champion.*\n(  - .*\n)*  - .*undetermined", project.log.read_text())
    project.run("geardiag", "export", "../model", "--version", "challenger")
    for page in (project.folder / "reports/index.html", tmp_path / "model/model_card.md"):
        assert re.search(r"\d um", page.read_text())
        assert "ndetermined" in page.read_text()
    metrics = json.loads((project.folder / "reports/metrics.json").read_text())["best"]
    assert 1 < metrics["test_error_in_unit"] < 4
    assert metrics["test_undetermined"] > 0.3
