"""Delimited text, and the way from rows of cells under a header to columns."""

import csv
import io
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import compress, islice, zip_longest
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from geardiag.errors import InputError
from geardiag.readers import limits
from geardiag.readers.column import MISSING, TEXT, Column, Table, decimal_mark, is_number, spread, to_numbers
from geardiag.readers.header import VALUE, Header, Row, find_header
from geardiag.readers.names import CYCLE_NAMES, UNNAMED, key, listed
from geardiag.settings.recordings import Reading
from geardiag.units import split_unit

ENCODINGS = ["utf-8", "windows-1252"]  # In this order, unless a byte-order mark says otherwise
NO_TEXT = "it is not text in UTF-8, UTF-16 with a byte-order mark, or Windows-1252."
SEPARATORS = "\t;|,"  # Commas come last, because they may be decimal marks.
SAMPLED_ROWS = 7
BLOCK_BYTES, BLOCK_ROWS = 1_000_000, 500
SHEET_ROWS = 50_000  # A longer table is no sheet, whatever its columns.
NUMBER = re.compile(r"[-+−]?(?!0\d+$|\d{16})(\d[\d\s'’]*[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")  # 007 is a name.
COMMENT = re.compile(r"#($|[^A-Z\d])|% |//")


def read_text(path: Path, reading: Reading, expected: Collection[str]) -> Table:
    """The table in a text file, in any usual encoding."""
    if (size := path.stat().st_size) > limits.MAX_FILE_VALUES:
        _check_cells(path)
    with path.open("rb") as file:
        is_whole = size < BLOCK_BYTES or b"\0" in file.peek()  # UTF-16 cannot be parted by its bytes.
        text = _as_utf8(file.read()) if is_whole else _by_blocks(file)
    if b"\0" in text[:1000].partition(b"\n")[0]:
        raise InputError(NO_TEXT)
    return parse_text(text, reading, expected)


def parse_text(content: bytes, reading: Reading, expected: Collection[str]) -> Table:
    """The table in UTF-8 text. A library reads each block of it that is regular, and Python the others."""
    if b"\r" in content and re.search(rb"\r(?!\n)", content):
        content = re.sub(rb"\r+\n?", b"\n", content)
    separator, sample = _separator_and_sample(content)
    file, width = io.BytesIO(content), max(map(len, sample), default=0)
    header = find_header(_split(map(bytes.decode, file), separator, width), sample, reading, expected)
    file.seek(0)
    list(islice(_split(map(bytes.decode, file), separator), len(header.block)))  # Moves to the first row of data
    body = Body(header, sample, _count(content, "\n") + 1, reading, separator)
    while block := file.read(max(BLOCK_BYTES, 2000 * width)) + file.readline():
        while b'"' in block and block.count(b'"') % 2 and len(block) < 2 * BLOCK_BYTES and (line := file.readline()):
            block += line  # A quoted cell goes on.
        if not body.add_regular(block):
            body.add_rows(_split(io.StringIO(block.decode()), separator))
    return body.table()


