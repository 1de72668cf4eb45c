"""Diagnoses as a table, and tables as files for a spreadsheet."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from geardiag.diagnosis import Diagnosis, Outcome, status_of
from geardiag.files import whole_file
from geardiag.inference.manifest import Manifest
from geardiag.inference.task import Target
from geardiag.readers.batch import Read

Row = Mapping[str, Any]

OWN_COLUMNS = ("file", "cycle", "start", "timestamp", "status", "anomaly_score", "suspects", "notes")
FORMULA = re.compile(r"(?![+-]?\d[\d.,]*([eE][+-]?\d+)?$)\s*[=+\-@]|[\t\r]")  # How a spreadsheet's formulas may start
WIDEST_COLUMN = 50  # Characters
WORKSHEET = "geardiag"


def row_of(outcome: Outcome, manifest: Manifest) -> dict[str, Any]:
    """Where a cycle is, its sheet's own cells, and its answer. What has no answer has the reason in its notes."""
    read: Read
    if isinstance(outcome, Diagnosis):
        read, cells = outcome.read, _answer_cells(outcome.answer, manifest.is_gear)
    else:
        read, cells = outcome, {"status": status_of(outcome), "notes": outcome.message}
    taken = {*OWN_COLUMNS, *(column for target in manifest.targets for column in _columns_of_target(target))}
    sheet = {f"sheet_{name}" if name in taken else name: cell for name, cell in read.sheet_row.items()}
    return {"file": read.file, "cycle": read.cycle, "start": read.start, "timestamp": read.timestamp} | sheet | cells


def _answer_cells(answer: Mapping[str, Any], is_gear: bool) -> dict[str, Any]:
    cells = {"status": answer["status"], "anomaly_score": answer["anomaly_score"]}
    for name, target in answer["targets"].items():
        details = dict(zip(("low", "high"), target.get("interval", ()), strict=False))
        details |= {key: target[key] for key in ("probability", "verdict") if key in target}
        cells[_column_of(name)] = target["value"]
        cells |= {f"{_column_of(name)}_{key}": value for key, value in details.items()}
    if is_gear:
        cells["suspects"] = ", ".join(answer["suspects"])
    return cells | {"notes": " ".join(answer["notes"])}


def _column_of(name: str) -> str:
    return f"target_{name}" if name in OWN_COLUMNS else name


def _columns_of_target(target: Target) -> list[str]:
    details = ["probability"] if target.is_class else ["low", "high"]
    if target.limit is not None:
        details.append("verdict")
    return [_column_of(target.name), *(f"{_column_of(target.name)}_{each}" for each in details)]


def flat(line: Mapping[str, Any]) -> dict[str, Any]:
    """A line of `trend --json` with one value a cell: each interval has two columns, and the notes are one text."""
    named = {"interval": "cycles_to_limit", "value_interval": "value", "date_interval": "date_of_limit"}
    row: dict[str, Any] = {}
    for key, value in line.items():
        if key in named:
            row[f"{named[key]}_low"], row[f"{named[key]}_high"] = value or (None, None)
        else:
            row[key] = " ".join(value) if key == "notes" else value
    return row


def columns_of(rows: Sequence[Row]) -> list[str]:
    """The names in any of the rows, in the order of the fullest."""
    return list({name: None for row in sorted(rows, key=len, reverse=True) for name in row})


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    """Write a CSV file or a workbook, by the path's suffix. Text stays text, and never becomes a formula."""
    columns = columns_of(rows)
    lines: list[list[Any]] = [columns, *([row.get(name) for name in columns] for row in rows)]
    with whole_file(path) as partial:
        (_write_workbook if path.suffix.lower() == ".xlsx" else _write_csv)(partial, lines)


def _write_csv(path: Path, lines: Sequence[Sequence[Any]]) -> None:
    # Excel reads UTF-8 only after a byte-order mark, which trips other programs and which ASCII does not need.
    is_ascii = all(str(cell).isascii() for line in lines for cell in line)
    with path.open("w", encoding="ascii" if is_ascii else "utf-8-sig", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows(
            [f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in line] for line in lines
        )


def _write_workbook(path: Path, lines: Sequence[Sequence[Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell, WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def as_text(text: str) -> Cell:
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", text.encode(errors="backslashreplace").decode()))
        cell.data_type = "s"
        return cell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(WORKSHEET)
    sheet.freeze_panes = "B2"
    for number, cells in enumerate(zip(*lines[:100], strict=True), start=1):
        width = min(max(len(str(cell)) for cell in cells), WIDEST_COLUMN)
        sheet.column_dimensions[get_column_letter(number)].width = width + 2
    for line in lines:
        sheet.append([as_text(cell) if cell and isinstance(cell, str) else cell for cell in line])
    workbook.save(path)
