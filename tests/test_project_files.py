import re
import sys
from pathlib import Path

import pandas as pd
import pytest

from geardiag.imports import code_hashes
from geardiag.pipeline.template import project_files, repository_files
from geardiag.reports.wording import markdown_text
from geardiag.settings import sorts
from geardiag.settings.params import load_params
from geardiag.settings.recordings import Recordings

from paper_results import fill_page
from projects import Project

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(("path", "text"), repository_files().items(), ids=repository_files())
def test_the_repository_is_in_step_with_the_template(path, text):
    assert (ROOT / path).read_text(encoding="utf-8") == text, "Run `make template`."


@pytest.mark.parametrize("folder", [".", "studies/paper"])
def test_each_pipeline_has_valid_parameters(folder):
    assert load_params(ROOT / folder / "params.yaml").networks


@pytest.mark.parametrize("stage", ["simulate", "ingest", "split", "train", "search", "evaluate", "register", "report"])
def test_a_stages_code_is_all_that_python_imports_for_it_and_holds_no_figure_that_it_does_not_draw(stage):
    module = f"geardiag.pipeline.stages.{stage}"
    listing = f"import sys, {module}; [print(m.__file__) for n, m in sys.modules.items() if n.startswith('geardiag')]"
    imported = {
        Path(file).relative_to(ROOT / "src").as_posix()
        for file in Project(ROOT).run(sys.executable, "-c", listing).stdout.splitlines()
    }
    hashed = code_hashes([module])
    assert f"geardiag/pipeline/stages/{stage}.py" in imported <= set(hashed)
    assert {"geardiag/reports/figures.py", "geardiag/reports/pages/report.html"}.issubset(hashed) == (stage == "report")


def test_the_docs_tables_come_from_the_committed_results():
    results, page = (
        pd.read_csv(ROOT / "studies/paper/results.csv"),
        (ROOT / "docs/results/paper.md").read_text(encoding="utf-8"),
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
        ("networks.CNN.dilation_growth", 2, "networks.CNN: CNN(channels, length, outputs, …) cannot be called"),
        ("networks.CNN.architecture", "LSTM", "networks.CNN: LSTM is none of CNN"),
        ("networks.CNN.architecture", "mine:Net", "networks.CNN: There is no mine.py"),
        ("baselines.ExtraTrees.architecture", "CNN", "baselines.ExtraTrees: CNN is none of"),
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


def test_a_plant_whose_healthy_gear_stalls_is_refused_with_the_cause(new, tmp_path):
    project = new.copy(tmp_path / "project")
    gear = project.folder / "data/plant/gear.toml"
    text = gear.read_text().replace("69.596", "90").replace("30.099", "45").replace("276.1", "380")
    for old, later in ((2, 3), (15, 19), (16, 24)):
        text = text.replace(f" at {old} s", f" at {later} s")
    gear.write_text(text)
    error = project.run("geardiag", "stage", "check", status=2).stderr
    assert re.search(r"healthy gear .* needs [\d.]+ s to (retract|extend)", error)
    fit = project.run(sys.executable, "-m", "geardiag.plant.fit", "data/plant", status=2).stderr
    assert "32 s" in fit and "restrictors" not in fit


def test_users_text_stays_text_in_markdown():
    assert markdown_text("<b>|[x](y)\n# pump_leak") == r"&lt;b&gt;\|\[x\](y) \# pump_leak"


@pytest.mark.parametrize("sort", [sorts.SIMULATED, sorts.OWN_GEAR, sorts.LABELLED, sorts.HEALTHY_ONLY])
def test_each_sort_has_a_valid_params_file_that_explains_every_setting(sort, tmp_path):
    settings = Recordings(labels="files", targets=["condition"] if sort.has_labels else []).model_dump(mode="json")
    if sort.fits_plant:
        settings |= {"healthy": "files", "labelled": None, "dataset": "B", "shift": 1, "both_strokes": True}
    (tmp_path / "params.yaml").write_text(text := project_files(sort, settings)["params.yaml"])
    assert load_params(tmp_path / "params.yaml").sort is sort
    lines = [line for line in text.splitlines() if re.search(r"\w: \S", line) and "architecture" not in line]
    assert [line for line in lines if "#" not in line and "kernel_size" not in line] == []
