"""Each guess is shown, told in the notes, and can be overruled."""

import subprocess
import sys
from datetime import datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from geardiag.inference.window import Window
from geardiag.readers.batch import BadFile, CycleReader
from geardiag.settings.recordings import Reading

STEPS = np.arange(120)


def timed(frame, **clock):
    return frame.drop(columns="time [s]").assign(**clock)


@pytest.mark.parametrize(
    ("spoil", "note"),
    [
        (lambda f: f.rename(columns={"system_pressure [bar]": "system_pressure"}), "taken to be in bar"),
        (lambda f: f.rename(columns={"system_pressure [bar]": "system_pressure [bara]"}), "no offset"),
        (lambda f: f[::2], "raised from 50 Hz to 100 Hz"),
        (lambda f: f.drop(columns="time [s]"), "taken to be at 100 Hz"),
        (lambda f: f.drop([30, 31]), "interpolated after row 31"),
        (lambda f: f.loc[[*range(31), *range(30, 120)]], "same time: row 32"),
        (lambda f: f.to_csv(index=False).replace("\n0.0,", "\nGain,"), "Row 2 has numbers"),
        (lambda f: f.to_csv(index=False) + "# valve stuck\nEOF", "row 122, 123"),
    ],
)
def test_nothing_is_assumed_or_dropped_in_silence(spoil, note, stroke, outcome):
    assert outcome(stroke()).notes == []
    (told,) = outcome(spoil(stroke())).notes
    assert note in told


@pytest.mark.parametrize(
    "clock",
    [
        {"Messdauer [ms]": 10 * STEPS},
        {"time": 46082.5 + STEPS / 8_640_000},
        {"time": (46082.5 + STEPS / 8_640_000).round(8)},
        {"t": 740_000.25 + STEPS / 8_640_000},
        {"time": 134_168_328_000_000_000 + 100_000 * STEPS},
        {"time [s]": [f"{each:g}" for each in 9999.3 + STEPS / 100]},
        {"millis": 10 * STEPS},
        {"Time": [f"{each:g} sec" for each in STEPS / 100]},
        {"time": pd.to_timedelta(STEPS * 10, "ms")},
        {"time": "10:00:00", "X [ms]": 10 * STEPS},
    ],
)
def test_a_clock_under_any_name_or_in_any_count(clock, stroke, outcome, signals_of):
    read = outcome(timed(stroke(), **clock))
    assert_array_equal(read.signals, signals_of(stroke()))
    assert not any("Without seconds" in note for note in read.notes)


def test_a_clock_that_lacks_digits_loses_no_row(stroke, read, signals_of):
    frame = stroke(250, rate=125)
    assert_array_equal(read(frame.round({"time [s]": 2}), rate=125), signals_of(frame))


def test_a_share_of_a_day_is_not_taken_for_seconds(stroke, refusal):
    assert "too high to make 100 Hz" in refusal(timed(stroke(), time=0.5 + STEPS / 8_640_000))


def test_rows_that_are_logged_on_change_are_held(stroke, outcome, read, refusal, signals_of):
    rows = [0, *range(40, 52), 90, 91, 92, 150, 155, 299]
    frame = stroke(300).loc[rows]
    assert_array_equal(read(frame), signals_of(frame.reindex(range(300)).ffill()))
    assert "only on change" in outcome(frame).notes[0]
    sparse = stroke(300).loc[[0, 7, 20, 200, 204, 299]]
    assert "--hold" in refusal(sparse)
    assert_array_equal(read(sparse, hold=True), signals_of(sparse.reindex(range(300)).ffill()))


def test_each_guess_can_be_overruled(stroke, read, outcome, signals_of):
    frame, right = stroke(), signals_of(stroke())
    text = frame.to_csv(index=False).replace("\n", "\nt,system_pressure,displacement\n", 1)
    assert_array_equal(read(text, header=1), right)
    assert_array_equal(read(text, header=2), right[::-1])
    assert_allclose(read(frame, units={"System Pressure": "MPa"})[1], 10 * right[1], rtol=1e-6)
    assert (
        "states bar, but the setting `units` makes it MPa" in outcome(frame, units={"system_pressure": "MPa"}).notes[0]
    )
    assert read(frame.assign(other=STEPS / 50), clock="other").shape == (2, 239)
    assert read(frame * [2, 1, 1], clock="none").shape == (2, 120)
    assert read(frame.round({"time [s]": 0}), file_rate=200).shape == (2, 60)


