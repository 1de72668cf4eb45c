"""Real servers, on loopback."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from projects import Project, free_port

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PASSWORD = "not-for-logs-4711"

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # The only servers are those started here.


@pytest.fixture(scope="session")
def postgres():
    """The address of a server with the databases mlflow and optuna."""
    port, owner = free_port(), "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "password").write_text(PASSWORD)
        if owner:
            shutil.chown(folder, owner)

        def run(*command):
            subprocess.run(command, cwd=folder, user=owner, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "-D",
            "data",
            "-U",
            "team",
            "--pwfile=password",
            "--auth-host=scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
        )
        run("pg_ctl", "-D", "data", "-l", "log", "-w", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "start")
        try:
            for name in ("mlflow", "optuna"):
                run("createdb", "-h", folder, "-p", str(port), "-U", "team", name)
            yield f"team:{PASSWORD}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


@pytest.fixture(scope="session")
def mlflow_server(postgres, tmp_path_factory):
    light = {"MLFLOW_WORKERS": "1", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    host, port = Project(tmp_path_factory.mktemp("mlflow"), light), free_port()
    command = [
        "mlflow",
        "server",
        "--backend-store-uri",
        f"postgresql+psycopg://{postgres}/mlflow",
        "--host",
        "127.0.0.1",
        "--port",
        port,
    ]
    with host.serving(*command, health=f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """The address of a server with the bucket dvc."""
    credentials = {"AWS_ACCESS_KEY_ID": "team", "AWS_SECRET_ACCESS_KEY": PASSWORD}
    host = Project(tmp_path_factory.mktemp("s3"), credentials)
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    command = [
        "weed",
        "server",
        "-s3",
        "-dir=.",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
        "-master.volumeSizeLimitMB=64",
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    address = f"http://127.0.0.1:{ports['s3.port']}"
    with host.serving(*command, health=address):
        from s3fs import S3FileSystem

        S3FileSystem(key="team", secret=PASSWORD, endpoint_url=address).mkdir("dvc")
        yield address


@pytest.fixture
def team(postgres, mlflow_server, s3):
    """The variables that each member of a team sets."""
    return {
        "MLFLOW_TRACKING_URI": mlflow_server,
        "GEARDIAG_STUDY_URL": f"postgresql://{postgres}/optuna",
        "AWS_ACCESS_KEY_ID": "team",
        "AWS_SECRET_ACCESS_KEY": PASSWORD,
    }


@pytest.fixture
def page(request):
    outside = []

    def only_loopback(route):
        if route.request.url.startswith(("http://127.0.0.1:", "file:")):
            route.continue_()
        else:
            outside.append(route.request.url)
            route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.route("**/*", only_loopback)
        yield page
        if folder := os.environ.get("GEARDIAG_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{request.node.name}.png")
    assert not outside
