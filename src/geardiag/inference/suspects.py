"""The parts that could explain a cycle, likeliest first."""

import math
from collections.abc import Mapping
from typing import Any

from .condition import FIVE_PERCENT, NARROWEST
from .manifest import Manifest
from .task import Target

RIVAL = 0.25  # Of the likeliest's chance, from which another is worth naming
MOST_DOUBTFUL = 3
BEYOND_DOUBT = 0.999


def suspects(answer: Mapping[str, Any], manifest: Manifest) -> list[str]:
    """For a gear's answer. There are none if it is `ok`, nor for another kind of machine."""
    if answer["status"] == "ok" or not manifest.advice:
        return []
    parts = {each: answer["targets"][each.name] for each in manifest.targets if each.name in manifest.parts}
    if not parts:
        chances = answer["targets"]["condition"]["probabilities"]
        return _likeliest({name: chance for name, chance in chances.items() if name in manifest.advice})
    excess = {target.name: _excess(target, each["value"]) for target, each in parts.items()}
    faulty = [target.name for target, each in parts.items() if each["verdict"] == "fault"]
    doubtful = {t.name: _chance_of_fault(t, each) for t, each in parts.items() if each["verdict"] == "undetermined"}
    if not faulty:
        return _likeliest(doubtful)
    # A bad fault leaves other parts undetermined. They count only if it is in doubt, and they could pass for it.
    unsure = [t.name for t, each in parts.items() if t.name in faulty and _chance_of_fault(t, each) < BEYOND_DOUBT]
    alike = {other for name in unsure for other in manifest.look_alikes.get(name, ())}
    rivals = {name: chance for name, chance in doubtful.items() if name in alike or excess[name] > 0}
    return sorted(faulty, key=lambda name: -excess[name]) + _likeliest(rivals)[:1]


def _likeliest(chances: Mapping[str, float]) -> list[str]:
    ranked = sorted(chances, key=lambda name: -chances[name])[:MOST_DOUBTFUL]
    return [name for name in ranked if chances[name] >= RIVAL * chances[ranked[0]]]


def _excess(target: Target, value: float) -> float:
    """How far past its limit, as a share of the span."""
    return float(target.to_wear(value) - target.to_wear(target.limit))


def _chance_of_fault(target: Target, answer: Mapping[str, Any]) -> float:
    """If the estimate's error is logistic, on the side of the limit."""
    low, middle, high = sorted(_excess(target, each) for each in (answer["value"], *answer["interval"]))
    spread = max(middle - low if middle > 0 else high - middle, NARROWEST) / FIVE_PERCENT
    return (1 + math.tanh(middle / spread / 2)) / 2
