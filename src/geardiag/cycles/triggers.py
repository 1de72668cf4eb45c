"""Cutting logs into cycles where a channel crosses a level, and telling logs from cycles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from geardiag.errors import InputError
from geardiag.inference.task import Channel
from geardiag.readers.column import Column, runs
from geardiag.readers.names import listed
from geardiag.readers.recording import GAP_STEPS, Recording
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


def cut(log: Recording, trigger: Trigger) -> tuple[list[Recording], list[str]]:
    """The log's whole cycles, numbered from 1, and notes on any other activity."""
    name, sign, level = trigger.condition
    if log.table.find(Channel(name, "any")) is None:
        if np.ptp(_times(log, max(log.table.columns, key=len))) <= (1 + SLACK) * trigger.duration:
            return [log], []
        log.require([Channel(name)])
    (column,) = log.require([Channel(name, "any")])
    times, way = _times(log, column), 1 if sign == ">" else -1
    is_on = _is_on(way * _held(column.numbers), way * level)
    onsets, blips = _onsets(is_on, times, trigger.duration)
    step = np.median(np.diff(times))
    longest_step = max(GAP_STEPS * step, 0 if log.reading.hold is None else np.inf)
    edges = np.r_[0, 1 + np.flatnonzero(np.diff(times) > longest_step), len(times)]
    windows, partial, free = dict[float, slice](), [], -np.inf
    for onset in onsets:
        if times[onset] < free:  # A later stroke of the same cycle
            continue
        begin, end = edges[np.searchsorted(edges, onset, "right") - 1 :][:2]
        free, room = times[onset] + trigger.duration - trigger.lead - step / 2, times[end - 1] - times[begin] + step
        wanted = times[onset] - trigger.lead
        start = np.clip(wanted, times[begin], max(times[begin], times[end - 1] + step - trigger.duration))
        if abs(room / trigger.duration - 1) <= SLACK:
            windows[times[onset]] = slice(begin, end)
        elif onset > begin and room > trigger.duration and abs(start - wanted) <= CHATTER * trigger.duration + step:
            windows[times[onset]] = slice(*np.searchsorted(times, np.array([0, trigger.duration]) + start - step / 2))
        else:
            partial.append(times[onset])
            free = free if onset > begin else -np.inf
    usual = np.median([is_on[rows].sum() for rows in windows.values()] or 0)
    aborted = [time for time, rows in windows.items() if is_on[rows].sum() < ABORTED * usual]
    whole = [rows for time, rows in windows.items() if time not in aborted]
    outside = np.ones(len(times), bool)
    for rows in whole:
        outside[rows] = False
    told = np.array([*partial, *aborted, -np.inf])
    blips = [blip for blip in blips if outside[blip]]
    moved = [time for time in _activity(log, times, outside, trigger) if np.abs(told - time).min() > trigger.duration]
    reasons = {
        "the log starts, ends or pauses within the cycle": partial,
        f"{trigger.when} holds for far less than usual": sorted([*aborted, *times[blips]]),
        "the signals move outside any cycle": moved,
    }
    notes = [f"Left out, as {why}: at {listed((f'{t:.1f} s' for t in at), 5)}" for why, at in reasons.items() if at]
    notes += [] if is_on.any() else [f"{trigger.when} never holds"]
    return [replace(log, cycle=str(n), rows=rows, length=len(times)) for n, rows in enumerate(whole, 1)], notes


