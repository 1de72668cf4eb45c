"""What a unit's history says of one of its sizes."""

import math
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np

from geardiag.fleet.forecast import DEVIATIONS_IN_INTERVAL, Forecast, Series
from geardiag.fleet.histories import Entry, History
from geardiag.fleet.repairs import Repair, repairable
from geardiag.fleet.steps import Step, clearest_step, has_risen, scatter_of, strays
from geardiag.inference.manifest import Manifest
from geardiag.inference.task import Target

BY_URGENCY = ("past_limit", "warning", "unfamiliar", "wearing", "undetermined", "too_short", "steady")
WARNED = {"past_limit", "warning"}
WARN_AHEAD = 20  # Cycles
FEWEST_CYCLES = 8
BLIND_AFTER = 3  # Cycles in a row that show nothing of a size
LATEST = 8  # Estimates, among which today's size must lie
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
        self.repairs = [entry.age for entry in entries if any(map(self._is_renewed_by, entry.repairs))]
        self.estimates = np.array([(entry.age, *self._estimate(entry)) for entry in entries]).T
        ages, wear, _ = self.estimates
        current = ages >= max(self.repairs, default=0)
        self._entries = entries[int(current.argmax()) :]
        if self.repairs:
            self.notes.append(f"Only the cycles since its repair before cycle {self.repairs[-1]:g} count.")
        if unseen := int((current & np.isnan(wear)).sum()):
            self.notes.append(f"No size shows in {unseen:,} of its cycles, which count only as use.")
        self._is_blind = bool(np.isnan(wear[current][-BLIND_AFTER:]).all())
        self._series, self._bias = self._gradual(*self.estimates[:, current & ~np.isnan(wear)])

    @cached_property
    def faults(self) -> list[Entry]:
        """The cycles since its last repair in which it was past its limit."""
        return [entry for entry in self._entries if self._answer(entry).get("verdict") == "fault"]

    @cached_property
    def stalls(self) -> list[Entry]:
        """For a travel time, those of them in which the gear did not complete the stroke."""
        return [entry for entry in self.faults if not self._answer(entry).get("completed", True)]

    @cached_property
    def is_wearing(self) -> bool:
        series = self._series
        return self.cycles >= FEWEST_CYCLES and has_risen(series.wear, series.scatter, LEAST_RISE * self._way)

    @cached_property
    def forecast(self) -> Forecast | None:
        """None unless it is wearing."""
        if not self.is_wearing:
            return None
        series = self._series
        if self.manifest.bias_correction.get(self.target.name):
            wear = self.corrected(series.wear)
            series = replace(series, wear=wear, scatter=scatter_of(wear, series.stated))
        return Forecast(series, self.history.entries[-1].age, self._bias)

    def corrected(self, wear: np.ndarray) -> np.ndarray:
        """Estimates of a wearing part, with what the model overlooks added back."""
        bias = self.manifest.bias_correction.get(self.target.name)
        return wear + np.interp(wear, bias[0], bias[1]) if bias and self.is_wearing else wear

    @cached_property
    def wear(self) -> tuple[float, float, float] | None:
        """Today's, between the ends of its 90% interval. None where no cycle shows it, or a stroke does not end."""
        latest = next(filter(None, map(self._answer, reversed(self._entries))), {})
        if not latest.get("completed", True):
            return None
        wear = self._smoothed_wear()
        if latest.get("verdict") == "fault" and not (wear and wear[0] >= self._limit):
            # The smoothing lags, or has taken a sudden failure for a stray estimate.
            wear = tuple(sorted(map(self.target.to_wear, [latest["value"], *latest["interval"]])))
        if wear is None or self.target is ANOMALY_SCORE:
            return wear
        low, middle, high = np.clip(wear, 0, 1).tolist()
        return low, middle, high

    @cached_property
    def cycles_to_limit(self) -> tuple[int, int, int] | None:
        """Between the ends of its 90% interval. None where it has no limit, or shows no wear towards it."""
        if self.is_past_limit:
            return 0, 0, 0
        if self.target.limit is None or self.wear is None:
            return None
        is_past = self.wear[1] >= self._limit
        if not self.forecast:
            return (0, 0, 0) if is_past else None
        low, middle, high = self.forecast.cycles_to(self._limit)
        return (0, 0, math.ceil(high)) if is_past else (math.floor(low), round(middle), math.ceil(high))

    @cached_property
    def is_past_limit(self) -> bool:
        return bool(self.stalls or (self.wear and self.wear[0] >= self._limit))

    @cached_property
    def is_near_limit(self) -> bool:
        return self.cycles_to_limit is not None and self.cycles_to_limit[0] <= self.warn_ahead

    @cached_property
    def status(self) -> str:
        """One of `BY_URGENCY`."""
        applies = {
            "past_limit": self.is_past_limit,
            "warning": self.is_near_limit or bool(self.faults),
            "unfamiliar": self._is_blind,
            "wearing": self.is_wearing,
            "undetermined": any(self._answer(each).get("verdict") == "undetermined" for each in self._entries[-2:]),
            "too_short": self.cycles < FEWEST_CYCLES,
            "steady": True,
        }
        return next(status for status in BY_URGENCY if applies[status])

    @property
    def rank(self) -> tuple[int, float, float]:
        """The lowest is the most urgent."""
        past = self.wear[1] - self._limit if self.wear and self.cycles_to_limit else 0
        return BY_URGENCY.index(self.status), self.cycles_to_limit[1] if self.cycles_to_limit else math.inf, -past

    @property
    def cycles(self) -> int:
        """How many its course rests on."""
        return len(self._series.ages)

    def day_after(self, cycles: float) -> date | None:
        """When it will have run that many more, at its recent pace of use."""
        pace, last = self.history.cycles_a_day, self.history.last_date
        return (last + timedelta(cycles / pace)).date() if pace and last and cycles / pace < LAST_DAY else None

    @property
    def _limit(self) -> float:
        return math.inf if self.target.limit is None else self.target.to_wear(self.target.limit)

    @property
    def _way(self) -> float:
        """The wear from its best to its limit, or else over its span."""
        return 1 if self.target.limit is None else max(self._limit - self.target.to_wear(self.target.best), 0.1)

    def _smoothed_wear(self) -> tuple[float, float, float] | None:
        series = self._series
        if not self.cycles:
            return None
        if not self.forecast:
            middle = float(np.median(series.wear[-LATEST if self.cycles >= FEWEST_CYCLES else -3 :]))
            reach = DEVIATIONS_IN_INTERVAL / 2 * math.hypot(series.scatter[-1], self._bias)
            return middle - reach, middle, middle + reach
        low, middle, high = self.forecast.wear
        latest, is_seen = self.corrected(series.wear[-LATEST:]), series.ages[-1] == self.history.entries[-1].age
        middle = float(np.clip(middle, latest.min(), latest.max() if is_seen else math.inf))
        return min(low, middle), middle, max(high, middle)

    def _is_renewed_by(self, repair: Repair) -> bool:
        """A repair that names parts renews those, and what follows from them all, such as a travel time."""
        return repair.covers(self.target.name) or self.target.name not in repairable(self.manifest.targets)

    def _answer(self, entry: Entry) -> dict[str, Any]:
        return entry.targets.get(self.target.name, {})

    def _estimate(self, entry: Entry) -> tuple[float, float]:
        """The wear that a cycle shows and its deviation, or NaN where it shows nothing."""
        target, answer = self.target, self._answer(entry)
        if target is ANOMALY_SCORE and entry.answer:
            return target.to_wear(entry.answer["anomaly_score"]), 0.1
        if not answer or not answer.get("completed", True) or self._is_hidden(entry):
            return math.nan, math.nan
        low, high = map(target.to_wear, answer["interval"])
        return target.to_wear(answer["value"]), max(abs(high - low) / DEVIATIONS_IN_INTERVAL, 1e-4)

    def _is_hidden(self, entry: Entry) -> bool:
        """Whether another part's gross fault leaves no trace of this size."""
        return self._answer(entry).get("verdict") == "undetermined" and any(
            other.to_wear(entry.targets[other.name]["value"]) > other.to_wear(other.hides_others_beyond)
            for other in self.manifest.targets
            if other.hides_others_beyond is not None and other != self.target
        )

    def _gradual(self, ages: np.ndarray, wear: np.ndarray, deviations: np.ndarray) -> tuple[Series, float]:
        """The estimates without strays and steps, and the deviation of the error that they share."""
        scatter = scatter_of(wear, deviations)
        kept = ~strays(wear, scatter)
        if len(kept) and not kept[-1] and wear[-1] - wear[-2] > 2 * LEAST_STEP * self._way:
            size = f"{self.target.from_wear(wear[-1]):.3g} {self.target.unit or ''}".strip()
            self.notes.append(f"Its last estimate, {size}, is far worse than those before.")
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
