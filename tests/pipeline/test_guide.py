"""Follow docs/own-recordings.md, command by command, on generated files."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from projects import Project

pytestmark = pytest.mark.xdist_group("quick")

GUIDE = Path(__file__).parents[2] / "docs/own-recordings.md"
CONDITIONS = {"healthy": (1.0, 200), "seal leak": (1.5, 150), "$low_<oil>$": (1.0, 90)}


def record(path, condition, seed):
    """A stroke that lasts longer with a leak, saved with semicolons, decimal commas and a title."""
    rng, (seconds, pressure) = np.random.default_rng(seed), CONDITIONS[condition]
    time = np.arange(round(100 * seconds) + rng.integers(10)) / 100
    stroke = pd.DataFrame(
        {
            "Time [ms]": 1000 * time,
            "Pressure [psi]": 14.5 * (pressure * np.sin(np.pi * time / time[-1]) + rng.normal(0, 3, len(time))),
            "Supply [V]": 24,
            "Operator": "night shift",
        }
    )
    path.parent.mkdir(exist_ok=True)
    path.write_text("Rig 2\n" + stroke.to_csv(sep=";", decimal=",", index=False), encoding="utf-8-sig")


def record_units(folder, units):
    rows = []
    for unit in range(units):
        for number, condition in enumerate([*CONDITIONS] * 4):
            rows.append({"file": f"unit{unit}-{number}.csv", "condition": condition, "unit": f"U{unit}"})
            record(folder / rows[-1]["file"], condition, seed=100 * unit + number)
    pd.DataFrame(rows).to_csv(folder / "labels.csv", index=False)


def test_from_a_folder_of_files_to_a_diagnosis_and_a_new_challenger(tmp_path):
    record_units(tmp_path / "recordings", units=5)
    record(tmp_path / "new-stroke.csv", "seal leak", seed=999)
    originals = {file: file.read_bytes() for file in (tmp_path / "recordings").iterdir()}
    project, output = Project(tmp_path), ""
    for line in "".join(re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL)[:1]).splitlines():
        command = shlex.split(line, comments=True)
        if command[0] == "cd":
            project = Project(tmp_path / command[1])
            project.set({"search.trials": 3, "search.epochs": 2, "evaluate.folds": 3, "evaluate.leave_out": "unit"})
        else:
            output += project.run(*command).stdout
    assert "Left out Operator" in output
    assert "new-stroke.csv: condition: seal leak" in output
    best = project.scores["models"][project.scores["best"]]
    assert [best[scheme]["accuracy"]["count"] for scheme in ("test", "folds", "leave_out")] == [12, 60, 60]
    assert {file: file.read_bytes() for file in (tmp_path / "recordings").iterdir()} == originals
    assert (project.folder / "data/raw/recordings/unit0-0.csv").read_bytes() == originals[
        tmp_path / "recordings/unit0-0.csv"
    ]
    project.commit()
    assert ".csv" not in project.run("git", "ls-files").stdout

    record_units(tmp_path / "recordings", units=6)
    project.set({"networks": {}, "search": None})
    (project.folder / "dvc.yaml").write_text(
        re.sub(r"  search:.*?(?=  evaluate:)", "", (project.folder / "dvc.yaml").read_text(), flags=re.DOTALL)
    )
    assert "challenger: gear-diagnosis version 2" in project.run("dvc", "repro").stdout
