import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from nptdms import ChannelObject, TdmsWriter
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from geardiag.readers import limits

HEADER = "time [s],displacement [m],system_pressure [bar]"


def european(text):
    return text.replace(",", ";").replace(".", ",")


def with_line(text, position, line):
    lines = text.splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]])


SAVED_AS = {
    "clean": lambda text: text,
    "tabs": lambda text: text.replace(",", "\t"),
    "aligned with spaces": lambda text: text.replace(",", "   "),
    "decimal commas": european,
    "decimal commas and tabs": lambda text: european(text).replace(";", "\t"),
    "decimal commas and spaces": lambda text: european(text).replace(";", " "),
    "decimal commas in quotes": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text),
    "thousands points": lambda text: re.sub(r";1(\d{3}),", r";1.\1,", european(text)),
    "thousands spaces": lambda text: re.sub(r";1(\d{3}),", ";1\u00a0\\1,", european(text)),
    "thousands commas": lambda text: re.sub(r",1(\d{3}\.\d+)", r',"1,\1"', text),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows": lambda text: ("Prüfstand, 20 °C\n" + text).replace("\n", "\r\n").encode("cp1252"),
    "typographic minus": lambda text: text.replace("-", "−"),
    "title rows": lambda text: "Rig 4; morning\n\nRate,100\nChannels,2,2\n" + text,
    "separator hint": lambda text: "sep=;\n" + european(text),
    "row of units": lambda text: text.replace(HEADER, "time,displacement,system_pressure\ns,m,bar"),
    "row of groups": lambda text: "Clock,Sensors,Sensors\n" + text,
    "empty rows": lambda text: with_line(with_line(text, 3, ""), 50, ",,") + "\n\n  \n",
    "comment in the data": lambda text: with_line(text, 40, "# valve opened"),
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "NumPy header": lambda text: "# " + text,
    "other spelling": lambda text: text.replace(HEADER, "TIME (S),Displacement [M],System-Pressure (BAR)"),
    "no units": lambda text: text.replace(HEADER, "t,displacement,system pressure"),
    "units as suffixes": lambda text: text.replace(HEADER, "time_s,displacement_m,system_pressure_bar"),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_text_as_people_save_it_gives_the_same_bits(save, stroke, read, signals_of):
    assert_array_equal(read(save(stroke().to_csv(index=False))), signals_of(stroke()))


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_large_file_is_read_in_blocks_to_the_same_bits(save, stroke, read, signals_of, monkeypatch):
    monkeypatch.setattr("geardiag.readers.text.BLOCK_BYTES", 9000)
    assert_array_equal(read(save(stroke(1200).to_csv(index=False))), signals_of(stroke(1200)))


def test_columns_that_are_not_needed_may_hold_anything(stroke, read, signals_of):
    frame = stroke().assign(remark="ok, checked", tags="a;b", spare=np.nan, **{"flow [bogus]": "#DIV/0!"})
    assert_array_equal(read(frame.iloc[:, ::-1]), signals_of(frame))


def test_other_names_are_mapped(stroke, read, signals_of):
    frame = stroke().set_axis(["Zeit [s]", "Weg [m]", "p (A)"], axis=1).assign(**{"p (B)": 0})
    rename = {"zeit": "time", "weg": "displacement", "p (A)": "system_pressure"}
    assert_array_equal(read(frame, rename=rename), signals_of(stroke()))


@pytest.mark.parametrize(("unit", "in_a_bar"), [("psi", 14.503774), ("MPA", 0.1), ("Pa", 1e5), ("N/mm2", 0.1)])
def test_units_are_converted(unit, in_a_bar, stroke, read, signals_of):
    frame = (stroke() * [1000, 1000, in_a_bar]).set_axis(
        ["time [ms]", "displacement (mm)", f"system_pressure [{unit}]"], axis=1
    )
    assert_allclose(read(frame), signals_of(stroke()), rtol=1e-6)


