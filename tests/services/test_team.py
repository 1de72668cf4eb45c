import re
import shlex
import urllib.request
from pathlib import Path

import optuna
import pytest
from mlflow import MlflowClient

from projects import ONE_NETWORK, TREES, Project, free_port, wait_until

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("team")]

TRIALS = 10


def test_four_workers_share_a_study_and_a_fresh_clone_uses_the_shared_champion(team, s3, tmp_path):
    lead = Project.small(tmp_path / "lead", ONE_NETWORK | TREES | {"search.trials": TRIALS, "search.epochs": 6})
    lead.variables = team
    lead.run("dvc", "remote", "add", "--default", "team", "s3://dvc/gear")
    lead.run("dvc", "remote", "modify", "team", "endpointurl", s3)
    lead.run("dvc", "repro", "split")
    lead.run("dvc", "push", "check", "simulate", "split")
    lead.commit()

    clones = [lead.clone(tmp_path / f"worker{n}") for n in range(4)]
    for clone in clones:
        clone.run("dvc", "pull", "simulate", "split")
    workers = [clone.start("geardiag", "worker") for clone in clones]
    client = MlflowClient(team["MLFLOW_TRACKING_URI"])

    def runs(condition):
        experiment = client.get_experiment_by_name("gear-diagnosis")
        return client.search_runs([experiment.experiment_id], condition) if experiment else []

    try:
        wait_until(lambda: runs("tags.kind = 'trial' AND status = 'RUNNING'"))
        doomed = runs("tags.kind = 'trial' AND status = 'RUNNING'")[0]
        victim = next(w for w in workers if w.pid == int(doomed.data.tags["geardiag.process"].split()[1]))
        victim.kill()
        assert [worker.wait(600) for worker in workers] == [-9 if worker is victim else 0 for worker in workers]
    finally:
        for worker in workers:
            worker.kill()

    storage = team["GEARDIAG_STUDY_URL"].replace("postgresql:", "postgresql+psycopg:")
    trials = optuna.load_study(study_name=None, storage=storage).trials
    assert [trial.state.name in ("COMPLETE", "PRUNED") for trial in trials] == [True] * TRIALS
    assert len({tuple(v for k, v in sorted(trial.params.items()) if "rate" not in k) for trial in trials}) == TRIALS
    assert [run.info.status for run in runs("tags.kind = 'trial'")] == ["FINISHED"] * TRIALS
    assert client.get_run(doomed.info.run_id).data.tags["geardiag.process"] != doomed.data.tags["geardiag.process"]

    output = lead.run("dvc", "repro").stdout
    assert "Trial" not in output
    lead.run("dvc", "push")
    lead.commit()
    newcomer = lead.clone(tmp_path / "newcomer")
    newcomer.run("dvc", "pull")
    assert newcomer.run("dvc", "repro").stdout.count("Running stage") == 1
    newcomer.run("geardiag", "simulate", "--fault", "pump_leak=4", "--regime", "field", "-o", "c.csv")
    assert newcomer.diagnose("c.csv")[0]["targets"]["condition"]["value"] == "pump_leak"
    assert not list(tmp_path.glob("*/mlflow.db"))

    secret = team["AWS_SECRET_ACCESS_KEY"]
    assert secret not in output + repr(runs("")) + lead.run("git", "log", "--patch").stdout
    assert not any(secret in log.read_text() for log in tmp_path.glob("*.log"))

    newcomer.variables["GEARDIAG_STUDY_URL"] = f"postgresql://team:{secret}@127.0.0.1:{free_port()}/optuna"
    error = newcomer.run("geardiag", "worker", status=2).stderr
    assert error.startswith("Error: Cannot reach the study's database")
    assert secret not in error


def test_a_worker_that_loses_the_database_says_so_and_goes_on_later(postgres, tmp_path):
    import psycopg

    project = Project.small(tmp_path / "project", ONE_NETWORK | {"search.trials": 3, "search.epochs": 6})
    project.variables = {"GEARDIAG_STUDY_URL": f"postgresql://{postgres}/postgres"}
    project.run("dvc", "repro", "split")
    worker = project.start("geardiag", "worker")
    wait_until(lambda: "Trial 1" in project.log.read_text() or worker.poll() is not None)
    with psycopg.connect(f"postgresql://{postgres}/mlflow") as admin:
        admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'postgres'")
    assert worker.wait(120) == 2
    assert re.search("^Error: The store failed: .*connection", project.log.read_text(), re.MULTILINE)
    assert "Trial 3" in project.run("geardiag", "worker").stdout


def test_the_server_as_the_guide_starts_it_answers_to_its_documented_name(tmp_path):
    guide, port = (Path(__file__).parents[2] / "docs/guides/team.md").read_text(), free_port()
    command = shlex.split(re.search(r"mlflow server .*?(?=```)", guide, re.DOTALL)[0].replace("\\\n", ""))
    command[command.index("--backend-store-uri") + 1] = "sqlite:///mlflow.db"
    command[command.index("--port") + 1] = port
    name = re.search(r"MLFLOW_TRACKING_URI=https://([\w.]+)", guide)[1]
    light = {"MLFLOW_WORKERS": "1", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with Project(tmp_path, light).serving(*command, health=f"http://127.0.0.1:{port}/health"):
        address = f"http://127.0.0.1:{port}/api/2.0/mlflow/experiments/search?max_results=1"
        with urllib.request.urlopen(urllib.request.Request(address, headers={"Host": name})) as response:
            assert response.status == 200