def advise(recordings: Sequence[Recording]) -> Advice | None:
    """A trigger, if the first recording is long and has a channel that rests between three or more like bursts."""
    log, found = recordings[0], []
    for column in [] if log.cycle else log.table.columns:
        if column in log.clocks.columns or column.cells.ndim > 1 or not np.isfinite(column.numbers).any():
            continue
        times, values = _times(log, column), _held(column.numbers)
        if not log.clocks.of([column])[0].scale or times[-1] < SHORTEST_LOG:
            continue
        rest, (low, high) = np.median(values[: len(values) // 200 + 1]), np.quantile(values, [0.002, 0.998])
        way = 1 if high - rest >= 0.8 * (rest - low) else -1
        level = float(f"{(rest + (high if way > 0 else low)) / 2:.2g}")
        is_on = _is_on(way * values, way * level)
        onsets = [onset for onset in _onsets(is_on, times, SHORTEST_LOG / 6)[0] if onset]
        widths = np.array([is_on[begin:end].sum() for begin, end in pairwise(onsets)])
        pauses = np.diff(times[onsets])
        is_alike = len(widths) > 1 and np.mean(np.abs(widths / np.median(widths) - 1) < 0.3) > 0.75
        if is_alike and pauses.min() >= SHORTEST_CYCLE and high - low > 10 * _noise(values):
            duration = float(np.floor(pauses.min()))
            when = f"{column.name}{'>' if way > 0 else '<'}{level:g}"
            trigger = Trigger(when=when, duration=duration, lead=usual_lead(duration))
            advice = Advice(trigger, len(onsets), bool(np.ptp(pauses) > 0.2 * pauses.min()))
            found.append((len(onsets), not is_switch(column), times[onsets[0]], advice))
    if not found:
        return None
    advice = min(found, key=lambda each: each[:3])[3]
    return replace(advice, is_plain=advice.is_plain and not _line_up(recordings, advice.trigger))


def usual_lead(duration: float) -> float:
    return min(1.0, round(duration / 10, 2))


def is_switch(column: Column) -> bool:
    """Whether a column is a signal of two or three levels, as a command is, and no measurement."""
    values = column.numbers[np.isfinite(column.numbers)]
    if column.unit not in (None, "V") or not len(values):
        return False
    low, high = np.quantile(values, [0.01, 0.99])
    distance = np.abs(values[:, None] - [low, (low + high) / 2, high]).min(axis=1)
    return bool(np.mean(distance <= 0.02 * (high - low) + 5 * _noise(values)) > 0.97)


def _line_up(recordings: Sequence[Recording], trigger: Trigger) -> bool:
    """Whether the trigger fires at the same times in each recording, as in the steps of one long cycle."""
    name, sign, level = trigger.condition
    way, fired = 1 if sign == ">" else -1, []
    for log in recordings:
        if (column := log.table.find(Channel(name))) is not None:
            times = _times(log, column)
            fired.append(times[_onsets(_is_on(way * _held(column.numbers), way * level), times, SHORTEST_LOG / 6)[0]])
    alike = [len(each) == len(fired[0]) and np.abs(each - fired[0]).max() < trigger.duration / 4 for each in fired[1:]]
    return any(alike)


def _times(log: Recording, column: Column) -> np.ndarray:
    """The seconds, or samples, from the log's start to each of the column's rows."""
    (clock,) = log.clocks.of([column])
    times = _held(clock.values) * (clock.scale or 1.0)
    if (backwards := np.diff(times) < 0).any():
        raise InputError(f"row {column.rows[1 + np.argmax(backwards)]}: time runs backwards.")
    return times - times[0]


def _held(values: np.ndarray) -> np.ndarray:
    """The values with each blank filled by the one before."""
    is_known = np.isfinite(values)
    return values[np.maximum.accumulate(np.where(is_known, np.arange(len(values)), np.argmax(is_known)))]


def _noise(values: np.ndarray) -> float:
    return float(np.median(np.abs(np.diff(values))) / 0.954)


def _is_on(values: np.ndarray, level: float) -> np.ndarray:
    """A Schmitt trigger: on once a value is past the level by more than its noise, and off once it is as far back."""
    above, below = values[values > level], values[values <= level]
    if not (len(above) and len(below)):
        return values > level
    up, down = (min(3 * _noise(values), abs(np.median(side) - level) / 2) for side in (above, below))
    return _held(np.select([values > level + up, values <= level - down], [1.0, 0.0], np.nan)) > 0


def _onsets(is_on: np.ndarray, times: np.ndarray, duration: float) -> tuple[list[int], list[int]]:
    """The rows at which the trigger comes on: for about as long as it usually does, and for a mere blip."""
    starts, lengths = (each[is_on[runs(is_on)[0]]] for each in runs(is_on))
    if not len(starts):
        return [], []
    step = np.median(np.diff(times))
    firsts = np.flatnonzero(np.append(True, times[starts[1:]] - times[(starts + lengths)[:-1]] > CHATTER * duration))
    spans = np.minimum(np.add.reduceat(lengths, firsts), duration / (step or 1))
    is_blip = spans < BLIP * np.quantile(spans, 0.5, weights=spans, method="inverted_cdf")
    return starts[firsts][~is_blip].tolist(), starts[firsts][is_blip].tolist()


def _activity(log: Recording, times: np.ndarray, outside: np.ndarray, trigger: Trigger) -> list[float]:
    """When a signal outside the cycles starts to lie far from its rest."""
    is_active = np.zeros(len(times), bool)
    for column in log.table.columns if outside.any() else ():
        if len(column) == len(times) and column not in log.clocks.columns and not column.is_text:
            values = _held(column.numbers)
            far = np.abs(values - np.median(values[outside])) > max(np.ptp(values) / 3, 8 * _noise(values))
            is_active |= far & outside & (np.abs(np.diff(values, prepend=values[0])) > 0)
    at = times[is_active]
    return at[np.diff(at, prepend=-np.inf) > trigger.duration / 2].tolist()
