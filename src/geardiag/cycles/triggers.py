"""Cutting logs into cycles where a channel crosses a level, and telling logs from cycles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from geardiag.errors import InputError
from geardiag.inference.logs import hold_over_blanks
from geardiag.inference.task import Channel
from geardiag.readers.column import Column, runs
from geardiag.readers.names import listed
from geardiag.readers.recording import Recording
from geardiag.readers.timing import GAP_STEPS
from geardiag.settings.recordings import Trigger

CHATTER = 0.01  # Of the duration: the trigger must be off for longer to fire again.
BLIP, ABORTED = 0.1, 0.5  # Of the usual time for which it is on
SLACK = 0.1  # A recording within this share of the duration is one cycle as it is.
SHORTEST_LOG, SHORTEST_CYCLE = 60.0, 2.0  # Seconds


@dataclass(frozen=True)
class Advice:
    """A trigger that would cut what seem to be logs."""

    trigger: Trigger
    cycles: int  # In the first log
    is_plain: bool  # The cycles come at uneven times, so this is no one motion that repeats.


@dataclass(frozen=True)
class _Firing:
    """A trigger's course through a log."""

    times: np.ndarray
    is_on: np.ndarray
    onsets: np.ndarray  # The rows at which it comes on for about as long as it usually does
    blips: np.ndarray  # And for far less

    @classmethod
    def of(cls, log: Recording, column: Column, sign: str, level: float, duration: float) -> Self:
        times, way = _times(log, column), 1 if sign == ">" else -1
        is_on = _schmitt(way * hold_over_blanks(column.numbers), way * level)
        starts, lengths = runs(is_on)
        starts, lengths = starts[is_on[starts]], lengths[is_on[starts]]
        if not len(starts):
            return cls(times, is_on, starts, starts)
        rests = times[starts[1:]] - times[(starts + lengths)[:-1]]
        firsts = np.flatnonzero(np.append(True, rests > CHATTER * duration))
        spans = np.minimum(np.add.reduceat(lengths, firsts), duration / (np.median(np.diff(times)) or 1))
        is_blip = spans < BLIP * np.quantile(spans, 0.5, weights=spans, method="inverted_cdf")
        return cls(times, is_on, starts[firsts][~is_blip], starts[firsts][is_blip])


def cut(log: Recording, trigger: Trigger) -> tuple[list[Recording], list[str]]:
    """The log's whole cycles, numbered from 1, and notes on any other activity."""
    name, sign, level = trigger.condition
    signals = [column for column in log.table.columns if not log.why_no_signal(column)]
    column = log.table.find(Channel(name, "any unit"))
    if column is None and signals and _times(log, signals[0])[-1] <= (1 + SLACK) * trigger.duration:
        return [log], []
    firing = _Firing.of(log, column or log.require([Channel(name)])[0], sign, level, trigger.duration)
    times, (windows, partial) = firing.times, _windows(firing, trigger, bool(log.reading.hold))
    on = {time: firing.is_on[rows].sum() for time, rows in windows.items()}
    aborted = [time for time in windows if on[time] < ABORTED * np.median([*on.values()])]
    whole = [rows for time, rows in windows.items() if time not in aborted]
    outside = np.ones(len(times), bool)
    for rows in whole:
        outside[rows] = False
    moved = _movements([each for each in signals if len(each) == len(times)], times, outside, trigger.duration)
    short = sorted([*aborted, *times[firing.blips[outside[firing.blips]]]])
    reasons = {
        "the log starts, ends or pauses within the cycle": partial,
        f"{trigger.when} holds for far less than usual": short,
        "the signals move outside any cycle": [
            time for time in moved if all(abs(time - told) > trigger.duration / 2 for told in partial + short)
        ],
    }
    notes = [f"Left out, as {why}: at {listed((f'{t:.1f} s' for t in at), 5)}" for why, at in reasons.items() if at]
    notes += [] if firing.is_on.any() else [f"{trigger.when} never holds"]
    return [replace(log, cycle=str(n), rows=rows, length=len(times)) for n, rows in enumerate(whole, 1)], notes


