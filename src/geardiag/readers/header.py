"""The block of rows above a table's data: titles, and in any order the channels' names, units and other details."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, zip_longest

from geardiag.errors import InputError
from geardiag.readers.clock import start_time
from geardiag.readers.column import MISSING, parse_number
from geardiag.readers.names import FILE_NAMES, TIME_WORD, key
from geardiag.readers.units import SECONDS, is_usual_unit, spell, split_unit
from geardiag.settings.recordings import Reading

MOST_ROWS = 2000
DATA_RUN = 8  # So many rows of values in a row are data, not details.
ERROR_CODES = r"#\S+[!?]|#n/a|[-+]?(over|under)(flow|range|load)?|err(or)?|invalid|burnout|[*+#]{3,}"
VALUE = re.compile(r"(?i)[-+−]?[.,]?\d[-+\d\s.,'’/e]*|\d.*:\d\d.*|[-+]?(inf|nan)|true|false|" + ERROR_CODES)
NAME_LABEL = re.compile(r"(?i)((channel|signal|kanal)[\s_]?)?names?:?|(channel|signal|kanal)s?:?")
UNIT_LABEL = re.compile(r"(?i)(y|eng(ineering|\.)?|physical|channel)?[\s_]?(units?|einheit(en)?)([\s_]?label)?:?")
START_LABEL = re.compile(r"(?i)(date|datum|time|(uhr)?zeit|start|t0|trigger)|.*\[\d+[./-]\d+[./-]\d")
STEP_LABEL = re.compile(
    r"(?i)(?:(?P<rate>(?:sampl(?:e|ing)|scan|abtast|mess)[\s_]?(?:rate|freq\w*)|fs|rate(?=.*hz))|delta[\s_]?[xt]|dt"
    r"|(?:sampl(?:e|ing)|time|log(?:ging)?)[\s_]?(?:time|interval|period|step)|increment|interval)"
    r"\s*(?:[\[(](?P<before>[^\])]*)[\])])?[\s:=]+(?P<value>\d[\d.,]*(?:e[-+]?\d+)?)\s*(?P<after>[^\s;,]*)"
)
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


def find_header(rows: Iterable[Row], sample: Sequence[Row], reading: Reading, expected: Collection[str]) -> Header:
    """Find the header among a table's first rows, given a sample of its data. `expected` names help to tell it."""
    names_row, labels = reading.header, {*map(key, reading.label_columns)}
    by_column = [[cell for cell in cells if cell] for cells in zip_longest(*sample, fillvalue="")]
    valued = [i for i, cells in enumerate(by_column) if 2 * sum(map(_is_value, cells)) > len(cells)]
    has_text_first = bool(by_column and by_column[0] and 0 not in valued)

    def is_data(row: Row, least: float) -> bool:
        is_labelled = not has_text_first and bool(row) and _is_word(row[0])
        return not is_labelled and sum(_is_value(row[i]) for i in valued if i < len(row)) > least

    head, run = list[Row](), 0
    for row in islice(rows, MOST_ROWS if valued else MOST_ROWS // 10):
        head.append(row)
        run = run + 1 if is_data(row, len(valued) // 2) else 0 if any(row) else run
        if run >= DATA_RUN and len(head) > (names_row or 0):
            break
    details = {n: _detail(row, len(by_column)) for n, row in enumerate(head) if any(row) and not is_data(row, 0)}
    if names_row and (names_row > len(head) or not any(head[names_row - 1])):
        raise InputError(f"the setting `header` puts the names in row {names_row}, which is empty.")
    chosen = (
        _names_row(details, valued, {*map(key, [*expected, *reading.rename, *labels])})
        if names_row is None
        else names_row - 1
    )
    label, names = details.get(chosen) or ("", head[chosen] if chosen >= 0 else [])
    keys = {key(split_unit(name)[0]) for name in names}
    is_sheet = not valued or bool(
        keys & {*map(key, FILE_NAMES)} or (keys & labels and not any(map(TIME_WORD.search, names)))
    )
    others = {n: each for n, each in details.items() if n != chosen and (not is_sheet or n == chosen + 1)}
    units_row = _units_row(others, valued, is_sheet) if names else -1
    start = max(chosen, units_row) + 1
    while not is_sheet and start < len(head) and (start in details or not any(head[start])):
        if (
            0 not in valued
            and not NAME_LABEL.fullmatch(names[0] if names and names[0] else "name")
            and not any(_is_word(head[start][i]) for i in valued if i < len(head[start]))
        ):
            break
        start += 1
    block = head[:start]
    units = details[units_row][1] if units_row >= 0 else [_unit_beside(name, block) for name in names]
    if units and UNIT_LABEL.fullmatch(units[0]):
        names, units = ["" if NAME_LABEL.fullmatch(names[0]) else names[0], *names[1:]], ["", *units[1:]]
    if label and len(head[chosen]) <= len(by_column) and names[0] == names[1]:  # Each channel follows its own time.
        names = [name if i % 2 else "time" for i, name in enumerate(names)]
        units = [unit if i % 2 else "" for i, unit in enumerate(units)]
    about = {n: each for n, each in details.items() if n < start and n not in (chosen, units_row)}
    steps = [each for each in (_steps(*detail, len(by_column)) for detail in about.values()) if any(each)]
    fixed = {head[n][0] for n in details if n < start and (n not in about or STEP_LABEL.match(" ".join(head[n])))}
    found = [f"{what} in row {n + 1}" for what, n in (("names", chosen), ("units", units_row)) if n >= 0]
    return Header(
        block,
        names,
        units,
        steps[-1] if steps else [],
        start_time(" ".join(text for row in block for text in _start_texts(row))),
        is_sheet,
        set() if has_text_first else {head[n][0] for n in about} - fixed - {""},
        ", ".join([*(found or ["none found"]), f"data from row {start + 1}"]),
    )


def _is_value(cell: str) -> bool:
    return VALUE.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return not _is_value(cell) and cell.casefold() not in MISSING


def _detail(row: Row, width: int) -> tuple[str, Row]:
    """A row's label, if it stands before each of its cells as in `Unit, m, Unit, bar`, and a cell for each column."""
    row = [re.sub(r"^(#+|%|//)\s*(?=.)", "", row[0]), *row[1:]]
    labels, cells = row[: 2 * (len(row) // 2) : 2], row[1::2]
    is_label = NAME_LABEL.fullmatch(row[0]) or UNIT_LABEL.fullmatch(row[0]) or STEP_LABEL.match(" ".join(row[:2]))
    if is_label and len(labels) > 1 and len(set(labels)) == 1 and row[0] not in cells:
        return row[0], cells if len(cells) >= width else [cell for cell in cells for _ in range(2)]
    return "", row


def _names_row(details: dict[int, tuple[str, Row]], valued: Sequence[int], expected: set[str]) -> int:
    """Of the rows with something over most columns, the one that looks most like names, or -1."""

    def looks(n: int) -> tuple[float, ...]:
        label, row = details[n]
        matches = sum(key(split_unit(cell)[0]) in expected or key(cell) in expected for cell in row)
        if not valued:
            return matches, sum(map(bool, row)), -n
        cells = [row[i] for i in valued if i < len(row) and row[i]]
        return (
            matches,
            2 * sum(map(_is_word, cells)) > len(cells),
            bool(NAME_LABEL.fullmatch(label)) or (len(set(cells)) > 1 and _units_share(row) < 1),
            not any("=" in cell for cell in cells) and not UNIT_LABEL.fullmatch(label or row[0]),
            len(cells) >= len(valued) - 1,
            bool(NAME_LABEL.fullmatch(label or row[0]) and "name" in (label or row[0]).casefold())
            or any(TIME_WORD.search(cell) or key(cell) in map(key, FILE_NAMES) for cell in row[: valued[0] + 2]),
            any(split_unit(cell)[1] for cell in cells),
            2 * len(set(cells)) > len(cells) + 1,
            n + 1 in details and _units_share(details[n + 1][1]) > 0.5,
            n,
        )

    wide = [n for n, (_, row) in details.items() if 2 * sum(any(row[i : i + 1]) for i in valued) >= len(valued)]
    return max(wide, key=looks, default=-1)


def _units_row(details: dict[int, tuple[str, Row]], valued: Sequence[int], is_sheet: bool) -> int:
    """The row that is labelled as units, or else mostly holds them, or -1."""

    def looks(n: int) -> float:
        label, row = details[n]
        cells = [row[i] for i in valued if i < len(row) and row[i]]
        if not cells or any(_is_value(cell) and cell != "1" for cell in cells) or 2 * len(row) <= valued[-1] + 2:
            return 0
        if is_sheet:
            return _units_share(row) == 1
        is_labelled = UNIT_LABEL.fullmatch(label or row[0]) and (2 * len(cells) > len(valued) + 1 or not row[1])
        return bool(is_labelled) + max(_units_share(row), 0.6 * (spell(cells[0]) in SECONDS))

    return max((n for n in reversed(details) if looks(n) > 0.5), key=looks, default=-1)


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
    common = _step(" ".join(row))
    cells = row + [""] * (width - len(row))
    return [
        _step(cell) or (_step(f"{label or row[0]} {cell}") if all(cells[1:]) and width > 3 else None) or common
        for cell in cells
    ]


def _step(text: str) -> float | None:
    if not (match := STEP_LABEL.match(text)):
        return None
    unit = match["before"] or ("" if _is_value(match["after"]) else match["after"])
    value = parse_number(
        match["value"].rstrip(".,"), "," if re.fullmatch(r"0,\d+|\d+,(?!\d{3}$)\d+", match["value"]) else "."
    )
    if not value > 0 or (value == 1 and not unit):  # LabVIEW writes 1 where it does not know.
        return None
    if match["rate"] and unit.casefold() in HERTZ:
        return 1 / (value * HERTZ[unit.casefold()])
    return value * SECONDS.get(spell(unit) or "s", 0) or None


def _start_texts(row: Row) -> list[str]:
    return row if row and START_LABEL.match(row[0].lstrip("#% ")) else [c for c in row if START_LABEL.match(c)]
