"""The default regime, whose model sizes every part and both travel times."""

import pandas as pd
import pytest

from projects import Project

pytestmark = pytest.mark.xdist_group("full")

PARTS = ["air_in_oil", "right_throttle_blocked", "left_throttle_blocked", "pump_leak", "actuator_leak"]


@pytest.fixture(scope="module")
def project(quick, tmp_path_factory):
    """Version 1, the champion, knows only the six conditions. Version 2 is of the default regime."""
    project = quick.copy(tmp_path_factory.mktemp("wide") / "project")
    project.set({"simulate.regime": "wide", "simulate.cycles": 500, "simulate.calibration_cycles": 200})
    project.set({"promotion.min_accuracy": None, "promotion.min_recall": None, "promotion.max_undetermined": None})
    project.run("dvc", "repro")
    project.run("geardiag", "simulate", "--fault", "pump_leak=4.5", "--regime", "wear", "-o", "stalled.csv")
    return project


def test_a_gross_pump_leak_is_named_hides_the_other_parts_and_makes_the_gear_late(project):
    (answer,) = project.diagnose("stalled.csv", "--model", "challenger", "--report", "why.html")
    condition, *numbers = answer["targets"].values()
    assert list(answer["targets"]) == ["condition", *PARTS, "retraction_time", "extension_time"]
    assert (answer["status"], condition["value"]) == ("fault", "pump_leak")
    assert [each["verdict"] for each in numbers] == [*["undetermined"] * 3, "fault", "undetermined", "fault", "fault"]
    assert [(each["unit"], each["limit"]) for each in numbers[-2:]] == [("s", 8.5), ("s", 11.8)]
    assert "nominal gear with the estimated sizes" in (project.folder / "why.html").read_text()
    text = project.run("geardiag", "diagnose", "stalled.csv", "--model", "challenger").stdout
    assert text.startswith(
        "stalled.csv: FAULT. The gear did not complete its travel, so do not fly it. Inspect the pump"
    )


def test_intervals_cover_and_every_cycle_is_accounted_for(project):
    scores = project.scores["models"]["ExtraTrees"]
    assert 0.8 < sum(scores["further"]["targets"][part]["coverage"]["value"] for part in PARTS) / 5 < 0.97
    assert sum(share["hits"] for share in scores["status"].values()) == 120


def test_the_gate_compares_it_with_a_six_class_champion_on_the_condition(project):
    lines = project.run("geardiag", "promote", status=None).stdout.splitlines()
    assert [line.split("  ")[0] for line in lines if "champion" in line and "  " in line] == [
        "cycles against the champion"
    ]


def test_a_six_class_model_does_not_displace_one_that_answers_more(project, tmp_path):
    copy = project.copy(tmp_path / "project")
    copy.run("geardiag", "promote", "2", "--force", "--reason", "it sizes the parts")
    assert "it lacks air_in_oil" in copy.run("geardiag", "promote", "1", status=1).stderr


def test_a_sentinel_is_mended_and_a_slow_log_is_unfamiliar_whatever_the_kind_of_model(quick, tmp_path):
    cycle = pd.read_csv(quick.folder / "leak.csv")
    cycle[::20].to_csv(tmp_path / "slow.csv", index=False)
    cycle.iloc[3200, 1:] = 9999
    cycle.to_csv(tmp_path / "spike.csv", index=False)
    slow, spike = Project(quick.folder).diagnose(tmp_path)
    assert (spike["status"], spike["targets"]["condition"]["value"]) == ("fault", "actuator_leak")
    assert spike["notes"][0].startswith("system_pressure jumps to 9999 bar at 32 s")
    assert slow["status"] == "unfamiliar"
    assert "logged slowly" in slow["notes"][0]
