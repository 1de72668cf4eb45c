"""The block of rows above a table's data: titles, and in any order the channels' names, units and other details."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, zip_longest

from geardiag.errors import InputError
from geardiag.readers.clock import start_time
from geardiag.readers.column import MISSING, decimal_mark, parse_number
from geardiag.readers.names import FILE_NAMES, TIME_WORD, key
from geardiag.settings.recordings import Reading
from geardiag.units import SECONDS, is_surely_unit, is_usual_unit, spell, split_unit

MOST_ROWS = 2000
DATA_RUN = 8  # So many rows of values in a row are data, not details.
ERROR_CODES = r"#\S+[!?]|#n/a|[-+]?(over|under)(flow|range|load)?|err(or)?|invalid|burnout|[*+#]{3,}"
VALUE = re.compile(r"(?i)[-+−]? ?[.,]?\d[-+\d\s.,'’/e]*|\d.*:\d\d.*|[-+]?(inf|nan)|true|false|" + ERROR_CODES)
NAME_LABEL = re.compile(r"(?i)((channel|signal|trace|kanal)[\s_]?)?names?:?|(channel|signal|kanal)s?:?")
UNIT_LABEL = re.compile(r"(?i)(y|v|vertical|eng\w*|phys\w*|channel|signal)?\W*_?(units?|einheit(en)?)(.?label)?:?")
X_LABEL = re.compile(r"(?i)(x|h|horizontal)\W*_?(unit|dimension)")
START_LABEL = re.compile(r"(?i)[#% ]*(date|datum|time|(uhr)?zeit|start|t0|trigger)|.*\[\d+[./-]\d+[./-]\d")
STEP_LABEL = re.compile(
    r"(?i)(?:(?P<rate>(?:sampl(?:e|ing)|scan|abtast|mess)[\s_]?(?:rate|freq\w*)|fs|rate(?=.*hz))|delta[\s_]?[xt]|dt"
    r"|(?:sampl(?:e|ing)|time|log(?:ging)?)[\s_]?(?:time|interval|period|step)|increment|interval|hresolution)"
    r"\s*(?:[\[(](?P<before>[^\])]*)[\])])?[\s:=]+(?P<value>\d[\d.,]*(?:e[-+]?\d+)?)\s*(?P<after>[^\s;,]*)"
)
FILE_KEYS = {*map(key, FILE_NAMES)}
HERTZ = {"": 1.0, "hz": 1.0, "khz": 1e3, "s/s": 1.0, "sps": 1.0, "ks/s": 1e3, "1/s": 1.0, "samples/s": 1.0}

Row = list[str]


@dataclass(frozen=True)
class Header:
    block: list[Row]  # Every row above the data
    names: Row
    units: Row
    steps: list[float | None]  # By column, the seconds a sample that the block states
    started: datetime | None
    is_sheet: bool
    labels: set[str]  # The first cells of details that may come again between segments of the data
    description: str
    notes: list[str]


def find_header(rows: Iterable[Row], sample: Sequence[Row], reading: Reading, expected: Collection[str]) -> Header:
    """Find the header among a table's first rows, given a sample of its data. `expected` names help to tell it."""
    head, labels = _Head(rows, sample, reading.header or 0), {*map(key, reading.label_columns)}
    if reading.header and not any(head.cells(reading.header - 1)):
        raise InputError(f"the setting `header` puts the names in row {reading.header}, which is empty.")
    known = {*map(key, [*expected, *reading.rename]), *labels}
    names_row = head.names_row(known) if reading.header is None else reading.header - 1
    names = head.cells(names_row)
    keys, is_timed = {key(split_unit(name)[0]) for name in names}, any(map(TIME_WORD.search, names))
    is_sheet = bool(not head.valued or keys & FILE_KEYS or (keys & labels and not is_timed))
    units_row = head.units_row(names_row, is_sheet) if names else -1
    start = max(names_row, units_row) + 1
    while not is_sheet and head.goes_on(start, names):
        start += 1
    block, about = head.rows[:start], [n for n in head.details if n < start and n not in (names_row, units_row)]
    units = head.cells(units_row) or [_unit_beside(name, block) for name in names]
    if units and UNIT_LABEL.fullmatch(units[0]):  # The first column holds the rows' labels.
        names, units = ["" if NAME_LABEL.fullmatch(names[0]) else names[0], *names[1:]], ["", *units[1:]]
    if head.label(names_row) and names[0] == names[1]:  # Each channel follows its own time.
        names = [name if i % 2 else "time" for i, name in enumerate(names)]
        units = [unit if i % 2 else "" for i, unit in enumerate(units)]
    steps = {n: steps for n in about if any(steps := _steps(head.label(n), head.cells(n), head.width))}
    started = " ".join(c for row in block for c in row if START_LABEL.match(row[0]) or START_LABEL.match(c))
    labels = {block[n][0] for n in about if n not in steps} - {"", *names[:1], *units[:1]}
    found = [f"{what} in row {n + 1}" for what, n in (("names", names_row), ("units", units_row)) if n >= 0]
    description = ", ".join([*(found or ["none found"]), f"data from row {start + 1}"])
    varying = set() if head.has_text_first else labels
    is_doubtful = start - 1 in about and start - 1 not in steps and any(map(_is_value, block[-1]))
    notes = [f"Row {start} has numbers, but starts with a word and so is taken for part of the header"] * is_doubtful
    return Header(
        block, names, units, [[], *steps.values()][-1], start_time(started), is_sheet, varying, description, notes
    )