def test_a_missing_channel_shows_the_option_to_type(stroke, refusal):
    assert refusal(stroke().rename(columns={"system_pressure [bar]": "P_SYS"})).endswith(
        "--rename 'P_SYS=system_pressure'."
    )


def test_a_models_settings_give_way_to_new_ones(channels):
    reading = {"rename": {"a": "b", "c": "d"}, "header": 3, "units": {"p": "psi"}}
    manifest = SimpleNamespace(channels=channels, rate=100, window=None, reading=reading)
    settings = CycleReader.for_model(manifest, Reading(rename={"A": "e"}, header=1, units={"x": "mm"})).reading
    assert (settings.header, settings.units) == (1, {"p": "psi", "x": "mm"})
    assert next(iter(settings.rename.items())) == ("A", "e")
    assert settings.rename["c"] == "d"


@pytest.fixture
def read_all(tmp_path, channels):
    """Reads a table for a model whose cycles have 120 samples."""

    def read(frame):
        frame.to_csv(tmp_path / "log.csv", index=False)
        return list(CycleReader(channels, 100, window=Window(120, 110, 130, False)).read([tmp_path / "log.csv"]))

    return read


def test_a_log_is_parted_where_its_clock_pauses(stroke, read_all, signals_of):
    stamps = pd.Timestamp("2026-03-01") + pd.to_timedelta(np.r_[STEPS, 6000 + STEPS, 6130 + STEPS] * 10, "ms")
    first, second, third = read_all(timed(pd.concat([stroke(seed=n) for n in range(3)]), time=stamps))
    assert [each.start for each in (first, second, third)] == pytest.approx([0, 60, 61.3])
    assert second.timestamp == datetime(2026, 3, 1, 0, 1)
    assert_array_equal(second.signals, signals_of(stroke(seed=1)))
    assert first.notes == [] and "has a gap" in second.notes[0] and second.notes == third.notes
    assert BadFile("log.csv", "", start=61.3).title == "log.csv, at 61.3 s"
    assert "has a gap" in read_all(stroke().drop(range(30, 40)))[0].message


def test_a_cycle_column_may_be_blank_while_idle(stroke, read_all, signals_of):
    log = stroke(400).assign(cycle=[None] * 30 + [1] * 120 + [None] * 100 + [2] * 120 + [None] * 30)
    first, second = read_all(log)
    assert (first.cycle, first.start, second.cycle, second.start) == ("1", 0.3, "2", 2.5)
    assert_array_equal(second.signals, signals_of(log[250:370]))
    assert read_all(log.assign(**{"time [s]": log.groupby("cycle").cumcount() / 100}))[1].start is None
    assert "cycle is empty" in read_all(log.assign(cycle=log["cycle"].drop_duplicates()))[0].message


def test_a_sheets_cells_come_as_they_were_typed(stroke, channels, tmp_path):
    stroke().to_csv(tmp_path / "a.csv", index=False)
    row = {"file": "a.csv", "unit": "0012", "rev": "1.10", "date": datetime(2026, 3, 4, 8, 30)}
    pd.DataFrame([row]).to_excel(tmp_path / "sheet.xlsx", index=False)
    pd.DataFrame([row]).to_csv(tmp_path / "sheet.csv", index=False)
    for read in CycleReader(channels, 100).read([tmp_path / "sheet.xlsx", tmp_path / "sheet.csv"]):
        assert read.sheet_row == {"unit": "0012", "rev": "1.10", "date": "2026-03-04 08:30:00"}


def test_inspect_shows_each_guess(stroke, tmp_path):
    def inspect(*options):
        command = [sys.executable, "-m", "geardiag", "inspect", "a.csv", *options]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return " ".join((done.stdout + done.stderr).split())

    frame = (stroke() * [2000, 1, 1]).set_axis(["Zeit", "x", "p"], axis=1).assign(note="fine")
    (tmp_path / "a.csv").write_text("Rig 4\nms,m,psi,\n" + frame.to_csv(index=False))
    shown = inspect()
    for part in ["names in row 3, units in row 2", "p psi", "Zeit, in ms", "50 Hz", "1 of 120", "Left out note: text"]:
        assert part in shown
    assert "pressure bar" in inspect("--rename", "p=pressure", "--unit", "pressure=bar")
    assert inspect("--file-rate", "0").startswith("Error: a.csv: file_rate")
