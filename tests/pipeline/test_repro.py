"""One small real run of every stage."""

import json

import pytest

from geardiag.tracking.location import Location
from geardiag.tracking.store import Store

pytestmark = pytest.mark.xdist_group("full")

MODELS = {"PyramidNet", "CNN", "DDCNN", "DDCNN2", "ResidualNet", "LinearDiscriminant", "ExtraTrees"}


@pytest.fixture(scope="module")
def client(full):
    return Store(Location(full.folder)).client


@pytest.fixture(scope="module")
def runs(client):
    experiment = client.get_experiment_by_name("gear-diagnosis").experiment_id
    return {run.info.run_name: run for run in client.search_runs([experiment])}


def test_every_training_and_trial_is_a_finished_run(full, runs):
    assert set(full.scores["models"]) | set(full.scores.get("same_as", ())) == MODELS | {"searched"}
    assert set(runs) == set(full.scores["models"]) | {"search", "trial-0", "trial-1", "trial-2"}
    assert {run.info.status for run in runs.values()} == {"FINISHED"}
    assert runs["trial-2"].data.tags["mlflow.parentRunId"] == runs["search"].info.run_id
    assert [runs["trial-0"].data.params[name] for name in ("architecture", "kernel_size", "depth")] == [
        "DDCNN",
        "40",
        "6",
    ]


@pytest.mark.parametrize("name", sorted(MODELS))
def test_a_run_holds_its_lineage_scores_figure_and_model(full, client, runs, name):
    run = client.get_run(runs[name].info.run_id)
    assert run.data.tags["mlflow.source.git.commit"] == full.run("git", "rev-parse", "HEAD").stdout.strip()
    assert run.data.tags["git.dirty"] == "false"
    assert {"data_hash", "split_hash", "seed"} <= set(run.data.params)
    assert {"test/recall/pump_leak", "further/accuracy", "noise/at_10"} <= set(run.data.metrics)
    assert f"confusion_matrix_{name}.png" in [file.path for file in client.list_artifacts(run.info.run_id)]
    assert "novelty/false_alarms/noise 10 percent" in run.data.metrics
    assert [each.dataset.digest for each in run.inputs.dataset_inputs] == [run.data.params["data_hash"]]
    (output,) = run.outputs.model_outputs
    model = client.get_logged_model(output.model_id)
    assert model.params == run.data.params
    assert {metric.key: metric.value for metric in model.metrics}.items() <= run.data.metrics.items()
    assert "selection_loss" in [metric.key for metric in model.metrics]


def test_the_search_names_its_best_shape(runs):
    search = runs["search"].data
    best = runs[f"trial-{search.metrics['best/trial']:.0f}"].data.params
    assert search.tags["best"].startswith(f"{best['architecture']}, ")
    assert f"kernel_size {best['kernel_size']}," in search.tags["best"]


def test_a_pruned_trial_says_so_and_is_not_ranked(full, tmp_path):
    project = full.copy(tmp_path / "project")
    project.set({"search.epochs": 3})  # The last epoch is never pruned, nor is the first.
    project.run("geardiag", "worker")
    names = "SELECT name FROM runs JOIN {} USING (run_uuid) WHERE key = '{}'"
    pruned = project.query(names.format("tags", "trial.state") + " AND value = 'pruned'")
    assert pruned and all(name.endswith(" (pruned)") for (name,) in pruned)
    assert not set(pruned) & set(project.query(names.format("metrics", "best/val/loss")))


def test_curves_have_a_point_for_each_epoch(client, runs):
    history = client.get_metric_history(runs["ResidualNet"].info.run_id, "val/loss")
    assert sorted(point.step for point in history) == list(range(1, 11))
    assert runs["DDCNN"].data.params["precision_used"] == "32-true"


def test_the_best_by_validation_is_registered_once_and_becomes_champion(full, client, runs):
    best = min(full.scores["models"], key=lambda name: full.scores["models"][name]["selection_loss"])
    (version,) = client.search_model_versions()
    assert version.run_id == runs[best].info.run_id
    assert set(client.get_registered_model("gear-diagnosis").aliases) == {"champion", "challenger"}
    assert "not validated on any aircraft" in version.description
    assert "geardiag diagnose" in full.log.read_text()


def test_a_second_run_does_nothing(full):
    ran = [line for line in full.run("dvc", "repro").stdout.splitlines() if line.startswith("Running stage")]
    assert ran == ["Running stage 'check':"]


def test_dvc_shows_metrics_and_plots(full):
    shown = json.loads(full.run("dvc", "metrics", "show", "--json").stdout)
    assert set(shown[""]["data"]["reports/metrics.json"]["data"]["further"]) == MODELS | {"searched"}
    assert len(json.loads(full.run("dvc", "plots", "show", "--json").stdout)["data"]) == 3
    assert (full.folder / "reports/index.html").read_text().count("data:image/png") == 4


def test_ddp_trains_on_two_processes_in_one_run(full, tmp_path):
    project = full.copy(tmp_path / "project")
    project.set({"train.devices": 2, "train.accelerator": "cpu"})
    project.run("geardiag", "stage", "train", "ResidualNet")
    new_run = "SELECT run_uuid FROM params WHERE key = 'devices' AND value = '2'"
    assert project.query(f"SELECT status FROM runs WHERE run_uuid IN ({new_run})") == [("FINISHED",)]
    losses = project.query(
        f"SELECT value FROM metrics WHERE key = 'train/loss' AND run_uuid IN ({new_run}) ORDER BY step"
    )
    assert len(losses) == 10
    assert losses[-1] < losses[0]
