"""One registered model: its versions, its two aliases, and the record of who moved the champion."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException
from mlflow.models import Model as MlflowModel
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.utils.mlflow_tags import MLFLOW_MODEL_VERSIONS

from geardiag.errors import InputError
from geardiag.inference.model import Model
from geardiag.tracking.lineage import current_user
from geardiag.tracking.store import Store
from geardiag.tracking.tags import GATE, INSIDE_MODEL, PACKAGE, REGISTRY
from geardiag.tracking.versions import CHALLENGER, CHAMPION, load_folder, resolve_version

HISTORY = "mlflow.geardiag.history."  # MLflow's UI hides the tags that start like its own.
HISTORY_PREFIXES = (HISTORY, "history.")  # The second is that of release 0.1.0.
ROLLED_BACK = "rolled back"
REFUSED = "refused: "
LONGEST_REASON = 500
LONGEST_TAG = 5000
HOW_TO_READ = (
    "The **champion** is the version in use. The **challenger** is the best model of the latest `dvc repro`, and "
    "`geardiag promote` makes it champion if it passes the gate. Each version's page says how good it is, on what "
    "data, and what it misses. The tags say who changed the champion, and why."
)


@dataclass(frozen=True)
class Event:
    action: str  # promoted, forced or rolled back
    version: str
    previous: str | None
    who: str
    when: str
    why: str

    def __str__(self) -> str:
        if self.action == ROLLED_BACK:
            return f"rolled back from version {self.previous} to version {self.version} by {self.who}: {self.why}"
        return f"version {self.version} {self.action} by {self.who}: {self.why}"


class Registry:
    def __init__(self, store: Store, name: str) -> None:
        self.store, self.name, self._client = store, name, store.client

    def versions(self) -> list[ModelVersion]:
        found = self._client.search_model_versions(f"name = '{self.name}'")
        return sorted(found, key=lambda version: int(version.version))

    def aliases(self) -> dict[str, str]:
        model = self._model()
        return {alias: str(version) for alias, version in model.aliases.items()} if model else {}

    def history(self) -> list[Event]:
        """Each change of the champion. Tags that people added under the same prefix are passed over."""
        model, events = self._model(), []
        for key, value in sorted(model.tags.items(), key=lambda tag: tag[0].partition("history.")[2]) if model else []:
            with suppress(ValueError, TypeError):
                events += [Event(**json.loads(value))] if key.startswith(HISTORY_PREFIXES) else []
        return events

    def resolve(self, reference: str) -> str:
        """The version that a number or an alias stands for."""
        return resolve_version(self.name, reference, [str(each.version) for each in self.versions()], self.aliases())

    def summary(self, version: ModelVersion) -> tuple[str, dict[str, float]]:
        """A version's architecture and its accuracy by set. One that was registered in the UI has only its run's."""
        facts: dict[str, Any] = version.tags
        if version.run_id and PACKAGE not in facts:
            run = self._client.get_run(version.run_id).data
            facts = run.params | {name.replace("/", "_"): value for name, value in run.metrics.items()}
        accuracies = {}
        for name in ("validation", "test", "further"):
            with suppress(KeyError, ValueError):
                accuracies[name] = float(facts[f"{name}_accuracy"])
        return facts.get("architecture", ""), accuracies

    def create(self, purpose: str) -> None:
        """Make the registered model if need be, and describe it unless somebody has."""
        with self.store.location.lock():
            model = self._model() or self._client.create_registered_model(self.name)
            if not model.description:
                self._client.update_registered_model(self.name, f"{purpose}\n\n{HOW_TO_READ}")

    def register(self, model_id: str, run_id: str, digest: str, tags: Mapping[str, str], card: str) -> str:
        """Make a logged model the challenger. The same model never becomes two versions."""
        with self.store.location.lock(), self.store.as_default():
            same = [version for version in self.versions() if version.tags.get(PACKAGE) == digest]
            version = (
                same[0]
                if same
                else self._client.create_model_version(
                    self.name,
                    f"models:/{model_id}",
                    run_id,
                    {**tags, PACKAGE: digest},
                    description=card,
                    model_id=model_id,
                )
            )
            self._client.set_registered_model_alias(self.name, CHALLENGER, version.version)
            if not same or same[0].run_id == run_id:
                self._link(model_id, str(version.version))
            self.label_runs()
        return str(version.version)

    def label_runs(self) -> None:
        """Tag each registered run with its versions and their aliases, as a table of runs can show nothing else."""
        aliases, labels = self.aliases(), dict[str, list[str]]()
        for version in reversed(self.versions()):
            alias = next((each for each in (CHAMPION, CHALLENGER) if aliases.get(each) == str(version.version)), "")
            labels.setdefault(version.run_id or "", []).append(f"{alias} v{version.version}".strip())
        for run_id, versions in labels.items():
            label = ", ".join(sorted(versions, key=lambda each: not each.startswith(CHAMPION)))
            with suppress(MlflowException):  # The run may have been deleted, or be somebody else's.
                if run_id and self._client.get_run(run_id).data.tags.get(REGISTRY) != label:
                    self._client.set_tag(run_id, REGISTRY, label)

    def record_gate(self, version: str, failures: Sequence[str]) -> None:
        outcome = REFUSED + " ".join(failures) if failures else "passed"
        self._client.set_model_version_tag(self.name, version, GATE, outcome[:LONGEST_TAG])

    def refusal(self, version: str) -> str | None:
        """Why the gate refused the version, if it did so the last time that it ran."""
        outcome = self._client.get_model_version(self.name, version).tags.get(GATE, "")
        return outcome.removeprefix(REFUSED) if outcome.startswith(REFUSED) else None

    def set_champion(self, version: str, action: str, why: str) -> None:
        """Move the alias, and record that first: a record without its move is harmless, and the next try repeats it."""
        if len(why) > LONGEST_REASON:
            raise InputError(f"The reason may have at most {LONGEST_REASON} characters.")
        now = datetime.now(UTC)
        event = Event(
            action, version, self.aliases().get(CHAMPION), current_user(), f"{now:%Y-%m-%d %H:%M:%S} UTC", why
        )
        key = f"{HISTORY}{now:%Y%m%dT%H%M%S.%f}"
        self._client.set_registered_model_tag(self.name, key, json.dumps(asdict(event), ensure_ascii=False))
        self._client.set_registered_model_alias(self.name, CHAMPION, version)
        self._client.set_registered_model_tag(self.name, f"{now:%Y-%m-%d %H.%M.%S} UTC", str(event))  # For the UI
        self.label_runs()

    def how_promoted(self) -> str | None:
        """How the champion got there, or None if there is none."""
        champion, history = self.aliases().get(CHAMPION), self.history()
        if champion is None:
            return None
        if not history or history[-1].version != champion:
            return "not gated: the alias was moved outside geardiag"
        if history[-1].action == ROLLED_BACK:
            return f"restored by a rollback from version {history[-1].previous}"
        return {"promoted": "gated", "forced": "not gated: forced"}.get(history[-1].action, history[-1].action)

    def predecessor(self) -> str | None:
        """The champion before this one. Rolling back twice goes two steps back, and not to and fro."""
        line: list[str] = []
        for event in self.history():
            if event.previous and line[-1:] != [event.previous]:
                line.append(event.previous)  # Moved in the UI
            line = line[:-1] if event.action == ROLLED_BACK else [*line, event.version]
        champion, existing = (self.aliases().get(CHAMPION), {str(version.version) for version in self.versions()})
        return next((version for version in reversed(line) if version != champion and version in existing), None)

    def load(self, version: str) -> Model:
        with self._download(version) as downloaded:
            return load_folder(downloaded / INSIDE_MODEL, downloaded)

    def export(self, version: str, folder: Path) -> None:
        """Write the version as an MLflow model, with its own files at the top, where people look for them."""
        with self._download(version) as downloaded:
            load_folder(downloaded / INSIDE_MODEL, downloaded)
            shutil.copytree(downloaded / INSIDE_MODEL, downloaded, dirs_exist_ok=True)
            shutil.rmtree((downloaded / INSIDE_MODEL).parent)
            description = MlflowModel.load(downloaded)
            description.flavors["python_function"]["artifacts"]["model"] = {"path": ".", "uri": "."}
            description.save(downloaded / "MLmodel")
            shutil.copytree(downloaded, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))

    @contextmanager
    def _download(self, version: str) -> Iterator[Path]:
        uri = self._client.get_model_version_download_uri(self.name, version)
        with TemporaryDirectory() as scratch:
            repository = get_artifact_repository(uri, tracking_uri=self.store.location.uri)
            yield Path(repository.download_artifacts("", scratch))

    def _link(self, model_id: str, version: str) -> None:
        """Make a logged model's page name its version. MLflow's server does so, but its direct client does not."""
        linked = json.loads(self._client.get_logged_model(model_id).tags.get(MLFLOW_MODEL_VERSIONS, "[]"))
        if not any((each["name"], str(each["version"])) == (self.name, version) for each in linked):
            linked.append({"name": self.name, "version": version})
            self._client.set_logged_model_tags(model_id, {MLFLOW_MODEL_VERSIONS: json.dumps(linked)})

    def _model(self) -> RegisteredModel | None:
        found = self._client.search_registered_models(f"name = '{self.name}'")
        return self._client.get_registered_model(self.name) if found else None
