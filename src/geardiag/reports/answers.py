"""A model's answer for one cycle, in words."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from geardiag.inference.manifest import Manifest
from geardiag.inference.task import Target
from geardiag.plant.quantities import WHAT_TO_INSPECT
from geardiag.reports.wording import in_prose, in_unit

Answer = Mapping[str, Any]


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
    answers = {target: result["targets"][target.name] for target in targets}
    faulty, doubtful = (with_verdict(word, result, targets) for word in ("fault", "undetermined"))
    late = [target for target in faulty if manifest.parts and target.name not in manifest.parts]
    classes = {t: answers[t]["value"] for t in targets if t.is_class and not t.parts}
    classes = {target: value for target, value in classes.items() if value != target.healthy_class}
    blamed = [target.advice or target.name for target in faulty if target not in late]
    blamed += [part for value in classes.values() if (part := what_to_inspect(value, manifest))]
    sentences = [f"Its {target.name} is {value}." for target, value in classes.items()]
    if is_stalled := any(not answers[target].get("completed", True) for target in late):
        sentences.append("The gear did not complete its travel, so do not fly it.")
    if blamed:
        sentences.append(f"Inspect {in_prose(blamed)}.")
    if late and is_stalled and not blamed:
        sentences.append(f"No part is clearly past its limit. Look for {late[0].advice}.")
    elif late and not is_stalled:
        cause = "" if blamed else f", and no part is clearly past its limit. Look for {late[0].advice}"
        sentences.append(f"The gear is late{cause}.")
    if doubtful:
        sentences.append(f"This cycle cannot settle {in_prose([target.name for target in doubtful])}.")
    return " ".join(sentences)


def what_to_inspect(condition: str, manifest: Manifest) -> str | None:
    """The part behind one of a gear's classes. A user's own classes have none."""
    return WHAT_TO_INSPECT.get(condition) if manifest.regime else None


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
