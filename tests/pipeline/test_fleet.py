"""From logs and sheets to tables and trends, through the commands."""

import json
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

import geardiag
from geardiag.plant.parameters import packaged_plant
from geardiag.plant.simulation import simulate_set

from logs import IDLES, make_log
from projects import Project

pytestmark = pytest.mark.xdist_group("quick")

PLANT = packaged_plant()


@pytest.fixture(scope="module")
def model(quick, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported") / "model"
    quick.run("geardiag", "export", folder)
    return folder


@pytest.fixture(scope="module")
def cycles():
    return simulate_set(PLANT, "field", 6, seed=5).signals


@pytest.fixture
def here(tmp_path, cycles):
    for name, cycle in {"healthy": cycles[0], "leak": cycles[5]}.items():
        columns = {channel.label: values for channel, values in zip(PLANT.channels, cycle, strict=True)}
        pd.DataFrame({"time [s]": PLANT.times, **columns}).to_csv(tmp_path / f"{name}.csv", index=False)
    return Project(tmp_path)


def test_a_logs_cycles_get_their_start_their_time_and_the_status_that_they_get_alone(here, model, cycles):
    log, starts = make_log(
        PLANT, [*cycles, cycles[0][:, :1200]], IDLES["as the next cycle starts"], np.random.default_rng(0)
    )
    began = pd.Timestamp("2026-03-31 08:00")
    log.insert(0, "timestamp", began + pd.to_timedelta(log.pop("time [s]"), unit="s").dt.round("ms"))
    log.to_csv(here.folder / "log.csv", index=False)
    done = here.run("geardiag", "diagnose", "log.csv", "--model", model, "--json", "--output", "out.csv")
    answers, table = [json.loads(line) for line in done.stdout.splitlines()], pd.read_csv(here.folder / "out.csv")
    alone = geardiag.load_model(model).model.diagnose(cycles[:, 1:])
    assert [each["start"] for each in answers] == pytest.approx(starts[:6], abs=0.3)
    assert [each["status"] for each in answers] == [each["status"] for each in alone]
    assert pd.Timestamp(answers[1]["timestamp"]) == began + pd.Timedelta(seconds=answers[1]["start"])
    assert re.search(r"Not judged: log.csv, at [\d.]+ s: Something moves", done.stderr)
    assert table["status"].tolist() == [*(each["status"] for each in alone), "incomplete"]
    assert geardiag.load_model(model).diagnose(log)["start"].tolist() == pytest.approx(table["start"].tolist())
    text = here.run("geardiag", "diagnose", "log.csv", "--model", model, "--check", status=3).stdout
    assert len(text.splitlines()) == 6


@pytest.mark.parametrize("stride", [1, 2])
def test_a_missing_value_costs_a_log_only_the_cycle_that_it_lies_in(model, cycles, stride):
    log, starts = make_log(PLANT, list(cycles[:3]), IDLES["as the last cycle ended"], np.random.default_rng(0))
    log = log[::stride].reset_index(drop=True)
    log.loc[[5, int((starts[1] + 9) * PLANT.rate / stride)], "left_pressure [bar]"] = np.nan
    table = geardiag.load_model(model).diagnose(log)
    assert (table["status"] == "refused").tolist() == [False, True, False]
    assert "left_pressure is NaN" in table["notes"][1] and "no usable left_pressure in row 6" in table["notes"][0]


def test_a_model_that_learned_from_triggered_logs_finds_the_cycles_of_a_new_log_unaided(tmp_path):
    healthy = simulate_set(PLANT, "field", 34, seed=3, impose={}).signals
    leaking = simulate_set(PLANT, "field", 1, seed=3, impose={"actuator_leak": 0.03}).signals
    (tmp_path / "logs").mkdir()
    for name, own in {
        "logs/monday": healthy[:15],
        "logs/tuesday": healthy[15:30],
        "new": [*healthy[30:], *leaking],
    }.items():
        log, starts = make_log(PLANT, list(own), IDLES["as the next cycle starts"], np.random.default_rng(4))
        log[::4].to_parquet(tmp_path / f"{name}.parquet", index=False)
    trigger = ["--trigger", "left_pressure>100", "--duration", 30, "--lead", 1]
    Project(tmp_path).run("geardiag", "init", "rig", "--healthy", "logs", *trigger)
    (project := Project(tmp_path / "rig")).run("dvc", "repro")
    answers = project.diagnose("../new.parquet")
    assert [each["start"] for each in answers] == pytest.approx(starts + 1.3, abs=0.8)
    assert [each["status"] for each in answers] == ["ok"] * 4 + ["unfamiliar"]


def test_a_log_without_a_cycle_is_refused_with_the_cause(here, model):
    pd.read_csv(here.folder / "healthy.csv").iloc[[0] * 5000, 1:].to_csv(here.folder / "idle.csv", index=False)
    assert "nothing in it moves" in here.run("geardiag", "diagnose", "idle.csv", "--model", model, status=2).stderr


@pytest.mark.parametrize(
    ("files", "status"), [(["healthy.csv"], 0), (["healthy.csv", "none.csv"], 2), (["leak.csv", "none.csv"], 3)]
)
def test_check_raises_the_alarm_and_a_bad_file_never_hides_it(here, model, files, status):
    assert here.run("geardiag", "diagnose", *files, "--model", model, "--check", status=None).returncode == status


def test_a_table_keeps_the_sheets_columns_and_its_text_is_no_formula(here, model):
    cells = {
        "file": ["healthy.csv", "leak.csv"],
        "=tail": ["=1+1", "Müller\x07"],
        "load": ["-5", "@x"],
        "status": "old",
    }
    pd.DataFrame(cells).to_csv(here.folder / "sheet.csv", index=False)
    for name in ("out.csv", "out.xlsx"):
        here.run("geardiag", "diagnose", "sheet.csv", "--model", model, "--output", name)
    table = pd.read_csv(here.folder / "out.csv")
    assert table[["'=tail", "load", "sheet_status", "status"]].to_numpy().tolist() == [
        ["'=1+1", "-5", "old", "ok"],
        ["Müller\x07", "'@x", "old", "fault"],
    ]
    rows = list(openpyxl.load_workbook(here.folder / "out.xlsx").active.rows)
    assert {cell.data_type for row in rows for cell in row if cell.value} == {"s", "n"}
    assert [cell.value for cell in rows[1][4:6]] == ["=1+1", "-5"]


def test_rename_reads_a_rigs_own_names_and_the_refusal_shows_it(here, model):
    rig = pd.read_csv(here.folder / "leak.csv").rename(columns={"system_pressure [bar]": "P_SYS [bar]"})
    rig.to_csv(here.folder / "rig.csv", index=False)
    assert "--rename" in here.run("geardiag", "diagnose", "rig.csv", "--model", model, status=2).stderr
    (answer,) = here.diagnose("rig.csv", "--model", model, "--rename", "P_SYS=system_pressure")
    renaming = geardiag.load_model(model, rename={"P_SYS": "system_pressure"})
    assert answer["status"] == renaming.diagnose(rig)["status"][0] == "fault"


def test_a_simulated_fleet_is_followed_from_the_command_and_from_python(here, model):
    here.run("geardiag", "simulate", "--fleet", 2, "--cycles", 9, "-o", "fleet")
    assert "not an empty folder" in here.run("geardiag", "simulate", "--fleet", 1, "-o", "fleet", status=2).stderr
    done = here.run("geardiag", "trend", "fleet/fleet.csv", "--model", model, "--json", "--output", "trends.xlsx")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert sorted((each["unit"], each["target"]) for each in lines) == [(f"gear-{n}", "anomaly_score") for n in (1, 2)]
    for table in (
        pd.read_excel(here.folder / "trends.xlsx", engine="calamine"),
        geardiag.load_model(model).trend(here.folder / "fleet/fleet.csv"),
    ):
        assert table[["unit", "value"]].to_numpy().tolist() == [[each["unit"], each["value"]] for each in lines]


def test_a_trend_needs_a_sheet_of_units(here, model):
    assert "`file` and `unit`" in here.run("geardiag", "trend", "leak.csv", "--model", model, status=2).stderr
