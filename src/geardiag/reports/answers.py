"""A model's answer for one cycle, in words."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from geardiag.inference.manifest import Manifest
from geardiag.inference.task import Target, travel_times
from geardiag.reports.wording import in_prose, in_unit

Answer = Mapping[str, Any]
MOST_NAMED = 4  # Of the numbers that a cycle cannot settle


def as_text(title: str, result: Answer, manifest: Manifest, details: bool) -> str:
    """The status, what to do and the notes on one line, or with `details` a line for each note and target too."""
    lead = f"{title}: {result['status'].upper()}. {finding(result, manifest)}".rstrip()
    if not details:
        return " ".join([lead, *result["notes"]])
    answers = [f"{name}: {_answer(answer)}" for name, answer in result["targets"].items()]
    return "\n  ".join([lead, *result["notes"], *(answers or [f"anomaly score: {result['anomaly_score']:.3g}"])])


def finding(result: Answer, manifest: Manifest) -> str:
    """What a maintainer should make of the answer."""
    targets = manifest.targets
    if result["unfamiliar"] and not targets:
        return "It is unlike the healthy cycles. Check the sensors, then the machine."
    if result["unfamiliar"]:
        return "It is unlike the cycles that the model learned from, so do not rely on its answers. Check the sensors."
    classes = _classes_found(result, targets)
    faulty, times = with_verdict("fault", result, targets), travel_times(targets)
    parts = [target.advice or target.name for target in faulty if target not in times]
    parts += filter(None, map(manifest.advice.get, classes.values()))
    sentences = [f"Its {name} is {value}." for name, value in classes.items()]
    sentences += _what_to_do(parts, [target for target in faulty if target in times], result)
    if doubtful := with_verdict("undetermined", result, targets):
        names = [target.name for target in doubtful]
        named = names if len(names) <= MOST_NAMED else [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} more"]
        sentences.append(f"This cycle cannot settle {in_prose(named)}.")
    if rivals := [manifest.advice[name] for name in result["suspects"] if manifest.advice[name] not in parts]:
        lead = "If you find nothing, check" if parts else "Check"
        sentences.append(f"{lead} {', then '.join(rivals)}.")
    return " ".join(sentences)


def _classes_found(result: Answer, targets: Sequence[Target]) -> dict[str, str]:
    """By target, each learned class that is not the healthy one."""
    learned = [target for target in targets if target.is_class and not target.parts]
    values = {target: result["targets"][target.name]["value"] for target in learned}
    return {target.name: value for target, value in values.items() if value != target.healthy_class}


def _what_to_do(parts: Sequence[str], late: Sequence[Target], result: Answer) -> Iterator[str]:
    is_stalled = not all(result["targets"][target.name]["completed"] for target in late)
    if is_stalled:
        yield "The gear did not complete its travel, so do not fly it."
    if parts:
        yield f"Inspect {in_prose(parts)}."
    if late and not parts:
        lead = "No part is" if is_stalled else "The gear is late, and no part is"
        yield f"{lead} clearly past its limit. Look for {late[0].advice}."
    elif late and not is_stalled:
        yield "The gear is late."


def with_verdict(verdict: str, result: Answer, targets: Sequence[Target]) -> list[Target]:
    """The numbers that have that verdict, the furthest past its limit first."""
    answers = {target: result["targets"][target.name] for target in targets}
    chosen = [target for target in targets if answers[target].get("verdict") == verdict]
    return sorted(chosen, key=lambda t: t.to_wear(t.limit) - t.to_wear(answers[t]["value"]))


def against_limit(target: Target, value: float) -> str:
    """Such as `actuator_leak is 0.02 L/min/bar, 0.01 past its limit of 0.01`."""
    assert target.limit is not None
    gap, side = abs(value - target.limit), "past" if target.to_wear(value) > target.to_wear(target.limit) else "within"
    return (
        f"{target.name} is {in_unit(value, target.unit)}, {in_unit(gap, None, 2)} {side} its limit of {target.limit:g}"
    )


def interval_in_words(low: float, high: float) -> str:
    """With enough digits to tell the ends apart."""
    needed = math.log10(max(abs(low), abs(high)) / (high - low)) + 2 if high > low else 3
    return " to ".join(in_unit(end, None, int(min(max(needed, 3), 5))) for end in (low, high))


def _answer(answer: Answer) -> str:
    if "probability" in answer:
        return f"{answer['value']} ({min(answer['probability'], 0.999):.1%})"
    if not answer.get("completed", True):
        return f"{answer['verdict']}, not completed, limit {answer['limit']:g}"
    estimate = f"{in_unit(answer['value'], answer['unit'])} ({interval_in_words(*answer['interval'])})"
    return f"{answer['verdict']}, {estimate}, limit {answer['limit']:g}" if "verdict" in answer else estimate
