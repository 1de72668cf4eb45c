"""A model's answer for one cycle, in words."""

from collections.abc import Mapping, Sequence
from typing import Any

from geardiag.inference.task import Target


def as_text(title: str, result: Mapping[str, Any], targets: Sequence[Target]) -> str:
    """The status and what to do, then the notes, then each target or else the anomaly score."""
    answers = [f"{name}: {_answer(answer)}" for name, answer in result["targets"].items()]
    answers = answers or [f"anomaly score: {result['anomaly_score']:.3g}"]
    lead = f"{title}: {result['status'].upper()}. {finding(result, targets)}".rstrip()
    return "\n  ".join([lead, *result["notes"], *answers])


def finding(result: Mapping[str, Any], targets: Sequence[Target]) -> str:
    """What a maintainer should make of the answer."""
    if result["unfamiliar"] and not targets:
        return "It is unlike the healthy cycles. Check the sensors, then the machine."
    if result["unfamiliar"]:
        return "It is unlike the cycles that the model learned from, so do not rely on its answers. Check the sensors."
    answers = {target: result["targets"][target.name] for target in targets}
    parts = {name for target in targets for name in target.parts}
    numbers = sorted((t for t in targets if "verdict" in answers[t]), key=lambda t: -_past_limit(t, answers[t]))
    faulty, doubtful = ([t for t in numbers if answers[t]["verdict"] == word] for word in ("fault", "undetermined"))
    late = [target for target in faulty if parts and target.name not in parts]
    blamed = [target for target in faulty if target not in late]
    classes = [t for t in targets if t.is_class and not t.parts and answers[t]["value"] != t.healthy_class]
    sentences = [f"Its {target.name} is {answers[target]['value']}." for target in classes]
    if blamed:
        sentences.append(f"Inspect {_listed([target.advice or target.name for target in blamed])}.")
    if late:
        cause = "" if blamed else f", and no part is clearly past its limit. Look for {late[0].advice}"
        sentences.append(f"The gear is late{cause}.")
    if doubtful:
        sentences.append(f"This cycle cannot settle {_listed([target.name for target in doubtful])}.")
    return " ".join(sentences)


def _past_limit(target: Target, answer: Mapping[str, Any]) -> float:
    return target.to_wear(answer["value"]) - target.to_wear(target.limit)


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _answer(answer: Mapping[str, Any]) -> str:
    if "probability" in answer:
        return f"{answer['value']} ({min(answer['probability'], 0.999):.1%})"
    (low, high), unit = answer["interval"], f" {answer['unit']}" if answer["unit"] else ""
    estimate = f"{answer['value']:.3g}{unit} ({low:.3g} to {high:.3g})"
    return f"{answer['verdict']}, {estimate}, limit {answer['limit']:g}" if "verdict" in answer else estimate
