"""How scores and users' text are written."""

import html
import math
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `diagnose` uses this module, and has no time to import the scores.
    from geardiag.evaluation.shares import Share

SET_NAMES = {
    "validation": "Validation",
    "out_of_fold": "Out of fold",
    "test": "Test",
    "pooled": "Test and out of fold",
    "further": "Held-out",
    "folds": "Grouped folds",
    "leave_out": "Leave one out",
}


def with_interval(share: "Share | None") -> str:
    """As in `98.0% (49 of 50; 89.5 to 99.6)`."""
    if share is None or not share.count:
        return "no cycles" if share else ""
    return f"{percent(share)} ({counted(share)}; {interval(share)})"


def percent(share: "Share") -> str:
    """To one decimal place, but never 0% or 100% unless it is."""
    value = float(share)
    return f"{min(max(value, 0.001), 0.999) if 0 < value < 1 else value:.1%}"


def counted(share: "Share") -> str:
    return f"{share.hits:,} of {share.count:,}"


def interval(share: "Share") -> str:
    return " to ".join(f"{100 * end:.1f}" for end in share.interval)


def in_unit(value: float, unit: str | None, digits: int = 3) -> str:
    """Rounded, and with no exponent unless it is tiny or huge."""
    return f"{float(f'{value:.{digits}g}'):g} {unit or ''}".strip()


def in_range(low: float, high: float, unit: str | None) -> str:
    """As in `0 to 4.99 mm`: both ends to the third digit of the range between them."""
    places = 2 - math.floor(math.log10(high - low or abs(high) or 1))
    return f"{round(low, places) + 0:g} to {round(high, places):g} {unit or ''}".strip()


def in_prose(items: Iterable[str], conjunction: str = "and") -> str:
    """As in `a, b and c`."""
    *first, last = items
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def markdown_text(text: object) -> str:
    """The text on one line and escaped, so that it stays text. MLflow knows no backslash before `<` or `&`."""
    escaped = re.sub(r"([\\`*\[\]|#!~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(str(text).split()))
    return html.escape(escaped, quote=False)


def markdown_list(items: Iterable[object]) -> str:
    return "\n".join(f"- {markdown_text(item)}" for item in items)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([markdown_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
