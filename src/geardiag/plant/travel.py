"""Whether a healthy gear completes its travel within its cycle, and if not, why."""

import math
from collections.abc import Mapping

from geardiag.errors import InputError
from geardiag.plant.draws import draw_gear, generator
from geardiag.plant.parameters import Plant
from geardiag.plant.trajectory import travel_times

HEALTHY_DRAWS = 50
PATIENCE = 10  # How many times longer a stalled gear is given, to tell a slow one from a stuck one


def require_healthy_travel(plant: Plant, regime: str) -> None:
    """Refuse a plant whose healthy gears stall. A model would learn that stalling is normal."""
    drawn = (draw_gear(plant, regime, {}, generator(0, n)) for n in range(HEALTHY_DRAWS))
    for number, values in enumerate([plant.nominal, *drawn]):
        if math.isinf(sum(travel_times(values))):
            which = f"With the scatter of {regime}, a healthy gear" if number else "The healthy gear of gear.toml"
            raise InputError(f"{which} does not complete its travel. {_why_stalled(values)}")


def why_no_time(values: Mapping[str, float], retraction: float, extension: float) -> str | None:
    """What cuts short a gear that needs these times, if anything does."""
    up, neutral, down = (values[f"selector.{command}_time"] for command in ("up", "neutral", "down"))
    end = values["cycle.duration"]
    if up + retraction >= neutral:
        return (
            f"It needs {retraction:.3g} s to retract, but the selector returns to neutral {neutral - up:.3g} s after "
            "the up command. Set selector.neutral_time later."
        )
    if down + extension >= end:
        return (
            f"It needs {extension:.3g} s to extend, but the cycle ends at {end:g} s, which is {end - down:.3g} s after "
            "the down command. Raise cycle.duration."
        )
    if values["valve.seizure_time"] <= down:
        return f"Its spool seizes at {values['valve.seizure_time']:g} s. Remove valve.seizure_time."
    return None


def _why_stalled(values: Mapping[str, float]) -> str:
    slowed = {
        name: PATIENCE * values[name] for name in ("selector.neutral_time", "selector.down_time", "cycle.duration")
    }
    times = travel_times({**values, **slowed, "valve.seizure_time": math.inf})
    if math.isinf(sum(times)):
        stroke = "retract" if math.isinf(times[0]) else "extend"
        return f"Even with {PATIENCE} times as long it cannot {stroke}: check the pump and cylinder against the loads."
    return why_no_time(values, *times) or "It arrives just as its time runs out. Give it longer."
