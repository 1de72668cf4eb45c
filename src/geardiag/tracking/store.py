"""An open MLflow store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from geardiag.errors import StoreError
from geardiag.settings.layout import SCRATCH
from geardiag.tracking.location import ARTIFACTS_TAG, URI_VARIABLE, Location, sqlite_uri


class Store:
    def __init__(self, location: Location) -> None:
        self.location = location
        if location.server:
            location.check_server()
        else:
            with location.lock():
                if not location.database.exists():
                    _create_database(location)
                location.follow_move()
        self.client = MlflowClient(location.uri, location.uri)

    def __reduce__(self) -> tuple[type, tuple[Location]]:
        return Store, (self.location,)

    @contextmanager
    def as_default(self) -> Iterator[None]:
        """For the calls in which MLflow turns to its global store, whichever client makes them."""
        before = os.environ.get(URI_VARIABLE)
        mlflow.set_tracking_uri(self.location.uri)
        try:
            yield
        finally:
            mlflow.set_tracking_uri(before)  # type: ignore[arg-type]  # None unsets it.

    def experiment(self, name: str) -> str:
        """Its id. It is made if need be."""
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


def _create_database(location: Location) -> None:
    """Under another name, because an interrupted first migration leaves a database that nothing can open."""
    partial = location.root / SCRATCH / "new-mlflow.db"
    for leftover in partial.parent.glob(f"{partial.name}*"):
        leftover.unlink()
    store = SqlAlchemyStore(sqlite_uri(partial), location.artifacts)
    store.engine.dispose()
    partial.replace(location.database)
