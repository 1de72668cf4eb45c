"""Work is done again when its data, recipe or code changes, and only then."""

import os
import re
import shutil
import sys
from pathlib import Path

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend

import geardiag

from projects import ONE_NETWORK, Project

pytestmark = pytest.mark.xdist_group("stored")


def install_copy(project, folder):
    """Make the project run a copy of the package, as after an install from another clone."""
    shutil.copytree(Path(geardiag.__file__).parent, folder / "geardiag")
    project.variables["PYTHONPATH"] = str(folder)
    return folder / "geardiag"


def edit(file, old="", new="# An edit\n"):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def stages_run(project, *targets):
    return set(re.findall("Running stage '(.+)'", project.run("dvc", "repro", *targets).stdout)) - {"check"}


def count(project, table):
    return project.query(f"SELECT count(*) FROM {table}")[0][0]


def test_each_stage_follows_the_installed_code_that_it_imports(quick, tmp_path):
    project = quick.copy(tmp_path / "project")
    code = install_copy(project, tmp_path / "site")
    assert stages_run(project) == set()
    edit(code / "evaluation/gate.py")
    assert stages_run(project) == {"register"}
    assert count(project, "model_versions") == 1
    edit(code / "cycles/groups.py")
    assert stages_run(project, "split") == {"split"}
    edit(code / "settings/sections.py")
    assert stages_run(project, "simulate") == {"simulate"}


def test_new_inference_code_or_a_new_card_makes_a_new_version_without_training(quick, tmp_path):
    project = quick.copy(tmp_path / "project")
    code = install_copy(project, tmp_path / "site")
    edit(code / "inference/answers.py", '"probability": ', '"edited": True, "probability": ')
    assert "version 2" in project.run("dvc", "repro").stdout
    assert sum("edited" in file.read_text() for file in project.folder.glob("mlruns/**/answers.py")) == 1
    edit(code / "reports/card.py", "Do not rely", "Never rely")
    assert "version 3" in project.run("dvc", "repro").stdout
    assert count(project, "runs") == 1


def test_an_edit_to_the_transform_reaches_the_compiled_kernel(tmp_path):
    project = Project(tmp_path)
    code = install_copy(project, tmp_path / "site")
    convolve = "from geardiag.networks.convolution import *; FastConv1d(1, 1, 9)(torch.ones(1, 1, 99))"
    project.run(sys.executable, "-c", convolve)
    edit(code / "networks/spectral/fft.py", "\n@compiled\ndef fft(", "\n@compiled\ndef fft(one_too_many: int, ")
    assert "one_too_many" in project.run(sys.executable, "-c", convolve, status=1).stderr


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """The search's one trial is the network as it is set, which reads a dataset of its own."""
    own = {"networks.ResidualNet.dataset": "A", "networks.ResidualNet.epochs": 3, "baselines": {}}
    project = Project.small(tmp_path_factory.mktemp("searched") / "project", ONE_NETWORK | own)
    project.run("dvc", "repro")
    project.commit()
    return project


def runs(project):
    return sorted(name for (name,) in project.query("SELECT name FROM runs"))


def epochs_trained(project):
    return count(project, "metrics WHERE key = 'seconds'")


def test_a_best_trial_that_equals_a_set_network_is_that_model(searched):
    assert runs(searched) == ["ResidualNet", "search", "trial-0"]
    assert count(searched, "logged_models") == 1


def test_a_trial_reads_the_dataset_of_its_network(searched, tmp_path):
    project = searched.copy(tmp_path / "project")
    project.set({"networks.ResidualNet.epochs": 2})  # As many as a trial has
    project.run("dvc", "repro", "train@ResidualNet")
    losses = "SELECT value FROM metrics JOIN runs USING (run_uuid) WHERE key = 'val/loss' AND step = 2 AND name = "
    assert project.query(f"{losses} 'trial-0'")[0] in project.query(f"{losses} 'ResidualNet'")


def test_other_epochs_repeat_no_trial_and_going_back_repeats_no_training(searched, tmp_path):
    project = searched.copy(tmp_path / "project")
    project.run("dvc", "exp", "run", "--temp", "-S", "networks.ResidualNet.epochs=4")
    assert runs(project) == ["ResidualNet", "ResidualNet", "search", "trial-0"]
    project.set({"networks.ResidualNet.epochs": 4, "search.seed": 1})  # Another study, with the same first trial
    project.run("dvc", "repro", "--no-run-cache", "train_best")
    assert epochs_trained(project) == epochs_trained(searched) + 4


def test_a_clone_that_shares_the_store_may_draw_other_trials_in_a_journal_of_its_own(searched, tmp_path):
    project = searched.copy(tmp_path / "project")
    journal = project.folder / "models/study/journal.log"

    def storage():
        return optuna.storages.JournalStorage(JournalFileBackend(os.fspath(journal)))

    study = optuna.load_study(study_name=None, storage=storage())
    other = study.trials[0].params | {"ResidualNet.kernel_size": 3}
    journal.unlink()
    optuna.create_study(study_name=study.study_name, storage=storage()).enqueue_trial(other)
    project.run("geardiag", "worker")
    trials = "SELECT value FROM params JOIN runs USING (run_uuid) WHERE key = 'kernel_size' AND name = 'trial-0'"
    assert sorted(project.query(trials)) == [("3",), ("5",)]
