"""Excel's and LibreOffice's workbooks."""

import io
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

from geardiag.errors import InputError
from geardiag.readers import limits
from geardiag.readers.column import Table, spread
from geardiag.readers.header import Row, find_header
from geardiag.readers.names import key, listed
from geardiag.readers.text import SAMPLED_ROWS, Body
from geardiag.settings.recordings import Reading


def read_workbook(path: Path, reading: Reading, expected: Collection[str]) -> Table:
    """The worksheet that the settings name, or else that with the most cells, since the others are usually notes."""
    sheets = _worksheets(path)
    sizes = {title: sum(sum(map(bool, row)) for row in rows) for title, rows in sheets.items()}
    named = [title for title in sheets if key(title) == key(reading.table or "")]
    if reading.table and not named and len(sheets) > 1:
        raise InputError(f"it has no worksheet {reading.table}, but {listed(sheets)}.")
    title = max(named or sheets, key=sizes.__getitem__)
    rows = sheets[title]
    used = [row for row in rows if any(row)]
    sample = [used[-1 - i] for i in spread((len(used) + 2) // 3, SAMPLED_ROWS)]
    header = find_header(rows, sample, reading, expected)
    for other in sheets if header.names and not named else ():
        if other != title and header.names in sheets[other][: len(header.block)]:
            raise InputError(f"worksheets {title} and {other} have the same columns. Choose, as in --table '{title}'.")
    body = Body(header, sample, len(rows), reading)
    body.add_rows(rows[len(header.block) :])
    others = {f"worksheet {other}": f"{title} is read" for other in sheets if other != title and sizes[other]}
    return body.table(others)


def _worksheets(path: Path) -> dict[str, list[Row]]:
    """By title, each worksheet's cells as text, with dates in ISO form."""
    is_sparse = False
    with ZipFile(path) if is_zipfile(path) else ZipFile(io.BytesIO(), "w") as archive:
        limits.check_size(sum(each.file_size for each in archive.infolist()), limits.MAX_FILE_BYTES, "unpacked bytes")
        for member in archive.infolist():
            if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', archive.open(member).read(2000)):
                is_sparse |= 26 ** len(corner[1]) * int(corner[2]) > max(member.file_size, 5_000_000)
    with path.open("rb") as file:
        if is_sparse:  # Calamine is far quicker, but takes memory for every empty cell up to the farthest stray one.
            import openpyxl

            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {each.title: each.reset_dimensions() or each.values for each in book.worksheets}
        else:
            from python_calamine import CalamineWorkbook

            book = CalamineWorkbook.from_filelike(file)
            loaded = (book.get_sheet_by_name(title, load_merged_cells=False) for title in book.sheet_names)
            sheets = {each.name: each.to_python(skip_empty_area=False, preserve_errors=True) for each in loaded}
        return {title: [[_text(cell) for cell in row] for row in rows] for title, rows in sheets.items()}


def _text(cell: Any) -> str:
    return "" if cell is None else str(getattr(cell, "value", cell)).strip()
