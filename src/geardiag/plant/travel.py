"""Whether a healthy gear completes its travel within its cycle, and if not, why."""

import math
from collections.abc import Mapping
from dataclasses import replace

from geardiag.errors import InputError
from geardiag.plant.commands import EXTENSION, LEAD, RETRACTION, STROKES, deadline, in_order, strokes_of
from geardiag.plant.draws import draw_gear, generator
from geardiag.plant.parameters import Plant
from geardiag.plant.schematic import Schematic
from geardiag.plant.trajectory import travel_times

HEALTHY_DRAWS = 50
PATIENCE = 10  # How many times longer a stalled gear is given, to tell a slow one from a stuck one
VERBS = {RETRACTION: "retract", EXTENSION: "extend"}


def require_healthy_travel(plant: Plant, regime: str) -> None:
    """Refuse a plant whose healthy gears stall. A model would learn that stalling is normal.

    Cold oil may stall a sound gear.
    """
    warm = replace(plant, regimes={regime: replace(plant.regime(regime), cold=None)})
    drawn = (draw_gear(warm, regime, {}, generator(0, n)) for n in range(HEALTHY_DRAWS))
    for number, values in enumerate([plant.nominal, *drawn]):
        if math.inf in travel_times(plant.schematic, values):
            which = f"With the scatter of {regime}, a healthy gear" if number else "The healthy gear of gear.toml"
            raise InputError(f"{which} does not complete its travel. {_why_stalled(plant.schematic, values)}")


def why_no_time(values: Mapping[str, float], retraction: float, extension: float) -> str | None:
    """What cuts short a gear that needs these times, if anything does."""
    needs = {RETRACTION: retraction, EXTENSION: extension}
    for stroke in strokes_of(values):
        cut = deadline(values, stroke)
        if (room := values[cut] - values[stroke.start]) <= needs[stroke]:
            return (
                f"It needs {needs[stroke]:.3g} s to {VERBS[stroke]}, but {cut} is {values[cut]:g} s, which is "
                f"{room:.3g} s after {stroke.start}. Raise {cut}."
            )
    if values["cycle.seizure_time"] <= values[strokes_of(values)[-1].start]:
        return f"Its spool seizes at {values['cycle.seizure_time']:g} s. Remove cycle.seizure_time."
    return None


def _why_stalled(schematic: Schematic, values: Mapping[str, float]) -> str:
    slowed = {name: PATIENCE * values[name] for name in (*in_order(values), LEAD)}
    times = travel_times(schematic, {**values, **slowed, "cycle.seizure_time": math.inf})
    if math.inf in times:
        verb = VERBS[next(each for each in strokes_of(values) if math.isinf(times[STROKES.index(each)]))]
        return f"Even with {PATIENCE} times as long it cannot {verb}: check the pump and cylinder against the loads."
    return why_no_time(values, *times) or "It arrives just as its time runs out. Give it longer."
