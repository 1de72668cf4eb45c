"""One cycle, written in random combinations of the forms that loggers use, comes back the same or is refused."""

import random
from dataclasses import dataclass

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from geardiag.inference.task import Channel
from geardiag.readers.batch import BadFile, CycleReader

CHANNELS = [Channel("displacement", "m"), Channel("system_pressure", "bar"), Channel("pump_speed", "rpm")]
SPELLINGS = {  # And how many of each make one of the channel's unit
    "m": {"m": 1, "mm": 1e3, "Meters": 1, "Inches": 1 / 0.0254, "MM": 1e3},
    "bar": {"bar": 1, "psi": 14.503773773, "PSIG": 14.503773773, "Pascals": 1e5, "MPA": 0.1, "kg/cm²": 1 / 0.980665},
    "rpm": {"rpm": 1, "1/min": 1, "Hz": 1 / 60, "U/min": 1, "rad/s": np.pi / 30},
}
SAMPLES = 150
SECONDS = np.arange(SAMPLES) / 100
STAMPS = pd.Timestamp("2026-03-01 23:59:59.5") + pd.to_timedelta(10 * np.arange(SAMPLES), "ms")
CLOCKS = [  # Name, unit and cells
    ("time", "s", SECONDS),
    ("Zeit", "ms", 1000 * SECONDS + 5000),
    ("Time  1 - default sample rate", "s", SECONDS),
    ("X", "Seconds", SECONDS),
    ("Laufdauer", "us", 1e6 * SECONDS),
    ("t", "", SECONDS),
    ("timestamp", "", 1.77e9 + SECONDS),
    ("time", "", 46082.5 + SECONDS / 86400),
    ("time", "s", np.array([float(f"{each:g}") for each in 9999.02 + SECONDS])),
    ("sample", "", np.arange(SAMPLES)),
    ("Date/Time", "", STAMPS.strftime("%d.%m.%Y %H:%M:%S.%f")),
    ("stamp", "", STAMPS.strftime("%Y-%m-%dT%H:%M:%S.%fZ")),
    ("Time", "", STAMPS.strftime("%I:%M:%S.%f %p")),
    None,
]
TITLES = [
    ["Rig 4"],
    ["Operator", "Smith"],
    ["Date", "01.03.2026"],
    ["File name", "run 7.csv"],
    ["Channels", "3"],
    ["Unit", "A7"],
    ["Name", "gear"],
    ["***End_of_Header***"],
    ["3201"],
    [],
]
DETAILS = [  # A row's cell over each column
    lambda i: "T0 =01.03.2026 10:00:00",
    lambda i: "dt =10 ms",
    lambda i: "REAL64",
    lambda i: f"SN{4711 + i}",
    lambda i: "Gain" if i == 0 else "1",
    lambda i: "Range" if i == 0 else f"{100 * i}",
]
CAUSES = ["has a gap", "not a usable number", "no channel", "more values than the header", "is empty", "not a time"]


@dataclass
class Field:
    name: str
    unit: str
    cells: list


def the_cycle():
    noise = np.random.default_rng(0).normal(size=(3, SAMPLES))
    return np.array([0.3 * np.sin(3 * SECONDS), 200 + 5 * noise[1], 1500 + 20 * noise[2]])


def fields_of(rng):
    fields = []
    for channel, values in zip(CHANNELS, the_cycle(), strict=True):
        unit, factor = rng.choice(list(SPELLINGS[channel.unit].items()))
        name = rng.choice([str, str.upper, lambda name: name.replace("_", " ").title()])(channel.name)
        fields.append(Field(name, unit, (values * factor).tolist()))
    extras = [Field("note", "", ["cold, second try"] * SAMPLES), Field("oil", "Deg C", [41.5] * SAMPLES)]
    fields += rng.sample([*extras, Field("event", "", ["go", *[""] * (SAMPLES - 1)])], rng.randint(0, 2))
    rng.shuffle(fields)
    if clock := rng.choice(CLOCKS):
        clock = Field(*clock[:2], clock[2].tolist())
        return [each for field in fields for each in (clock, field)] if rng.random() < 0.15 else [clock, *fields]
    return fields


def header_of(fields, rng):
    names, units = [field.name for field in fields], [field.unit for field in fields]
    if form := rng.choice(["{} [{}]", "{}({})", "{} [{}] [%IW64]", "", "", "", ""]):
        block = [[form.format(field.name, field.unit) if field.unit else field.name for field in fields]]
    elif fields[0].unit in ("s", "") and rng.random() < 0.3:
        block = [names, [rng.choice(["Y_Unit_Label", "Unit", "Einheit:"]), *units[1:]]]
    else:
        block = [names, rng.choice([units, [f"[{unit}]" for unit in units]])]
    has_text_first = isinstance(fields[0].cells[0], str) and ":" not in fields[0].cells[0]
    details = rng.sample(DETAILS[:4] if has_text_first else DETAILS, rng.choice([0, 0, 1, 3]))
    block += [[detail(i) for i in range(len(fields))] for detail in details]
    rng.shuffle(block)
    return [*rng.sample(TITLES, rng.randint(0, 4)), *block, *[[]] * rng.randint(0, 1)]


def write(folder, rng):
    """The file, and whether it was damaged or is beyond telling."""
    fields = fields_of(rng)
    header, rows = header_of(fields, rng), [list(row) for row in zip(*(each.cells for each in fields), strict=True)]
    if may_fail := rng.random() < 0.15:
        rows[rng.choice([0, 1, 5, 70, -1])][rng.randrange(len(fields))] = rng.choice(["", "NaN", "#REF!", "Overflow"])
    if rng.random() < 0.2:
        rows[90:90] = rng.choice([[[]], [["# valve opened"]], header])
    rows = header + rows + rng.choice([[], [], [[], ["EOF"]], [["End of data"]]])
    if rng.random() < 0.1:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path := folder / "cycle.xlsx")
        return path, may_fail
    separator, mark = rng.choice([",.", ";,", ";.", "\t.", "\t,", "|."])
    trailing, digits = rng.choice(["", "", separator]), rng.choice(["{!r}", "{:.16e}"])

    def text(cell):
        cell = cell if isinstance(cell, str) else digits.format(cell).replace(".", mark)
        return f'"{cell}"' if separator in cell else cell

    lines = [separator.join(map(text, row)) + trailing for row in rows]
    content = rng.choice(["\n", "\r\n", "\r"]).join(lines) + rng.choice(["", "\n"])
    (path := folder / "cycle.csv").write_bytes(content.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    return path, may_fail


@pytest.mark.parametrize("first_seed", range(0, 600, 150))
def test_a_cycle_comes_back_the_same_or_is_refused_with_its_cause(first_seed, tmp_path):
    for seed in range(first_seed, first_seed + 150):
        path, may_fail = write(tmp_path, random.Random(seed))
        (read,) = CycleReader(CHANNELS, 100).read([path])
        if isinstance(read, BadFile):
            assert may_fail and any(cause in read.message for cause in CAUSES), (seed, read.message)
        else:
            assert_allclose(read.signals, the_cycle(), rtol=1e-5, atol=1e-7, err_msg=f"seed {seed}")