def _windows(firing: _Firing, trigger: Trigger, is_held: bool) -> tuple[dict[float, slice], list[float]]:
    """By the time of its trigger, the rows of each cycle that the log holds whole; and the times of the others."""
    times, steps = firing.times, np.diff(firing.times)
    step = np.median(steps[steps > 0]) if steps.any() else 1.0
    edges = np.r_[0, 1 + np.flatnonzero((steps > GAP_STEPS * step) & (not is_held)), len(times)]
    windows, partial, free = dict[float, slice](), list[float](), 0
    for onset in firing.onsets:
        if onset < free:  # A later stroke of the same cycle
            continue
        begin, end = edges[np.searchsorted(edges, onset, "right") - 1 :][:2]
        wanted, latest = times[onset] - trigger.lead, times[end - 1] + step - trigger.duration
        free = min(end, np.searchsorted(times, wanted + trigger.duration - step / 2))
        start = min(max(wanted, times[begin]), latest)
        if abs(latest - times[begin]) <= SLACK * trigger.duration:
            windows[times[onset]] = slice(begin, end)
        elif onset > begin and start >= times[begin] and abs(start - wanted) <= CHATTER * trigger.duration + step:
            windows[times[onset]] = slice(*np.searchsorted(times, np.array([0, trigger.duration]) + start - step / 2))
        else:
            partial.append(times[onset])
    strokes = [np.ptp(np.searchsorted(firing.onsets, [rows.start, rows.stop])) for rows in windows.values()]
    if strokes and strokes[0] < min(strokes[1:], default=0) and min(windows) < trigger.duration:
        partial.insert(0, min(windows))  # The log starts between two strokes.
        del windows[partial[0]]
    return windows, partial


