"""MLflow runs, found by tags that every clone computes alike, and never by their ids."""

import json
import math
import os
import re
import socket
import time
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from mlflow import entities

from geardiag.files import digest
from geardiag.settings.layout import CYCLES, project_root
from geardiag.tracking.location import Location
from geardiag.tracking.store import Store
from geardiag.tracking.tags import FINGERPRINT, KEY, KIND, PROCESS

METRICS_AT_ONCE = 1000
LONGEST_NAME = 250


@dataclass(frozen=True)
class Run:
    store: Store
    id: str

    def log(self, metrics: Mapping[str, float], model_id: str | None = None) -> None:
        """Log the metrics to the run, and to that logged model of it too."""
        self._log_batch([(name, value, 0) for name, value in metrics.items()], model_id)

    def log_input(self, name: str, file: Path, content_hash: str, cycles: int) -> None:
        """Record a cycle table that the run read, as one of MLflow's datasets."""
        source, profile = json.dumps({"uri": file.as_posix()}), json.dumps({"num_rows": cycles})
        dataset = entities.Dataset(name, content_hash, "local", source, profile=profile)
        with self.store.location.lock():  # Two runs that are the first to name a dataset would clash.
            self.store.client.log_inputs(self.id, [entities.DatasetInput(dataset, [])])

    def log_training_data(self, parameters: Mapping[str, Any]) -> None:
        """Record the cycles that a training with these parameters reads."""
        regime = parameters["regime"]
        name = regime if regime == "recordings" else f"simulated-{regime}-{parameters['dataset']}"
        self.log_input(name, CYCLES, parameters["data_hash"], parameters["cycles"])

    def series(self, name: str) -> dict[int, float]:
        """A metric's values by step."""
        return {metric.step: metric.value for metric in self.store.client.get_metric_history(self.id, name)}

    def log_series(self, name: str, values_by_step: Mapping[int, float]) -> None:
        stored = self.series(name)
        self._log_batch([(name, value, step) for step, value in values_by_step.items() if step not in stored])

    def log_history(self, history: Sequence[Mapping[str, float]]) -> None:
        """Log the epochs that the run lacks, so that a resumed training repeats none."""
        epochs = list(enumerate(history, start=1))[len(self.series("seconds")) :]
        self._log_batch([(name, value, epoch) for epoch, metrics in epochs for name, value in metrics.items()])

    def describe(self, parameters: Mapping[str, Any] | None = None, tags: Mapping[str, str] | None = None) -> None:
        self.store.client.log_batch(
            self.id,
            params=[entities.Param(name, str(value)) for name, value in (parameters or {}).items()],
            tags=[entities.RunTag(name, value) for name, value in (tags or {}).items()],
        )

    def attach(self, file: Path, folder: str | None = None) -> None:
        self.store.client.log_artifact(self.id, str(file), folder)

    def _log_batch(self, points: Sequence[tuple[str, float, int]], model_id: str | None = None) -> None:
        now = int(1000 * time.time())
        metrics = [
            entities.Metric(_metric_name(name), value, now, step, model_id)
            for name, value, step in points
            if not math.isinf(value)
        ]
        for start in range(0, len(metrics), METRICS_AT_ONCE):
            self.store.client.log_batch(self.id, metrics[start : start + METRICS_AT_ONCE])


class Experiment:
    def __init__(self, store: Store, name: str) -> None:
        self.store, self.id = store, store.experiment(name)

    @classmethod
    def of_project(cls, name: str) -> "Experiment":
        """The named experiment in the enclosing project's store, with the runs of dead processes closed."""
        experiment = cls(Store(Location(project_root())), name)
        experiment.close_abandoned()
        return experiment

    def finished(self, value: str, tag: str = KEY) -> Run | None:
        """The latest finished run with this value of the tag."""
        runs = self._search(f"tags.`{tag}` = '{value}' AND status = 'FINISHED'")
        return Run(self.store, runs[0].info.run_id) if runs else None

    def resume_or_start(
        self, name: str, kind: str, fingerprint: str, tags: Mapping[str, str], shared: bool = False
    ) -> Run:
        """The run that the same work left unfinished, or a new one. A `shared` run is used whatever its state."""
        with self.store.location.lock():
            for run in self._search(f"tags.`{FINGERPRINT}` = '{fingerprint}'"):
                if shared or (run.info.status != "FINISHED" and _is_abandoned(run)):
                    return Run(self.store, run.info.run_id)
            tags = {**tags, KIND: kind, FINGERPRINT: fingerprint, PROCESS: _this_process()}
            return Run(self.store, self.store.client.create_run(self.id, tags=tags, run_name=name).info.run_id)

    @contextmanager
    def running(self, run: Run) -> Iterator[Run]:
        run.describe(tags={PROCESS: _this_process()})
        self.store.client.update_run(run.id, "RUNNING")
        try:
            yield run
        except BaseException as error:
            self.store.client.set_terminated(run.id, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        self.store.client.set_terminated(run.id)

    def close_abandoned(self) -> None:
        """End the runs whose process was killed, and so could not."""
        with self.store.location.lock():
            for run in self._search("status = 'RUNNING'"):
                if _is_abandoned(run):
                    self.store.client.set_terminated(run.info.run_id, "KILLED")

    def _search(self, condition: str) -> list[entities.Run]:
        return self.store.client.search_runs([self.id], condition, order_by=["start_time DESC"])


def _this_process() -> str:
    return f"{socket.gethostname()} {os.getpid()} {psutil.Process().create_time():.0f}"


def _is_abandoned(run: entities.Run) -> bool:
    """Whether nobody is working on the run. Only processes on this machine can be seen to have died."""
    if run.info.status != "RUNNING" or PROCESS not in run.data.tags:
        return run.info.status != "RUNNING"
    host, pid, started = run.data.tags[PROCESS].split()
    if host != socket.gethostname():
        return False
    try:
        process = psutil.Process(int(pid))
        return process.status() == psutil.STATUS_ZOMBIE or abs(process.create_time() - float(started)) > 2
    except psutil.NoSuchProcess:
        return True


def storable(metrics: Mapping[str, float]) -> dict[str, float]:
    """The metrics under the names that MLflow has for them."""
    return {_metric_name(name): value for name, value in metrics.items()}


def _metric_name(name: str) -> str:
    """The name with the characters that MLflow refuses spelt out, so that `leak <5` and `leak >5` stay apart."""

    def spell(match: re.Match[str]) -> str:
        names = (unicodedata.name(each, f"character {ord(each)}") for each in match[0].strip(" "))
        words = " ".join(each.lower().removesuffix(" sign") for each in names)
        return f"{' ' * (match.start() > 0)}{words}{' ' * (match.end() < len(match.string))}"

    spelt = "/".join(re.sub(r" ?[^\w .-]+ ?|^\.+$", spell, part) or "_" for part in name.split("/"))
    return spelt if len(spelt) <= LONGEST_NAME else f"{spelt[: LONGEST_NAME - 17]} {digest(name)}"
