"""Kill a small pipeline at seeded random times, and check that it ends as an undisturbed one does.

python benchmarks/interruptions.py [KILLS [SEED]]
"""

import hashlib
import math
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from projects import ONE_NETWORK, TREES, Project

START = "DVC's start"
DISTURBED = "disturbed"  # The folder of the project that is struck

Interruption = Callable[[subprocess.Popen[bytes]], None]  # Strikes a running DVC, and returns once it has ended


def _signal(send: Callable[[int, int], None], number: int, dvc: subprocess.Popen[bytes]) -> None:
    send(dvc.pid, number)
    dvc.wait()


# Ctrl-C and schedulers signal the whole group. `kill PID` reaches DVC alone, and its stage lives on.
SIGNALS: list[Interruption] = [
    partial(_signal, os.killpg, signal.SIGINT),
    partial(_signal, os.killpg, signal.SIGKILL),
    partial(_signal, os.kill, signal.SIGTERM),
    partial(_signal, os.killpg, signal.SIGTERM),
    partial(_signal, os.kill, signal.SIGKILL),
]


def prepare(folder: Path) -> Project:
    """A project with a champion, and changed settings that call for another run."""
    project = Project.small(folder, ONE_NETWORK | TREES)
    project.run("dvc", "repro")
    project.run("geardiag", "simulate", "-o", "cycle.csv")
    project.set({"simulate.seed": 1, "networks.ResidualNet.epochs": 15, "search.trials": 4, "search.epochs": 4})
    project.commit()
    return project


def outcome(project: Project) -> dict[str, object]:
    graphs = sorted((project.folder / "models/packages").glob("*/model.onnx"))
    points = "SELECT name, key, step, value FROM metrics JOIN runs USING (run_uuid) WHERE key LIKE '%/loss' AND step"
    return {
        "scores": project.scores,
        "graphs": {graph.parent.name: hashlib.sha256(graph.read_bytes()).hexdigest() for graph in graphs},
        "runs": Counter(project.query("SELECT name, status FROM runs")),
        "curves": Counter(project.query(points)),
        "versions": project.query("SELECT version FROM model_versions ORDER BY version"),
        "aliases": project.query("SELECT alias, version FROM registered_model_aliases ORDER BY alias"),
    }


def watch_stages(project: Project) -> tuple[subprocess.Popen[bytes], Iterator[str]]:
    """Start `dvc repro`. The iterator gives the stage that it is in, a hundred times a second, until it ends."""
    earlier = project.log.stat().st_size if project.log.exists() else 0
    dvc = project.start("dvc", "repro")

    def stages() -> Iterator[str]:
        while dvc.poll() is None:
            yield [START, *re.findall("Running stage '(.+)'", project.log.read_bytes()[earlier:].decode())][-1]
            time.sleep(0.01)
        assert dvc.returncode == 0, project.log.read_text()[-3000:]

    return dvc, stages()


def time_stages(project: Project) -> dict[str, float]:
    """Each one's seconds, which include DVC's storing of its outputs."""
    began: dict[str, float] = {}
    for stage in watch_stages(project)[1]:
        began.setdefault(stage, time.monotonic())
    spans = pairwise([*began.values(), time.monotonic()])
    return {stage: end - start for stage, (start, end) in zip(began, spans, strict=True)}


def interrupt(project: Project, stages: list[str], after: float, strike: Interruption) -> str | None:
    """Strike `after` seconds into the first of `stages` to run. Returns the stage hit, or None if all had finished."""
    dvc, running = watch_stages(project)
    deadline = math.inf
    for stage in running:
        if stage in stages:
            deadline = min(deadline, time.monotonic() + after)
        if time.monotonic() > deadline:
            strike(dvc)
            return stage
    return None


def survive(scratch: Path, kills: int, seed: int = 0, interruptions: list[Interruption] = SIGNALS) -> Counter[str]:
    """Strike each stage in turn, at a random time. Raises if anything is lost, and returns the hits by stage."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job's children would ignore it.
    start, rng = prepare(scratch / "start"), random.Random(seed)
    undisturbed = start.copy(scratch / "undisturbed")
    seconds, expected = time_stages(undisturbed), outcome(undisturbed)
    order, hits = list(seconds), Counter[str]()
    while hits.total() < kills:
        shutil.rmtree(scratch / DISTURBED, ignore_errors=True)
        project = start.copy(scratch / DISTURBED)
        for aim in sorted(rng.sample(range(len(order)), min(len(order), kills - hits.total()))):
            strike = interruptions[hits.total() % len(interruptions)]
            if stage := interrupt(project, order[aim:], rng.uniform(0, seconds[order[aim]]), strike):
                hits[stage] += 1
                assert project.diagnose("cycle.csv"), "The champion must always load."
        project.run("dvc", "repro")
        for name, found in outcome(project).items():
            assert found == expected[name], f"The {name} differ: {found} against {expected[name]}"
        print(f"{hits.total()} interruptions, and the same result", flush=True)
    return hits


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print("Stages hit:", dict(survive(Path(folder), *map(int, sys.argv[1:] or [30]))))