def test_workbook_with_notes_first(stroke, read, signals_of, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Read me": ["Rig 4"]}).to_excel(book, sheet_name="Notes")
        stroke().to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
    assert_array_equal(read(tmp_path / "a.xlsx"), signals_of(stroke()))


def test_parquet(stroke, read, signals_of, tmp_path):
    stroke().assign(remark="x").to_parquet(tmp_path / "a.parquet")
    assert_array_equal(read(tmp_path / "a.parquet"), signals_of(stroke()))


@pytest.mark.parametrize("form", ["variables", "struct", "matrix"])
def test_matlab(form, stroke, read, signals_of, tmp_path):
    names = ["time", "displacement", "system_pressure"]
    vectors = dict(zip(names, stroke().to_numpy().T, strict=True))
    matrix = {"data": stroke().to_numpy(), "names": np.array(names, object)}
    savemat(tmp_path / "a.mat", {"variables": vectors, "struct": {"run": vectors}, "matrix": matrix}[form])
    assert_array_equal(read(tmp_path / "a.mat"), signals_of(stroke()))


def test_tdms_channels_keep_their_own_rates_and_units(read, refusal, tmp_path):
    def channel(name, unit, rate, scale):
        values = scale * np.sin(np.arange(2 * rate) / rate)
        return ChannelObject("rig", name, values, {"wf_increment": 1 / rate, "unit_string": unit})

    path = tmp_path / "a.tdms"
    with TdmsWriter(path) as writer:
        writer.write_segment([channel("Displacement", "mm", 20, 1e3), channel("System Pressure", "MPa", 1000, 0.1)])
    assert_allclose(read(path)[:, 5:190], np.tile(np.sin(np.arange(5, 190) / 100), (2, 1)), atol=1e-3)
    path.write_bytes(path.read_bytes()[:-800])
    assert "cut short" in refusal(path)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0.09,,1200", "row 11: displacement has a gap"),
        ("0.09,NaN,1200", "row 11: displacement has a gap"),
        ("0.09,0.1", "row 11: system_pressure has a gap"),
        ("0.09,0.1,inf", "row 11: system_pressure is 'inf'"),
        ("0.09,0.1,1e99", "row 11: system_pressure is '1e99'"),
        ("0.09,#REF!,#REF!", "row 11: displacement is '#REF!'"),
        ("0.09,0,1,1200", "row 11 has more values than the header"),
    ],
)
def test_a_bad_row_is_named(row, message, stroke, refusal):
    lines = stroke().to_csv(index=False).splitlines()
    lines[10] = row
    assert message in refusal("\n".join(lines))


def test_a_comma_that_could_mean_either_is_not_guessed(refusal):
    assert "decimal mark is unclear" in refusal("displacement\tsystem_pressure\n" + "1\t1,234\n" * 70)


def test_wrong_columns_are_named(stroke, refusal):
    text = stroke().to_csv(index=False)
    assert "no channel displacement" in refusal(text.replace("displacement", "angle"))
    assert "in kg, which cannot be converted to bar" in refusal(text.replace("bar", "kg"))
    assert "2 columns are named displacement" in refusal(stroke().assign(**{"Displacement [m]": 1}))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".xls", ".ods", ".parquet", ".mat", ".tdms", ".mf4"])
@pytest.mark.parametrize("content", [b"", HEADER.encode(), bytes(range(256)) * 9])
def test_a_damaged_file_gets_a_message(suffix, content, refusal, tmp_path):
    (path := tmp_path / f"a{suffix}").write_bytes(content)
    assert refusal(path)


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_FILE_VALUES", "MAX_SAMPLES"])
def test_size_limits(limit, stroke, refusal, monkeypatch):
    monkeypatch.setattr(limits, limit, 100)
    assert "over the limit of 100" in refusal(stroke())


def test_a_plain_file_needs_no_slow_import(stroke, tmp_path):
    stroke().to_csv(tmp_path / "a.csv", index=False)
    script = """
import pathlib, sys
from geardiag.readers.batch import Channel, CycleReader
(cycle,) = CycleReader([Channel("displacement", "m")], 100).read([pathlib.Path("a.csv")])
print(cycle.signals.shape, {"pandas", "pint", "scipy", "openpyxl", "nptdms", "pyarrow"} & set(sys.modules))
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.strip() == "(1, 120) set()", run.stderr
