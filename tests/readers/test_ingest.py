import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError

from geardiag.cycles.recorded import ingest
from geardiag.cycles.table import read_table, write_table
from geardiag.errors import InputError
from geardiag.inference.task import Target
from geardiag.readers import limits
from geardiag.settings.recordings import Recordings

CONDITIONS = ["Healthy", "leak"] * 3


@pytest.fixture
def labelled(tmp_path, stroke):
    """Writes six files and a sheet with any further columns, and gives the sheet's path."""

    def write(frames=None, **columns):
        for number in range(6):
            frame = (frames or {}).get(number, stroke(120, number))
            frame.to_csv(tmp_path / f"run{number}.csv", index=False)
        sheet = {"file": [f"run{number}.csv" for number in range(6)], "condition": CONDITIONS} | columns
        pd.DataFrame(sheet).to_csv(tmp_path / "labels.csv", index=False)
        return tmp_path / "labels.csv"

    return write


@pytest.fixture
def long_table(stroke):
    cycles = [stroke(70 + i, i).assign(cycle=i + 1, condition=c, severity=i % 2) for i, c in enumerate(CONDITIONS)]
    return pd.concat(cycles, ignore_index=True)


@pytest.fixture
def matrices(tmp_path):
    rng = np.random.default_rng(0)
    for name, width in {"PS1": 600, "FS1": 60, "profile": 5}.items():
        np.savetxt(tmp_path / f"{name}.txt", rng.normal(size=(6, width)), delimiter="\t")
    (tmp_path / "about.txt").write_text("A rig, with 2 sensors.\n2018\n")
    pd.DataFrame({"condition": CONDITIONS}).to_csv(tmp_path / "labels.csv", index=False)
    return tmp_path / "labels.csv"


def problems(labels, **settings):
    with pytest.raises(InputError) as error:
        ingest(Recordings(labels=labels, **settings))
    return str(error.value)


def test_files_with_a_sheet(labelled, stroke, signals_of, channels, tmp_path):
    sheet = labelled({2: stroke(90)}, unit=[1, 1, 2, 2, 3, 3], Split=["Train", "val", "TEST", "", "", ""], id=7)
    progress = []
    result = ingest(Recordings(labels=sheet, group="Unit"), lambda *counts: progress.append(counts))
    write_table(result.table, tmp_path / "table.parquet")
    table = read_table(tmp_path / "table.parquet")
    assert (table.channels, table.rate) == (tuple(channels), 100)
    assert table.targets == (Target("condition", ("Healthy", "leak"), "Healthy"),)
    assert table.rows["id"].tolist() == [f"run{number}.csv" for number in range(6)]
    assert table.rows["group"].tolist() == table.rows["unit"].tolist() == list("112233")
    assert table.rows["split"].tolist() == ["train", "validation", "test", "", "", ""]
    assert set(table.rows["sheet_id"]) == {"7"}
    assert_array_equal(table.cycle(2), signals_of(stroke(90)))
    assert (len(result.files), result.left_out, result.notes, progress[-1]) == (7, {}, [], (6, 6))


