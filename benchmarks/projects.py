"""Drive a geardiag project from outside, as a user does. The tests use this too."""

import copy
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
from ruamel.yaml import YAML

from geardiag.pipeline.template import pipeline
from geardiag.pipeline.template.project import create_project

SMALL = {
    "simulate.regime": "field",
    "split.validation": 0.1,
    "split.test": 0.1,
    "simulate.cycles": 240,
    "simulate.further_cycles": 120,
    "simulate.calibration_cycles": 60,
    "simulate.unseen_cycles": 2,
    "search.trials": 3,
    "search.startup_trials": 1,
    "search.epochs": 2,
    "evaluate.noise_levels": [0, 0.1],
    "promotion.min_accuracy": 0.7,
    "promotion.min_recall": 0.3,
    "promotion.max_missed_faults": 0.2,
}
ONE_NETWORK = {
    "networks": {"ResidualNet": {"architecture": "ResidualNet", "epochs": 1, "learning_rate": 0.004}},
    "search.spaces": {
        "ResidualNet": {
            "kernel_size": [3, 9],
            "dilation_growth": [1, 3],
            "depth": [3, 5],
            "learning_rate": [0.001, 0.01],
        }
    },
    "search.trials": 1,
}
TREES = {"baselines": {"ExtraTrees": {"architecture": "ExtraTrees", "segments": 16}}}
ONLY_TREES = TREES | {"networks": {}, "search": None}
INHERITED_BY_ACCIDENT = ("DVC_ROOT", "MLFLOW_TRACKING_URI", "GEARDIAG_STUDY_URL", "PYTHONPATH")


@dataclass
class Project:
    folder: Path
    variables: dict[str, str] = field(default_factory=dict)

    @classmethod
    def small(cls, folder: Path, changes: dict[str, Any]) -> "Project":
        """Simulating, with few cycles. `changes` are as for `set`."""
        create_project(folder)
        project = cls(folder)
        (folder / "dvc.yaml").write_text(pipeline(search="search" not in changes))  # Two idle stages fewer
        project.set(SMALL | changes)
        project.commit()
        return project

    @property
    def environment(self) -> dict[str, str]:
        own = {name: value for name, value in os.environ.items() if name not in INHERITED_BY_ACCIDENT}
        identity = {f"GIT_{role}_{key}": "test" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        return own | identity | {"PATH": path, "PYTHONUNBUFFERED": "1"} | self.variables

    def run(self, *command: object, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        """Raises unless it ends with `status`."""
        words = [str(word) for word in command]
        done = subprocess.run(
            words, cwd=self.folder, env=self.environment, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        if status is not None and done.returncode != status:
            raise AssertionError(f"{words} ended with {done.returncode}:\n{done.stdout}\n{done.stderr}")
        return done

    def start(self, *command: object) -> subprocess.Popen[bytes]:
        """In a process group of its own, with its output in a log beside the project."""
        with self.log.open("a") as log:
            return subprocess.Popen(
                [str(word) for word in command],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def log(self) -> Path:
        return self.folder.with_name(f"{self.folder.name}.log")

    @contextmanager
    def serving(self, *command: object, health: str) -> Iterator[subprocess.Popen[bytes]]:
        """Start a server, wait until `health` answers, and stop it afterwards."""
        server = self.start(*command)
        try:
            wait_until(lambda: server.poll() is not None or _answers(health))
            assert server.poll() is None, self.log.read_text()
            yield server
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in [*psutil.Process(server.pid).children(recursive=True), server]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
            server.wait()

    @contextmanager
    def serving_champion(self) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
        """Yields the address to post to, and the server."""
        port, model = free_port(), "models:/gear-diagnosis@champion"
        command = ["mlflow", "models", "serve", "-m", model, "--env-manager", "local", "--port", port]
        with self.serving(*command, health=f"http://127.0.0.1:{port}/ping") as server:
            yield f"http://127.0.0.1:{port}/invocations", server

    def set(self, changes: dict[str, Any]) -> None:
        """Edit params.yaml, by dotted name."""
        yaml = YAML()
        params = yaml.load(self.folder / "params.yaml")
        for name, value in changes.items():
            *sections, key = name.split(".")
            block = params
            for section in sections:
                block = block[section]
            block[key] = copy.deepcopy(value)
        yaml.dump(params, self.folder / "params.yaml")

    def commit(self) -> None:
        self.run("git", "add", ".")
        self.run("git", "commit", "--quiet", "--allow-empty", "--message", "Save the project")

    def copy(self, folder: Path) -> "Project":
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        return Project(folder, dict(self.variables))

    def clone(self, folder: Path) -> "Project":
        self.run("git", "clone", "--quiet", ".", folder)
        return Project(folder, dict(self.variables))

    def diagnose(self, *arguments: object) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.run("geardiag", "diagnose", "--json", *arguments).stdout.splitlines()]

    @property
    def scores(self) -> dict[str, Any]:
        return json.loads((self.folder / "reports/scores.json").read_text())

    def query(self, statement: str) -> list[tuple]:
        with closing(sqlite3.connect(self.folder / "mlflow.db", timeout=60)) as database:
            return database.execute(statement).fetchall()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition: Any, seconds: float = 300) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} s.")
        time.sleep(0.05)


def post(url: str, body: bytes) -> tuple[int, Any]:
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
    try:
        with urllib.request.urlopen(request, timeout=60) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)


def _answers(url: str) -> bool:
    try:
        urllib.request.urlopen(url, timeout=5).close()
    except urllib.error.HTTPError:
        return True
    except OSError:
        return False
    return True
