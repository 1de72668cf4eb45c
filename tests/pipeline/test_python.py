"""The Python calls, in a real project."""

import doctest
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import geardiag
from geardiag.api import classifier, diagnosis, simulation

from projects import Project

pytestmark = pytest.mark.xdist_group("quick")

PYFUNC = """
import json, sys, mlflow.pyfunc, pandas
cycle = {name.split()[0]: [values.tolist()] for name, values in pandas.read_csv(sys.argv[1]).items()}
print(json.dumps(mlflow.pyfunc.load_model("model").predict(pandas.DataFrame(cycle))[0]))
"""


@pytest.fixture
def model(quick, monkeypatch):
    monkeypatch.chdir(quick.folder / "data/plant")
    yield geardiag.load_model()
    assert list(quick.folder.rglob("mlflow.db")) == [quick.folder / "mlflow.db"]


@pytest.mark.parametrize("module", [classifier, diagnosis, simulation], ids=lambda module: module.__name__)
def test_the_docstrings_examples(model, module):
    failed, tried = doctest.testmod(module)
    assert failed == 0 < tried


def test_the_examples_in_the_docs(model):
    failed, tried = doctest.testfile(str(Path(__file__).parents[2] / "docs/reference/python.md"), module_relative=False)
    assert failed == 0 < tried


def test_a_file_and_every_way_that_pandas_reads_it_get_the_commands_answer(quick, model, tmp_path):
    file = quick.folder / "leak.csv"
    frame, (expected,) = pd.read_csv(file), quick.diagnose("leak.csv")
    names, units = zip(*(name.split() for name in frame), strict=True)
    frame.set_axis(pd.MultiIndex.from_arrays([names, units]), axis=1).to_csv(tmp_path / "units.csv", index=False)
    frame.to_csv(tmp_path / "german.csv", sep=";", decimal=",", index=False)
    stamped = frame.set_index(pd.Timestamp("2026-01-01") + pd.to_timedelta(frame.pop("time [s]").to_numpy(), "s"))
    for source in [
        file,
        str(file),
        [file],
        pd.read_csv(file),
        pd.read_csv(file, index_col=0),
        pd.read_csv(file, header=None, low_memory=False),
        pd.read_csv(tmp_path / "units.csv", low_memory=False),
        pd.read_csv(tmp_path / "units.csv", header=[0, 1]),
        pd.read_csv(tmp_path / "german.csv", sep=";"),
        stamped,
    ]:
        (row,) = model.diagnose(source).to_dict("records")
        assert (row["status"], row["condition"]) == (expected["status"], "actuator_leak")
        assert row["condition_probability"] == expected["targets"]["condition"]["probability"]


def test_a_sheet_stands_for_its_files_and_keeps_its_columns(quick, model, tmp_path):
    shutil.copy(quick.folder / "leak.csv", tmp_path)
    pd.concat([geardiag.simulate(regime="field").assign(cycle=n) for n in (1, 2)]).to_csv(tmp_path / "long.csv")
    (tmp_path / "sheet.csv").write_text(
        "file,cycle,unit,condition\nleak.csv,,A,bad\nlong.csv,2,B,fine\nlong.csv,9,B,fine\ngone.csv,,C,\n"
    )
    table = model.diagnose(tmp_path / "sheet.csv")
    judged, refused = table[table["status"] != "refused"], table[table["status"] == "refused"]
    assert judged[["unit", "sheet_condition"]].to_numpy().tolist() == [["A", "bad"], ["B", "fine"]]
    assert judged["condition"].iloc[0] == "actuator_leak"
    assert ["gone.csv" in refused["notes"].iloc[0], "no cycle 9" in refused["notes"].iloc[1]] == [True, True]
    with pytest.warns(UserWarning, match="Skipped .*sheet.csv"):
        assert len(model.diagnose(tmp_path)) == 3


def test_what_cannot_be_judged_at_all_raises_with_the_cause(model):
    for source, cause in [
        ("none.csv", "no such file"),
        (geardiag.simulate()[:99], "too short"),
        (pd.DataFrame(), "no data"),
    ]:
        with pytest.raises(geardiag.InputError, match=cause):
            model.diagnose(source)
    with pytest.raises(geardiag.InputError, match="no version or alias '7'"):
        geardiag.load_model(7)


def test_simulate_gives_the_commands_cycle(quick, model):
    cycle = geardiag.simulate({"actuator_leak": np.float64(0.02)}, regime="field")
    np.testing.assert_allclose(cycle, pd.read_csv(quick.folder / "leak.csv"), rtol=1e-7)


def test_an_exported_folder_loads_in_python_and_in_mlflow(quick, tmp_path):
    quick.run("geardiag", "export", tmp_path / "model")
    (expected,) = quick.diagnose("leak.csv")
    served = json.loads(Project(tmp_path).run(sys.executable, "-c", PYFUNC, quick.folder / "leak.csv").stdout)
    assert served.items() <= expected.items()
    assert geardiag.load_model(tmp_path / "model").diagnose(quick.folder / "leak.csv")["status"].tolist() == ["fault"]
