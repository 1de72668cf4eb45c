import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

import geardiag

from projects import Project, free_port, wait_until

pytestmark = pytest.mark.xdist_group("full")


def snapshot(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*") if file.is_file()}


def versions(project):
    return project.query("SELECT count(*) FROM model_versions")[0][0]


def test_a_copy_at_a_path_with_spaces_and_accents_never_writes_into_the_original(quick, tmp_path):
    copy, before = quick.copy(tmp_path / "train d'atterrissage é 100%"), snapshot(quick.folder)
    copy.set({"baselines.ExtraTrees.segments": 4})
    copy.run("dvc", "repro")
    assert snapshot(quick.folder) == before
    moved = Project(copy.folder.rename(tmp_path / "moved"))
    assert [moved.diagnose("leak.csv", "--model", n)[0]["model"][-1] for n in (1, 2)] == ["1", "2"]


def test_a_deleted_store_is_rebuilt_without_training_even_if_the_ui_came_first(full, tmp_path):
    project, port = full.copy(tmp_path / "project"), free_port()
    (project.folder / "mlflow.db").unlink()
    assert "dvc repro" in project.run("geardiag", "models", status=2).stderr
    with project.serving("geardiag", "ui", "--port", port, health=f"http://127.0.0.1:{port}/health"):
        output = project.run("dvc", "repro").stdout
    assert [line.split("'")[1] for line in output.splitlines() if line.startswith("Running")] == [
        "check",
        "register",
        "report",
    ]
    project.run("geardiag", "worker")  # The study still has the trials.
    curves = "SELECT name, step, value FROM metrics JOIN runs USING (run_uuid) WHERE key = 'val/loss' ORDER BY 1, 2"
    assert project.query(curves) == full.query(curves)
    assert "version 1 (gated)" in project.run("geardiag", "models").stdout


@pytest.mark.parametrize(("how", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_killed_training_fails_its_stage_then_resumes_in_the_same_run(full, tmp_path, how, status):
    project = full.copy(tmp_path / "project")
    project.set({"networks.ResidualNet.epochs": 20})
    training = project.start("geardiag", "stage", "train", "ResidualNet")
    wait_until(lambda: any(project.folder.glob(".geardiag/training/*/last.ckpt")))
    training.send_signal(how)
    assert training.wait() == status
    project.run("geardiag", "stage", "train", "ResidualNet")
    new_run = "SELECT run_uuid FROM params WHERE key = 'epochs' AND value = '20'"
    assert project.query(f"SELECT status FROM runs WHERE run_uuid IN ({new_run})") == [("FINISHED",)]
    steps = project.query(f"SELECT step FROM metrics WHERE key = 'val/loss' AND run_uuid IN ({new_run}) ORDER BY step")
    assert steps == [(step,) for step in range(1, 21)]


def test_a_training_that_dvc_did_not_live_to_record_is_not_repeated(quick, tmp_path):
    project = quick.copy(tmp_path / "project")
    project.set({"baselines.ExtraTrees.segments": 4})
    project.run("geardiag", "stage", "baseline", "ExtraTrees")
    project.run("dvc", "repro")
    assert project.query("SELECT count(*) FROM params WHERE key = 'segments' AND value = '4'") == [(1,)]
    assert not any(project.folder.glob(".geardiag/training/*"))


@pytest.mark.parametrize("written", ["", "schema: '2.0'\nstages:\n  check:\n    cm"])
def test_dvc_killed_while_it_rewrites_its_own_files_runs_again(quick, tmp_path, written):
    project = quick.copy(tmp_path / "project")
    lock = project.folder / "dvc.lock"
    before = lock.read_text()
    project.set({"baselines.ExtraTrees.segments": 4})
    dvc = project.start("dvc", "repro")
    wait_until(lambda: "stage baseline" in project.log.read_text())
    lock.write_text(written)
    (project.folder / ".dvc/tmp/rwlock").write_text("")
    os.killpg(dvc.pid, signal.SIGKILL)
    dvc.wait()
    wait_until(lambda: lock.read_text() == before, seconds=60)
    assert "version 2" in project.run("dvc", "repro").stdout


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs the device that is always full.")
def test_a_full_disk_gives_a_clear_error_and_the_next_run_goes_on(quick, tmp_path):
    project = quick.copy(tmp_path / "project")
    (project.folder / "reports/scores.json").unlink()
    (project.folder / "reports/scores.json.00000000.partial").symlink_to("/dev/full")
    with_that_name = "import secrets, geardiag.cli; secrets.token_hex = lambda _: '00000000'; geardiag.cli.main()"
    error = project.run(sys.executable, "-c", with_that_name, "stage", "evaluate", status=2).stderr
    assert error.startswith("Error: The disk is full.")
    project.run("dvc", "repro")
    assert (project.scores, versions(project)) == (quick.scores, 1)


def test_a_server_that_is_down_gives_a_clear_error_without_its_password(quick):
    down = Project(quick.folder, {"MLFLOW_TRACKING_URI": f"http://me:s3cret@127.0.0.1:{free_port()}"})
    for command in (["stage", "check"], ["diagnose", "leak.csv"]):
        error = down.run("geardiag", *command, status=2).stderr
        assert error.startswith("Error: Cannot reach the MLflow server at http://127.0.0.1:")
        assert "s3cret" not in error


def test_experiments_at_once_share_the_store_and_use_the_code_they_were_queued_with(quick, tmp_path):
    project = quick.copy(tmp_path / "project")
    code = project.folder / "src/geardiag"
    shutil.copytree(Path(geardiag.__file__).parent, code)
    project.commit()
    project.run("dvc", "exp", "run", "--queue", "--name", "queued", "-S", "baselines.ExtraTrees.segments=3")
    lineage = code / "tracking/lineage.py"
    lineage.write_text(lineage.read_text().replace('"mlflow.user": current_user()', '"mlflow.user": "edited later"'))
    temporary = project.start(
        "dvc", "exp", "run", "--temp", "--name", "temporary", "-S", "baselines.ExtraTrees.segments=5"
    )
    wait_until(lambda: "Running stage" in project.log.read_text() or temporary.poll() is not None)
    project.run("dvc", "queue", "start")
    assert temporary.wait() == 0, project.log.read_text()
    wait_until(lambda: not any((project.folder / ".dvc/tmp/exps").glob("tmp*")) and versions(project) == 3)
    project.run("dvc", "queue", "stop")
    names = "SELECT value, (SELECT value FROM tags WHERE key = 'mlflow.user' AND run_uuid = t.run_uuid) FROM tags t"
    edited = {name: user == "edited later" for name, user in project.query(f"{names} WHERE key = 'dvc.experiment'")}
    assert edited == {"queued": False, "temporary": True}
