"""No run deletes or replaces a file of the user's."""

import pytest

from geardiag.errors import InputError
from geardiag.pipeline.template.project import create_project

pytestmark = pytest.mark.xdist_group("quick")

LIKE_OURS = ["models/packages/mine/model.onnx", "reports/figures/confusion_matrix_mine.png"]
PLACES = [
    "data/raw/notes.csv",
    "data/raw/mine/cycles.parquet",
    "data/raw/~$sheet.xlsx",
    "data/raw/.notes",
    "models/trained/ExtraTrees/notes.txt",
    "models/packages/notes",
    "models/packages/ExtraTrees/notes.txt",
    "reports/figures/mine.png",
    *LIKE_OURS,
    "reports/plots/mine.json",
]


def test_a_run_stops_and_names_each_file_that_it_would_delete(quick, tmp_path):
    project = quick.copy(tmp_path / "project")
    for place in PLACES:
        (project.folder / place).parent.mkdir(exist_ok=True)
        (project.folder / place).write_text("mine")
    project.set({"simulate.seed": 1})
    # An experiment starts with DVC's own checkout, which can tell only by the files' names.
    for command, kept in ((["repro"], PLACES), (["exp", "run"], [place for place in PLACES if place not in LIKE_OURS])):
        error = project.run("dvc", *command, status=None).stderr
        assert [place for place in kept if place not in error or not (project.folder / place).exists()] == []


def test_dvc_still_versions_every_file_that_the_stages_write(quick):
    written = [file for name in ("data/raw", "models", "reports") for file in (quick.folder / name).rglob("*.*")]
    assert len(written) > 20
    assert quick.run("dvc", "check-ignore", *written, status=1).stdout == ""


@pytest.mark.parametrize("name", ["README.md", "data.dvc", "dvc.lock", "data/version.txt", "data/splits/a.csv"])
def test_init_overwrites_nothing_and_makes_no_project_that_would(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"already has {name.removesuffix('/a.csv')}"):
        create_project(tmp_path)
    assert [file.read_text() for file in tmp_path.rglob("*") if file.is_file()] == ["mine"]


@pytest.mark.parametrize("options", [[], ["--temp"]])
def test_an_experiment_runs_after_a_model_is_renamed(quick, tmp_path, options):
    project = quick.copy(tmp_path / "project")
    project.set({"baselines": {"Trees": {"architecture": "ExtraTrees", "segments": 4}}})
    assert "Trees is the challenger" in project.run("dvc", "exp", "run", *options).stdout
