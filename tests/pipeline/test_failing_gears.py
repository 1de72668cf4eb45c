"""`trend` and `diagnose` on gears that fail badly, with a real model that sizes the parts."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import geardiag

from projects import Project

pytestmark = pytest.mark.xdist_group("failing")

ARCHIVE = Path(__file__).parents[1] / "stored/models/0.2.0-simulated.tar.xz"
HEALTHY = 14  # Cycles, before each unit's own ending


def cycle(seed, **faults):
    return geardiag.simulate(faults, "field", seed).drop(columns="time [s]")


def save(path, *cycles):
    log = pd.concat(cycles, ignore_index=True)
    log.insert(0, "time [s]", np.arange(len(log)) / 100)
    (log.to_parquet if path.suffix == ".parquet" else log.to_csv)(path, index=False)


@pytest.fixture(scope="module")
def here(tmp_path_factory):
    folder = tmp_path_factory.mktemp("failing")
    subprocess.run(["tar", "-xf", ARCHIVE, "-C", folder, "model"], check=True)
    return Project(folder)


@pytest.fixture(scope="module")
def fleet(here):
    """By unit, in the order of the output: its lines, and its text."""
    sound = [cycle(seed) for seed in range(HEALTHY + 5)]
    endings = {
        "sound": [],
        "jammed": [[cycle(seed, binding_piston=40)] for seed in (1, 2)],
        "stalls in logs": [[each, cycle(7)[:600]] for each in sound[HEALTHY:]],
        "leaked": [[cycle(1, actuator_leak=0.03)], [sound[-1]]],
        "stuck": [[cycle(1, pump_leak=4.5)]],
        "dead sensor": [[each.assign(**{"left_pressure [bar]": 0})] for each in sound[-3:]],
        "refused": [[each[:50]] for each in sound[-3:]],
        "missing": [None] * 3,
    }
    histories = {name: [*([each] for each in sound[:HEALTHY]), *ending] for name, ending in endings.items()}
    histories |= {"never seen": [[sound[0][:50]], None], "copied": [[sound[0]]] * 12}
    rows = []
    for name, history in histories.items():
        for number, cycles in enumerate(history):
            rows.append({"file": f"{name}-{number}.parquet", "unit": name, "date": f"26-11-{number + 10}"})
            if cycles:
                save(here.folder / rows[-1]["file"], *cycles)
    pd.DataFrame(rows).to_csv(here.folder / "fleet.csv", index=False)
    command = ["geardiag", "trend", "fleet.csv", "--model", "model", "--check"]
    lines = map(json.loads, here.run(*command, "--json", "--report", "fleet.html", status=3).stdout.splitlines())
    texts = here.run(*command, status=3).stdout.replace("\n  ", " ").splitlines()
    by_unit = pd.DataFrame(lines).groupby("unit", sort=False)
    return {name: (own.set_index("target"), text) for (name, own), text in zip(by_unit, texts, strict=True)}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("stuck", "STALLED. Do not fly it: the gear did not complete its travel. Inspect the pump"),
        ("leaked", "FAULT. Inspect the actuator's piston seal before its next use"),
        ("jammed", "UNFAMILIAR. Recent cycles are unfamiliar"),
        ("dead sensor", "UNFAMILIAR. Recent cycles are unfamiliar"),
        ("stalls in logs", "INCOMPLETE. It may have stalled"),
        ("refused", "NOT SEEN. Not seen since 2026-11-23"),
        ("missing", "NOT SEEN. Not seen since 2026-11-23"),
        ("never seen", "NOT SEEN. Not seen at all"),
    ],
)
def test_a_failing_unit_says_what_to_do_and_comes_before_a_sound_one(fleet, name, words):
    lines, text = fleet[name]
    assert text.startswith(f"{name}: {words}")
    assert lines["status"].iloc[0] in ("past_limit", "warning", "unfamiliar")
    assert list(fleet).index(name) < list(fleet).index("sound")


def test_the_gear_that_does_not_move_comes_first_and_has_no_travel_time(fleet):
    assert next(iter(fleet)) == "stuck"
    lines, _ = fleet["stuck"]
    assert lines["value"]["pump_leak"] == pytest.approx(4.5, abs=1) and np.isnan(lines["value"]["retraction_time"])


def test_copies_count_once(fleet):
    assert set(fleet["copied"][0]["status"]) == {"too_short"} and set(fleet["copied"][0]["cycles"]) == {1}


def test_each_size_agrees_with_its_estimates_whatever_follows_them(fleet, here):
    files = [here.folder / f"sound-{number}.parquet" for number in range(HEALTHY)]
    estimates = geardiag.load_model(here.folder / "model").diagnose(files)
    assert set(fleet["sound"][0]["status"]) == {"steady"}
    for name in ("sound", "dead sensor", "missing"):
        for target, size in fleet[name][0]["value"].items():
            assert estimates[target].min() <= size <= estimates[target].max()


def test_a_gear_that_never_moves_did_not_complete_its_travel(here):
    save(here.folder / "stuck.csv", cycle(1, pump_leak=4.5))
    save(here.folder / "late.csv", cycle(1, left_throttle_blocked=1.7))
    text = here.run("geardiag", "diagnose", "stuck.csv", "--model", "model").stdout
    assert "did not complete its travel" in text and "retraction_time: fault, not completed" in text
    assert "is late" not in text
    answers = here.diagnose("stuck.csv", "late.csv", "--model", "model")
    assert [each["targets"]["retraction_time"]["completed"] for each in answers] == [False, True]


@pytest.mark.parametrize(
    ("parts", "statuses", "cause"),
    [
        (lambda: [cycle(1), cycle(1).iloc[[-1] * 64_400], cycle(2)], ["ok", "incomplete", "ok"], "frozen for 644 s"),
        (lambda: [cycle(1, pump_leak=4.5)[1000:], cycle(2)], ["incomplete", "ok"], "as in a stall"),
        (
            lambda: [cycle(1, actuator_leak=0.03), np.nan * pd.concat([cycle(2), cycle(3)])],
            ["fault", "incomplete"],
            "missing for 64 s",
        ),
    ],
)
def test_what_a_log_cannot_show_is_named_and_the_rest_is_judged(here, tmp_path, parts, statuses, cause):
    save(log := tmp_path / "log.csv", *parts())
    done = here.run("geardiag", "diagnose", log, "--model", "model", "--check", "-o", tmp_path / "out.csv", status=3)
    assert pd.read_csv(tmp_path / "out.csv")["status"].tolist() == statuses and cause in done.stderr


def test_a_released_model_keeps_its_own_thresholds(here, monkeypatch):
    spiked = cycle(1)
    spiked.loc[100, "left_pressure [bar]"] = 9999
    monkeypatch.setattr("geardiag.inference.signals.SPIKE_RATIO", 1e9)  # As a later release might
    assert geardiag.load_model(here.folder / "model").diagnose(spiked)["status"][0] == "ok"


def test_python_takes_several_frames_and_names_what_it_cannot_take(here):
    model = geardiag.load_model(here.folder / "model")
    table = model.diagnose([cycle(1), cycle(2, actuator_leak=0.03)])
    assert table[["file", "status"]].to_numpy().tolist() == [["DataFrame 1", "ok"], ["DataFrame 2", "fault"]]
    for wrong in (cycle(1).to_numpy(), 3):
        with pytest.raises(geardiag.InputError, match="takes paths and DataFrames"):
            model.diagnose(wrong)
