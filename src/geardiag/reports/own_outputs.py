"""Tell a table or a page that a command wrote from a user's own file."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from geardiag.reports.tables import WORKSHEET

FIRST_COLUMNS = (["file", "cycle", "start", "timestamp"], ["unit", "target", "status", "value"])
# The columns of `diagnose` for any model, each on a line of its own
DIAGNOSIS_COLUMNS = re.compile(
    r"""file\ncycle\nstart\ntimestamp\n
    (?P<sheet>(.*\n)*?)
    status\n
    (anomaly_score\n
        ((?P<name>.*)\n ((?P=name)_probability\n | (?P=name)_low\n (?P=name)_high\n ((?P=name)_verdict\n)?))*
        (suspects\n)?
    )?
    notes""",
    re.VERBOSE,
)
PAGE_SIGNATURE = re.compile(rb'<p class="method">Made on [\d-]+ by the model ')  # In maintainer.html
PAGE_HEAD = 20_000  # Bytes


def is_own_page(path: Path) -> bool:
    """Whether `--report` wrote the file."""
    with path.open("rb") as file:
        return bool(PAGE_SIGNATURE.search(file.read(PAGE_HEAD)))


def starts_like_own_table(path: Path) -> bool:
    """Whether `--output` may have written the file."""
    return _columns_in(path)[:4] in FIRST_COLUMNS


def is_own_table(path: Path, columns: Sequence[str]) -> bool:
    """Whether `--output` wrote the file, so that a table with these columns would lose none of a user's."""
    found = _columns_in(path)
    if found == list(columns):
        return True
    if diagnosis := DIAGNOSIS_COLUMNS.fullmatch("\n".join(found)):
        return set(diagnosis["sheet"].splitlines()) <= set(columns)
    # A later release adds its columns to those of `trend` at the end.
    return found[-1:] == ["model"] and found == list(columns[: len(found)])


def _columns_in(path: Path) -> list[str]:
    """The names in a table's first row. There are none unless it is saved as we save ours, with a name a column."""
    try:
        rows = _workbook_rows(path) if path.suffix.lower() == ".xlsx" else _csv_rows(path)
    except Exception:  # Whatever cannot be read is not ours.
        return []
    if not rows or any(len(row) != len(rows[0]) for row in rows):
        return []
    return [str(name).removeprefix("'") for name in rows[0]]


def _csv_rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file)
        names = next(rows)
        return [names, *rows] if names[:4] in FIRST_COLUMNS else []  # A long recording is not read to its end.


def _workbook_rows(path: Path) -> list[list]:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as workbook:
        return workbook.get_sheet_by_index(0).to_python() if workbook.sheet_names == [WORKSHEET] else []
