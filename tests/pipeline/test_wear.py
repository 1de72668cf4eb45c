import pytest

from projects import ONLY_TREES, Project

pytestmark = pytest.mark.xdist_group("quick")


def test_the_wear_regime_gives_magnitudes_verdicts_and_a_replay(tmp_path):
    changes = {"simulate.regime": "wear", "simulate.cycles": 400, "tracking.model": "gear-wear"}
    project = Project.small(tmp_path / "project", ONLY_TREES | changes)
    project.run("dvc", "repro")
    project.run("geardiag", "simulate", "--fault", "pump_leak=4.5", "--regime", "wear", "-o", "c.csv")
    (answer,) = project.diagnose("c.csv", "--model", "models:/gear-wear@challenger", "--report", "why.html")
    pump = answer["targets"].pop("pump_leak")
    assert (pump["verdict"], pump["unit"]) == ("fault", "mm")
    assert pump["interval"][0] <= pump["value"] <= pump["interval"][1]
    assert [part["verdict"] for part in answer["targets"].values()] == ["undetermined"] * 4
    assert "simulator's replay" in (project.folder / "why.html").read_text()
    assert 0.8 < project.scores["models"]["ExtraTrees"]["wear"]["coverage"]["value"] < 0.97