class Body:
    """The cells under a header, gathered into columns. Those that hold numbers in the sample are kept as numbers."""

    def __init__(
        self, header: Header, sample: Sequence[Row], most_rows: int, reading: Reading, separator: str = ""
    ) -> None:
        self.header, self.separator, self.most_rows = header, separator, most_rows
        columns = [[c for c in cells if c.casefold() not in MISSING] for cells in zip_longest(*sample, fillvalue="")]
        numeric = {i for i, cells in enumerate(columns) if cells and all(map(NUMBER.fullmatch, cells))}
        cells = [cell for column in columns[:20] for cell in column if VALUE.fullmatch(cell)]
        has_commas = any("," in cell and is_number(cell) for cell in cells)
        usual = {";": ",", ",": ".", "": "."}.get(separator) if has_commas else None
        self.decimal = decimal_mark(cells if has_commas else cells[:3]) or usual
        labels = {*map(key, [*CYCLE_NAMES, *reading.label_columns])}
        numeric -= {i for i, name in enumerate(header.names) if key(split_unit(name)[0]) in labels}
        self.numeric = set() if header.is_sheet and most_rows < SHEET_ROWS else numeric
        if not {*map(key, CYCLE_NAMES)} & {*map(key, [*header.names, *reading.rename.values()])}:
            limits.check_size(most_rows - len(header.block) - 1, limits.MAX_SAMPLES, "rows without a cycle column")
        self.cells: dict[int, np.ndarray] = {}
        self.words: dict[int, dict[int, str]] = {}
        self.rows = np.empty(most_rows, np.int32)
        self.height, self.last_row, self.remarks = 0, len(header.block), list[int]()

    def add_regular(self, block: bytes) -> bool:
        """Add lines that all have the same cells, with numbers where they belong. Returns whether they did."""
        if self.separator == " ":
            block = b"\n".join(b"\t".join(line.split()) for line in block.splitlines())
        if not self.numeric or (b'"' in block and b' "' in block) or (b"#" in block and re.search(rb"(?m)^#", block)):
            return False
        separator = self.separator.replace(" ", "\t")
        is_numeric = [i in self.numeric for i in range(block[: block.find(b"\n")].count(separator.encode()) + 1)]
        is_plain = all(is_numeric) and len(block) < BLOCK_BYTES and self.decimal != ","
        columns = (is_plain and _by_numpy(block, separator)) or _by_arrow(block, separator, is_numeric, self.decimal)
        if columns:
            self._add(self.last_row + 1 + np.arange(len(columns[0])), dict(enumerate(columns)))
            self.last_row += len(columns[0])
        return bool(columns)

    def add_rows(self, rows: Iterable[Row]) -> None:
        rows = iter(rows)
        while block := dict(enumerate(islice(rows, BLOCK_ROWS), self.last_row + 1)):
            self.last_row += len(block)
            remarks = [n for n, row in block.items() if any(row) and self._is_remark(row)]
            self.remarks += remarks
            kept = {n: row for n, row in block.items() if any(row) and n not in remarks}
            numbers, columns = np.array(list(kept), int), {}
            for i, cells in enumerate(zip_longest(*kept.values(), fillvalue="")):
                if any(cells):
                    columns[i] = np.array(cells, TEXT)
                if any(cells) and i in self.numeric:
                    columns[i] = to_numbers(columns[i], self.decimal)
                    odd = np.flatnonzero(np.isnan(columns[i])).tolist()
                    words = {int(numbers[n]): cells[n] for n in odd if cells[n].casefold() not in MISSING}
                    self.words.setdefault(i, {}).update(words)
            self._add(numbers, columns)

    def table(self, left_out: dict[str, str] | None = None) -> Table:
        while self.height and self._is_footer(self.height - 1):
            self.height -= 1
            self.remarks.append(int(self.rows[self.height]))
        header, rows = self.header, self.rows[: self.height]
        names, units, steps = (dict(enumerate(each)) for each in (header.names, header.units, header.steps))
        named = [i for i, name in names.items() if name]
        columns, problem = [], None if self.height or not named else "it has a header but no rows of data."
        for i in sorted({*self.cells, *named}):
            details = {"words": self.words.get(i, {}), "decimal": self.decimal, "step": steps.get(i)}
            name = str(names.get(i) or f"{UNNAMED}{i + 1}")
            column = Column.of(name, self._column(i)[: self.height], str(units.get(i, "")), rows, **details)
            columns += [column] if i in named or column.filled.any() else []
            # Numbers past the last name mean that a row's cells have moved out from under their names.
            stray = rows[~np.isnan(column.numbers)] if named and i > named[-1] and self.separator else []
            if len(stray) and (len(stray) == len(rows) or self.separator == ","):
                problem = problem or (
                    f"row {stray[0]} has more values than the header has names. "
                    "Name every column, and separate with semicolons if numbers hold commas."
                )
        remarks = listed(map(str, sorted(self.remarks)), 3)
        notes = [f"Left out as a comment, a footer or a repeated header: row {remarks}"] if remarks else []
        return Table(columns, header.description, header.started, left_out or {}, header.notes + notes, problem)

    def _add(self, rows: np.ndarray, columns: dict[int, np.ndarray]) -> None:
        limits.check_size(self.most_rows * len({*self.cells, *columns}), limits.MAX_FILE_VALUES, "cells")
        place = slice(self.height, self.height + len(rows))
        self.rows[place], self.height = rows, place.stop
        for i, cells in columns.items():
            self._column(i)[place] = cells

    def _column(self, i: int) -> np.ndarray:
        if i not in self.cells:
            self.cells[i] = np.full(self.most_rows, np.nan) if i in self.numeric else np.full(self.most_rows, "", TEXT)
        return self.cells[i]

    def _is_remark(self, row: Row) -> bool:
        """Whether a row is a comment, or part of a header that comes again."""
        is_comment = self.numeric and COMMENT.match(row[0])
        return bool(is_comment or row[0] in self.header.labels or row in self.header.block)

    def _is_footer(self, position: int) -> bool:
        """Whether a row starts with a word, such as `EOF`, and has no number."""
        if len(self.cells) < 2 or not self.numeric or self.header.is_sheet:
            return False
        first = self.words.get(0, {}).get(int(self.rows[position])) or str(self._column(0)[position])
        is_blank = all(np.isnan(self._column(i)[position]) for i in self.numeric)
        return is_blank and bool(first) and not VALUE.fullmatch(first)


