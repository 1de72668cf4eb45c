"""What users stored with a release opens whole in this one. tests/stored/make.py made each archive."""

import json
import subprocess
from pathlib import Path

import optuna
import pandas as pd
import pytest
from optuna.storages.journal import JournalFileBackend

import geardiag
from geardiag.cycles.table import read_table

from answers import assert_same
from projects import Project

pytestmark = pytest.mark.xdist_group("stored")

ARCHIVES = sorted((Path(__file__).parents[1] / "stored").glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def stored(request, tmp_path):
    subprocess.run(["tar", "-xf", request.param, "-C", tmp_path], check=True)
    project = Project(tmp_path / "rig")
    project.run("git", "init", "--quiet")
    project.commit()
    return project


def assert_answers_as_stored(project):
    for version, expected in json.loads((project.folder.parent / "answers.json").read_text()).items():
        assert_same(project.diagnose("../new", "--model", version), expected)
        exported = f"../exported-{version}"
        assert_same(project.diagnose("../new", "--model", exported), [each | {"model": exported} for each in expected])


def trials(project):
    storage = optuna.storages.JournalStorage(JournalFileBackend(str(project.folder / "models/study/journal.log")))
    return {
        name: [(trial.params, trial.value) for trial in optuna.load_study(study_name=name, storage=storage).trials]
        for name in optuna.get_all_study_names(storage)
    }


def test_its_table_versions_and_answers_are_whole(stored):
    table = read_table(stored.folder / "data/raw/cycles.parquet")
    assert (len(table), table.rate, [t.name for t in table.targets]) == (60, 100, ["condition", "pressure_drop"])
    listing = stored.run("geardiag", "models").stdout
    assert [line.split()[:3] for line in listing.splitlines() if "%" in line] == [
        ["1", "champion", "ExtraTrees"],
        ["2", "challenger", "ResidualNet"],
    ]
    assert_answers_as_stored(stored)


def test_its_model_finds_a_cycle_in_a_log(stored):
    model = geardiag.load_model(stored.folder.parent / "exported-1")
    signals = next(model.outcomes([stored.folder.parent / "new/0.csv"])).read.signals
    cycle = pd.DataFrame(signals.T, columns=[channel.label for channel in model.model.manifest.channels])
    log = pd.concat([cycle.iloc[[0] * 500], cycle, cycle.iloc[[-1] * 500]])
    (start,) = model.diagnose(log)["start"]
    assert start == pytest.approx(5, abs=0.1)


def test_its_pipeline_goes_on_and_the_gate_reads_its_champion(stored):
    before = trials(stored)
    assert [len(study) for study in before.values()] == [2, 2]
    stored.set({"networks.ResidualNet.epochs": 2})
    assert "gear-diagnosis version 3" in stored.run("dvc", "repro").stdout
    assert before.items() <= trials(stored).items()
    assert "against the champion" in stored.run("geardiag", "promote", status=None).stdout
    assert_answers_as_stored(stored)
    assert sorted(stored.run("git", "diff", "HEAD", "--name-only").stdout.split()) == ["dvc.lock", "params.yaml"]
    assert not stored.run("git", "ls-files", "--others", "--exclude-standard").stdout
