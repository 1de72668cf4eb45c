"""Follow docs/guides/own-gear.md, command by command, on a gear that the plant cannot match."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from geardiag.plant.parameters import load_plant

import rigs
from projects import Project

pytestmark = pytest.mark.xdist_group("gear")

GUIDE = Path(__file__).parents[2] / "docs/guides/own-gear.md"
RIG = rigs.RIGS["commuter"]
LEFT_OUT = """clogged_filter accumulator_precharge_lost selector_leak left_restrictor_blocked right_restrictor_blocked
    actuator_piston_line_leak actuator_rod_line_leak"""  # So few cycles cannot teach them all.
SMALL = {
    "simulate.cycles": 2000,
    "simulate.further_cycles": 150,
    "simulate.calibration_cycles": 200,
    "simulate.unseen_cycles": 1,
    "networks.PyramidNet.epochs": 25,
    "baselines": {},
    "promotion.min_accuracy": 0.7,
    "promotion.min_recall": 0.2,
    "promotion.max_missed_faults": 0.2,
    "promotion.max_undetermined": None,
}


def save(file, seed, **faults):
    file.parent.mkdir(parents=True, exist_ok=True)
    rigs.as_exported(rigs.record(RIG, faults, np.random.default_rng(seed)), RIG).to_csv(file, index=False)


@pytest.fixture(scope="module")
def guided(tmp_path_factory):
    """The project that the guide makes, and all that its commands print."""
    folder, text = tmp_path_factory.mktemp("gear"), GUIDE.read_text()
    schematic = re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1]
    (folder / "gear.toml").write_text(schematic + "".join(f"{name} = false\n" for name in LEFT_OUT.split()))
    for seed in range(5):
        save(folder / f"healthy/{seed}.csv", seed, actuator_leak=0.001 * seed)
    save(folder / "today.csv", 9, actuator_leak=0.03)
    project, output = Project(folder), ""
    for line in re.search(r"```sh\n(.*?)```", text, re.DOTALL)[1].splitlines():
        command = shlex.split(line, comments=True)
        if command[0] == "cd":
            project = Project(folder / command[1])
            project.set(SMALL)
        else:
            output += project.run(*command).stdout
    return project, output


def test_from_drawings_to_a_diagnosis(guided):
    project, output = guided
    assert "so it is champion too" in output
    assert "today.csv: FAULT. Inspect the actuator's piston seal" in output
    (answer,) = project.diagnose("../today.csv")
    assert answer["targets"]["actuator_leak"]["value"] == pytest.approx(0.03, abs=0.008)
    assert {*rigs.FAULTS, "pump_set_low", "actuator_binding", "extension_time"} < set(answer["targets"])
    assert answer["suspects"][0] == "actuator_leak" and (project.folder.parent / "gear.png").exists()
    assert project.scores["models"]["PyramidNet"]["recorded"]["false_alarms"]["hits"] == 0
    assert "Running stage 'fit'" not in project.run("dvc", "repro").stdout


def test_the_plant_file_says_where_each_value_came_from(guided):
    text = (guided[0].folder / "data/fitted/gear.toml").read_text()
    assert re.search(r'stroke = "200 mm" # given', text) and re.search(r'overlap = "10 %" # assumed', text)
    fitted = load_plant(guided[0].folder / "data/fitted").nominal
    assert (fitted["right_restrictor.diameter"], fitted["tank.pressure"]) == pytest.approx((0.85, 5), rel=0.2)
    assert "Reliably found from" in (guided[0].folder / "reports/index.html").read_text()


def test_the_fit_is_a_run_and_the_card_says_that_no_fault_was_seen(guided):
    project, _ = guided
    assert project.query("SELECT status FROM runs WHERE name = 'fit'") == [("FINISHED",)]
    assert project.query("SELECT count(*) FROM metrics WHERE key = 'fit/cost'") == [(6,)]
    assert "No fault of this gear was ever seen" in project.query("SELECT description FROM model_versions")[0][0]


def test_the_project_simulates_its_own_gear(guided):
    project, _ = guided
    project.run("geardiag", "simulate", "--fault", "pump_leak=1.4", "--regime", "field", "-o", "../simulated.csv")
    (answer,) = project.diagnose("../simulated.csv", "--report", "../why.html")
    assert answer["targets"]["condition"]["value"] == "pump_leak"


def test_labelled_recordings_are_scored_and_can_refuse_a_champion(guided, tmp_path):
    shutil.copytree(guided[0].folder.parent, tmp_path, dirs_exist_ok=True)
    project = Project(tmp_path / guided[0].folder.name)
    save(tmp_path / "labelled/Left throttle blocked/a.csv", 20, left_throttle_blocked=1.4)
    save(tmp_path / "labelled/Actuator leak/b.csv", 21, actuator_leak=0.04)
    save(tmp_path / "labelled/air in oil/c.csv", 22, actuator_leak=0.03)  # The model cannot agree with this label.
    project.set({"fit.labelled": "../labelled"})
    output = project.run("dvc", "repro").stdout
    assert "Running stage 'fit'" not in output
    assert "On the labelled recordings, condition is right in 66.7% (2 of 3" in output
    assert json.loads((project.folder / "reports/metrics.json").read_text())["best"]["recorded_accuracy"] == 0.66667
    assert "accuracy on labelled recordings is 66.67%" in project.run("geardiag", "promote", status=1).stderr
