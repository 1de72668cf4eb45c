"""What each unit's whole history says of it, and which units are the most urgent.

A unit is steady only if its recent cycles were judged and were sound, and no fault is left unexplained.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from geardiag.fleet import trends as sizes
from geardiag.fleet.histories import Entry, History
from geardiag.fleet.trends import ANOMALY_SCORE, WARN_AHEAD, Trend
from geardiag.inference.manifest import Manifest
from geardiag.inference.task import Target
from geardiag.readers.names import natural_order

# The statuses of a level are equally urgent. What was not judged may be anything, so it outranks a forecast.
LEVELS = (
    ("stalled",),
    ("past_limit", "fault"),
    ("incomplete", "unfamiliar", "not_seen"),
    ("earlier_fault",),
    ("warning",),
    ("wearing",),
    ("undetermined",),
    ("too_short",),
    ("steady",),
)
BY_URGENCY = tuple(status for level in LEVELS for status in level)
NEED_ATTENTION = BY_URGENCY[: BY_URGENCY.index("warning") + 1]
UNJUDGED = {"incomplete": "incomplete", "unfamiliar": "unfamiliar", "refused": "not_seen"}  # By an entry's status
# So many unjudged cycles among so many last ones call for attention. At 2% by chance, that is 4% of the time.
TOO_MANY_UNJUDGED = ((1, 2), (2, 5), (3, 12))
RECENT = TOO_MANY_UNJUDGED[-1][1]
CURRENT = 2  # A fault among so many last answers is today's.


@dataclass(frozen=True)
class Unit:
    history: History
    manifest: Manifest
    trends: Sequence[Trend]  # The most urgent first

    @classmethod
    def of(cls, history: History, manifest: Manifest, warn_ahead: float = WARN_AHEAD) -> Self:
        followed = [target for target in manifest.targets if not target.is_class] or [ANOMALY_SCORE]
        trends = [Trend(history, target, manifest, warn_ahead) for target in followed]
        return cls(history, manifest, sorted(trends, key=lambda trend: trend.rank))

    @property
    def status(self) -> str:
        """One of `BY_URGENCY`."""
        return self.statuses[0]

    @cached_property
    def statuses(self) -> list[str]:
        """All that apply, the most urgent first."""
        found = {"steady"} | {UNJUDGED[entry.status] for entry in self.unjudged}
        if self.stalls:
            found.add("stalled")
        if self.faults:
            answered = [entry for entry in self.history.entries if entry.targets]
            found.add("fault" if self.faults[-1].age >= answered[-CURRENT:][0].age else "earlier_fault")
        for trend in self.trends:
            if trend.is_near_limit:
                found.add("warning")
            if trend.status != "warning" and not (trend.status == "unfamiliar" and self.unjudged):
                found.add(trend.status)
        if self.history.ends_in_copies and "too_short" not in found:
            found.add("not_seen")
        return [status for status in BY_URGENCY if status in found]

    @cached_property
    def stalls(self) -> list[Entry]:
        return _in_order(entry for trend in self.trends for entry in trend.stalls)

    @cached_property
    def faults(self) -> list[Entry]:
        """The cycles with a fault that no repair has explained since."""
        sized = [entry for trend in self.trends for entry in trend.faults]
        return _in_order([*sized, *(entry for entries in self.class_faults.values() for entry in entries)])

    @cached_property
    def class_faults(self) -> dict[tuple[Target, str], list[Entry]]:
        """Those that name a class of fault, by its target and its name."""
        classes = [target for target in self.manifest.targets if target.healthy_class and not target.parts]
        found: dict[tuple[Target, str], list[Entry]] = {}
        for entry in self.history.entries:
            for repair in entry.repairs:
                found = {(t, name): each for (t, name), each in found.items() if not repair.covers(t.name, name)}
            for target in classes if entry.targets else ():
                if (name := entry.targets[target.name]["value"]) != target.healthy_class:
                    found.setdefault((target, name), []).append(entry)
        return found

    @cached_property
    def unjudged(self) -> list[Entry]:
        """The recent cycles that got no answer, unless they are so few and so old that chance explains them."""
        entries = self.history.entries
        entries = entries[max((n for n, entry in enumerate(entries) if entry.repairs), default=0) :]
        found: list[Entry] = []
        for count, among in TOO_MANY_UNJUDGED:
            if len(recent := [entry for entry in entries[-among:] if entry.status in UNJUDGED]) >= count:
                found = recent
        # A stall is no chance event, however many sound cycles follow it in the same log.
        in_last_log = [entry for entry in entries if entry.file == entries[-1].file]
        return _in_order(
            [*found, *(each for each in [*entries[-RECENT:], *in_last_log] if each.status == "incomplete")]
        )

    @property
    def rank(self) -> tuple:
        """The lowest is the most urgent. Of two units with the same gravest status, the one with more wrong leads."""
        lacks_level = [set(level).isdisjoint(self.statuses) for level in LEVELS[: LEVELS.index(("warning",)) + 1]]
        unsound = sum(entry.status in ("fault", *UNJUDGED) for entry in self.history.entries[-RECENT:])
        by_sizes = self.trends[0].rank
        return lacks_level, -unsound if self.status in NEED_ATTENTION[:-1] else 0, by_sizes

    def status_of(self, trend: Trend) -> str:
        """The size's own status, but none is calmer than the unit's latest cycles allow."""
        statuses = [trend.status]
        if self.class_faults:
            statuses.append("warning")
        if self.unjudged or self.stalls or "not_seen" in self.statuses:
            statuses.append("unfamiliar")
        return min(statuses, key=sizes.BY_URGENCY.index)


def follow(histories: Iterable[History], manifest: Manifest, warn_ahead: float = WARN_AHEAD) -> list[Unit]:
    """The units, with the most urgent first."""
    units = [Unit.of(history, manifest, warn_ahead) for history in histories]
    return sorted(units, key=lambda unit: (unit.rank, natural_order(unit.history.unit)))


def _in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Each once, from the earliest."""
    by_age = {entry.age: entry for entry in entries}
    return [by_age[age] for age in sorted(by_age)]