def test_folders_name_the_classes(tmp_path, stroke):
    for name in ["ok/r10.csv", "ok/r9.csv", "Seal leak/day 1/r1.csv", "loose.csv"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        stroke().to_csv(tmp_path / name, index=False)
    result = ingest(Recordings(labels=tmp_path))
    assert result.table.rows["id"].tolist() == ["ok/r9.csv", "ok/r10.csv", "Seal leak/day 1/r1.csv"]
    assert result.table.rows["condition"].tolist() == ["ok", "ok", "Seal leak"]
    assert list(result.left_out) == ["loose.csv"]


def test_labels_become_classes_or_numbers(labelled):
    sheet = labelled(
        condition=["ok", " OK ", "ok", "none", "None.", "none"],
        cooler=["100.0", "3", "20", "100", "3.0", "20"],
        **{"gap [mm]": [1, 2, 3, 4, 5, 6]},
    )
    numbers = {"gap": {"unit": "um", "limit": 2000, "worse": "lower"}}
    settings = Recordings(
        labels=sheet, targets=["condition", "cooler", "gap"], healthy={"cooler": 100}, numbers=numbers
    )
    condition, cooler, gap = ingest(settings).table.targets
    assert condition == Target("condition", ("none", "ok"), "ok")
    assert cooler == Target("cooler", ("3", "20", "100"), "100")
    assert (gap.unit, gap.best, gap.worst, gap.limit) == ("um", pytest.approx(6000), pytest.approx(1000), 2000)


def test_a_class_of_one_cycle_may_be_a_typing_slip(labelled):
    result = ingest(Recordings(labels=labelled(condition=["ok", "ok", "seal leak", "seal leak", "Seal_Leak", "ko"])))
    assert result.table.targets[0].classes == ("ko", "ok", "seal leak")
    assert result.notes == ["condition has only one cycle of ko. Check the spelling."]


def test_a_sheet_from_a_german_excel(labelled):
    sheet = labelled()
    rows = [f".\\run{number}.csv;{'Ölleck' if number % 2 else 'intakt'};" for number in range(6)]
    sheet.write_bytes("\r\n".join(["Prüfstand 4;;", ";;", "File ;CONDITION;", *rows, ";;"]).encode("cp1252"))
    assert ingest(Recordings(labels=sheet)).table.rows["condition"].tolist() == ["intakt", "Ölleck"] * 3


def test_what_is_no_signal_is_left_out_and_named(labelled, stroke, tmp_path):
    logged = stroke().assign(remark="fine", peak=pd.Series([1.5, 2.5]), condition=1, spare=0)
    sheet = labelled(dict.fromkeys(range(5), logged) | {5: logged.assign(extra=1)})
    stroke().to_csv(tmp_path / "run6.csv")
    result = ingest(Recordings(labels=sheet))
    assert [channel.name for channel in result.table.channels] == ["displacement", "system_pressure", "spare"]
    assert set(result.left_out) == {"remark", "peak", "condition", "extra", "run6.csv"}
    assert "run6.csv" in result.notes[0]


def test_other_units_and_rates_join_the_usual_ones(labelled, stroke, signals_of):
    other = (stroke(1200, rate=1000) * [1, 1000, 1]).rename(columns={"displacement [m]": "displacement [mm]"})
    result = ingest(Recordings(labels=labelled({0: other})))
    assert_allclose(result.table.cycle(0)[0, 10:-10], signals_of(stroke())[0, 10:-10], atol=1e-3)
    assert result.notes == ["displacement is converted from mm to m: run0.csv.", "Resampled to 100 Hz: run0.csv."]


def test_brackets_that_name_a_place_are_no_unit(labelled, stroke):
    frame = stroke().assign(**{"p (rod)": 1, "flow (in)": 2, "flow (out)": 3, "ai[0]": 4, "oil (°C)": 5})
    channels = ingest(Recordings(labels=labelled(dict.fromkeys(range(6), frame)))).table.channels[2:]
    assert [channel.name for channel in channels] == ["p (rod)", "flow (in)", "flow (out)", "ai[0]", "oil"]
    assert [channel.unit for channel in channels] == [None, None, None, None, "degC"]


def test_channels_and_rate_can_be_set(labelled):
    table = ingest(Recordings(labels=labelled(), channels=["Displacement"], rate=50)).table
    assert (table.signals.shape, table.rate, table.channels[0].unit) == ((6, 1, 60), 50, "m")


def test_every_problem_is_listed_at_once(labelled, stroke, tmp_path):
    gap = stroke()
    gap.iloc[5, 2] = np.nan
    frames = {0: gap, 1: stroke()[::-1], 2: stroke(59), 3: stroke().drop(columns="displacement [m]")}
    sheet = labelled(frames, condition=[*CONDITIONS[:5], ""], split=["tarin", *[""] * 5])
    (tmp_path / "run4.csv").unlink()
    message = problems(sheet)
    for expected in [
        "7 problems",
        "run0.csv: row 7: system_pressure has a gap",
        "run1.csv: row 3: time goes from 1.19 to 1.18",
        "run2.csv: 59 samples are too few",
        "run3.csv: it has no channel displacement",
        "labels.csv: row 6: there is no file",
        "labels.csv: row 7: condition is missing",
        "labels.csv: row 2: split is 'tarin'",
    ]:
        assert expected in message


def test_a_cut_off_cycle_is_refused_but_a_class_of_short_ones_is_not(labelled, stroke):
    long = dict.fromkeys(range(6), stroke(400))
    assert "run1.csv: it looks cut off" in problems(labelled(long | {1: stroke(100)}))
    table = ingest(Recordings(labels=labelled(long | dict.fromkeys([1, 3, 5], stroke(100))))).table
    assert table.rows["samples"].tolist() == [400, 100] * 3


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({}, {"targets": ["state"]}, "no column state. Its columns are file, condition"),
        ({"condition": "ok"}, {}, "condition needs two classes or more"),
        ({"hash": CONDITIONS}, {"targets": ["hash"]}, "A target cannot be named hash"),
        ({}, {"healthy": {"condition": "fine"}}, "recordings.healthy names fine"),
        ({}, {"numbers": {"condition": {}}}, "row 2: condition is 'Healthy'"),
        ({"file": "run0.csv"}, {}, "row 3: run0.csv is already listed in row 2"),
        ({"file": list("abcdef")}, {}, "6 problems"),
    ],
)
def test_a_bad_sheet(columns, settings, message, labelled):
    assert message in problems(labelled(**columns), **settings)


