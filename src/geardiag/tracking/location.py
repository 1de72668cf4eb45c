"""Where the MLflow store is, and the upkeep of a local one. Nothing here pays for importing MLflow."""

import os
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock

from geardiag.errors import StoreError
from geardiag.settings.layout import SCRATCH

URI_VARIABLE = "MLFLOW_TRACKING_URI"
ARTIFACTS_TAG = "geardiag.artifacts"  # On each experiment: the folder under which its paths were stored
BUSY_SECONDS = 60

_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("experiment_tags", "value"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


@dataclass(frozen=True)
class Location:
    """A project's own mlflow.db and mlruns/, unless MLFLOW_TRACKING_URI names a server."""

    root: Path

    @property
    def server(self) -> str | None:
        uri = os.environ.get(URI_VARIABLE, "")
        if uri.startswith(("http://", "https://")):
            return uri.rstrip("/")
        if uri and Path(uri.removeprefix("sqlite:///")).resolve() != self.database:
            raise StoreError(f"{URI_VARIABLE} must be an http(s) address, or unset for the project's own store.")
        return None

    @property
    def server_without_credentials(self) -> str:
        parts = urlsplit(self.server or "")
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

    @property
    def database(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def artifacts(self) -> str:
        # MLflow takes a share's file://server/ for a remote store, but opens file:////server/ as a folder.
        return re.sub(r"^file://(?!/)", "file:////", (self.root / "mlruns").as_uri())

    @property
    def uri(self) -> str:
        return self.server or sqlite_uri(self.database)

    def lock(self) -> FileLock:
        """Held by whoever creates the database, or looks something up in order to create it."""
        return FileLock(self.root / SCRATCH / "store.lock", is_singleton=True)

    def follow_move(self) -> None:
        """Point the stored paths at this project. Or a moved one would lose its models, and a copy write elsewhere."""
        for old in self._earlier_places():
            with closing(sqlite3.connect(self.database, timeout=BUSY_SECONDS)) as database, database:
                for table, column in _PATH_COLUMNS:
                    database.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                        {"old": old, "new": self.artifacts},
                    )

    def after_move(self, uri: str) -> str:
        """A stored path as `follow_move` would leave it, for those who only read the project."""
        for old in self._earlier_places():
            if uri.startswith(f"{old}/"):
                return self.artifacts + uri.removeprefix(old)
        return uri

    def holds_run(self, tag: str, value: str) -> bool:
        return bool(self.query("SELECT 1 FROM tags WHERE key = ? AND value = ?", tag, value))

    def query(self, statement: str, *values: str) -> list[tuple[Any, ...]]:
        """The rows that a statement selects from the local database, or none if there is no database."""
        if not self.database.exists():
            return []
        try:
            with closing(sqlite3.connect(self.database, timeout=BUSY_SECONDS)) as database:
                return database.execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise StoreError(
                f"Cannot read {self.database}: {error}. If it is damaged, move it away, and `dvc repro` "
                "records the current models in a new one."
            ) from error

    def _earlier_places(self) -> list[str]:
        statement = "SELECT DISTINCT value FROM experiment_tags WHERE key = ? AND value != ?"
        return [place for (place,) in self.query(statement, ARTIFACTS_TAG, self.artifacts)]


def sqlite_uri(path: Path) -> str:
    escaped = path.as_posix().replace("%", "%25").replace("?", "%3F")
    return f"sqlite:///{escaped}"