class _Head:
    """A table's rows up to the first run of data. Those that are not data are its `details`."""

    def __init__(self, rows: Iterable[Row], sample: Sequence[Row], least: int) -> None:
        columns = [[cell for cell in cells if cell] for cells in zip_longest(*sample, fillvalue="")]
        self.valued = [i for i, cells in enumerate(columns) if 2 * sum(map(_is_value, cells)) > len(cells)]
        self.width, self.has_text_first = len(columns), bool(columns and columns[0] and 0 not in self.valued)
        self.rows, self.details, run = list[Row](), dict[int, tuple[str, Row]](), 0
        for n, row in enumerate(islice(rows, MOST_ROWS if self.valued else MOST_ROWS // 10)):
            self.rows.append(row)
            is_labelled = row and not self.has_text_first and _is_word(row[0]) and not re.search(r"[ ~<>]\d", row[0])
            values = 0 if is_labelled else sum(map(_is_value, self._over_values(row)))
            if any(row) and not values:
                self.details[n] = _detail(row, self.width)
            run = run + 1 if 2 * values > len(self.valued) else 0 if any(row) else run
            if run >= DATA_RUN and n >= least:
                break

    def label(self, n: int) -> str:
        return self.details[n][0] if n in self.details else ""

    def cells(self, n: int) -> Row:
        return self.details[n][1] if n in self.details else self.rows[n] if 0 <= n < len(self.rows) else []

    def names_row(self, known: set[str]) -> int:
        """Of the details with something over most columns, the one that looks most like names, or -1."""

        def likeness(n: int) -> tuple[float, ...]:
            row, cells, lead = self.cells(n), self._over_values(self.cells(n)), self.label(n) or self.cells(n)[0]
            matches = sum(key(split_unit(cell)[0]) in known or key(cell) in known for cell in row)
            if not self.valued:
                return matches, sum(map(bool, row)), -n
            is_named = bool(NAME_LABEL.fullmatch(lead)) and "name" in lead.casefold()
            return (  # In order of weight
                matches,
                2 * sum(map(_is_word, cells)) > len(cells),
                len(cells) >= len(self.valued) - 1,
                _units_share(row) < 1,
                is_named or len(set(cells)) > 1,
                not UNIT_LABEL.fullmatch(lead) and not any("=" in cell for cell in cells),
                is_named or any(TIME_WORD.search(c) or key(c) in FILE_KEYS for c in row[: self.valued[0] + 2]),
                any(split_unit(cell)[1] for cell in cells),
                2 * len(set(cells)) > len(cells) + 1,
                _units_share(self.cells(n + 1)) > 0.5,
                n,
            )

        wide = [n for n in self.details if 2 * len(self._over_values(self.cells(n))) >= len(self.valued)]
        return max(wide, key=likeness, default=-1) if len(wide) != 1 else wide[0]

    def units_row(self, names_row: int, is_sheet: bool) -> int:
        """The detail that is labelled as units, or else mostly holds them, or -1."""

        def likeness(n: int) -> float:
            row, cells = self.cells(n), self._over_values(self.cells(n))
            is_narrow = not cells or 2 * len(row) <= self.valued[-1] + 1
            if is_narrow or any(map(_is_value, {*cells} - {"1"})) or X_LABEL.match(row[0]):
                return 0
            if is_sheet:
                return n == names_row + 1 and all(is_usual_unit(cell) or cell[0] in "[(" for cell in row)
            is_full = 2 * len(cells) > len(self.valued) + 1 or not any(row[1:2])
            is_labelled = is_full and bool(UNIT_LABEL.fullmatch(self.label(n) or row[0]))
            if (score := is_labelled + _units_share(row)) > 0.5:
                return score
            return 0.51 * (spell(cells[0]) in SECONDS or (n == names_row + 1 and any(map(is_surely_unit, cells))))

        scores = {n: likeness(n) for n in reversed(self.details) if n != names_row}
        return max((n for n in scores if scores[n] > 0.5), key=scores.__getitem__, default=-1)

    def goes_on(self, n: int, names: Row) -> bool:
        """Whether the header takes in this row too. Under a name, a word in a column of text is data, not a label."""
        if n not in self.details:
            return n < len(self.rows) and not any(self.rows[n])
        is_text_column = 0 not in self.valued and any(names[:1]) and not NAME_LABEL.fullmatch(names[0])
        return not is_text_column or any(map(_is_word, self._over_values(self.rows[n])))

    def _over_values(self, row: Row) -> Row:
        """The row's filled cells over the columns that hold numbers or times."""
        return [row[i] for i in self.valued if i < len(row) and row[i]]


def _is_value(cell: str) -> bool:
    return VALUE.fullmatch(unicodedata.normalize("NFKC", cell)) is not None


def _is_word(cell: str) -> bool:
    return not _is_value(cell) and cell.casefold() not in MISSING


def _detail(row: Row, width: int) -> tuple[str, Row]:
    """A row's label, if it stands before each of its cells as in `Unit, m, Unit, bar`, and a cell for each column."""
    row = [re.sub(r"^(#+|%|//)\s*(?=.)", "", row[0]), *row[1:]]
    if len(row) > 1:
        row = [re.sub(r"(?i)^(name|unit)s?\s*[:=]\s*(?=.)", "", cell) for cell in row]
    labels, cells = row[: 2 * (len(row) // 2) : 2], row[1::2]
    is_label = NAME_LABEL.fullmatch(row[0]) or UNIT_LABEL.fullmatch(row[0]) or STEP_LABEL.match(" ".join(row[:2]))
    if is_label and len(labels) > 1 and len(set(labels)) == 1 and row[0] not in cells:
        return row[0], cells if len(cells) >= width else [cell for cell in cells for _ in range(2)]
    return "", row


def _units_share(row: Row) -> float:
    cells = [cell for cell in row if spell(cell)]
    return sum(is_usual_unit(cell) or cell[0] in "[(" or "/" in cell[:5] for cell in cells) / max(len(cells), 1)


def _unit_beside(name: str, block: Sequence[Row]) -> str:
    """A channel's unit, where the block lists each channel in a row of its own."""
    rows = [row for row in block[:-1] if name in row] if name else []
    units = {cell for row in rows for cell in row[row.index(name) + 1 :] if spell(cell) and is_usual_unit(cell)}
    return units.pop() if len(rows) == len(units) == 1 else ""


def _steps(label: str, row: Row, width: int) -> list[float | None]:
    """By column, the seconds a sample in a row such as `Delta_X, 0.01, 0.01`, `dt = 10 ms` or `Sample rate: 1 kHz`."""
    common, is_by_column = _step(" ".join(row)), width > 3 and all(row[1:4])
    texts = [f"{label or row[0]} {cell}" if is_by_column and _is_value(cell) else cell for cell in row]
    return [_step(text) or common for text in texts] + [common] * (width - len(row))


def _step(text: str) -> float | None:
    if not (match := STEP_LABEL.match(text)):
        return None
    unit, number = match["before"] or ("" if _is_value(match["after"]) else match["after"]), match["value"].rstrip(".,")
    value = parse_number(number, decimal_mark([number]) or ".")
    if not value > 0 or (value == 1 and not unit):  # LabVIEW writes 1 where it does not know.
        return None
    if match["rate"] and unit.casefold() in HERTZ:
        return 1 / (value * HERTZ[unit.casefold()])
    return value * SECONDS.get(spell(unit) or "s", 0) or None