def test_settings_may_only_describe_targets():
    with pytest.raises(ValidationError, match="may only name targets, not wear"):
        Recordings(labels="labels.csv", numbers={"wear": {}})


def test_too_large_a_table(labelled, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABLE_VALUES", 1000)
    assert "6 cycles × 2 channels × 120 samples" in problems(labelled())


@pytest.mark.parametrize("has_sheet", [False, True])
def test_a_long_table(has_sheet, long_table, stroke, signals_of, channels, tmp_path):
    labels = tmp_path / "long.csv"
    long_table.to_csv(labels, index=False)
    if has_sheet:
        labels = tmp_path / "labels.csv"
        pd.DataFrame({"file": "long.csv", "cycle": range(1, 7), "condition": CONDITIONS}).to_csv(labels)
    result = ingest(Recordings(labels=labels))
    assert result.table.channels == tuple(channels)
    assert "constant within each cycle" in result.left_out["severity"]
    assert result.table.rows["condition"].tolist() == CONDITIONS
    assert result.table.rows["id"][3] == "long.csv#4"
    assert_array_equal(result.table.cycle(3), signals_of(stroke(73, 3)))


def test_a_label_may_not_change_within_a_cycle(long_table, tmp_path):
    long_table.loc[10, "condition"] = "leak"
    long_table.to_parquet(tmp_path / "long.parquet")
    assert "row 11: condition changes from Healthy to leak" in problems(tmp_path / "long.parquet")


def test_matrices_of_different_widths(matrices, tmp_path):
    result = ingest(Recordings(labels=matrices))
    assert [channel.name for channel in result.table.channels] == ["FS1", "PS1"]
    assert set(result.left_out) == {"about.txt", "profile.txt"}
    assert_array_equal(result.table.signals[:, 1], np.loadtxt(tmp_path / "PS1.txt", np.float32))
    assert_allclose(result.table.signals[:, 0, ::10], np.loadtxt(tmp_path / "FS1.txt"), rtol=1e-6)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_matrix_saved_by_pandas_loses_its_header_and_index(suffix, matrices, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(6, 60)).astype(np.float32))
    save = {".csv": frame.to_csv, ".xlsx": frame.to_excel, ".parquet": frame.to_parquet}[suffix]
    save(tmp_path / f"TS1{suffix}")
    assert_array_equal(ingest(Recordings(labels=matrices, channels=["ts1"])).table.signals[:, 0], frame)


def test_a_second_sheet_is_not_taken_for_a_matrix(matrices, tmp_path):
    pd.DataFrame(np.ones((6, 12)), columns=list("abcdefghijkl")).to_csv(tmp_path / "states.csv", index=False)
    assert "states.csv" in ingest(Recordings(labels=matrices)).left_out


def test_bad_matrices_are_listed(matrices, tmp_path):
    np.savetxt(tmp_path / "TS1.txt", np.ones((5, 60)))
    np.savetxt(tmp_path / "TS2.txt", np.where(np.eye(6, 60, 2), np.nan, 1))
    message = problems(matrices)
    assert "TS1.txt: it has 5 rows, but labels.csv labels 6 cycles" in message
    assert "TS2.txt: row 1, column 3: TS2 has a gap" in message


@pytest.mark.parametrize("rate", [100, 50])
def test_a_column_that_is_constant_in_each_file_is_no_channel_unless_listed(labelled, stroke, rate):
    sheet = labelled({n: stroke(140, n).assign(code=n % 2 + 0.1, supply=24) for n in range(6)})
    result = ingest(Recordings(labels=sheet, rate=rate))
    assert [channel.name for channel in result.table.channels] == ["displacement", "system_pressure", "supply"]
    assert "like a label" in result.left_out["code"]
    assert "code" in result.notes[-1]
    assert ingest(Recordings(labels=sheet, channels=["code"])).table.signals.shape == (6, 1, 140)


def test_such_a_column_is_found_even_if_only_one_file_of_many_differs(tmp_path, stroke):
    for n in range(60):
        (tmp_path / ("leak" if n == 0 else "ok")).mkdir(exist_ok=True)
        stroke(60, n).assign(code=int(n == 0)).to_csv(tmp_path / ("leak" if n == 0 else "ok") / f"{n}.csv", index=False)
    assert "code" in ingest(Recordings(labels=tmp_path)).left_out


def test_a_matrix_of_constant_rows_is_no_channel(matrices, tmp_path):
    np.savetxt(tmp_path / "state.txt", np.tile(np.arange(6)[:, None] % 2, 60))
    assert "like a label" in ingest(Recordings(labels=matrices)).left_out["state"]


def test_a_stray_long_file_is_named(labelled, stroke):
    (note,) = ingest(Recordings(labels=labelled({3: stroke(2400)}))).notes
    assert "run3.csv (2,400 samples)" in note
