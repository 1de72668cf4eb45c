"""A project on recordings, as its files come, change and go."""

import hashlib
import re
import shutil

import pandas as pd
import pytest

from geardiag.pipeline.template import pipeline
from geardiag.settings.params import load_params
from geardiag.settings.sorts import LABELLED

from projects import ONLY_TREES, Project
from strokes import CONDITIONS, record, record_units

pytestmark = pytest.mark.xdist_group("quick")

IN_FOLDERS = "unit {unit}/{number}.csv"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The project lies among its recordings."""
    folder = tmp_path_factory.mktemp("recordings")
    record_units(folder, 5, IN_FOLDERS)
    Project(folder).run("geardiag", "init", "rig", "--recordings", "labels.csv", "--group", "unit")
    project = Project(folder / "rig")
    (project.folder / "dvc.yaml").write_text(pipeline(LABELLED, search=False))
    project.set(ONLY_TREES | {"recordings.channels": ["Pressure"]})
    project.run("dvc", "repro")
    project.commit()
    return project


@pytest.fixture
def project(trained, tmp_path):
    return Project(shutil.copytree(trained.folder.parent, tmp_path / "recordings") / "rig")


def stages_run(project, *targets):
    return re.findall("Running stage '(.+)'", project.run("dvc", "repro", *targets).stdout)


def test_a_new_folder_gives_a_challenger_and_is_watched_from_then_on(project):
    record_units(project.folder.parent, 6, IN_FOLDERS)
    output = project.run("dvc", "repro").stdout
    assert "challenger: gear-diagnosis version 2" in output
    assert "for want of a row" not in output
    assert stages_run(project) == ["check", "inventory"]
    record(project.folder.parent / "unit 5/0.csv", "healthy", seed=1234)
    assert "ingest" in stages_run(project, "ingest")


def test_the_gate_knows_the_champions_cycles_after_a_change_of_channels(project):
    project.set({"recordings.channels": ["Supply", "Pressure"], "split.seed": 1})
    project.run("dvc", "repro")
    # The one unit that the challenger is tested on was the champion's to learn from.
    assert re.search(r"neither model learned from +0 ", project.run("geardiag", "promote", status=1).stdout)


def test_a_file_put_among_the_versioned_copies_is_not_lost(project):
    stray = project.folder / "data/raw/recordings/new.csv"
    record(stray, "healthy", seed=1)
    assert "would delete data/raw/recordings/new.csv" in project.run("dvc", "repro", status=255).stderr
    assert stray.exists()


def test_a_machine_without_the_originals_uses_the_versioned_ones(trained, tmp_path):
    project = trained.copy(tmp_path / "rig")
    assert stages_run(project) == ["check", "inventory"]


def test_dvc_brings_back_the_copy_of_the_recordings(project):
    shutil.rmtree(project.folder / "data/raw")
    project.run("dvc", "checkout")
    assert len(list(project.folder.glob("data/raw/recordings/*/*.csv"))) == 60


def test_a_temporary_experiment_finds_the_recordings(project):
    output = project.run("dvc", "exp", "run", "--temp", "-S", "recordings.rate=80", "ingest").stdout
    assert "Resampled to 80 Hz" in output


def test_git_passes_over_recordings_inside_the_project_even_later_ones(tmp_path):
    record_units(tmp_path, 3)
    project = Project(tmp_path)
    project.run("geardiag", "init", ".", "--recordings", "labels.csv")
    record_units(tmp_path, 4, IN_FOLDERS)
    project.commit()
    assert ".csv" not in project.run("git", "ls-files").stdout


def test_init_takes_a_target_of_many_values_for_a_number(tmp_path):
    record_units(tmp_path, 3)
    sheet = pd.read_csv(tmp_path / "labels.csv")
    sheet.assign(gap=sheet.index / 10, grade=sheet.index % 3).to_csv(tmp_path / "labels.csv", index=False)
    options = ["--recordings", "labels.csv", "--target", "gap", "--target", "grade"]
    assert "gap: a number, from 0 to 3.5" in Project(tmp_path).run("geardiag", "init", "rig", *options).stdout
    assert list(load_params(tmp_path / "rig/params.yaml").recordings.numbers) == ["gap"]


def test_a_file_put_in_the_data_is_not_lost_on_a_machine_without_the_originals(trained, tmp_path):
    project = trained.copy(tmp_path / "rig")
    (project.folder / "data/raw/mine.csv").write_text("mine")
    assert "would delete data/raw/mine.csv" in project.run("dvc", "repro", status=255).stderr
    assert (project.folder / "data/raw/mine.csv").exists()


def test_another_group_gives_a_fresh_split(project):
    sheet = pd.read_csv(project.folder.parent / "labels.csv")
    sheet.assign(run=sheet.index % 12 // 3).to_csv(project.folder.parent / "labels.csv", index=False)
    project.set({"recordings.group": "run"})
    assert "30 train, 15 validation, 15 test" in project.run("dvc", "repro", "split").stdout


def test_each_card_rebuilds_its_model_after_recordings_were_added(project):
    record_units(project.folder.parent, 12, IN_FOLDERS)
    project.run("dvc", "repro")
    for version in (1, 2):
        exported = project.folder.parent / f".model-{version}"
        project.run("geardiag", "export", exported, "--version", version)
        card = (exported / "model_card.md").read_text()
        clone = project.clone(project.folder.with_name(f"clone-{version}"))
        for name, place in [("params.yaml", "params.yaml"), *re.findall(r"`(splits\.json)` to `(\S+)`", card)]:
            (clone.folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(exported / name, clone.folder / place)
        clone.run(*re.search(r"Run `(.+?)`", card)[1].split())
        graph, digest = re.search(r"`(\S+)` then has the SHA-256 `(\w+)`", card).groups()
        assert hashlib.sha256((clone.folder / graph).read_bytes()).hexdigest() == digest


def test_class_names_stay_apart_in_mlflow_and_stay_text_in_dvcs_page(project):
    sheet = pd.read_csv(project.folder.parent / "labels.csv")
    names = dict(zip(CONDITIONS, ["leak <5", "leak >5", "</script><script>alert(1)</script>"], strict=True))
    sheet.replace({"condition": names}).to_csv(project.folder.parent / "labels.csv", index=False)
    project.run("dvc", "repro")
    assert len(project.query("SELECT DISTINCT key FROM metrics WHERE key LIKE 'test/recall/leak%'")) == 2
    project.run("dvc", "plots", "show")
    page = (project.folder / "dvc_plots/index.html").read_text()
    assert "alert(1)" in page
    assert "<script>alert" not in page


def test_a_network_that_leads_is_fitted_again_on_all_but_the_test_cycles(project):
    network = {"architecture": "ResidualNet", "epochs": 2, "learning_rate": 0.01, "min_cycles": 320, "width": 8}
    # Two cycles leave the trees ignorant of a class.
    project.set({"networks": {"Net": network | {"keep": "last"}}, "baselines.ExtraTrees.max_cycles": 2})
    assert "Net leads the validation" in project.run("dvc", "repro", "evaluate").stdout
    assert project.scores["best"] == "Net"
    assert project.scores["models"]["Net"]["out_of_fold"]["accuracy"]["count"] == 48
    graphs = [
        (project.folder / "models" / place / "model.onnx").read_bytes()
        for place in ("packages/Net", "trained/Net/seed-0")
    ]
    assert graphs[0] != graphs[1]
