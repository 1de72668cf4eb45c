"""An open MLflow store."""

import os
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import mlflow
import sqlalchemy
from alembic.script import ScriptDirectory
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.db import utils as schema
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request

from geardiag.errors import StoreError, causes
from geardiag.files import whole_file
from geardiag.tracking.location import ARTIFACTS_TAG, URI_VARIABLE, Location, sqlite_uri

ANSWER_SECONDS = 5


class Store:
    def __init__(self, location: Location) -> None:
        self.location = location
        if location.server:
            check_server(location)
        else:
            with location.lock():
                if not location.database.exists():
                    _create_database(location)
                _migrate_database(location)
                location.follow_move()
        self.client = MlflowClient(location.uri, location.uri)

    def __reduce__(self) -> tuple[type, tuple[Location]]:
        return Store, (self.location,)

    @contextmanager
    def as_default(self) -> Iterator[None]:
        """Make this MLflow's global store, for the calls in which MLflow turns to that."""
        before = os.environ.get(URI_VARIABLE)
        mlflow.set_tracking_uri(self.location.uri)
        try:
            yield
        finally:
            mlflow.set_tracking_uri(before)  # type: ignore[arg-type]  # None unsets it.

    def experiment(self, name: str) -> str:
        """The experiment's id. It is made if need be."""
        with self.location.lock():
            found = self.client.get_experiment_by_name(name)
            if found is None:
                return self._create_experiment(name)
            if found.lifecycle_stage == "deleted":
                raise StoreError(f"The experiment {name} was deleted. Restore it, or change tracking.experiment.")
            if not self.location.server and ARTIFACTS_TAG not in found.tags:
                raise StoreError(f"The experiment {name} was not made by geardiag. Change tracking.experiment.")
            return found.experiment_id

    def _create_experiment(self, name: str) -> str:
        local = not self.location.server
        tags = {ARTIFACTS_TAG: self.location.artifacts} if local else {}
        try:
            return self.client.create_experiment(name, f"{self.location.artifacts}/{name}" if local else None, tags)
        except MlflowException:
            if found := self.client.get_experiment_by_name(name):  # Another machine was quicker.
                return found.experiment_id
            raise


def check_server(location: Location) -> None:
    """Raise unless the server answers, if only to ask for credentials. It is asked as MLflow's client would ask."""
    address = location.server_without_credentials
    try:
        credentials = get_default_host_creds(address)
        http_request(credentials, "/health", "GET", max_retries=0, timeout=ANSWER_SECONDS, raise_on_status=False)
    except MlflowException as error:
        *_, cause = causes(error)
        raise StoreError(f"Cannot reach the MLflow server at {address} ({URI_VARIABLE}): {cause}") from None


def _create_database(location: Location) -> None:
    with _new_database(location) as partial:
        SqlAlchemyStore(sqlite_uri(partial), location.artifacts).engine.dispose()


def _migrate_database(location: Location) -> None:
    """Bring an older MLflow's database up to date, keeping a backup. MLflow itself would do so in place."""
    [(revision,)] = location.query("SELECT version_num FROM alembic_version")
    migrations = ScriptDirectory.from_config(schema._get_alembic_config(""))
    if revision == migrations.get_current_head():
        return
    if revision not in {each.revision for each in migrations.walk_revisions()}:
        raise StoreError(f"{location.database} was written by a newer MLflow than {mlflow.__version__}. Upgrade it.")
    backup = location.database.with_name(f"{location.database.name}.backup-{revision}")
    with (
        whole_file(backup) as partial,
        closing(sqlite3.connect(location.database)) as database,
        closing(sqlite3.connect(partial)) as copy,
    ):
        database.backup(copy)
    with _new_database(location) as partial:
        shutil.copyfile(backup, partial)
        engine = sqlalchemy.create_engine(sqlite_uri(partial))
        schema._upgrade_db(engine)
        engine.dispose()
    print(f"Migrated the store for MLflow {mlflow.__version__}. The old one is {backup.name}.", file=sys.stderr)


@contextmanager
def _new_database(location: Location) -> Iterator[Path]:
    """Yield a place to build the database. An interrupted migration leaves one that nothing can open."""
    with whole_file(location.database) as partial:
        for leftover in partial.parent.glob(f"{partial.name}*"):
            leftover.unlink()
        yield partial
