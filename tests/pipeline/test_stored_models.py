"""Each sort of model that a release exported answers as it did then. tests/stored/make.py made the archives."""

import json
import subprocess
from pathlib import Path

import pytest

from geardiag.inference.releases import RELEASES, carried_code, code_hash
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


@pytest.mark.parametrize("archive", [*ARCHIVES, *STORED.parent.glob("*.tar.xz")], ids=lambda archive: archive.name)
def test_the_code_that_it_carries_is_known_as_a_releases(archive, tmp_path):
    subprocess.run(["tar", "-xf", archive, "-C", tmp_path], check=True)
    hashes = {code_hash(carried_code(file.parent)) for file in tmp_path.rglob("MLmodel")}
    assert [RELEASES.get(each) for each in hashes] == [archive.name[:5]]
