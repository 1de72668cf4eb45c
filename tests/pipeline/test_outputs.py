"""A command replaces only its own earlier output."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import openpyxl
import pandas as pd
import pytest

import geardiag
from geardiag.files import whole_file

from projects import Project

ARCHIVE = Path(__file__).parents[1] / "stored/models/0.2.0-healthy-only.tar.xz"
DIAGNOSE, TREND = (["geardiag", command, "--model", "model"] for command in ("diagnose", "trend"))


@pytest.fixture
def here(tmp_path):
    subprocess.run(["tar", "-xf", ARCHIVE, "-C", tmp_path], check=True)
    (tmp_path / "new/labels.csv").write_text("file,condition\n0.csv,healthy\n")
    (tmp_path / "cut.csv").write_text("Time [ms],Pressure [psi]\n0,1\n")
    (tmp_path / "sheet.csv").write_text("file,unit\nnew/0.csv,A\ncut.csv,A\n")
    (tmp_path / "mine.html").write_text("<!doctype html><p>Notes</p>")
    return Project(tmp_path)


def refused(here, file, *command):
    before = (here.folder / file).read_bytes()
    error = here.run(*command, status=2).stderr
    return "would overwrite" in error and "--force" in error and (here.folder / file).read_bytes() == before


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("new/labels.csv", [*DIAGNOSE, "new", "-o"]),
        ("new/0.csv", [*DIAGNOSE, "new/1.csv", "--output"]),
        ("cut.csv", [*TREND, "sheet.csv", "-o"]),
        ("sheet.csv", [*TREND, "./sheet.csv", "-o"]),
        ("mine.html", [*DIAGNOSE, "new/0.csv", "--report"]),
        ("mine.html", [*TREND, "sheet.csv", "--report"]),
        ("new/0.csv", ["geardiag", "simulate", "-o"]),
    ],
)
def test_a_users_file_needs_force(here, file, command):
    before = (here.folder / file).read_bytes()
    assert refused(here, file, *command, file)
    here.run(*command, file, "--force", status=None)
    assert (here.folder / file).read_bytes() != before


def test_an_earlier_output_is_replaced_whatever_it_was_made_from(here):
    for table in ("out.csv", "out.xlsx"):
        for source in ("cut.csv", "new/0.csv", "sheet.csv", "sheet.csv"):
            assert f"Wrote {table}" in here.run(*DIAGNOSE, source, "-o", table, status=None).stderr
    for command in (DIAGNOSE, TREND):
        assert "Wrote page.html" in here.run(*command, "sheet.csv", "--report", "page.html", status=2).stderr
    for options in ([], ["--regime", "wide"], ["--fault", "pump_leak=5"], []):
        here.run("geardiag", "simulate", *options, "-o", "cycle.csv")


@pytest.mark.parametrize("command", [[*DIAGNOSE, "new/0.csv"], [*TREND, "sheet.csv"]])
def test_a_table_whose_columns_were_changed_is_the_users(here, command):
    here.run(*command, "-o", "out.csv", status=None)
    table = pd.read_csv(here.folder / "out.csv")
    in_the_middle = table.copy()
    in_the_middle.insert(4, "mechanic says", "fine")
    for changed in (table.assign(mine=1), in_the_middle, table.drop(columns="notes")):
        changed.to_csv(here.folder / "out.csv", index=False)
        assert refused(here, "out.csv", *command, "-o", "out.csv")


def test_so_is_a_workbook_with_another_worksheet_or_a_remark_beside_the_table(here):
    for change in (lambda book: book.create_sheet("mine"), lambda book: book.active.cell(2, 12, "ask the hangar")):
        here.run(*DIAGNOSE, "new/0.csv", "-o", "out.xlsx", "--force")
        change(workbook := openpyxl.load_workbook(here.folder / "out.xlsx"))
        workbook.save(here.folder / "out.xlsx")
        assert refused(here, "out.xlsx", *DIAGNOSE, "new/0.csv", "-o", "out.xlsx")


def test_simulate_spares_a_recording_with_its_own_columns_and_writes_no_text_into_a_workbook(here):
    for digits in (None, "%.4f"):
        geardiag.simulate(regime="field").to_csv(here.folder / "rig.csv", index=False, float_format=digits)
        assert refused(here, "rig.csv", "geardiag", "simulate", "-o", "rig.csv")
    assert "ending in .csv" in here.run("geardiag", "simulate", "-o", "cycle.xlsx", status=2).stderr


def test_two_writers_at_once_leave_one_whole_file(tmp_path):
    both_are_open = Barrier(2)

    def write(letter):
        with whole_file(tmp_path / "out.csv") as partial, partial.open("w") as file:
            both_are_open.wait()
            file.write(letter * 100_000 * ord(letter))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, "ab"))
    assert [len(set(file.read_text())) for file in tmp_path.iterdir()] == [1]
