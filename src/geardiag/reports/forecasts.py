"""A unit's status and trends, in words and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from geardiag.fleet.histories import Entry
from geardiag.fleet.trends import ANOMALY_SCORE, FEWEST_CYCLES, Trend
from geardiag.fleet.units import NEED_ATTENTION, UNJUDGED, Unit
from geardiag.reports.answers import against_limit
from geardiag.reports.wording import in_prose, in_unit

MEANINGS = {
    "stalled": "The gear did not complete its travel, and no repair has followed.",
    "past_limit": "A size is past its limit now.",
    "fault": "One of the last two answers is a fault.",
    "incomplete": "A recent log holds a stall, a cycle that was cut off, or a stretch in which the logger saw nothing.",
    "unfamiliar": "Recent cycles are unlike those that the model learned from.",
    "not_seen": "Recent files are missing or could not be judged.",
    "earlier_fault": "An earlier cycle showed a fault, and no repair has followed.",
    "warning": "A limit may be reached within {ahead:g} cycles.",
    "wearing": "A size is getting worse, and its limit is further off.",
    "undetermined": "A recent cycle could not tell on which side of its limit a size is.",
    "too_short": "There are too few cycles since the start or the last repair.",
    "steady": "Its recent cycles were sound, and nothing is getting worse. A part can still fail without warning.",
}


def unit_as_text(unit: Unit) -> str:
    """The unit's status and what to do, then a line for each fact."""
    return "\n  ".join([f"{unit.history.unit}: {unit.status.replace('_', ' ').upper()}. {advice(unit)}", *facts(unit)])


def unit_as_lines(unit: Unit, **model: str) -> list[dict[str, Any]]:
    """A line for each size, as `geardiag trend --json` prints it."""
    whole = {"unit_status": unit.status, "advice": advice(unit)}
    return [size_as_json(unit, trend) | model | whole for trend in unit.trends]


def size_as_json(unit: Unit, trend: Trend) -> dict[str, Any]:
    target, history, left = trend.target, unit.history, trend.cycles_to_limit
    sizes = [float(f"{target.from_wear(each):.5g}") for each in trend.wear or ()]
    days = [day and day.isoformat() for day in map(trend.day_after, left or ())]
    notes = [*evidence(unit), *trend.notes, *history.notes]
    return {
        "unit": history.unit,
        "target": target.name,
        "status": unit.status_of(trend),
        "value": sizes[1] if sizes else None,
        "value_interval": sorted(sizes[::2]) or None,
        "value_unit": target.unit,
        "limit": target.limit,
        "cycles_to_limit": left and left[1],
        "interval": left and list(left[::2]),
        "date_of_limit": days[1] if days else None,
        "date_interval": days[::2] if any(days) else None,
        "cycles": trend.cycles,
        "last_date": history.last_date and history.last_date.date().isoformat(),
        "last_status": history.entries[-1].status,
        "notes": [_too_short(trend), *notes] if trend.cycles < FEWEST_CYCLES else notes,
    }


def advice(unit: Unit) -> str:
    """What a maintainer should do now."""
    status, trends = unit.status, unit.trends
    if status == "steady":
        return f"No wear shows in {min(each.cycles for each in trends):,} cycles."
    if status == "too_short":
        return _too_short(trends[0])
    if status in UNJUDGED.values():
        return _advice_on_unjudged(unit)
    if not (parts := _blamed(unit)):
        return "It departs from the cycles that the model learned from. " + (
            "Check the sensors, then the machine." if status in NEED_ATTENTION else "Watch it."
        )
    return {
        "stalled": f"Do not fly it: the gear did not complete its travel. Inspect {parts}.",
        "past_limit": f"Inspect {parts}.",
        "fault": f"Inspect {parts} before its next use.",
        "earlier_fault": f"Inspect {parts}. If that was done, mark the repair in the sheet.",
        "warning": f"Plan to inspect {parts}.",
        "wearing": f"Watch {parts}.",
        "undetermined": f"Watch {parts}: the limit may be near.",
    }[status]


def facts(unit: Unit) -> list[str]:
    """The cycles behind its status, each size that is not steady, and the notes. One that all share stands once."""
    trends = unit.trends
    shared = [note for note in trends[0].notes if all(note in each.notes for each in trends)]
    sizes = [outlook(each) for each in trends if each.wear and (each.is_wearing or each.cycles_to_limit)]
    own = [f"{each.target.name}: {note}" for each in trends for note in each.notes if note not in shared]
    return [*evidence(unit), *sizes, *own, *shared, *unit.history.notes]


