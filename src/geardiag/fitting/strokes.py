"""Find the strokes in a recording and guess its commands, well enough for the fit to start from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from geardiag.fitting.recordings import EXTENDING, POSITION, RETRACTING, SUPPLY, Recording
from geardiag.plant.commands import COMMAND_TIMES, EXTENSION, LEAD, RELEASE, RETRACTION, STROKES, Stroke, strokes_of
from geardiag.plant.quantities import NEVER

FED = {RETRACTION: RETRACTING, EXTENSION: EXTENDING}
DRAINED = {RETRACTION: EXTENDING, EXTENSION: RETRACTING}
# As shares of the supply's pressure at rest. A gear held against a stop has one chamber high and the other low.
HIGH, LOW = 0.9, 0.2
NO_FLOW = 0.05  # The most by which a chamber that takes no oil reads below the supply
SHORTEST_HOLD = 0.15  # s
SHORTEST_TRAVEL = 0.3  # s
LEAST_NEUTRAL = 0.15  # s before the next command, for a fall in pressure to be a command of its own
LEAST_TRAVEL_TO_NOISE = 10


@dataclass(frozen=True)
class Travel:
    """One stroke of a recording. Times are in seconds."""

    stroke: Stroke
    departure: float
    arrival: float
    command: float | None = None  # Where a command channel gives it
    neutral: float | None = None

    @property
    def seconds(self) -> float:
        return self.arrival - self.departure


def find_travels(recording: Recording) -> list[Travel]:
    """The recording's strokes in order, by its displacement, or else by its pressures."""
    moves = [replace(each, stroke=_driven(recording, each)) for each in _by_displacement(recording)]
    return _with_commands(recording, moves or _by_pressures(recording))


def listed_travels(recording: Recording, listed: Mapping[str, float], seconds: Mapping[Stroke, float]) -> list[Travel]:
    """The strokes of a gear's file, each as long as the gear as drawn takes."""
    travels = []
    for stroke in strokes_of(listed):
        start = listed[stroke.start]
        travels.append(Travel(stroke, start, start + min(seconds[stroke], recording.duration / 3), start))
    return _with_commands(recording, travels)


def guess_commands(
    recording: Recording, travels: list[Travel], delays: Mapping[Stroke, float], listed: Mapping[str, float]
) -> dict[str, float]:
    """The lever's times for this recording, if the gear departs that long after each command.

    What the signals do not show is as the gear's file has `listed` it.
    """
    times = dict.fromkeys(COMMAND_TIMES, NEVER) | {LEAD: 0.0}
    starts = [each.command or max(each.departure - delays.get(each.stroke, 0), 1e-3) for each in travels]
    is_listed = strokes_of(listed) == [travel.stroke for travel in travels]
    for travel, start, end in zip(travels, starts, [*starts[1:], recording.duration], strict=True):
        stroke, neutral = travel.stroke, travel.neutral
        if not neutral and is_listed and listed[stroke.stop] < NEVER:
            neutral = min(listed[stroke.stop] + start - listed[stroke.start], end - LEAST_NEUTRAL)
        elif not (travel.command or is_listed):
            neutral = _let_go(recording, FED[stroke], travel.arrival, end)
        times |= {stroke.start: start, stroke.stop: neutral or NEVER}
    return times | (
        {name: listed[name] for name in (LEAD, RELEASE)} if is_listed else _lead(recording, travels[0], starts[0])
    )


def _lead(recording: Recording, first: Travel, start: float) -> dict[str, float]:
    """The command before the recording that put the gear where it is, if its pressure or its place shows one."""
    samples = max(1, int(min(start, SHORTEST_HOLD) * recording.rate))
    holding = _shares(recording)[DRAINED[first.stroke], :samples].mean()
    if first.stroke is RETRACTION and holding <= LOW:
        return {}
    release = _let_go(recording, DRAINED[first.stroke], 0, start) if holding > HIGH else -1.0
    return {LEAD: float(np.ceil(2 * first.seconds + 5)), RELEASE: release or NEVER}


def _driven(recording: Recording, travel: Travel) -> Stroke:
    """The stroke whose side holds the gear once it has arrived, if one clearly does. A sensor may read either way."""
    after = _shares(recording)[
        :, min(round((travel.arrival + travel.seconds / 8) * recording.rate), len(recording.times) - 1)
    ]
    holding = [stroke for stroke in STROKES if after[FED[stroke]] - after[DRAINED[stroke]] > 0.5]
    return holding[0] if holding else travel.stroke


def _shares(recording: Recording) -> np.ndarray:
    """The signals between the return line's pressure, at 0, and the supply's at rest, at 1."""
    supply, tank = (
        np.quantile(recording.by_role[SUPPLY], 0.9),
        np.quantile(recording.by_role[EXTENDING:].min(axis=0), 0.05),
    )
    return (recording.by_role - tank) / max(supply - tank, 1e-9)


