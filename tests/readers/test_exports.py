"""Files as loggers and tools save them."""

from datetime import UTC, datetime

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from asammdf import MDF, Signal
from nptdms import ChannelObject, TdmsWriter
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from geardiag.errors import InputError
from geardiag.readers import limits
from geardiag.units import convert, spell

PSI = 14.503773773
START = datetime(2026, 3, 1, 10)
LVM = """LabVIEW Measurement\t
Separator\tTab
***End_of_Header***\t
{segment}"""
SEGMENT = """\t
Channels\t2
Samples\t60\t60\t
Date\t2026/03/01\t2026/03/01\t
Time\t10:00:00\t10:00:00\t
Y_Unit_Label\tm\tpsi\t
X0\t{start}\t{start}\t
Delta_X\t0.01\t0.01\t
***End_of_Header***\t
X_Value\tdisplacement\tsystem_pressure\tComment
"""


def lines(*columns, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def labview(t, x, p):
    halves = [SEGMENT.format(start=t[n]) + lines(t[n : n + 60], x[n : n + 60], p[n : n + 60]) for n in (0, 60)]
    return LVM.format(segment="".join(halves))


EXPORTS = {  # From seconds, metres and psi
    "LabVIEW in segments": labview,
    "LabVIEW without time": lambda t, x, p: LVM.format(segment=SEGMENT.format(start=0)) + lines([""] * 120, x, p),
    "details under the units": lambda t, x, p: (
        "DATAFILE_40\n01.03.2026\n\nTime  1 - default sample rate\tdisplacement\tsystem_pressure\ns\tm\tpsi\n"
        + "\t".join(["T0 =01.03.2026 10:00:00"] * 3)
        + "\n-\tfg = 20 Hz\tfg = 20 Hz\n\n"
        + lines(t, x, p).replace(".", ",")
    ),
    "a label and a time before each channel": lambda t, x, p: (
        "Name\tgear\nStarttime\t134168328000000000\tSonntag, 1. März 2026\t10:00:00.000\n\n"
        "Name\tdisplacement\tName\tsystem_pressure\nSampleTime[ms]\t10\tSampleTime[ms]\t10\n"
        "Unit\tm\tUnit\tpsi\nUnit Offset\t0\tUnit Offset\t0\n\n" + lines(1000 * t, x, 1000 * t, p) + "\nEOF"
    ),
    "a controller's trace": lambda t, x, p: (
        'Sample,X(ms) [01.03.2026 10:00:00 141 UTC],"displacement[%ID100]","system_pressure [psi][%ID104]"\n'
        + lines(range(120), 1000 * t, x, p, separator=",")
    ),
    "names in comments": lambda t, x, p: (
        "# start: 2026-03-01 10:00\n# name: Time  name: displacement  name: system_pressure\n"
        "# unit: s  unit: m  unit: psi\n" + lines(t, x, p, separator="   ")
    ),
    "a list of channels": lambda t, x, p: (
        "Start,1 March 2026 10:00\nSample rate: 100 Hz\nNo,Name,Unit\n"
        "CH1,displacement,m\nCH2,system_pressure,psi\nData\ndisplacement,system_pressure\n" + lines(x, p, separator=",")
    ),
    "milliseconds apart": lambda t, x, p: (
        "Date&Time,ms,displacement,system_pressure\nTS,RN,Unit: m,Unit: psi\n"
        + lines([f"2026/03/01 10:00:{int(each):02}" for each in t], np.arange(0, 1200, 10) % 1000, x, p, separator=",")
    ),
    "units of time and of values": lambda t, x, p: (
        "TraceName,displacement,system_pressure\nDate,2026/03/01,2026/03/01\nTime,10:00:00,10:00:00\n"
        "VUnit,m,psi\nHResolution,1e-2,1e-2\nHUnit,s,s\n" + lines([""] * 120, x, p, separator=",")
    ),
    "date and time apart": lambda t, x, p: (
        "Date  Time  Displacement (m)  System Pressure (psig)\n"
        + lines(["01.03.2026"] * 120, [f"10:00:{each:05.2f}" for each in t], x, p, separator=" ")
    ),
}


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_a_text_export(export, stroke, outcome, signals_of):
    read = outcome(export(*(stroke() * [1, 1, PSI]).to_numpy().T))
    assert_allclose(read.signals, signals_of(stroke()), rtol=1e-6)
    assert read.timestamp == START


def test_a_comma_in_a_note_is_no_decimal_mark(read):
    assert read("displacement;system_pressure;note\n" + "1;200.125;cold, second try\n" * 70)[1, 0] == 200.125


def test_a_headerless_file_has_a_clock_and_says_that_it_has_no_header(read, refusal):
    text = lines((np.arange(410) / 204.8).round(3), np.ones(410), np.ones(410), separator=", ")
    assert read(text, rename={"column_2": "displacement", "column_3": "system_pressure"}).shape == (2, 200)
    assert "no header" in refusal(text)


def test_each_channel_may_have_its_own_time(stroke, outcome, signals_of):
    fast, slow = stroke(121), stroke(31, rate=25)
    read = outcome(pd.concat([slow.iloc[:, [0, 1]], fast.iloc[:, [0, 2]]], axis=1))
    assert_allclose(read.signals, signals_of(fast), atol=1e-3)
    assert read.notes == ["The rate of displacement is raised from 25 Hz to 100 Hz, so quick changes may be missing."]


@pytest.mark.parametrize(
    ("unit", "wanted", "factor"),
    [
        *[("1/min", "rpm", 1), ("rpm", "Hz", 1 / 60), ("Hz", "rad/s", 2 * np.pi), ("deg/s", "rpm", 1 / 6)],
        *[("Pascals", "bar", 1e-5), ("Volts", "mV", 1e3), ("Newtons", "kN", 1e-3), ("Millimeters", "m", 1e-3)],
        *[("Deg C", "K", 274.15), ("degrees Fahrenheit", "°C", -155 / 9), ("Nm", "N m", 1), ("ft-lb", "Nm", 1.355818)],
        *[("g", "m/s²", 9.80665), ("m/s^2", "G", 1 / 9.80665), ("g", "kg", 1e-3), ("lbs", "N", 4.448222)],
        *[("psia", "bar", 1 / PSI), ("bar abs", "bar", 1), ("psid", "psi", 1), ("kg/cm²", "bar", 0.980665)],
        *[("kPa(g)", "bar", 0.01), ("nm", "um", 1e-3), ("Gallons/min", "L/min", 3.785412), ("inHg", "bar", 0.0338639)],
    ],
)
def test_units_as_engineers_mean_them(unit, wanted, factor):
    assert convert(np.array(1.0), spell(unit), spell(wanted), "it") == pytest.approx(factor, rel=1e-5)


@pytest.mark.parametrize(("unit", "wanted"), [("%", "deg"), ("counts", "%"), ("counts", "rad"), ("1/s", "rad/s")])
def test_what_only_looks_convertible_is_refused(unit, wanted):
    with pytest.raises(InputError, match="cannot be converted"):
        convert(np.array(1.0), unit, wanted, "it")


@pytest.mark.parametrize("suffix", [".xls", ".ods", ".xlsx"])
def test_workbooks(suffix, stroke, read, signals_of, tmp_path):
    if suffix == ".xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("Data")
        for (row, column), cell in np.ndenumerate(np.array([list(stroke()), *stroke().to_numpy().tolist()], object)):
            sheet.write(row, column, cell)
        book.save(tmp_path / "a.xls")
    else:
        stroke().to_excel(tmp_path / f"a{suffix}", index=False)
    assert_array_equal(read(tmp_path / f"a{suffix}"), signals_of(stroke()))


def test_a_stray_cell_in_the_farthest_corner(stroke, read, signals_of, tmp_path):
    stroke().to_excel(tmp_path / "a.xlsx", index=False)
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    book.active["XFD2"] = book.active["A90000"] = "x"
    book.save(tmp_path / "a.xlsx")
    assert_array_equal(read(tmp_path / "a.xlsx"), signals_of(stroke()))


def test_a_worksheet_can_be_chosen(stroke, read, refusal, signals_of, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        for seed in (0, 1):
            stroke(seed=seed).to_excel(book, sheet_name=f"Run {seed}", index=False)
    assert "--table 'Run 0'" in refusal(path)
    assert_array_equal(read(path, table="run 1"), signals_of(stroke(seed=1)))


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(1200, name="time [ms]"),
        pd.Index(np.arange(1200) / 1000),
        pd.date_range(START, periods=1200, freq="ms", tz="Europe/Berlin"),
    ],
)
def test_parquet_keeps_time_in_its_index(index, stroke, read, tmp_path):
    stroke(1200).drop(columns="time [s]").set_axis(index).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet").shape == (2, 120)


