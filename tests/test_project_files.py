from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from geardiag.errors import InputError
from geardiag.reports.paper_results import fill_page
from geardiag.reports.wording import markdown_text
from geardiag.settings.params import load_params
from geardiag.template import repository_files
from geardiag.template.project import create_project
from geardiag.training.fingerprint import TRAINING_CODE

from projects import Project

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(("path", "text"), repository_files().items(), ids=repository_files())
def test_the_repository_is_in_step_with_the_template(path, text):
    assert (ROOT / path).read_text(encoding="utf-8") == text, "Run `make template`."


@pytest.mark.parametrize("folder", [".", "studies/paper", "studies/wear"])
def test_each_pipeline_has_valid_parameters_and_retrains_for_no_figure(folder):
    assert load_params(ROOT / folder / "params.yaml").networks
    stages = YAML().load(ROOT / folder / "dvc.yaml")["stages"]
    code = {name: [d for d in stage.get("do", stage).get("deps", []) if "src/" in d] for name, stage in stages.items()}
    assert all((ROOT / folder / path).exists() for paths in code.values() for path in paths)
    assert {name for name, paths in code.items() if any("reports" in path for path in paths)} == {"register", "report"}


def test_kept_work_is_tied_to_all_the_code_that_dvc_retrains_for():
    package, stages = ROOT / "src/geardiag", YAML().load(ROOT / "dvc.yaml")["stages"]
    paths = [ROOT / path for stage in ("train", "baseline") for path in stages[stage]["do"]["deps"] if "src/" in path]
    watched = {file for path in paths for file in (path.rglob("*.py") if path.is_dir() else [path])}
    assert watched <= {file for pattern in TRAINING_CODE for file in package.rglob(pattern)}


def test_the_docs_tables_come_from_the_committed_results():
    results, page = (
        pd.read_csv(ROOT / "studies/paper/results.csv"),
        (ROOT / "docs/paper.md").read_text(encoding="utf-8"),
    )
    assert fill_page(page, results) == page
    assert fill_page(page, results.assign(accuracy=0.5)) != page


def test_numbers_are_read_as_dvc_reads_them():
    assert load_params(ROOT / "studies/paper/params.yaml").networks["CNN-A"].learning_rate == 1e-5


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return Project.small(tmp_path_factory.mktemp("new") / "project", {})


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("train.bach_size", 8, "train.bach_size: no such parameter"),
        ("networks.CNN.epochs", 0, "networks.CNN.epochs"),
        ("networks.DDCNN2.kernel_size", 70, "networks.DDCNN2"),
        ("simulate.regime", "feild", "simulate.regime"),
        ("split.test", 0.95, "split"),
        ("dataset", "C", "dataset"),
        ("search.spaces.DDCNN.depth", [7, 3], "search.spaces.DDCNN.depth"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(new, tmp_path, name, value, message):
    project = new.copy(tmp_path / "project")
    project.set({name: value})
    error = project.run("geardiag", "stage", "check", status=2).stderr
    assert message in error
    assert "Traceback" not in error


def test_dvc_does_no_work_before_the_check(new, tmp_path):
    project = new.copy(tmp_path / "project")
    project.set({"promotion.min_acuracy": 0.9})
    assert "min_acuracy" in project.run("dvc", "repro", status=255).stderr
    assert not (project.folder / "data/raw").exists()


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(InputError, match=r"already has README\.md"):
        create_project(tmp_path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("README.md", "mine")]


def test_users_text_stays_text_in_markdown():
    assert markdown_text("<b>|[x](y)\n# pump_leak") == r"\<b\>\|\[x\](y) \# pump_leak"