def _runs(mask: np.ndarray, shortest: float) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return [(start, stop) for start, stop in edges.tolist() if stop - start >= shortest]


def _by_pressures(recording: Recording) -> list[Travel]:
    """A stroke ends where the gear is held against its stop, and starts where the fed chamber rose."""
    if None in recording.roles[EXTENDING:]:
        return []
    shares, rate = _shares(recording), recording.rate
    holds = sorted(
        (start, stop, stroke)
        for stroke in STROKES
        for start, stop in _runs((shares[FED[stroke]] > HIGH) & (shares[DRAINED[stroke]] < LOW), SHORTEST_HOLD * rate)
    )
    travels: list[Travel] = []
    released = 0  # Where the hold before this one ended
    for held, stop, stroke in holds:
        arrival = _recharging_from(shares, stroke, held)
        departure = _fed_from(shares[FED[stroke], :arrival], round(2 * SHORTEST_TRAVEL * rate))
        if travels and travels[-1].stroke is stroke:
            is_firm = np.median((shares[SUPPLY] - shares[FED[stroke]])[held:stop]) < NO_FLOW
            if is_firm and arrival - released > SHORTEST_TRAVEL * rate:  # What held it before was its lock.
                travels[-1] = Travel(stroke, travels[-1].arrival, arrival / rate)
        elif departure and arrival - departure > SHORTEST_TRAVEL * rate:
            travels.append(Travel(stroke, departure / rate, arrival / rate))
        released = stop
    return travels


def _fed_from(fed: np.ndarray, last: int) -> int:
    """The sample at which a chamber rose to about the level of its last samples, or 0 if it did not."""
    level = np.median(fed[-last:]) if len(fed) else 0
    return int(np.flatnonzero(fed < 0.6 * level).max(initial=0)) if level > NO_FLOW else 0


def _recharging_from(shares: np.ndarray, stroke: Stroke, held: int) -> int:
    """The sample at which the gear stopped. A supply that sagged on the way reaches its full pressure only later."""
    flowing = (shares[SUPPLY] - shares[FED[stroke]] > NO_FLOW) | (shares[DRAINED[stroke]] > LOW)
    start = np.flatnonzero(flowing[:held]).max(initial=-1) + 1
    supply = shares[SUPPLY, start : held + 1]
    return int(start + np.flatnonzero(supply <= supply.min() + NO_FLOW)[-1])


def _by_displacement(recording: Recording) -> list[Travel]:
    """A stroke passes from one tenth of the travel to nine, and lasts a quarter longer than that takes."""
    if (row := recording.roles[POSITION]) is None:
        return []
    position = recording.smooth[row]
    low, high = np.quantile(position, [0.01, 0.99])
    if high - low <= LEAST_TRAVEL_TO_NOISE * np.std(recording.signals[row] - position):
        return []
    share = (position - low) / (high - low)
    at_an_end = np.flatnonzero(np.abs(share - 0.5) > 0.4)
    travels = []
    for n in np.flatnonzero(np.diff(share[at_an_end] > 0.5)):
        start, stop = at_an_end[n : n + 2] / recording.rate
        margin, stroke = (stop - start) / 8, RETRACTION if share[at_an_end[n]] < 0.5 else EXTENSION
        travels.append(Travel(stroke, max(start - margin, 0), min(stop + margin, recording.duration)))
    return travels


def _with_commands(recording: Recording, travels: list[Travel]) -> list[Travel]:
    """Give each stroke the times of the command under which it passed its middle, whatever that command's sign."""
    if recording.command is None:
        return travels
    rate, command = recording.rate, recording.command
    runs = [run for level in range(3) for run in _runs(command == level, SHORTEST_HOLD * rate)]
    changes = np.array([*sorted((start - 0.5) / rate for start, _ in runs if start), np.inf])
    following = np.searchsorted(changes, [travel.departure + travel.seconds / 2 for travel in travels]).tolist()
    if 0 in following:
        return travels  # No command came before the first stroke, so the channel is of something else.
    return [
        replace(travel, command=changes[n - 1], neutral=None if n + 1 in following else min(changes[n], NEVER))
        for travel, n in zip(travels, following, strict=True)
    ]


def _let_go(recording: Recording, chamber: int, start: float, end: float) -> float | None:
    """When a chamber that held the gear falls away from the supply for good, if it does between these times."""
    if recording.roles[chamber] is None:
        return None
    shares, rate = _shares(recording), recording.rate
    stop = round((end - LEAST_NEUTRAL) * rate)
    gap = (shares[SUPPLY] - shares[chamber])[round(start * rate) : max(stop, 0)]
    if len(gap) < 3 or gap[-1] < 1 - HIGH - 0.04:
        return None
    return start + max(np.flatnonzero(gap < 0.03).max(initial=0), 1) / rate