def _by_blocks(file: BinaryIO) -> bytes:
    """A large text as UTF-8, without holding it more than once."""
    with io.BytesIO() as text:
        while block := file.read(BLOCK_BYTES) + file.readline():
            text.write(_as_utf8(block))
        return text.getvalue()


def _as_utf8(block: bytes) -> bytes:
    if block.isascii():
        return block
    from bs4 import UnicodeDammit

    if (decoded := UnicodeDammit(block, user_encodings=ENCODINGS)).contains_replacement_characters:
        raise InputError(NO_TEXT)
    return (decoded.unicode_markup or "").encode()


def _by_numpy(block: bytes, separator: str) -> list[np.ndarray]:
    """The columns of plain numbers, or none. PyArrow starts a thread for each read, which small files would wait on."""
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        values = np.loadtxt(io.BytesIO(block), delimiter=separator, comments=None, ndmin=2)
        return list(values.T) if len(values) == _count(block[:-1], "\n") + 1 else []
    return []


def _by_arrow(block: bytes, separator: str, is_numeric: Sequence[bool], decimal: str | None) -> list[np.ndarray]:
    """The columns of numbers and of text, or none if the lines are not regular."""
    import pyarrow as pa
    from pyarrow import csv as arrow

    text = pa.dictionary(pa.int32(), pa.string())
    types = {f"f{i}": pa.float64() if numeric else text for i, numeric in enumerate(is_numeric)}
    try:
        columns = arrow.read_csv(
            pa.BufferReader(block),
            arrow.ReadOptions(use_threads=False, block_size=len(block) + 1, autogenerate_column_names=True),
            arrow.ParseOptions(delimiter=separator, ignore_empty_lines=False, newlines_in_values=b'"' in block),
            arrow.ConvertOptions(column_types=types, null_values=[""], decimal_point=decimal or "."),
            memory_pool=pa.system_memory_pool(),  # Quicker than PyArrow's own for many small reads
        ).columns
    except pa.ArrowInvalid:
        return []
    if len(columns) > len(types) or all(column.null_count for column in compress(columns, is_numeric)):
        return []  # A row may be empty.
    return [np.concatenate([_from_arrow(chunk) for chunk in column.chunks]) for column in columns]


