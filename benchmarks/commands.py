"""The pipeline and the commands, timed from outside with default settings."""

import json
import os
import re
import shutil
import statistics
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from geardiag.pipeline.template.project import create_project

from projects import Project

FILES = 1000

Row = tuple[str, str]


def watch(project: Project, *command: str) -> tuple[float, float, dict[str, float]]:
    """Its seconds, the peak gigabytes resident in all its processes, and the seconds of each stage."""
    process, started, peak = project.start(*command), time.monotonic(), 0
    stages: dict[str, float] = {}
    last = started
    while process.poll() is None:
        time.sleep(0.2)
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process(process.pid)
            peak = max(peak, sum(each.memory_info().rss for each in [family, *family.children(recursive=True)]))
        stage = ["", *re.findall(r"Running stage '(.+)'", project.log.read_text())][-1]
        stages[stage], last = stages.get(stage, 0) + time.monotonic() - last, time.monotonic()
    assert process.returncode == 0, project.log.read_text()[-3000:]
    return time.monotonic() - started, peak / 1e9, stages


def seconds_of(project: Project, *command: str, repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        project.run(*command)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def fresh_clone(folder: Path) -> Project:
    """Of the last commit, with an environment of its own and so no compiled code."""
    project = Project(Path(__file__).parents[1]).clone(folder)
    project.run("make", ".venv/installed")
    project.variables["PATH"] = os.pathsep.join([str(folder / ".venv/bin"), os.environ["PATH"]])
    return project


def cold_start_row(project: Project) -> Row:
    """A new process that diagnoses cycle.csv, beside one that only loads the same model with MLflow."""
    load = "import mlflow.pyfunc; mlflow.pyfunc.load_model('models:/gear-diagnosis@champion')"
    ours = seconds_of(project, "geardiag", "diagnose", "cycle.csv", repeats=7)
    theirs = seconds_of(project, "python", "-c", load, repeats=7)
    return "`geardiag diagnose`, one file", f"{ours:.2f} s; {theirs / ours:.1f}× as quick as `mlflow.pyfunc.load_model`"


def pipeline_rows(folder: Path) -> Iterator[Row]:
    project = fresh_clone(folder)
    seconds, gigabytes, stages = watch(project, "make", "repro")
    yield "`make repro` in a fresh clone, after the install", f"{seconds / 60:.1f} min, {gigabytes:.1f} GB"
    longest = sorted(stages.items(), key=lambda stage: -stage[1])
    yield "Its stages [s]", ", ".join(f"{name} {taken:.0f}" for name, taken in longest if name)
    yield "`dvc repro` with nothing to do", f"{seconds_of(project, 'dvc', 'repro'):.1f} s"
    yield "`geardiag --help`", f"{seconds_of(project, 'geardiag', '--help'):.2f} s"
    project.run("geardiag", "simulate", "--regime", "field", "-o", "cycle.csv")
    yield cold_start_row(project)
    (folder / "many").mkdir()
    for number in range(FILES):
        shutil.copyfile(folder / "cycle.csv", folder / "many" / f"{number}.csv")
    yield (
        f"`geardiag diagnose`, {FILES:,} files",
        f"{seconds_of(project, 'geardiag', 'diagnose', 'many', repeats=1):.1f} s",
    )
    shutil.rmtree(folder / "many")


def scaling_rows(folder: Path) -> Iterator[Row]:
    create_project(folder)
    project, epochs = Project(folder), {}
    small_extras = {f"simulate.{name}_cycles": 12 for name in ("further", "calibration", "unseen")}
    for cycles, count in ((1800, 4), (18_000, 2)):
        project.set(
            {
                "simulate.cycles": cycles,
                "networks.DDCNN.epochs": count,
                "networks.DDCNN.max_cycles": None,
                "simulate.regime": "field",
                **small_extras,
            }
        )
        _, gigabytes, _ = watch(project, "dvc", "repro", "train@DDCNN")
        history = json.loads((folder / "models/trained/DDCNN/seed-0/training.json").read_text())["history"]
        epochs[cycles] = statistics.median(epoch["seconds"] for epoch in history[1:])
    data = (folder / "data/raw/cycles.parquet").stat().st_size / 1e9
    yield (
        "18,000 cycles: simulate, split and train DDCNN",
        f"{epochs[18_000] / epochs[1800]:.1f}× the time an epoch; {gigabytes:.1f} GB for {data:.2f} GB of data",
    )
