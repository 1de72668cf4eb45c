"""Where studies are kept, with locks that end with the process that holds them.

A running trial whose lock is free has lost its worker, so no heartbeat or timeout is needed.
"""

import os
import zlib
from pathlib import Path
from typing import Protocol

import optuna
import sqlalchemy
from filelock import FileLock, Timeout
from optuna.storages.journal import JournalFileBackend

from geardiag.errors import StoreError

URL_VARIABLE = "GEARDIAG_STUDY_URL"
CONNECT_SECONDS = 5


class StudyStore(Protocol):
    def storage(self) -> optuna.storages.BaseStorage: ...
    def acquire(self, name: str, wait: bool) -> bool: ...
    def release(self, name: str) -> None: ...


def open_study_store(journal: Path, lock_folder: Path) -> StudyStore:
    url = os.environ.get(URL_VARIABLE)
    return _PostgresStore(url) if url else _JournalStore(journal, lock_folder)


class _JournalStore:
    def __init__(self, journal: Path, lock_folder: Path) -> None:
        self._journal, self._lock_folder = journal, lock_folder
        self._locks: dict[str, FileLock] = {}

    def storage(self) -> optuna.storages.BaseStorage:
        self._journal.parent.mkdir(parents=True, exist_ok=True)
        self._journal.touch()
        lock = FileLock(self._lock_folder / "journal.lock")  # Optuna's own lock would outlive a killed process.
        with lock:
            # A kill or a full disk can leave half a line, which would spoil the next one.
            os.truncate(self._journal, self._journal.read_bytes().rfind(b"\n") + 1)
        return optuna.storages.JournalStorage(JournalFileBackend(str(self._journal), lock))  # type: ignore[arg-type]

    def acquire(self, name: str, wait: bool) -> bool:
        lock = self._locks.setdefault(name, FileLock(self._lock_folder / f"{name}.lock"))
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            return False
        return True

    def release(self, name: str) -> None:
        self._locks[name].release()


class _PostgresStore:
    def __init__(self, url: str) -> None:
        # The server drops the locks of a machine that falls silent for a minute.
        keepalive = "-c tcp_keepalives_idle=30 -c tcp_keepalives_interval=10 -c tcp_keepalives_count=3"
        self._options = {"connect_args": {"connect_timeout": CONNECT_SECONDS, "options": keepalive}}
        try:
            self._url = sqlalchemy.make_url(url).set(drivername="postgresql+psycopg")
            engine = sqlalchemy.create_engine(self._url, isolation_level="AUTOCOMMIT", **self._options)
            self._session = engine.connect()
        except ImportError as error:
            raise StoreError(f"{URL_VARIABLE} needs PostgreSQL's driver: install geardiag's `team` extra.") from error
        except sqlalchemy.exc.OperationalError as error:
            cause = str(error.orig).splitlines()[0]
            raise StoreError(f"Cannot reach the study's database ({URL_VARIABLE}): {cause}") from None
        except (sqlalchemy.exc.ArgumentError, ValueError):
            raise StoreError(f"{URL_VARIABLE} must look like postgresql://USER@HOST/DATABASE.") from None

    def storage(self) -> optuna.storages.BaseStorage:
        self.acquire("schema", wait=True)  # Optuna's first connections race to create the tables.
        storage = optuna.storages.RDBStorage(self._url.render_as_string(hide_password=False), self._options)
        self.release("schema")
        return storage

    def acquire(self, name: str, wait: bool) -> bool:
        return self._call("pg_advisory_lock" if wait else "pg_try_advisory_lock", name) is not False

    def release(self, name: str) -> None:
        self._call("pg_advisory_unlock", name)

    def _call(self, function: str, name: str) -> object:
        key = sqlalchemy.cast(zlib.crc32(name.encode()), sqlalchemy.BigInteger)
        return self._session.scalar(sqlalchemy.select(getattr(sqlalchemy.func, function)(key)))
