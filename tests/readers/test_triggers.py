import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from geardiag.cli.start import init
from geardiag.cycles.recorded import ingest
from geardiag.errors import InputError
from geardiag.settings.params import load_params
from geardiag.settings.recordings import Recordings, Trigger

RATE = 50
TRIGGER = Trigger(when="command>0.5", duration=8, lead=1)
STARTS = [5, 13, 40, 55.5, 90]


def log_of(starts=STARTS, seconds=110, seed=0, noise=0.0, ramp=1e-9):
    """Cycles of 8 s, in which the command is on from 1 s to 3 s and again from 5 s to 7 s."""
    rng, time = np.random.default_rng(seed), np.arange(seconds * RATE) / RATE
    since = time[:, None] - np.array(starts) + 1e-6
    command = sum(np.clip(np.minimum(since - on, on + 2 - since) / ramp, 0, 1).sum(axis=1) for on in (1, 5))
    pressure = np.where((since > 0) & (since < 8), 100 * np.sin(np.pi * since / 8), 0).sum(axis=1)
    columns = {"pressure [bar]": pressure + rng.normal(0, 0.5, len(time)), "command": rng.normal(command, noise)}
    return pd.DataFrame({"time [s]": time, **columns})


@pytest.fixture
def cut(tmp_path):
    def read(log, trigger=TRIGGER, **settings):
        log.to_csv(tmp_path / "log.csv", index=False)
        return ingest(Recordings(labels=tmp_path / "log.csv", trigger=trigger, **({"targets": []} | settings)))

    return read


@pytest.mark.parametrize("command", [{}, {"noise": 0.15}, {"noise": 0.05, "ramp": 0.2}])
def test_a_log_is_cut_where_its_trigger_fires_whatever_its_noise(command, cut):
    found = cut(log_of(**command), channels=["pressure"])
    assert found.table.rows["id"].tolist() == [f"log.csv#{n}" for n in range(1, 6)]
    usual = 100 * np.sin(np.pi * np.arange(400) / 400)
    assert_allclose(found.table.signals[:, 0], [usual] * 5, atol=9 if "ramp" in command else 3)
    assert not any("cycle" in note for note in found.notes)


def test_a_command_is_no_channel_but_a_pressure_that_triggers_is(cut):
    assert [channel.name for channel in cut(log_of()).table.channels] == ["pressure"]
    table = cut(log_of(), Trigger(when="Pressure > 38", duration=8, lead=1)).table
    assert (len(table), table.channels[0].name) == (5, "pressure")


def test_activity_that_is_no_whole_cycle_is_reported(cut):
    log = log_of([-2, 20, 40, 60, 80, 106])
    log.loc[log["time [s]"].between(42, 48), "command"] = 0
    log.loc[log["time [s]"].between(59, 69), "command"] = 0
    log.loc[14 * RATE, "command"] = 1
    found = cut(log)
    assert len(found.table) == 2
    partial, short, moved = found.notes
    assert "within the cycle" in partial and "107.0 s" in partial
    assert short.endswith("far less than usual: at 14.0 s, 41.0 s.")
    assert "outside any cycle: at 60.9 s" in moved


def test_a_logger_may_pause_between_cycles(cut):
    log = log_of()
    assert len(cut(log[log["pressure [bar]"].rolling(41, center=True).mean() > 0.5]).table) == 5


def test_labels_may_stand_in_the_log(cut):
    log = log_of()
    table = cut(log.assign(condition=np.where(log["time [s]"] < 30, "ok", "leak")), targets=["condition"]).table
    assert table.rows["condition"].tolist() == ["ok", "ok", "leak", "leak", "leak"]


def test_a_trigger_that_never_fires(cut):
    with pytest.raises(InputError, match="command>5 never holds"):
        cut(log_of(), Trigger(when="command>5", duration=8))


def test_init_says_what_to_type_for_logs_and_keeps_the_trigger(tmp_path, capsys):
    for name, starts in {"ok": STARTS, "leak": [9, 30, 38, 70]}.items():
        (tmp_path / "logs" / name).mkdir(parents=True)
        log_of(starts).to_csv(tmp_path / "logs" / name / "day 1.csv", index=False)
    log_of([0], 8, seed=1).drop(columns="command").to_csv(tmp_path / "logs/ok/single.csv", index=False)
    with pytest.raises(InputError, match=r"--trigger '\w+>[\d.]+' --duration 8 --lead"):
        init(tmp_path / "rig", recordings=tmp_path / "logs")
    init(tmp_path / "rig", recordings=tmp_path / "logs", trigger="command>0.5", duration=8, lead=1, unit=["time=s"])
    assert "leak (4), ok (6)" in capsys.readouterr().out
    settings = load_params(tmp_path / "rig/params.yaml").recordings
    assert (settings.trigger, settings.carried()) == (TRIGGER, {"units": {"time": "s"}})


def test_init_says_when_it_takes_numbers_for_classes(tmp_path, capsys, stroke):
    cycles = [stroke(60, n).assign(cycle=n, count=[1, 3, 6][n % 3]) for n in range(9)]
    pd.concat(cycles).to_csv(tmp_path / "rig.csv", index=False)
    init(tmp_path / "classes", recordings=tmp_path / "rig.csv", target=["count"])
    assert "taken for classes. For a quantity, start again with --number count." in capsys.readouterr().out
    init(tmp_path / "number", recordings=tmp_path / "rig.csv", number=["count"])
    assert list(load_params(tmp_path / "number/params.yaml").recordings.numbers) == ["count"]
