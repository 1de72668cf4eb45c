"""How scores and users' text are written."""

import re

from geardiag.evaluation.scores import Score

SET_NAMES = {
    "validation": "Validation",
    "test": "Test",
    "further": "Further cycles",
    "folds": "Grouped folds",
    "leave_out": "Leave one out",
}


def with_interval(share: Score) -> str:
    if not share["count"]:
        return "no cycles"
    low, high = (100 * end for end in share["interval"])
    return f"{share['value']:.1%} ({share['hits']:,} of {share['count']:,}; {low:.1f} to {high:.1f})"


def markdown_text(text: object) -> str:
    """Escaped, so that it stays text."""
    return re.sub(r"([\\`*\[\]<>|#!&~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(str(text).split()))


def markdown_table(header: list[str], rows: list[list[object]]) -> str:
    lines = [header, ["---"] * len(header), *([markdown_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
