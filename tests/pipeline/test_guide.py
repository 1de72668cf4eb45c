"""Follow docs/guides/own-recordings.md, command by command, on generated files."""

import re
import shlex
from pathlib import Path

import pytest

from projects import Project
from strokes import record, record_units
from tables import MEMBERS

pytestmark = pytest.mark.xdist_group("quick")

GUIDE = Path(__file__).parents[2] / "docs/guides/own-recordings.md"


def test_from_a_folder_of_files_to_a_diagnosis(tmp_path):
    record_units(tmp_path / "recordings", units=5)
    record(tmp_path / "new-stroke.csv", "seal leak", seed=999)
    originals = {file: file.read_bytes() for file in (tmp_path / "recordings").iterdir()}
    project, output = Project(tmp_path), ""
    for line in "".join(re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL)[:1]).splitlines():
        command = shlex.split(line, comments=True)
        if command[0] == "cd":
            project = Project(tmp_path / command[1])
            project.set({"search.trials": 3, "search.epochs": 2, "evaluate.folds": 3, "evaluate.leave_out": "unit"})
            project.set({f"networks.{name}.epochs": 3 for name in ("ResidualNet", "PyramidNet")})
            project.set({"baselines.Mixture.options.members": MEMBERS})  # A network would be trained 54 times.
        else:
            output += project.run(*command).stdout
    assert "Left out Operator" in output
    assert "new-stroke.csv: FAULT. Its condition is seal leak." in output
    best = project.scores["models"][project.scores["best"]]
    assert [best[scheme]["accuracy"]["count"] for scheme in ("test", "folds", "leave_out")] == [12, 60, 60]
    assert best["out_of_fold"]["accuracy"]["count"] == 48
    assert "It rests on 48 cycles" in (project.folder / "reports/index.html").read_text()
    assert {file: file.read_bytes() for file in (tmp_path / "recordings").iterdir()} == originals
    assert (project.folder / "data/raw/recordings/unit0-0.csv").read_bytes() == originals[
        tmp_path / "recordings/unit0-0.csv"
    ]
    project.commit()
    assert ".csv" not in project.run("git", "ls-files").stdout
