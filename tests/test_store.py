"""Opening an MLflow store: behind a private certificate, after an upgrade of MLflow, and on a Windows share."""

import sqlite3
import ssl
import subprocess
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import PureWindowsPath

import pytest
import sqlalchemy
from alembic import command
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base
from mlflow.utils.uri import is_local_uri

from geardiag.errors import StoreError
from geardiag.tracking.location import Location
from geardiag.tracking.packaging import as_description
from geardiag.tracking.runs import storable
from geardiag.tracking.store import Store


class Healthy(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    """That of a server which MLFLOW_TRACKING_URI names."""
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=rig -addext"
    subprocess.run([*request.split(), "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    with HTTPServer(("127.0.0.1", 0), Healthy) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"https://127.0.0.1:{server.server_port}")
        yield tmp_path / "ca.pem"
        server.shutdown()


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "MLFLOW_TRACKING_SERVER_CERT_PATH"])
def test_a_private_certificate_is_trusted_wherever_mlflow_trusts_it(certificate, variable, tmp_path, monkeypatch):
    with pytest.raises(StoreError, match="CERTIFICATE_VERIFY_FAILED"):
        Store(Location(tmp_path))
    monkeypatch.setenv(variable, str(certificate))
    assert Store(Location(tmp_path)).location.server


def query(database, statement):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def older(tmp_path):
    """A project whose database lacks MLflow's latest migrations."""
    uri = f"sqlite:///{tmp_path / 'mlflow.db'}"
    Base.metadata.create_all(sqlalchemy.create_engine(uri))
    command.upgrade(_get_alembic_config(uri), "5b0e9adcef9c")
    query(tmp_path / "mlflow.db", "INSERT INTO experiments VALUES (7, 'kept', 'somewhere', 'active', 0, 0)")
    return tmp_path


def test_an_older_database_is_backed_up_and_then_migrated_with_a_word(older, capsys):
    assert Store(Location(older)).client.get_experiment("7").name == "kept"
    (backup,) = older.glob("mlflow.db.*")
    assert query(backup, "SELECT * FROM alembic_version") == [("5b0e9adcef9c",)]
    assert backup.name in capsys.readouterr().err


def test_a_newer_database_is_refused_and_left_as_it_is(older):
    query(older / "mlflow.db", "UPDATE alembic_version SET version_num = 'future'")
    before = (older / "mlflow.db").read_bytes()
    with pytest.raises(StoreError, match="newer MLflow"):
        Store(Location(older))
    assert (older / "mlflow.db").read_bytes() == before


def test_mlflow_takes_a_project_on_a_windows_share_for_a_local_folder():
    assert is_local_uri(Location(PureWindowsPath(r"\\server\share\rig")).artifacts)


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("false_alarms/noise 10%", "false_alarms/noise 10 percent"),
        ("recall/leak <5", "recall/leak less-than 5"),
        ("recall/≥5/..", "recall/greater-than or equal to 5/full stop full stop"),
    ],
)
def test_what_mlflow_refuses_in_a_metrics_name_is_spelt_out(name, stored):
    assert storable({name: 1}) == {stored: 1}


def test_a_long_card_loses_whole_sections_in_mlflow():
    description = as_description("Opening\n\n#### Scores\n\n- Right\n\n#### Settings\n\n" + "- seed: 0\n" * 600)
    assert description.startswith("Opening\n\n#### Scores\n\n- Right\n\nThe rest of this card is `model_card.md`")
