"""How long a nominal gear takes, and how bad a fault must be to make it late."""

import math
from collections.abc import Collection, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

from scipy.optimize import bisect

from geardiag.errors import SimulationError
from geardiag.plant.commands import COMMAND_TIMES, EXTENSION, LEAD, RETRACTION, STROKES, in_order, strokes_of
from geardiag.plant.quantities import NEVER
from geardiag.plant.schematic import Schematic
from geardiag.plant.trajectory import is_late, travel_times

DIGITS = 4
PATIENCE = 120.0  # s that a trial leaves for each stroke
FIRST_COMMAND = 2.0  # s
ROOM = 1.7  # The time that a cycle leaves for a stroke, as a multiple of the nominal gear's


def in_roomy_cycle(values: Mapping[str, float], room: float) -> dict[str, float]:
    """The gear in a retraction and an extension, with that many seconds for each."""
    times = {RETRACTION.start: FIRST_COMMAND, EXTENSION.start: FIRST_COMMAND + room, LEAD: 0.0}
    cycle = {"cycle.duration": FIRST_COMMAND + 2 * room, "cycle.rate": 100.0}
    return {**values, **dict.fromkeys(COMMAND_TIMES, NEVER), **times, **cycle}


def own_times(schematic: Schematic, values: Mapping[str, float]) -> dict[str, float]:
    """Its travel times as the manual would state them, or a ValueError. Those that its cycle holds are timed there."""
    try:
        roomy = travel_times(schematic, in_roomy_cycle(values, PATIENCE))
        in_cycle = travel_times(schematic, values) if strokes_of(values) else roomy
    except SimulationError as error:
        raise ValueError(f"the gear cannot be simulated: {error}") from error
    for stroke, time in zip(STROKES, roomy, strict=True):
        if math.isinf(time):
            raise ValueError(
                f"the gear never ends its {stroke.name}. Check the plumbing, when each lock and valve opens, and the "
                "pump and cylinder against the loads"
            )
    times = (round(own if math.isfinite(own) else other, 2) for own, other in zip(in_cycle, roomy, strict=True))
    return {f"manual.{stroke.name}_time": time for stroke, time in zip(STROKES, times, strict=True)}


def with_own_times(schematic: Schematic, values: Mapping[str, float], stated: Collection[str]) -> dict[str, float]:
    """The values, with commands, a duration and the manual's times that suit the gear where none are `stated`."""
    times = own_times(schematic, {**values, "cycle.duration": max([values["cycle.duration"], 2 * PATIENCE])})
    found = {**values, **{name: time for name, time in times.items() if name not in stated}}
    room = {stroke: math.ceil(ROOM * found[f"manual.{stroke.name}_time"] + 1) for stroke in STROKES}
    if not strokes_of(found):
        neutral = FIRST_COMMAND + room[RETRACTION]
        found |= {RETRACTION.start: FIRST_COMMAND, RETRACTION.stop: neutral, EXTENSION.start: neutral + 2}
    if "cycle.duration" not in stated:
        last = strokes_of(found)[-1]
        found["cycle.duration"] = max(found[last.start] + room[last], found[in_order(found)[-2]] + 1)
    return found


def late_limit(schematic: Schematic, nominal: Mapping[str, float], parameter: str, severe: float) -> float:
    """The mildest value that makes the nominal gear late, rounded towards `severe`, or a ValueError."""
    if len(strokes_of(nominal)) < len(STROKES) or strokes_of(nominal)[0] is EXTENSION:
        nominal = in_roomy_cycle(nominal, 3 * max(nominal[f"manual.{stroke.name}_time"] for stroke in STROKES))

    def lateness(magnitude: float) -> float:
        values = {**nominal, parameter: magnitude}
        try:
            return 1.0 if is_late(values, *travel_times(schematic, values)) else -1.0
        except SimulationError:
            return 1.0

    # A spool that never seizes is no different from one that seizes at the cycle's end.
    mild = nominal["cycle.duration"] if nominal[parameter] == NEVER else nominal[parameter]
    if lateness(severe) < 0:
        raise ValueError(f"it does not make the gear late even at {severe:.4g}")
    if lateness(mild) > 0:
        raise ValueError("the gear is late without it. Correct the times under [manual]")
    resolution = 1e-6 * (severe - mild)
    limit = bisect(lateness, mild, severe, xtol=abs(resolution)) + resolution
    return float(Context(DIGITS, ROUND_CEILING if resolution > 0 else ROUND_FLOOR).create_decimal_from_float(limit))
