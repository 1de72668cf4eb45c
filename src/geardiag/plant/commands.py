"""The lever's commands over a cycle, and the strokes that they order.

A cycle holds a retraction, an extension, or both in either order. Times count from its first sample.
"""

import math
import re
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from geardiag.plant.parts.conditions import COMMANDS
from geardiag.plant.quantities import LONGEST_CYCLE, NEVER, signed


class Stroke(NamedTuple):
    name: str
    direction: float  # The command: 1 is up
    start: str  # The parameter that holds the command's time
    stop: str  # And that of the return to neutral


RETRACTION = Stroke("retraction", 1.0, "lever.up_time", "lever.neutral_time")
EXTENSION = Stroke("extension", -1.0, "lever.down_time", "lever.rest_time")
STROKES = (RETRACTION, EXTENSION)
LEAD, RELEASE = "lever.lead_time", "lever.release_time"
COMMAND_TIMES = (RETRACTION.start, RETRACTION.stop, EXTENSION.start, EXTENSION.stop, RELEASE)
LEADS = {RETRACTION: 3.0, EXTENSION: 30.0}  # s by first stroke: to hold the gear down, or to raise it
WRITTEN_COMMAND = re.compile(r"(?i)\s*(up|down|neutral|off)(?:\s+at\s+(.+))?\s*")
EXAMPLE = '["down", "up at 2 s", "off at 15 s", "down at 18 s"]'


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

    `lever.lead_time` before the cycle, a command puts the gear where the first stroke finds it.
    """
    strokes, lead = strokes_of(values), values[LEAD]
    given = [(-lead, -strokes[0].direction), (max(values[RELEASE], -lead), 0.0)] if lead else []
    for stroke in strokes:
        given = [each for each in given if each[0] <= values[stroke.start]]  # A stroke overtakes a late neutral.
        given += [(values[stroke.start], stroke.direction), (max(values[stroke.stop], values[stroke.start]), 0.0)]
    end = min(values["cycle.seizure_time"], values["cycle.duration"])
    return [(-lead - values["supply.run_up"], 0.0), *(each for each in given if each[0] < end)]


def time_within(values: Mapping[str, float], travel: np.ndarray, stroke: Stroke, share: float) -> float:
    """When the gear first comes within that share of the stroke's end, after its command, or infinity."""
    times = np.arange(len(travel)) / values["cycle.rate"]
    gap = 1 - travel if stroke is RETRACTION else travel
    closing = (gap[:-1] > share) & (gap[1:] <= share) & (times[1:] > values[stroke.start])
    if not closing.any():
        return math.inf
    i = closing.argmax()
    return float(times[i] + (gap[i] - share) / (gap[i] - gap[i + 1]) / values["cycle.rate"])


def sample_times(values: Mapping[str, float]) -> np.ndarray:
    """The seconds at which a gear with these parameters is sampled."""
    rate = values["cycle.rate"]
    return np.arange(round(values["cycle.duration"] * rate) + 1) / rate


def read_commands(written: object) -> dict[str, float]:
    """The times of a file's list of commands, or a ValueError. The first may have no time: it is held already."""
    given = _timed(written)
    by_direction = {stroke.direction: stroke for stroke in STROKES}
    ordered = [by_direction[command] for time, command in given if command and time > 0]
    if not ordered or len(set(ordered)) < len(ordered):
        raise ValueError(f"must order a retraction, an extension, or one of each, as in {EXAMPLE}")
    times, stop = {LEAD: LEADS[EXTENSION] if ordered[0] is EXTENSION else 0.0}, None
    for time, command in given:
        if command and time > 0:
            times[by_direction[command].start], stop = time, by_direction[command].stop
        elif command == ordered[0].direction:
            raise ValueError(f"holds the lever where the {ordered[0].name} is to put it, so nothing would move")
        elif command:
            times[LEAD], stop = -time if -LONGEST_CYCLE < time < 0 else LEADS[ordered[0]], RELEASE
        elif stop:
            times.setdefault(stop, time)
        elif ordered[0] is EXTENSION:  # The gear hangs on its uplock.
            times[RELEASE] = max(time, -1.0)
    return times


def written_commands(values: Mapping[str, float]) -> list[str]:
    """The list that gives these times."""
    words = {1: "up", 0: "neutral", -1: "down"}
    whole = {**values, "cycle.seizure_time": NEVER, "cycle.duration": NEVER, "supply.run_up": 0}
    return [f"{words[round(command)]} at {time:.6g} s" for time, command in commands(whole)[1:]]


def _timed(written: object) -> list[tuple[float, float]]:
    matches = [WRITTEN_COMMAND.fullmatch(str(each)) for each in written] if isinstance(written, list) else [None]
    given = []
    for number, match in enumerate(matches):
        if not match or (number and not match[2]):
            raise ValueError(f"must list up, down and neutral with their times, as in {EXAMPLE}")
        time = signed("s", LONGEST_CYCLE).read(match[2]) if match[2] else -LONGEST_CYCLE
        given.append((time, COMMANDS[match[1].casefold()]))
    if any(earlier[0] > later[0] for earlier, later in pairwise(given)):
        raise ValueError("must be in the order of their times")
    return given
