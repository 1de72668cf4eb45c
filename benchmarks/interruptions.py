"""Kill a small pipeline at seeded random times, and check that it ends as an undisturbed one does.

python benchmarks/interruptions.py [KILLS]
"""

import hashlib
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from projects import ONE_NETWORK, TREES, Project

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)
LATEST_KILL = 0.4  # Of an undisturbed run's time, so that one pipeline is killed several times over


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


def interrupt(project: Project, after: float, how: signal.Signals) -> str | None:
    """The stage that was hit, or None if the pipeline finished first."""
    dvc = project.start("dvc", "repro")
    try:
        assert dvc.wait(after) == 0, project.log.read_text()[-3000:]
        return None
    except subprocess.TimeoutExpired:
        os.killpg(dvc.pid, how)
        dvc.wait()
    stages = [line for line in project.log.read_text().splitlines() if line.startswith("Running stage")]
    return stages[-1].split("'")[1] if stages else "start"


def survive(scratch: Path, kills: int, seed: int = 0) -> Counter[str]:
    """Raises if anything is lost. Returns how often each stage was hit."""
    start, rng = prepare(scratch / "start"), random.Random(seed)
    undisturbed, began = start.copy(scratch / "undisturbed"), time.monotonic()
    undisturbed.run("dvc", "repro")
    duration, expected = time.monotonic() - began, outcome(undisturbed)
    hits: Counter[str] = Counter()
    while hits.total() < kills:
        project = start.copy(scratch / f"killed-{hits.total()}-{rng.getrandbits(16)}")
        while hits.total() < kills:
            stage = interrupt(project, rng.uniform(0, LATEST_KILL * duration), SIGNALS[hits.total() % len(SIGNALS)])
            if stage is None:
                break
            hits[stage] += 1
            assert project.diagnose("cycle.csv"), "The champion must always load."
        project.run("dvc", "repro")
        for name, found in outcome(project).items():
            assert found == expected[name], f"The {name} differ: {found} against {expected[name]}"
        print(f"{hits.total()} kills, and the same result", flush=True)
    return hits


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print("Stages hit:", dict(survive(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 30)))