def _from_arrow(array: Any) -> np.ndarray:
    """A NumPy array of doubles or of dictionary-coded text. PyArrow's own way there imports pandas, which is slow."""
    if hasattr(array, "dictionary"):
        texts = np.array([text.strip() for text in array.dictionary.to_pylist()], TEXT)
        return texts[np.frombuffer(array.indices.buffers()[1], np.int32, len(array))]
    valid, values = array.buffers()
    numbers = np.frombuffer(values, np.float64, len(array))
    if not array.null_count:
        return numbers
    return np.where(np.unpackbits(np.frombuffer(valid, np.uint8), count=len(array), bitorder="little"), numbers, np.nan)


def _separator_and_sample(content: bytes) -> tuple[str, list[Row]]:
    """The separator that leaves the most numbers whole, and some rows from the last third of the text."""
    tail = content[-BLOCK_BYTES:]  # A spreadsheet may add many empty rows.
    end = len(content) - len(tail) + len(tail.rstrip(f"{SEPARATORS} \r\n".encode()))
    starts = {content.rfind(b"\n", 0, end - back) + 1 for back in spread(end // 3 + 1, SAMPLED_ROWS)}
    stops = {start: content.find(b"\n", start) % (len(content) + 1) for start in sorted(starts)}
    lines = [content[start:stop].decode(errors="replace") for start, stop in stops.items()]
    lines = [line for line in lines if line.strip() and not COMMENT.match(line)] or lines
    marks = [mark for mark in SEPARATORS if 2 * sum(mark in line for line in lines) > len(lines)]
    tables = {mark: [row for line in lines for row in _split([line], mark)] for mark in marks or [","]}
    usable = [mark for mark, rows in tables.items() if 2 * sum(len(row) > 1 for row in rows) > len(rows)]
    words = lines[len(lines) // 2].split()[:20]
    numbers = sum(is_number(word) and not word.endswith(",") for word in words) if len(words) > 1 else 0
    if numbers > 1 and (not usable or (usable == [","] and numbers == len(words))):
        return " ", list(_split(lines, " "))
    if len(usable) > 1:
        usable = [max(usable, key=lambda mark: sum(is_number(cell) for row in tables[mark] for cell in row[:9]))]
    separator = (usable or list(tables))[-1]
    return separator, tables[separator]


def _split(lines: Iterable[str], separator: str, width: int = 0) -> Iterator[Row]:
    if separator == " ":
        return (_split_at_spaces(line, width) for line in lines)
    return ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _split_at_spaces(line: str, width: int) -> Row:
    """Names may hold single spaces. Words that cannot be shared out among `width` columns stay in one cell."""
    line = (re.sub(r"^\s*(#+|%|//)", "", line) if width else line).strip()
    if COMMENT.match(line):
        return [line]
    pattern = r"\S+" if line.startswith(("[", "(")) else r'"[^"]*"|\S+(?:\s[\[(]\S+(?<=[\])]))?'  # With any unit
    words = [word.strip('"') for word in re.findall(pattern, line)]
    if not width or len(words) <= width or VALUE.fullmatch(words[0]):
        return words
    if len(spaced := re.split(r"\s{2,}|\t", line)) == width and not words[0].endswith(":"):
        return spaced
    return words if len(words) == 2 * width and len(set(words[::2])) == 1 else [line]


def _count(content: bytes, character: str) -> int:
    """As `bytes.count`, and several times as quick."""
    codes = np.frombuffer(content, np.uint8)
    return sum(
        int(np.count_nonzero(codes[n : n + BLOCK_BYTES] == ord(character))) for n in range(0, len(codes), BLOCK_BYTES)
    )


def _check_cells(path: Path) -> None:
    """Refuse a text with too many cells, without holding it in memory."""
    with path.open("rb") as file:
        _, sample = _separator_and_sample(file.read(BLOCK_BYTES).replace(b"\0", b"").replace(b"\r", b"\n"))
        file.seek(0)
        lines = sum(_count(block, "\n") or _count(block, "\r") for block in iter(lambda: file.read(BLOCK_BYTES), b""))
    limits.check_size(path.stat().st_size / (lines + 1), limits.MAX_ROW_BYTES, "bytes in a row")
    limits.check_size(lines * max(map(len, sample), default=1), limits.MAX_FILE_VALUES, "cells")