def write_tdms(path, *channels):
    with TdmsWriter(path) as writer:
        writer.write_segment([ChannelObject(*each) for each in channels])
    return path


def test_tdms_offsets_units_of_time_and_start(outcome, tmp_path):
    stated = {"wf_increment": 10.0, "wf_xunit_string": "ms", "wf_start_time": np.datetime64(START)}
    early = ("rig", "displacement", np.arange(200.0), stated | {"unit_string": "Meters"})
    late = ("rig", "system_pressure", np.arange(50.0, 200), stated | {"unit_string": "Bars", "wf_start_offset": 500.0})
    read = outcome(write_tdms(tmp_path / "a.tdms", early, late))
    assert_allclose(read.signals, [np.arange(50, 200)] * 2)
    assert read.timestamp == START.replace(microsecond=500_000)
    assert "start apart" in read.notes[0]


def test_tdms_groups(read, refusal, tmp_path):
    def group(name, rate, level):
        values, stated = np.full(2 * rate, float(level)), {"wf_increment": 1 / rate}
        return [(name, channel, values, stated) for channel in ("displacement", "system_pressure")]

    path = write_tdms(tmp_path / "a.tdms", *group("Decimated", 10, 1), *group("All", 100, 2))
    assert (read(path)[0, 0], read(path, table="Decimated")[0, 0]) == (2, 1)
    assert "--table 'Run 1'" in refusal(write_tdms(path, *group("Run 1", 100, 1), *group("Run 2", 100, 2)))
    assert "no group Run 3, but Run 1, Run 2" in refusal(path, table="Run 3")


