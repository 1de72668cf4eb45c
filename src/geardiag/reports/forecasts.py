"""A unit's trends, in words."""

from collections.abc import Sequence

from geardiag.fleet.trends import ANOMALY_SCORE, FEWEST_CYCLES, WARNED, Trend
from geardiag.reports.answers import against_limit
from geardiag.reports.wording import in_prose, in_unit


def unit_as_text(trends: Sequence[Trend]) -> str:
    """The unit's status and what to do, then a line for each fact."""
    lead = f"{trends[0].history.unit}: {trends[0].status.replace('_', ' ').upper()}. {advice(trends)}"
    return "\n  ".join([lead.rstrip(), *facts(trends)])


def advice(trends: Sequence[Trend]) -> str:
    """What a maintainer should make of a unit's trends, of which the first is the most urgent."""
    first = trends[0]
    if first.status == "steady":
        return f"No wear shows in {min(each.cycles for each in trends):,} cycles."
    if first.status == "too_short":
        return f"Its history is too short: a trend needs {FEWEST_CYCLES} cycles, and it has {first.cycles}."
    if first.status == "unfamiliar":
        return "Its latest cycles are unfamiliar, so they tell no sizes. Check the sensors, then the machine."
    if first.target is ANOMALY_SCORE:
        if first.history.entries[-1].answer["status"] == "fault":
            return "Its last cycle shows a fault. Diagnose that cycle for the cause."
        return "It departs from the cycles that the model learned from."
    alike = [each.target for each in trends if each.status == first.status or each.status in WARNED]
    # A part that wears is why the gear is slow.
    blamed = [target for target in alike if target.name in first.manifest.parts] or alike
    verb = {"past_limit": "Inspect", "warning": "Plan to inspect", "wearing": "Watch"}[first.status]
    return f"{verb} {in_prose([target.advice or target.name for target in blamed])}."


def facts(trends: Sequence[Trend]) -> list[str]:
    """A sentence for each size that is not steady, then the notes. One that all sizes share stands once."""
    shared = [note for note in trends[0].notes if all(note in each.notes for each in trends)]
    sentences = [outlook(each) for each in trends if each.wear and (each.is_wearing or each.status in WARNED)]
    own = [f"{each.target.name}: {note}" for each in trends for note in each.notes if note not in shared]
    return [*sentences, *own, *shared, *trends[0].history.notes]


def outlook(trend: Trend) -> str:
    """Such as `air_in_oil is 4.1 %, and reaches its limit of 5 in about 24 cycles (17 to 33), around 2027-03-04.`"""
    assert trend.wear
    target, left = trend.target, trend.cycles_to_limit
    value = target.from_wear(trend.wear[1])
    today = f"{target.name} is {in_unit(value, target.unit)}"
    if not left:
        return f"{today}, and is getting worse." if trend.is_wearing else f"{today}, but its last cycle shows a fault."
    if trend.wear[1] >= target.to_wear(target.limit):
        return f"{against_limit(target, value)}."
    day = trend.day_after(left[1])
    when = f"in about {cycles_in_words(left)}" + (f", around {day}" if day else "")
    return f"{today}, and reaches its limit of {target.limit:g} {when}."


def cycles_in_words(left: tuple[int, int, int]) -> str:
    return f"{left[1]:,} cycle{'s' * (left[1] != 1)} ({left[0]:,} to {left[2]:,})"
