"""Numbers as people write them, with either decimal mark."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

TEXT = np.dtypes.StringDType()
MISSING = ["", "nan", "na", "n/a", "#n/a", "null", "<na>", "nat"]
GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, '])\d{3}(\1\d{3})*(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. '])\d{3}(\1\d{3})*(,\d*)?"),
}


def parse_number(text: str, decimal: str) -> float:
    """NaN where the text is no number."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^\d+\-{decimal}]", "", text)
    if "_" in text or (decimal == "," and "." in text):
        return np.nan
    try:
        return float(text.replace(decimal, "."))
    except ValueError:
        return np.nan


def is_number(text: str) -> bool:
    return any(not np.isnan(parse_number(text, mark)) for mark in GROUPED)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells prove, such as `0,5` and `12.25`. `1,234` proves nothing."""
    votes = 0
    for cell in cells:
        if "." in cell or "," in cell:
            votes += int(np.isnan(parse_number(cell, ","))) - int(np.isnan(parse_number(cell, ".")))
    return None if votes == 0 else "." if votes > 0 else ","


def spread(cells: np.ndarray, count: int) -> np.ndarray:
    """At most `count` entries along the first axis, from all over it."""
    golden_ratio = (5**0.5 - 1) / 2  # An even stride could miss a channel that fills every tenth row.
    if len(cells) <= count:
        return cells
    return cells[np.sort((np.arange(1, count + 1) * golden_ratio % 1 * len(cells)).astype(int))]


def to_numbers(cells: np.ndarray, decimal: str | None) -> np.ndarray:
    """Text as float64. `decimal` is the file's mark; without one, `1,234` is ambiguous and gives NaN."""
    if decimal != ",":
        try:
            return cells.astype(np.float64)
        except ValueError:
            pass
    filled = cells != ""
    texts = cells[filled]
    decimal = decimal_mark(spread(texts, 50).tolist()) or decimal
    numbers = np.full(cells.shape, np.nan)
    numbers[filled] = _parse_all(texts, decimal)
    return numbers


def _parse_all(texts: np.ndarray, decimal: str | None) -> np.ndarray:
    if decimal == "," and not (np.strings.find(texts, ".") >= 0).any():
        texts, decimal = np.strings.replace(texts, ",", "."), "."
    if decimal != ",":
        try:
            return texts.astype(np.float64)
        except ValueError:
            pass
    cells = texts.tolist()
    decimal = decimal or decimal_mark(set(cells))
    parsed = {c: parse_number(c, decimal or ".") if decimal or "," not in c else np.nan for c in set(cells)}
    return np.array([parsed[cell] for cell in cells])