def test_mdf_channels_keep_their_own_times(stroke, outcome, signals_of, tmp_path):
    slow, fast = stroke(61, rate=50).to_numpy().T, stroke(121).to_numpy().T
    with MDF() as mdf:
        mdf.header.start_time = START.replace(tzinfo=UTC)
        mdf.append([Signal(1000 * slow[1], slow[0], name="displacement", unit="mm")])
        mdf.append([Signal(fast[2], fast[0], name="system_pressure", unit="bar")])
        mdf.save(tmp_path / "a.mf4")
    read = outcome(tmp_path / "a.mf4")
    assert_allclose(read.signals, signals_of(stroke(121)), atol=1e-3)
    assert read.timestamp == START


def test_matlab_7_3_with_an_object_beside_its_vectors(stroke, read, signals_of, tmp_path):
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        for name, values in zip(["t", "displacement", "run/system_pressure"], stroke().to_numpy().T, strict=True):
            file.create_dataset(name, data=values[None]).attrs["MATLAB_class"] = np.bytes_("double")
        for kind in ("string", "datetime"):
            marks = np.array([[0xDD000000, 2, 1, 1, 1, 1]], np.uint32)
            file.create_dataset(kind, data=marks).attrs["MATLAB_class"] = np.bytes_(kind)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert_array_equal(read(path), signals_of(stroke()))


def test_matlab_5_with_an_object_beside_its_vectors(stroke, read, signals_of, tmp_path):
    def element(kind, content):
        return np.array([kind, len(content)], "<u4").tobytes() + content + bytes(-len(content) % 8)

    def array(kind, *parts):
        return element(14, element(6, np.array([kind, 0], "<u4").tobytes()) + b"".join(parts))

    marks = np.array([0xDD000000, 2, 1, 1, 1, 1], "<u4").tobytes()
    inner = array(13, element(5, np.array([6, 1], "<i4").tobytes()), element(1, b""), element(6, marks))
    names = ["time", "displacement", "system_pressure"]
    savemat(path := tmp_path / "a.mat", dict(zip(names, stroke().to_numpy().T, strict=True)))
    with path.open("ab") as file:
        file.write(array(17, *(element(1, text) for text in (b"operator", b"MCOS", b"string")), inner))
    assert_array_equal(read(path), signals_of(stroke()))


@pytest.mark.parametrize("form", ["padded names", "Simulink", "full names"])
def test_matlab_structs_and_lists_of_names(form, stroke, read, signals_of, tmp_path):
    t, x, p = stroke().to_numpy().T
    names, units = np.array(["Time\0 ", "displacement\0", "system_pressure"]), np.array(["s", "mm", "bar"], object)
    variables = {
        "padded names": {"data": np.c_[t, 1000 * x, p], "names": names, "units": units},
        "Simulink": {
            "displacement": {"time": t, "signals": {"values": x}},
            "scope": {"time": t, "signals": {"values": PSI * p, "label": "system_pressure", "unit": "psi"}},
        },
        "full names": {"t": t, "displacement": x, "system": {"pressure": p}, "rod": {"pressure": 0 * p}},
    }
    savemat(tmp_path / "a.mat", variables[form])
    assert_allclose(read(tmp_path / "a.mat"), signals_of(stroke()), rtol=1e-6)


def test_a_packed_struct_is_measured_before_it_is_read(refusal, monkeypatch, tmp_path):
    savemat(tmp_path / "a.mat", {"run": {"displacement": np.zeros(2000)}}, do_compression=True)
    monkeypatch.setattr(limits, "MAX_FILE_VALUES", 1000)
    assert "over the limit of 1,000" in refusal(tmp_path / "a.mat")
