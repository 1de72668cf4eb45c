"""The selector's commands over a cycle, and the strokes that they order.

A cycle holds a retraction, an extension, or both in either order. Times count from its first sample.
"""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from geardiag.plant.quantities import NEVER, TO_SI


class Stroke(NamedTuple):
    name: str
    direction: float  # The command: 1 is up
    start: str  # The parameter that holds the command's time
    stop: str  # And that of the return to neutral


RETRACTION = Stroke("retraction", 1.0, "selector.up_time", "selector.neutral_time")
EXTENSION = Stroke("extension", -1.0, "selector.down_time", "selector.rest_time")
STROKES = (RETRACTION, EXTENSION)
LEAD, RELEASE = "selector.lead_time", "selector.release_time"
COMMAND_TIMES = (RETRACTION.start, RETRACTION.stop, EXTENSION.start, EXTENSION.stop, RELEASE)


def strokes_of(values: Mapping[str, float]) -> list[Stroke]:
    """Those that the cycle holds, in order."""
    return sorted((each for each in STROKES if values[each.start] < NEVER), key=lambda each: values[each.start])


def in_order(values: Mapping[str, float]) -> list[str]:
    """The names of the cycle's times, from the first command to its end, as they must follow each other."""
    names = [name for stroke in strokes_of(values) for name in (stroke.start, stroke.stop)]
    return [*(name for name in [RELEASE, *names] if values[name] < NEVER), "cycle.duration"]


def deadline(values: Mapping[str, float], stroke: Stroke) -> str:
    """The name of the time at which a stroke is cut short."""
    return dict(pairwise(in_order(values)))[stroke.start]


def phases_of(values: Mapping[str, float]) -> dict[str, float]:
    """The phases of a healthy cycle, as a sentence would name them, and the second at which each starts."""
    phases = {"before the first command": 0.0}
    for stroke in strokes_of(values):
        arrival = min(values[stroke.start] + values[f"manual.{stroke.name}_time"], values[deadline(values, stroke)])
        phases[f"during {stroke.name}"] = values[stroke.start]
        phases[f"when the gear should be {'up' if stroke is RETRACTION else 'down'}"] = arrival
    return phases


def in_neutral_at(values: Mapping[str, float], times: np.ndarray) -> np.ndarray:
    """For each time, whether the selector has come back to neutral from a stroke."""
    starts = {stroke.start for stroke in STROKES}
    spans = [(values[a], values.get(b, math.inf)) for a, b in pairwise(in_order(values)) if a not in starts]
    return np.any([np.zeros_like(times), *((times >= start) & (times < end) for start, end in spans)], axis=0)


def commands(values: Mapping[str, float]) -> list[tuple[float, float]]:
    """Each time and command, from when the pump starts.

    `selector.lead_time` before the cycle, a command puts the gear where the first stroke finds it.
    """
    strokes, lead = strokes_of(values), values[LEAD]
    given = [(-lead, -strokes[0].direction), (max(values[RELEASE], -lead), 0.0)] if lead else []
    for stroke in strokes:
        given = [each for each in given if each[0] <= values[stroke.start]]  # A stroke overtakes a late neutral.
        given += [(values[stroke.start], stroke.direction), (max(values[stroke.stop], values[stroke.start]), 0.0)]
    end = min(values["valve.seizure_time"], values["cycle.duration"])
    return [(-lead - values["supply.run_up"], 0.0), *(each for each in given if each[0] < end)]


def time_within(values: Mapping[str, float], position: np.ndarray, stroke: Stroke, distance: float) -> float:
    """When the piston first comes within that distance of the stroke's end, after its command, or infinity."""
    times = np.arange(len(position)) / values["cycle.rate"]
    gap = values["cylinder.stroke"] * TO_SI["mm"] - position if stroke is RETRACTION else position
    closing = (gap[:-1] > distance) & (gap[1:] <= distance) & (times[1:] > values[stroke.start])
    if not closing.any():
        return math.inf
    i = closing.argmax()
    return float(times[i] + (gap[i] - distance) / (gap[i] - gap[i + 1]) / values["cycle.rate"])
