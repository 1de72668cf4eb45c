"""Each sort of model that a release exported answers as it did then. tests/stored/make.py made the archives."""

import json
import subprocess
from pathlib import Path

import pytest

from geardiag.inference.earlier.carried_code import released_code
from geardiag.plant.parameters import load_plant
from geardiag.plant.simulation import simulate_cycle

from answers import assert_same
from projects import Project

STORED = Path(__file__).parents[1] / "stored/models"
ARCHIVES = sorted(STORED.glob("*.tar.xz"))


def unpack(archive, folder):
    subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
    return json.loads((folder / "answers.json").read_text())


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_it_gives_its_stored_answers(archive, tmp_path):
    expected = unpack(archive, tmp_path)
    assert len({answer["status"] for answer in expected}) > 1
    assert_same(Project(tmp_path).diagnose("new", "--model", "model"), expected)


def test_a_fitted_plant_still_simulates_its_gear(tmp_path):
    unpack(STORED / "0.2.0-fitted-gear.tar.xz", tmp_path)
    plant = load_plant(tmp_path / "fitted")
    assert not simulate_cycle(plant, {}).truth["late"]
    assert simulate_cycle(plant, {"pump_leak": 4.5}).truth["late"]


def test_a_model_whose_code_is_no_releases_is_refused_and_that_code_is_not_run(tmp_path):
    unpack(STORED / "0.2.0-mixture.tar.xz", tmp_path)
    (code,) = tmp_path.glob("model/code/*/model.py")
    code.write_bytes(code.read_bytes().replace(b"\n", b"\r\n"))
    assert released_code(tmp_path / "model")
    code.write_text("open('ran', 'w')")
    error = Project(tmp_path).run("geardiag", "diagnose", "new", "--model", "model", status=2).stderr
    assert "not that of a release" in error and not (tmp_path / "ran").exists()
