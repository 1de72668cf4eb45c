"""A project that knows healthy cycles alone, made as docs/guides/healthy-only.md says."""

import json
import re
import shlex
import shutil
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest

import geardiag
from geardiag.settings.params import load_params

from projects import Project

pytestmark = pytest.mark.xdist_group("stored")

GUIDE = Path(__file__).parents[2] / "docs/guides/healthy-only.md"


def record(path, seed, knock=0.0):
    """A stroke of a made-up press. A worn one knocks at 2.2 s."""
    rng, time = np.random.default_rng(seed), np.arange(400) / 100
    pressure = rng.normal(100, 2) * np.sin(np.pi * time / 4) + rng.normal(0, 1, 400)
    shaking = rng.normal(0, 0.1, 400) + knock * np.sin(120 * time) * (np.abs(time - 2.2) < 0.15)
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"time [s]": time, "pressure [bar]": pressure, "shaking": shaking}).to_csv(path, index=False)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("healthy")
    for number in range(60):
        record(folder / f"healthy/press {number // 6}/{number}.csv", number)
    for number in range(20):
        record(folder / f"new/sound-{number}.csv", 100 + number)
    record(folder / "new/worn.csv", 200, knock=1)
    project, output = Project(folder), ""
    for line in re.search(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1].splitlines():
        if (command := shlex.split(line))[0] == "cd":
            project = Project(folder / command[1])
        else:
            output += project.run(*command).stdout
    project.log.write_text(output)
    return project


@pytest.fixture
def project(trained, tmp_path):
    return Project(shutil.copytree(trained.folder.parent, tmp_path / "copy") / trained.folder.name)


def test_it_flags_the_worn_cycle_and_says_where_it_differs(trained):
    *sound, worn = trained.diagnose("../new")
    assert (worn["status"], worn["targets"], worn["anomaly_score"] > 2) == ("unfamiliar", {}, True)
    assert worn["differences"] == [{"channel": "shaking", "start": 2.1, "end": 2.3}]
    assert sum(each["status"] == "ok" for each in sound) >= 18  # With 54 cycles, the rate may be up to 5%.
    assert all((each["anomaly_score"] > 1) == each["unfamiliar"] == bool(each["differences"]) for each in sound)
    assert "It differs most in shaking from 2.1 to 2.3 s." in trained.log.read_text()


def test_the_pages_say_how_firm_the_threshold_is(trained, tmp_path):
    trained.run("geardiag", "export", tmp_path / "model")
    trained.run("geardiag", "diagnose", "../new/worn.csv", "--report", tmp_path / "why.html")
    for page in (trained.folder / "reports/index.html", tmp_path / "model/model_card.md", tmp_path / "why.html"):
        assert re.search(r"aims at 2% false alarms\. It rests on 54 cycles.* 9 groups", page.read_text())
        assert not re.search(r"\bnan\b", re.sub(r'src="[^"]*"', "", page.read_text()))
    assert "From 2.1 to 2.29 s, shaking changes by about" in (tmp_path / "why.html").read_text()


def test_python_and_mlflow_give_the_commands_answer(trained, tmp_path):
    trained.run("geardiag", "export", tmp_path / "model")
    (answer,), cycle = trained.diagnose("../new/worn.csv"), pd.read_csv(trained.folder.parent / "new/worn.csv")
    row = geardiag.load_model(tmp_path / "model").diagnose(cycle).iloc[0]
    columns = {"pressure": [cycle["pressure [bar]"].tolist()], "shaking": [cycle["shaking"].tolist()]}
    (served,) = mlflow.pyfunc.load_model(str(tmp_path / "model")).predict(pd.DataFrame(columns))
    assert row["status"] == served["status"] == "unfamiliar"
    assert [row["anomaly_score"], served["anomaly_score"]] == pytest.approx([answer["anomaly_score"]] * 2, rel=1e-3)


def test_a_higher_rate_lowers_the_threshold(project):
    before = project.diagnose("../new")
    project.set({"evaluate.false_alarms": 0.5})
    project.run("dvc", "repro")
    after = project.diagnose("../new", "--model", "challenger")
    assert 5 < sum(each["unfamiliar"] for each in after) < 17
    assert all(new["anomaly_score"] > old["anomaly_score"] for old, new in zip(before, after, strict=True))
    assert json.loads((project.folder / "reports/metrics.json").read_text())["best"]["status_unfamiliar"] > 0


def test_added_cycles_become_familiar_and_the_gate_refuses_the_version_that_flags_them(project):
    for number in range(30):
        record(project.folder.parent / f"healthy/rough {number // 6}/{number}.csv", 300 + number, knock=1)
    project.run("dvc", "repro")
    assert "unfamiliar cycles, against the champion" in project.run("geardiag", "promote").stdout
    assert project.diagnose("../new/worn.csv")[0]["status"] == "ok"
    assert re.search(r"false alarms.* 30 of 36 .*FAILED", project.run("geardiag", "promote", 1, status=1).stdout)


def test_a_model_that_needs_labels_is_refused_by_name(project):
    project.set({"baselines.Trees": {"architecture": "ExtraTrees", "segments": 4}})
    refusal = project.run("geardiag", "stage", "check", status=2).stderr
    assert "baselines.Trees: ExtraTrees needs recordings.targets" in refusal


def test_init_takes_few_subfolders_for_no_groups_and_refuses_too_few_cycles(tmp_path):
    for number in range(6):
        record(tmp_path / f"healthy/{number // 3}/{number}.csv", number)
    project = Project(tmp_path)
    assert "3 different cycles" in project.run("geardiag", "init", "a", "--healthy", "healthy/0", status=2).stderr
    assert "no labels" in project.run("geardiag", "init", "a", "--healthy", "healthy", "--target", "x", status=2).stderr
    project.run("geardiag", "init", "a", "--healthy", "healthy")
    assert load_params(tmp_path / "a/params.yaml").recordings.group is None


def test_init_names_the_files_that_a_sheet_leaves_out_in_one_line(tmp_path):
    for number in range(40):
        record(tmp_path / f"files/{number}.csv", number)
    sheet = pd.DataFrame({"file": [f"files/{n}.csv" for n in range(9)], "unit": list("abc" * 3)})
    sheet.to_csv(tmp_path / "s.csv", index=False)
    output = Project(tmp_path).run("geardiag", "init", "a", "--healthy", "s.csv", "--group", "unit").stdout
    assert output.count("no row in s.csv") == 1 and "and 21 more" in output