def evidence(unit: Unit) -> Iterator[str]:
    """A sentence for each kind of cycle that was not sound."""
    if unit.stalls:
        yield f"The gear did not complete its travel in {_cycles(unit.stalls)}."
    for trend in (each for each in unit.trends if each.faults and not each.stalls):
        size = in_unit(trend.faults[-1].targets[trend.target.name]["value"], trend.target.unit)
        yield f"{trend.target.name} was past its limit of {trend.target.limit:g} in {_cycles(trend.faults)}, at {size}."
    for (target, name), entries in unit.class_faults.items():
        yield f"Its {target.name} was {name} in {_cycles(entries)}."
    by_status = {status: [entry for entry in unit.unjudged if entry.status == status] for status in UNJUDGED}
    if strange := by_status["unfamiliar"]:
        yield f"It was unfamiliar in {_cycles(strange)}."
    for status in ("incomplete", "refused"):
        if entries := by_status[status]:
            yield f"It could not be judged in {_cycles(entries)}: {entries[-1].cause}"
    if unit.status != "not_seen" and "not_seen" in unit.statuses:
        yield _last_seen(unit)


def outlook(trend: Trend) -> str:
    """Such as `air_in_oil is 4.1 %, and reaches its limit of 5 in about 24 cycles (17 to 33), around 2027-03-04.`"""
    assert trend.wear
    target, left = trend.target, trend.cycles_to_limit
    value = target.from_wear(trend.wear[1])
    today = f"{target.name} is {in_unit(value, target.unit)}"
    if not left or trend.stalls:
        return f"{today}, and is getting worse." if trend.is_wearing else f"{today}."
    if trend.wear[1] >= target.to_wear(target.limit):
        return f"{against_limit(target, value)}."
    day = trend.day_after(left[1])
    when = f"in about {cycles_in_words(left)}" + (f", around {day}" if day else "")
    return f"{today}, and reaches its limit of {target.limit:g} {when}."


def cycles_in_words(left: tuple[int, int, int]) -> str:
    return f"{left[1]:,} cycle{'s' * (left[1] != 1)} ({left[0]:,} to {left[2]:,})"


def _blamed(unit: Unit) -> str:
    """The parts behind the unit's status, or nothing if only the anomaly score is."""
    if unit.status in NEED_ATTENTION:
        trends = [each for each in unit.trends if each.faults or each.is_near_limit]
    else:
        trends = [each for each in unit.trends if each.status == unit.status]
    targets = [each.target for each in trends if each.target is not ANOMALY_SCORE]
    # A part that wears is why the gear is slow.
    targets = [target for target in targets if target.name in unit.manifest.parts] or targets
    parts = [unit.manifest.advice.get(name) or f"it for {name}" for _, name in unit.class_faults]
    parts += [target.advice or target.name for target in targets]
    return in_prose(dict.fromkeys(parts)) if parts else ""


def _advice_on_unjudged(unit: Unit) -> str:
    if unit.status == "not_seen":
        action = f"{_last_seen(unit)} Find out what happened to its recordings, and do not take it for sound."
    elif unit.status == "incomplete":
        action = "It may have stalled. Look at that log, and check the machine before its next use."
    else:
        action = "Recent cycles are unfamiliar. Check the sensors, then the machine, before its next use."
    if ("warning" in unit.statuses or unit.faults) and (parts := _blamed(unit)):
        return f"{action} Plan to inspect {parts}."
    return action


def _last_seen(unit: Unit) -> str:
    entries = unit.history.entries
    if not (judged := [entry for entry in entries if entry.answer]):
        return "Not seen at all: none of its files could be judged."
    if judged[-1] is entries[-1] and not unit.history.ends_in_copies:
        return "Not seen in some of its last cycles."
    date = judged[-1].date
    return f"Not seen since {f'{date.date()}, in ' if date else ''}cycle {judged[-1].age:g}."


def _cycles(entries: Sequence[Entry]) -> str:
    """Such as `3 cycles, last in cycle 80 (gear-1/0080.csv)`."""
    last = f"cycle {entries[-1].age:g} ({entries[-1].file})"
    return last if len(entries) == 1 else f"{len(entries):,} cycles, last in {last}"


def _too_short(trend: Trend) -> str:
    return f"Its history is too short: a trend needs {FEWEST_CYCLES} cycles, and it has {trend.cycles}."
