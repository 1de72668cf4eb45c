import json
import re
import sys

import pandas as pd
import pytest

from geardiag.cycles.table import read_table
from geardiag.inference.model import Model
from geardiag.plant.parameters import packaged_plant
from geardiag.plant.simulation import simulate_cycle
from geardiag.reports.differences import in_words

from projects import Project, post

pytestmark = pytest.mark.xdist_group("quick")

PRESSURES = ["system_pressure", "right_pressure", "left_pressure"]


@pytest.fixture(scope="module")
def leak(quick):
    return pd.read_csv(quick.folder / "leak.csv")


@pytest.fixture(scope="module")
def exported(quick, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported") / "model"
    quick.run("geardiag", "export", folder)
    return folder


def test_the_champion_names_the_leak(quick, leak):
    assert list(leak) == ["time [s]", "displacement [m]", *(f"{name} [bar]" for name in PRESSURES)]
    (answer,) = quick.diagnose("leak.csv")
    assert (answer["file"], answer["model"], answer["unfamiliar"]) == ("leak.csv", "models:/gear-diagnosis/1", False)
    assert answer["targets"]["condition"]["value"] == "actuator_leak"


def test_an_exported_model_answers_the_same_with_no_project(quick, exported, tmp_path):
    (answer,) = Project(tmp_path).diagnose(quick.folder / "leak.csv", "--model", exported)
    assert answer["targets"] == quick.diagnose("leak.csv")[0]["targets"]
    suffixes = {file.suffix or file.name for file in exported.rglob("*") if file.is_file()}
    assert suffixes == {".onnx", ".json", ".npz", ".npy", ".txt", ".md", ".yaml", ".py", "MLmodel"}


def test_bad_files_are_named_and_the_others_still_diagnosed(quick, leak, exported, tmp_path):
    leak.drop(columns="left_pressure [bar]").to_csv(tmp_path / "channel.csv", index=False)
    leak.mask(leak["time [s]"].eq(5).to_numpy()[:, None] & (leak.columns == "right_pressure [bar]")).to_csv(
        tmp_path / "nan.csv", index=False
    )
    leak[:2000].to_csv(tmp_path / "short.csv", index=False)
    leak.to_csv(tmp_path / "good.csv", index=False)
    done = Project(tmp_path).run(
        "geardiag",
        "diagnose",
        "channel.csv",
        "nan.csv",
        "short.csv",
        "none.csv",
        "good.csv",
        "--model",
        exported,
        status=2,
    )
    assert done.stdout.startswith("good.csv: FAULT. Its condition is actuator_leak.")
    causes = {"channel": "left_pressure", "nan": "row 502", "short": "too short", "none": "no such file"}
    for error, (file, cause) in zip(done.stderr.splitlines()[:-1], causes.items(), strict=True):
        assert error.startswith(f"Error: {file}.csv")
        assert cause in error


def test_text_leads_with_unfamiliar_and_the_page_keeps_names_as_text(leak, exported, tmp_path):
    leak.assign(**{"system_pressure [bar]": 0.0}).to_csv(tmp_path / "<b>.csv", index=False)
    done = Project(tmp_path).run("geardiag", "diagnose", "<b>.csv", "--model", exported, "--report", "why.html")
    assert done.stdout.startswith("<b>.csv: UNFAMILIAR")
    page = (tmp_path / "why.html").read_text()
    assert "<h2>&lt;b&gt;.csv " in page
    assert "data:image/png" in page


def test_every_file_of_a_folder_is_diagnosed_or_named(leak, exported, tmp_path):
    folder = tmp_path / "rig"
    folder.mkdir()
    (folder / "b.xls").write_bytes(b"\xd0\xcf")
    leak.to_csv(folder / "c.log", index=False)
    leak.rename(columns={"system_pressure [bar]": "system_pressure_bar"}).assign(file="d").to_csv(folder / "d.csv")
    leak[["time [s]"]].assign(file="e").to_csv(folder / "e.csv")
    (folder / "labels.csv").write_text("file,condition\nd.csv,ok\n")
    done = Project(tmp_path).run("geardiag", "diagnose", "rig", "--model", exported, status=None)
    assert done.stdout.startswith("rig/d.csv: FAULT")
    assert re.findall(r"^(\w+):? rig/(\S+):", done.stderr, re.MULTILINE) == [
        ("Error", "b.xls"),
        ("Skipped", "c.log"),
        ("Error", "e.csv"),
        ("Skipped", "labels.csv"),
    ]


def test_the_page_accounts_for_every_file_and_draws_those_that_need_attention(quick, leak, exported, tmp_path):
    project, further = Project(tmp_path), read_table(quick.folder / "data/raw/further.parquet", PRESSURES)
    healthy = further.signals[::6]
    normal = [answer["targets"]["condition"]["value"] == "normal" for answer in Model(exported).diagnose(healthy)]
    for number in range(22):
        cycle = pd.DataFrame(healthy[normal.index(True)].T, columns=PRESSURES) if number < 20 else leak
        cycle.to_csv(tmp_path / f"run{number}.csv", index=False)
    (tmp_path / "run22.csv").write_text("")
    project.run("geardiag", "diagnose", ".", "--model", exported, "--report", "why.html", status=2)
    page = (tmp_path / "why.html").read_text()
    assert all(f"run{number}.csv" in page for number in range(23))
    assert re.findall(r"<h2[^>]*>(run\d+)", page)[:2] == ["run20", "run21"]
    project.run("geardiag", "diagnose", "run22.csv", "--model", exported, "--report", "why.html", status=2)
    page = (tmp_path / "why.html").read_text()
    assert "holds no data" in page and "run21" not in page


@pytest.mark.parametrize(
    ("faults", "words"),
    [
        (
            {"pump_leak": 2},
            r"Throughout the cycle, system_pressure is about [89]\d bar, 1[0-2]\d below the healthy 20\d",
        ),
        (
            {"actuator_leak": 0.03},
            r"When the gear should be up \(from [\d.]+ to 1[56].* right_pressure is about 6\d bar",
        ),
        (
            {"air_in_oil": 14},
            r"During retraction \(from 2\.\d to [23]\.\d s\), system_pressure is about .* below the healthy",
        ),
    ],
)
def test_what_differs_from_healthy_is_said_with_its_phase_and_size(exported, faults, words):
    model, cycle = Model(exported), simulate_cycle(packaged_plant(), faults, "field", seed=1).signals[1:]
    assert re.search(words, "\n".join(in_words(model, each) for each in model.differences(cycle)))


def test_a_marked_level_lies_outside_the_healthy_band_on_the_side_that_is_said(quick, exported):
    model, further = Model(exported), read_table(quick.folder / "data/raw/further.parquet", PRESSURES)
    low, _, high = model.healthy_band
    marks = [(cycle, each) for cycle in further.signals[:30] for each in model.differences(cycle)]
    outside = [
        (cycle > high if each.reading > each.healthy else cycle < low)[each.channel, each.start : each.stop].mean()
        for cycle, each in marks
        if each.kind == "level"
    ]
    # Differences are from the most similar healthy cycles, and the band holds all of them.
    assert len(outside) > 25 and min(outside) > 0.2
    assert sum(share > 0.5 for share in outside) > 0.9 * len(outside)


def test_the_server_gives_the_same_answer_and_a_400_with_the_cause(quick, leak):
    cycle = {name: leak[f"{name} [bar]"].tolist() for name in PRESSURES}

    def ask(record):
        return post(url, json.dumps({"dataframe_records": [record]}).encode())

    with quick.serving_champion() as (url, _):
        status, reply = ask(cycle)
        assert (status, reply["predictions"][0]["targets"]) == (200, quick.diagnose("leak.csv")[0]["targets"])
        assert ask({name: [round(value) for value in values] for name, values in cycle.items()})[0] == 200
        for record, cause in [
            (cycle | {"left_pressure": [float("nan")] * 3201}, "left_pressure is NaN"),
            ({name: values[:100] for name, values in cycle.items()}, "too short"),
            (cycle | {"left_pressure": [1.0]}, "one length"),
            ({"system_pressure": cycle["system_pressure"]}, "left_pressure"),
        ]:
            status, reply = ask(record)
            assert status == 400
            assert cause in json.dumps(reply)


def test_diagnosing_imports_nothing_slow(quick):
    done = quick.run(sys.executable, "-X", "importtime", "-m", "geardiag", "diagnose", "leak.csv")
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert {"onnxruntime", "numpy"} <= imported
    assert not imported & {"torch", "mlflow", "sklearn", "numba", "pandas", "scipy"}


def test_simulate_names_a_folder_that_does_not_exist(tmp_path):
    error = Project(tmp_path).run("geardiag", "simulate", "-o", "none/c.csv", status=2).stderr
    assert error == "Error: none/c.csv: No such file or directory.\n"


@pytest.mark.parametrize(
    "arguments", [["--fault", "rust=1"], ["--fault", "pump_leak"], ["--fault", "pump_leak=-1"], ["--regime", "x"]]
)
def test_simulate_refuses_bad_arguments(tmp_path, arguments):
    done = Project(tmp_path).run("geardiag", "simulate", *arguments, "-o", "c.csv", status=2)
    assert done.stderr.startswith("Error:")
    assert not (tmp_path / "c.csv").exists()
