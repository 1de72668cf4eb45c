"""How scores and users' text are written."""

import re
from collections.abc import Iterable, Sequence

from geardiag.evaluation.results import GearScores, Results
from geardiag.evaluation.scores import Share

SET_NAMES = {
    "validation": "Validation",
    "out_of_fold": "Out of fold",
    "test": "Test",
    "further": "Held-out",
    "folds": "Grouped folds",
    "leave_out": "Leave one out",
}


def with_interval(share: Share | None) -> str:
    if share is None or not share.count:
        return "no cycles" if share else ""
    low, high = (100 * end for end in share.interval)
    return f"{share.value:.1%} ({share.hits:,} of {share.count:,}; {low:.1f} to {high:.1f})"


def in_unit(value: float, unit: str | None) -> str:
    return f"{value:.3g} {unit or ''}".strip()


def summary(results: Results) -> str:
    """How the best model did on the cycles that chose nothing, target by target."""
    scores, status = results.models[results.best].final, results.models[results.best].status
    if not results.targets:
        return on_healthy(status.unfamiliar)
    parts = [f"{name} is right in {with_interval(each.accuracy)}" for name, each in scores.classes.items()]
    for name, each in scores.numbers.items() if not any(target.parts for target in results.targets) else ():
        verdicts = f", and undetermined in {float(each.undetermined):.1%}" if each.undetermined else ""
        parts.append(f"{name} is off by {in_unit(each.error_in_unit, each.unit)} on average{verdicts}")
    recorded = results.models[results.best].recorded
    return (
        f"{on_recordings(recorded) + ' ' if recorded else ''}"
        f"On the {'simulated' if recorded else SET_NAMES[results.final_set].lower()} cycles, {'; '.join(parts)}. "
        f"It is plainly wrong about {status.wrong.value:.1%} of them, leaves {status.undetermined.value:.1%} "
        f"undetermined, and calls {status.unfamiliar.value:.1%} unfamiliar."
    )


def on_healthy(alarms: Share) -> str:
    return f"Before it learned from the test cycles too, it raised a false alarm in {with_interval(alarms)} of them."


def on_recordings(scores: GearScores) -> str:
    """How a model of a fitted plant did on its gear's own recordings."""
    text = f"On held-out healthy recordings, it raises a false alarm in {with_interval(scores.false_alarms)}."
    if scores.accuracy and scores.accuracy.count:
        text += f" On the labelled recordings, condition is right in {with_interval(scores.accuracy)}."
    if scores.missed_faults and scores.missed_faults.count:
        text += f" Of the recorded faults it calls {with_interval(scores.missed_faults)} ok."
    return text


def markdown_text(text: object) -> str:
    """The text on one line and escaped, so that it stays text."""
    return re.sub(r"([\\`*\[\]<>|#!&~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(str(text).split()))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([markdown_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
