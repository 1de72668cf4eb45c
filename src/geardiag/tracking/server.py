"""MLflow's UI for a local store."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from geardiag.errors import InputError, StoreError
from geardiag.tracking.location import Location

HOST = "127.0.0.1"
LIGHT = {"MLFLOW_WORKERS": "1", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}  # By default it starts 16 processes.


@contextmanager
def local_ui(location: Location, port: int) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Yields once it answers, and stops it afterwards."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise InputError(
            f"Cannot use port {port}: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from error
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "ui",
        "--backend-store-uri",
        location.uri,
        "--host",
        HOST,
        "--port",
        str(port),
    ]
    server = subprocess.Popen(
        [*command, "--uvicorn-opts", "--log-level warning"], cwd=location.root, env=os.environ | LIGHT
    )
    try:
        while not _is_listening(port):
            if server.poll() is not None:
                raise StoreError("MLflow's UI did not start. Its own message is above.")
            time.sleep(0.2)
        yield f"http://{HOST}:{port}", server
    finally:
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(server.pid).children(recursive=True):
                child.terminate()
        server.terminate()
        server.wait()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
