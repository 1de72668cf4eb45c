"""Store a small project as a release makes it, for test_stored_projects.py.

With that release installed: python tests/stored/make.py NAME
"""

import json
import re
import socket
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

HERE = Path(__file__).parent
sys.path += [str(HERE.parent), str(HERE.parents[1] / "benchmarks")]

from projects import ONE_NETWORK, TREES, Project  # noqa: E402
from strokes import CONDITIONS, record, record_units  # noqa: E402

LEFT_OUT = re.compile(r"/(\.git|\.geardiag|\.dvc/tmp|__pycache__)(/|$)")
NOWHERE = "/nowhere"


def make_project(folder):
    """Version 1 is a tree model and version 2 a network. Each has a class and a number as its targets."""
    record_units(folder / "recordings", units=5)
    sheet = pd.read_csv(folder / "recordings/labels.csv")
    sheet["pressure_drop"] = [200 - CONDITIONS[condition][1] for condition in sheet["condition"]]
    sheet.to_csv(folder / "recordings/labels.csv", index=False)
    options = ["--target", "condition", "--target", "pressure_drop", "--group", "unit"]
    Project(folder).run("geardiag", "init", "rig", "--recordings", "recordings/labels.csv", *options)
    project = Project(folder / "rig")
    project.run("git", "config", "user.name", "test")
    project.set(ONE_NETWORK | TREES | {"search.trials": 2, "search.epochs": 1, "networks.ResidualNet.width": 8})
    project.set({"recordings.numbers": {"pressure_drop": {"unit": "bar", "limit": 30}}})
    project.commit()
    project.run("dvc", "repro")
    project.set({"baselines": {}, "networks.ResidualNet.epochs": 60, "train.batch_size": 8})
    project.commit()
    project.run("dvc", "repro")
    return project


def record_answers(project, folder):
    for seed, condition in enumerate(CONDITIONS):
        record(folder / f"new/{seed}.csv", condition, seed=1000 + seed)
    answers = {version: project.diagnose("../new", "--model", version) for version in ("1", "2")}
    (folder / "answers.json").write_text(json.dumps(answers, indent=1))
    for version in answers:
        project.run("geardiag", "export", f"../exported-{version}", "--version", version)


def forget_this_machine(folder):
    with closing(sqlite3.connect(folder / "rig/mlflow.db")) as database:
        dump = "\n".join(database.iterdump()).replace(str(folder), NOWHERE)
    (folder / "rig/mlflow.db").unlink()
    with closing(sqlite3.connect(folder / "rig/mlflow.db")) as database:
        database.executescript(dump.replace(f"'{socket.gethostname()} ", "'host "))
    for file in folder.rglob("MLmodel"):
        file.write_text(re.sub(r": /\S*/", f": {NOWHERE}/", file.read_text()))


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return None if LEFT_OUT.search(member.name) else member


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        top = Path(scratch).resolve()
        record_answers(make_project(top), top)
        forget_this_machine(top)
        with tarfile.open(HERE / f"{sys.argv[1]}.tar.xz", "w:xz") as archive:
            for entry in sorted(path for path in top.iterdir() if path.suffix != ".log"):
                archive.add(entry, entry.name, filter=anonymous)
