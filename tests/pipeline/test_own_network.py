"""A user's own network, in a project from `init`."""

import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from projects import Project
from strokes import record, record_units

pytestmark = pytest.mark.xdist_group("full")

GUIDE = (Path(__file__).parents[2] / "docs/guides/own-network.md").read_text()
NETWORK, SETTINGS = (re.search(rf"```{kind}\n(.*?)```", GUIDE, re.DOTALL)[1] for kind in ("python", "yaml"))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """As the guide has it, but the network's file imports another of the user's."""
    folder = tmp_path_factory.mktemp("own")
    record_units(folder / "recordings", 5)
    Project(folder).run("geardiag", "init", "rig", "--recordings", "recordings/labels.csv", "--group", "unit")
    project, settings = Project(folder / "rig"), YAML().load(SETTINGS)
    (project.folder / "my_module.py").write_text(f"import parts.blocks\n{NETWORK}")
    (project.folder / "parts").mkdir()
    (project.folder / "parts/blocks.py").write_text("")
    project.set({"networks": settings["networks"], "search.spaces": settings["search"]["spaces"], "baselines": {}})
    project.set({"search.trials": 3, "search.epochs": 2, "train.batch_size": 4})
    project.commit()
    project.run("dvc", "repro")
    return project


@pytest.fixture
def project(trained, tmp_path):
    return trained.copy(tmp_path / "rig")


def test_it_is_searched_tracked_and_promoted_and_runs_without_its_source(trained, tmp_path):
    tried = "SELECT DISTINCT value FROM params WHERE key = 'options.hidden'"
    assert len(trained.query(tried)) > 1
    assert re.search(r"champion +my_module:MyNet", trained.run("geardiag", "models").stdout)
    trained.run("geardiag", "export", tmp_path / "model")
    record(tmp_path / "new.csv", "seal leak", seed=999)
    (answer,) = Project(tmp_path).diagnose("new.csv", "--model", "model")
    assert answer["targets"]["condition"]["value"] == "seal leak"


def test_one_with_a_newer_operator_joins_a_mixture_which_follows_the_batch_size(quick, tmp_path):
    project = quick.copy(tmp_path / "project")
    assert "nn.ReLU" in NETWORK
    (project.folder / "my_module.py").write_text(NETWORK.replace("nn.ReLU", "nn.GELU"))
    network = {"architecture": "my_module:MyNet", "epochs": 1, "max_cycles": 32, "learning_rate": 0.001}
    members = [network, {"architecture": "LinearDiscriminant", "segments": 4}]
    project.set({"baselines": {"Both": {"architecture": "Mixture", "options": {"members": members}}}})
    assert "Both is the challenger" in project.run("dvc", "repro").stdout
    project.set({"train.batch_size": 16})
    assert "baseline@Both" in project.run("dvc", "status").stdout


def test_an_edit_to_a_file_that_it_imports_trains_it_again(project):
    (project.folder / "unrelated.py").write_text("")
    assert "Mine, epoch" not in project.run("dvc", "repro", "train@Mine").stdout
    (project.folder / "parts/blocks.py").write_text("WIDTH = 1")
    assert "Mine, epoch" in project.run("dvc", "repro", "train@Mine").stdout


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("class MyNet", "class Mine", "has no attribute 'MyNet'"),
        ("class MyNet", "klass MyNet", "invalid syntax"),
        ("hidden=32", "width=32", "unexpected keyword argument 'hidden'"),
        ("hidden, outputs)", "hidden, 1)", "must give the shape (2, 3)"),
    ],
)
def test_a_mistake_in_it_gets_a_clear_error(project, old, new, cause):
    assert old in NETWORK
    (project.folder / "my_module.py").write_text(NETWORK.replace(old, new))
    error = project.run("dvc", "repro", "train@Mine", status=255).stderr
    assert cause in error
    assert "Traceback" not in error
