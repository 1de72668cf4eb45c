"""Environments built from nothing, which needs a package index."""

import json
import sys
import sysconfig
from pathlib import Path

import pytest

from projects import ONE_NETWORK, SMALL, TREES, Project

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("installs")]

ROOT = Path(__file__).parents[2]

PREDICT = """
import importlib.util, json, mlflow.pyfunc, pandas
assert not any(importlib.util.find_spec(name) for name in ("geardiag", "torch"))
cycle = {name.split()[0]: [values.tolist()] for name, values in pandas.read_csv("leak.csv").items()}
model = mlflow.pyfunc.load_model("models:/gear-diagnosis@champion")
print(json.dumps(model.predict(pandas.DataFrame(cycle))[0]))
"""


def test_a_model_runs_from_its_own_requirements_alone(quick, tmp_path):
    (requirements,) = quick.folder.glob("mlruns/**/requirements.txt")
    quick.run(sys.executable, "-m", "venv", tmp_path)
    quick.run(tmp_path / "bin/pip", "install", "--quiet", "--no-compile", "--requirement", requirements)
    answer = json.loads(quick.run(tmp_path / "bin/python", "-c", PREDICT).stdout)
    assert answer["targets"] == quick.diagnose("leak.csv")[0]["targets"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_geardiag_makes_a_project_that_runs(tmp_path, source):
    outside = Project(tmp_path)
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        outside.run("pip", "wheel", "--quiet", "--no-deps", ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    outside.run(sys.executable, "-m", "venv", "env")
    outside.run("env/bin/pip", "install", "--quiet", "--no-deps", requirement)
    # The dependencies are borrowed from this environment. Its own geardiag is not, since that is found by a .pth file.
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    installed = {"PATH": f"{tmp_path / 'env/bin'}:{outside.environment['PATH']}"}
    assert str(site) in outside.run("env/bin/python", "-c", "import geardiag; print(geardiag.__file__)").stdout

    Project(tmp_path, installed).run("geardiag", "init", "project")
    project = Project(tmp_path / "project", installed)
    project.set(SMALL | ONE_NETWORK | TREES)
    assert "is the challenger" in project.run("dvc", "repro").stdout
