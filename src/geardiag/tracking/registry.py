"""One registered model: its versions, its two aliases, and the record of who moved the champion."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.models import Model as MlflowModel
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from geardiag.errors import InputError
from geardiag.inference.model import Model
from geardiag.tracking.lineage import current_user
from geardiag.tracking.lookup import CHALLENGER, CHAMPION, load_folder, resolve_version
from geardiag.tracking.store import Store
from geardiag.tracking.tags import INSIDE_MODEL, PACKAGE

HISTORY = "history."
LONGEST_REASON = 500
LONGEST_DESCRIPTION = 5000


@dataclass(frozen=True)
class Event:
    action: str  # promoted, forced or rolled back
    version: str
    previous: str | None
    who: str
    when: str
    why: str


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
        for key, value in sorted(model.tags.items()) if model else []:
            with suppress(ValueError, TypeError):
                events += [Event(**json.loads(value))] if key.startswith(HISTORY) else []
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

    def register(self, model_id: str, run_id: str, digest: str, tags: Mapping[str, str], card: str) -> str:
        """Make a logged model the challenger. The same model never becomes two versions."""
        with self.store.location.lock(), self.store.as_default():
            if self._model() is None:
                self._client.create_registered_model(self.name)
            same = [version for version in self.versions() if version.tags.get(PACKAGE) == digest]
            version = (
                same[0]
                if same
                else self._client.create_model_version(
                    self.name,
                    f"models:/{model_id}",
                    run_id,
                    {**tags, PACKAGE: digest},
                    description=card[:LONGEST_DESCRIPTION],
                    model_id=model_id,
                )
            )
            self._client.set_registered_model_alias(self.name, CHALLENGER, version.version)
        return str(version.version)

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

    def how_promoted(self) -> str | None:
        """How the champion got there, or None if there is none."""
        champion, history = self.aliases().get(CHAMPION), self.history()
        if champion is None:
            return None
        if not history or history[-1].version != champion:
            return "not gated: the alias was moved outside geardiag"
        return {"promoted": "gated", "forced": "not gated: forced"}.get(history[-1].action, history[-1].action)

    def predecessor(self) -> str | None:
        """The champion before this one. Rolling back twice goes two steps back, and not to and fro."""
        line: list[str] = []
        for event in self.history():
            if event.previous and line[-1:] != [event.previous]:
                line.append(event.previous)  # Moved in the UI
            line = line[:-1] if event.action == "rolled back" else [*line, event.version]
        champion, existing = (self.aliases().get(CHAMPION), {str(version.version) for version in self.versions()})
        return next((version for version in reversed(line) if version != champion and version in existing), None)

    def load(self, version: str) -> Model:
        with self._download(version) as downloaded:
            return load_folder(downloaded / INSIDE_MODEL)

    def export(self, version: str, folder: Path) -> None:
        """Write the version as an MLflow model, with its own files at the top, where people look for them."""
        with self._download(version) as downloaded:
            load_folder(downloaded / INSIDE_MODEL)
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

    def _model(self) -> RegisteredModel | None:
        found = self._client.search_registered_models(f"name = '{self.name}'")
        return self._client.get_registered_model(self.name) if found else None
