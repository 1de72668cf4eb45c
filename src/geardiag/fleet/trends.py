"""What each unit's history says of each of its sizes, and which units are the most urgent."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np

from geardiag.fleet.forecast import DEVIATIONS_IN_INTERVAL, Forecast, Series
from geardiag.fleet.histories import Entry, History
from geardiag.fleet.steps import Step, clearest_step, has_risen, scatter_of, strays
from geardiag.inference.manifest import Manifest
from geardiag.inference.task import Target
from geardiag.readers.names import key, natural_order

BY_URGENCY = ("past_limit", "warning", "unfamiliar", "wearing", "too_short", "steady")
WARNED = {"past_limit", "warning"}
NEED_ATTENTION = WARNED | {"unfamiliar"}
WARN_AHEAD = 20  # Cycles
FEWEST_CYCLES = 8
BLIND_AFTER = 3  # Cycles in a row that show nothing of a size
LEAST_STEP, LEAST_RISE = 0.15, 0.05  # Of the way from a size's best to its limit
LEAST_BIAS = 0.5  # Of the deviation that the model's interval implies
LAST_DAY = 100 * 365  # From now. No later date is given.


class AnomalyScore(Target):
    """What is followed where a model has no numbers. It scatters in proportion, so its wear is its logarithm."""

    def to_wear(self, value: Any) -> Any:
        return np.log(np.maximum(value, 0.01))

    def from_wear(self, wear: Any) -> Any:
        return np.exp(np.minimum(wear, 50))


ANOMALY_SCORE = AnomalyScore("anomaly_score", best=1 / math.e, limit=1.0)


@dataclass
class Trend:
    """One size of one unit."""

    history: History
    target: Target
    manifest: Manifest
    warn_ahead: float = WARN_AHEAD
    notes: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        entries = self.history.entries
        self.repairs = [entry.age for entry in entries if self._is_renewed_by(entry.repair)]
        self.estimates = np.array([(entry.age, *self._estimate(entry)) for entry in entries]).T
        ages, wear, _ = self.estimates
        current = ages >= max(self.repairs, default=0)
        if self.repairs:
            self.notes.append(f"Only the cycles since its repair before cycle {self.repairs[-1]:g} count.")
        if unseen := int((current & np.isnan(wear)).sum()):
            self.notes.append(f"Left out, as unfamiliar or hidden by another fault: {unseen} of its cycles.")
        self.is_blind = bool(np.isnan(wear[current][-BLIND_AFTER:]).all())
        self._series, self._bias = self._gradual(*self.estimates[:, current & ~np.isnan(wear)])

    @cached_property
    def forecast(self) -> Forecast | None:
        """None where the history is too short."""
        if self.cycles < FEWEST_CYCLES:
            return None
        series = self._series
        if self.is_wearing and (shortfalls := self.manifest.shortfalls.get(self.target.name)):
            wear = series.wear + np.interp(series.wear, shortfalls[0], shortfalls[1])
            series = replace(series, wear=wear, scatter=scatter_of(wear, series.stated))
        return Forecast(series, self.history.entries[-1].age, self._bias)

    @cached_property
    def wear(self) -> tuple[float, float, float] | None:
        """Today's, between the ends of its 90% interval. None where no cycle shows it."""
        if self.forecast or not self.cycles:
            return self.forecast.wear if self.forecast else None
        middle = float(np.median(self._series.wear[-3:]))
        reach = DEVIATIONS_IN_INTERVAL / 2 * math.hypot(self._series.scatter[-1], self._bias)
        return middle - reach, middle, middle + reach

    @cached_property
    def is_wearing(self) -> bool:
        return self.cycles >= FEWEST_CYCLES and has_risen(
            self._series.wear, self._series.scatter, LEAST_RISE * self._way
        )

    @cached_property
    def cycles_to_limit(self) -> tuple[int, int, int] | None:
        """Between the ends of its 90% interval. None where it has no limit, or shows no wear towards it."""
        if self.target.limit is None or self.wear is None:
            return None
        limit = self.target.to_wear(self.target.limit)
        if not (self.forecast and self.is_wearing):
            return (0, 0, 0) if self.wear[1] >= limit else None
        low, middle, high = self.forecast.cycles_to(limit)
        return (0, 0, math.ceil(high)) if self.wear[1] >= limit else (math.floor(low), round(middle), math.ceil(high))

    @property
    def status(self) -> str:
        """One of `BY_URGENCY`."""
        left = self.cycles_to_limit
        if left and self.wear and self.wear[0] >= self.target.to_wear(self.target.limit):
            return "past_limit"
        if (left and left[0] <= self.warn_ahead) or self._last_is_a_fault:
            return "warning"
        if self.is_blind:
            return "unfamiliar"
        return "wearing" if self.is_wearing else "steady" if self.forecast else "too_short"

    @property
    def rank(self) -> tuple[int, float, float]:
        """The lowest is the most urgent."""
        past = self.wear[1] - self.target.to_wear(self.target.limit) if self.wear and self.cycles_to_limit else 0
        return BY_URGENCY.index(self.status), self.cycles_to_limit[1] if self.cycles_to_limit else math.inf, -past

    def day_after(self, cycles: float) -> date | None:
        """When it will have run that many more, at its recent pace of use."""
        pace, last = self.history.cycles_a_day, self.history.entries[-1].date
        return (last + timedelta(cycles / pace)).date() if pace and last and cycles / pace < LAST_DAY else None

    def to_json(self) -> dict[str, Any]:
        """As `geardiag trend --json` prints it."""
        sizes = [float(f"{self.target.from_wear(each):.5g}") for each in self.wear or ()]
        left, last = self.cycles_to_limit, self.history.entries[-1]
        days = [day and day.isoformat() for day in map(self.day_after, left or ())]
        short = [f"Its history is too short: a trend needs {FEWEST_CYCLES} cycles, and it has {self.cycles}."]
        return {
            "unit": self.history.unit,
            "target": self.target.name,
            "status": self.status,
            "value": sizes[1] if sizes else None,
            "value_interval": sorted(sizes[::2]) or None,
            "value_unit": self.target.unit,
            "limit": self.target.limit,
            "cycles_to_limit": left and left[1],
            "interval": left and list(left[::2]),
            "date_of_limit": days[1] if days else None,
            "date_interval": days[::2] if any(days) else None,
            "cycles": self.cycles,
            "last_date": last.date and last.date.date().isoformat(),
            "last_status": last.answer["status"],
            "notes": [*short * (not self.forecast), *self.notes, *self.history.notes],
        }

    @property
    def cycles(self) -> int:
        """How many its course rests on."""
        return len(self._series.ages)

    @property
    def _way(self) -> float:
        """The wear from its best to its limit, or else over its span."""
        target = self.target
        return 1 if target.limit is None else max(target.to_wear(target.limit) - target.to_wear(target.best), 0.1)

    @property
    def _last_is_a_fault(self) -> bool:
        answer = self.history.entries[-1].answer
        if self.target is ANOMALY_SCORE:
            return answer["status"] == "fault"
        return not answer["unfamiliar"] and answer["targets"][self.target.name].get("verdict") == "fault"

    def _is_renewed_by(self, repair: str) -> bool:
        """A repair that names parts renews those and the travel times. Any other renews all."""
        parts = self.manifest.parts or {target.name for target in self.manifest.targets}
        named = {name for name in parts if key(name) in key(repair)}
        return bool(repair) and (not named or self.target.name in named or self.target.name not in parts)

    def _estimate(self, entry: Entry) -> tuple[float, float]:
        """The wear that a cycle shows and its deviation, or NaN where it shows nothing."""
        target, answers = self.target, entry.answer["targets"]
        if target is ANOMALY_SCORE:
            return target.to_wear(entry.answer["anomaly_score"]), 0.1
        gross = any(
            other.to_wear(answers[other.name]["value"]) > other.to_wear(other.hides_others_beyond)
            for other in self.manifest.targets
            if other.hides_others_beyond is not None and other != target
        )
        if entry.answer["unfamiliar"] or (gross and answers[target.name].get("verdict") == "undetermined"):
            return math.nan, math.nan
        low, high = map(target.to_wear, answers[target.name]["interval"])
        return target.to_wear(answers[target.name]["value"]), max(abs(high - low) / DEVIATIONS_IN_INTERVAL, 1e-4)

    def _gradual(self, ages: np.ndarray, wear: np.ndarray, deviations: np.ndarray) -> tuple[Series, float]:
        """The estimates without strays and steps, and the deviation of the error that they share."""
        scatter = scatter_of(wear, deviations)
        kept = ~strays(wear, scatter)
        if len(kept) and not kept[-1] and wear[-1] - wear[-2] > 2 * LEAST_STEP * self._way:
            size = f"{self.target.from_wear(wear[-1]):.3g} {self.target.unit or ''}".strip()
            self.notes.append(f"Its last estimate, {size}, is far worse than those before. Another cycle will tell.")
        series = Series(ages[kept], wear[kept], scatter[kept], deviations[kept])
        for _ in range(len(ages) // 2):
            if not (step := clearest_step(series.ages, series.wear, series.scatter, LEAST_STEP * self._way)):
                break
            series = self._past(step, series)
        if self.target is ANOMALY_SCORE or not len(ages):
            return series, 0
        stated, own = np.median(deviations[-5:]), np.median(scatter[-5:])
        return series, math.sqrt(max(stated**2 - own**2, (LEAST_BIAS * stated) ** 2))

    def _past(self, step: Step, series: Series) -> Series:
        """A step for the better is taken for a repair. After one for the worse, wear goes on from the new level."""
        age = series.ages[step.position]
        if step.size > 0:
            self.notes.append(f"It got suddenly worse at cycle {age:g}.")
            return replace(series, wear=series.wear + step.size * (series.ages < age))
        self.notes.append(f"It got suddenly better at cycle {age:g}, as after a repair, so only later cycles count.")
        return Series(*(each[step.position :] for each in vars(series).values()))


def follow(histories: Iterable[History], manifest: Manifest, warn_ahead: float = WARN_AHEAD) -> list[list[Trend]]:
    """Each unit's trends. The most urgent unit comes first, and so does its most urgent trend."""
    followed = [target for target in manifest.targets if not target.is_class] or [ANOMALY_SCORE]
    units = [
        sorted((Trend(history, target, manifest, warn_ahead) for target in followed), key=lambda trend: trend.rank)
        for history in histories
    ]
    return sorted(units, key=lambda trends: (trends[0].rank, natural_order(trends[0].history.unit)))