def advise(recordings: Sequence[Recording]) -> Advice | None:
    """A trigger, if the first recording is long and has a channel that rests between three or more like bursts."""
    log, found = recordings[0], []
    signals = [] if log.cycle else [column for column in log.table.columns if not log.why_no_signal(column)]
    for column in signals:
        if not log.clocks.of([column])[0].scale or _times(log, column)[-1] < SHORTEST_LOG:
            continue
        values = hold_over_blanks(column.numbers)
        rest, (low, high) = np.median(values[: len(values) // 200 + 1]), np.quantile(values, [0.002, 0.998])
        sign, far = (">", high) if high - rest >= 0.8 * (rest - low) else ("<", low)
        level = float(f"{(rest + far) / 2:.2g}")
        firing = _Firing.of(log, column, sign, level, SHORTEST_LOG / 6)
        onsets = firing.onsets[firing.onsets > 0]
        widths = np.array([firing.is_on[begin:end].sum() for begin, end in pairwise(onsets)])
        is_alike = len(widths) > 1 and np.mean(np.abs(widths / np.median(widths) - 1) < 0.3) > 0.75
        if is_alike and np.diff(firing.times[onsets]).min() >= SHORTEST_CYCLE and high - low > 10 * _noise(values):
            order = (len(onsets), not is_switch(column), firing.times[onsets[0]])
            found.append((order, f"{column.name}{sign}{level:g}", firing.times, onsets))
    if not found:
        return None
    _, when, times, onsets = min(found, key=lambda each: each[0])
    pauses = np.diff(times[onsets])
    before, after = _extent([each for each in signals if len(each) == len(times)], times, onsets)
    duration = float(np.floor(min(pauses.min(), 1.1 * (before + after) + 3)))
    trigger = Trigger(when=when, duration=duration, lead=min(round(before + usual_lead(duration), 1), duration / 2))
    return Advice(trigger, len(onsets), bool(np.ptp(pauses) > 0.2 * pauses.min() and not _line_up(recordings, trigger)))


def _extent(signals: Sequence[Column], times: np.ndarray, onsets: np.ndarray) -> tuple[float, float]:
    """How long before and after an onset the signals move, judged by the longest rest between two."""
    pause = np.argmax(np.diff(onsets))
    begin, end = onsets[pause : pause + 2]
    is_moving = np.zeros(end - begin, bool)
    for values in (hold_over_blanks(column.numbers)[begin:end] for column in signals):
        rest = np.median(values[-len(values) // 2 :])
        is_moving |= np.abs(values - rest) > max(np.ptp(values) / 10, 8 * _noise(values))
    starts, lengths = runs(is_moving)
    longest = np.argmax(lengths * ~is_moving[starts])
    return times[end] - times[begin + starts[longest] + lengths[longest]], times[begin + starts[longest]] - times[begin]


def usual_lead(duration: float) -> float:
    return min(1.0, round(duration / 10, 2))


def is_switch(column: Column) -> bool:
    """Whether a column is a signal of two or three levels, as a command is, and no measurement."""
    values = column.numbers[np.isfinite(column.numbers)]
    if column.unit not in (None, "V") or len(values) < 2:
        return False
    low, high = np.quantile(values, [0.01, 0.99])
    distance = np.abs(values[:, None] - [low, (low + high) / 2, high]).min(axis=1)
    return bool(np.mean(distance <= 0.02 * (high - low) + 5 * _noise(values)) > 0.97)


def _line_up(recordings: Sequence[Recording], trigger: Trigger) -> bool:
    """Whether the trigger fires at the same times in each recording, as in the steps of one long cycle."""
    name, sign, level = trigger.condition
    columns = [(log, column) for log in recordings if (column := log.table.find(Channel(name)))]
    firings = [_Firing.of(log, column, sign, level, SHORTEST_LOG / 6) for log, column in columns]
    fired = [firing.times[firing.onsets] for firing in firings]
    alike = [len(each) == len(fired[0]) and np.abs(each - fired[0]).max() < trigger.duration / 4 for each in fired[1:]]
    return any(alike)


def _times(log: Recording, column: Column) -> np.ndarray:
    """The seconds, or samples, from the log's start to each of the column's rows."""
    if len(column) < 2:
        raise InputError(f"it has {len(column)} sample, which is too short to judge.")
    (clock,) = log.clocks.of([column])
    times = hold_over_blanks(clock.values) * (clock.scale or 1.0)
    if (backwards := np.diff(times) < 0).any():
        raise InputError(f"row {column.rows[1 + np.argmax(backwards)]}: time runs backwards.")
    return times - times[0]


def _noise(values: np.ndarray) -> float:
    return float(np.median(np.abs(np.diff(values))) / 0.954)


def _schmitt(values: np.ndarray, level: float) -> np.ndarray:
    """On once a value is past the level by more than its noise, and off once it is as far back."""
    above, below = values[values > level], values[values <= level]
    if not (len(above) and len(below)):
        return values > level
    up, down = (min(3 * _noise(values), abs(np.median(side) - level) / 2) for side in (above, below))
    return hold_over_blanks(np.select([values > level + up, values <= level - down], [1.0, 0.0], np.nan)) > 0


def _movements(signals: Sequence[Column], times: np.ndarray, outside: np.ndarray, duration: float) -> list[float]:
    """When, outside the cycles, a signal starts to swing through a third of its range."""
    is_moving = np.zeros(len(times), bool)
    for values in (hold_over_blanks(column.numbers) for column in signals if outside.sum() > 1):
        # From where it was a quarter of a cycle before, so that a slow decay at rest is no movement
        before = np.searchsorted(times, times - duration / 4)
        is_far = np.abs(values - values[before]) > max(np.ptp(values) / 3, 10 * _noise(values[outside]))
        is_moving |= is_far & outside & outside[before]
    starts, lengths = runs(is_moving)
    lasts = is_moving[starts] & (times[starts + lengths - 1] - times[starts] > CHATTER * duration)
    at = times[np.repeat(lasts, lengths)]
    return at[np.diff(at, prepend=-np.inf) > duration / 2].tolist()
