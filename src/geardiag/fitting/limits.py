"""The faults' ranges and limits for a fitted gear: the packaged ones, scaled to its size and its travel times."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from geardiag.errors import InputError
from geardiag.fitting.drawings import Drawings
from geardiag.plant.components import disc
from geardiag.plant.fit import one_second_limit
from geardiag.plant.parameters import packaged_plant
from geardiag.plant.quantities import BAR, DELAYING_FAULTS, DIAGNOSED_FAULTS, FAULT_PARAMETERS, NEVER
from geardiag.plant.selector import COMMAND_TIMES, LEAD, STROKES, strokes_of
from geardiag.plant.trajectory import travel_times
from geardiag.plant.variation import Fault, UnseenRange

PUMP_LEAK = "pump_leak"
WIDEST_LEAK = 20.0  # mm
ROOM = 3  # The time that a trial cycle leaves for each stroke, as a multiple of the recorded one's


def timed(gear: Mapping[str, float], seconds: float) -> dict[str, float]:
    """The gear in a roomy cycle of both strokes, with its own travel times as the manual's."""
    room = ROOM * seconds + 5
    cycle = dict.fromkeys(COMMAND_TIMES, NEVER) | {LEAD: 0.0, "cycle.duration": 2 + 2 * room}
    values = {**gear, **cycle, "selector.up_time": 2.0, "selector.down_time": 2 + room}
    for stroke, time in zip(STROKES, travel_times(values), strict=True):
        if math.isinf(time):
            raise InputError(f"The plant that fits these recordings best never ends its {stroke.name}.")
        values[f"manual.{stroke.name}_time"] = time
    return values


def manual_times(timed_gear: Mapping[str, float], drawings: Drawings) -> dict[str, float]:
    """Each stroke's time on time. A limit that the user set lies the allowance past it."""
    times = {}
    for target in (f"{stroke.name}_time" for stroke in STROKES):
        name = f"manual.{target}"
        usual = round(timed_gear[name], 2)
        allowance = timed_gear["manual.allowance"]
        limit = drawings.limits.get(target, drawings.given.get(name, usual) + allowance)
        if limit <= max(usual, allowance):
            raise InputError(f"The healthy gear's {target} is {usual:.3g} s, which is past its limit of {limit:g} s.")
        times[name] = limit - allowance
    return times


def faults_of(timed_gear: Mapping[str, float], drawings: Drawings) -> tuple[dict[str, Fault], float]:
    """The diagnosed faults as faults.toml states them, and the pump leak's one-second limit."""
    faults = {}
    for name, fault in packaged_plant().paper_faults.items():
        limit, nominal = drawings.limits.get(name), timed_gear[DIAGNOSED_FAULTS[name]]
        if name == PUMP_LEAK:
            leak_limit = limit or one_second_limit(timed_gear, name, WIDEST_LEAK)
            faults[name] = _pump_leak(fault, leak_limit)
        elif fault.rises:
            faults[name] = _scaled(fault, limit / fault.limit if limit else 1)
        else:
            faults[name] = _throttle(_scaled(fault, nominal / fault.nominal), limit)
    return faults, leak_limit


def unseen_of(gear: Mapping[str, float], timed_gear: Mapping[str, float]) -> dict[str, UnseenRange]:
    """The ranges of the faults that only test a model. Those that delay the gear start where it turns late."""
    packaged, ranges = packaged_plant(), {}
    last_command = gear[strokes_of(gear)[-1].start]
    for name, (unit, mild, severe) in packaged.unseen.items():
        if unit == "s":
            mild = 0.99 * last_command
        elif unit == "kN":
            mild = severe = min(severe * _stall_force(gear) / _stall_force(packaged.nominal), 200)
        elif parameter := FAULT_PARAMETERS.get(name):
            mild, severe = (end * gear[parameter] / packaged.nominal[parameter] for end in (mild, severe))
        if name in DELAYING_FAULTS and unit != "s":
            with suppress(InputError):  # Even its severe end may leave this gear on time.
                mild = one_second_limit(timed_gear, name, severe)
        ranges[name] = UnseenRange(unit, mild, severe)
    return ranges


def _stall_force(gear: Mapping[str, float]) -> float:
    return disc(gear["cylinder.piston_diameter"] / 1e3) * gear["pump.set_pressure"] * BAR


def _scaled(fault: Fault, ratio: float) -> Fault:
    healthy, faulty = ((low * ratio, high * ratio) for low, high in (fault.healthy, fault.faulty))
    return replace(fault, nominal=fault.nominal * ratio, healthy=healthy, faulty=faulty, limit=fault.limit * ratio)


def _throttle(fault: Fault, limit: float | None) -> Fault:
    if limit is None:
        return fault
    if limit >= fault.nominal:
        raise InputError(f"limits.{fault.name} must be below the throttle's {fault.nominal:g} mm, not {limit:g} mm.")
    healthy = max(fault.healthy[0], (limit + fault.nominal) / 2), fault.healthy[1]
    return replace(fault, healthy=healthy, faulty=(min(fault.worst, limit / 2), 0.95 * limit), limit=limit)


def _pump_leak(fault: Fault, limit: float) -> Fault:
    """Its `limit` is where the gear hardly moves. The ranges stay the packaged ones for pumps of about that size."""
    gross = fault.limit * limit / packaged_plant().one_second_limits[PUMP_LEAK]
    worst = min(max(fault.worst, 2 * limit), 4 * limit, WIDEST_LEAK)
    gross = min(gross, 0.85 * worst)
    return replace(fault, healthy=(0, min(fault.healthy[1], 0.4 * limit)), faulty=(1.05 * gross, worst), limit=gross)
