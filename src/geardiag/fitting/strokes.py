"""Find the strokes in a recording and guess its commands, well enough for the fit to start from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from geardiag.fitting.recordings import DISPLACEMENT, LEFT, RIGHT, SYSTEM, Recording
from geardiag.plant.quantities import NEVER
from geardiag.plant.selector import COMMAND_TIMES, EXTENSION, LEAD, RELEASE, RETRACTION, STROKES, Stroke, in_neutral_at

FED = {RETRACTION: LEFT, EXTENSION: RIGHT}
DRAINED = {RETRACTION: RIGHT, EXTENSION: LEFT}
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

    def middle(self, recording: Recording) -> np.ndarray:
        """The signals over the middle half of the travel."""
        start, stop = (round((self.departure + share * self.seconds) * recording.rate) for share in (0.25, 0.75))
        return recording.smooth[:, start : stop + 1]

    def feed_drop(self, recording: Recording) -> float:
        """The mean pressure that the oil loses on its way from the supply to the chamber that it fills."""
        middle = self.middle(recording)
        return float((middle[SYSTEM] - middle[FED[self.stroke]]).mean())


def find_travels(recording: Recording) -> list[Travel]:
    """The recording's strokes in order, by its pressures, or by its displacement if that shows more."""
    found, moves = _by_pressures(recording), _by_displacement(recording)
    if len(moves) > len(found):
        found = moves
    elif len(moves) == len(found):  # The pressures say which stroke it is, as a displacement may read either way.
        found = [a if _agree(a, b) else replace(b, stroke=a.stroke) for a, b in zip(found, moves, strict=True)]
    return found if recording.command is None else _with_commands(recording, found)


def guess_commands(recording: Recording, travels: list[Travel], unlock_delay: float) -> dict[str, float]:
    """The selector's times for this recording, if the gear departs that long after each command."""
    times, held = dict.fromkeys(COMMAND_TIMES, NEVER) | {LEAD: 0.0}, _shares(recording)
    starts = [max(each.departure - unlock_delay, 1e-3) if each.command is None else each.command for each in travels]
    for travel, start, end in zip(travels, starts, [*starts[1:], recording.duration], strict=True):
        times[travel.stroke.start] = start
        neutral = travel.neutral if travel.command else _let_go(recording, FED[travel.stroke], travel.arrival, end)
        times[travel.stroke.stop] = neutral or NEVER
    first = travels[0]
    holding = held[DRAINED[first.stroke], : max(1, int(min(starts[0], SHORTEST_HOLD) * recording.rate))].mean()
    if first.stroke is EXTENSION or holding > LOW:
        times[LEAD] = float(np.ceil(2 * first.seconds + 5))
        release = _let_go(recording, DRAINED[first.stroke], 0, starts[0]) if holding > HIGH else -1.0
        times[RELEASE] = release or NEVER
    return times


def drains_in_neutral(recording: Recording, commands: Mapping[str, float]) -> bool:
    """Whether the selector opens the cylinder to the return line in neutral."""
    in_neutral = _shares(recording)[RIGHT:, in_neutral_at(commands, recording.times)]
    return bool(in_neutral.size and np.quantile(in_neutral.max(axis=0), 0.7) < LOW)


def _agree(one: Travel, other: Travel) -> bool:
    return max(abs(one.departure - other.departure), abs(one.arrival - other.arrival)) < other.seconds / 4


def _shares(recording: Recording) -> np.ndarray:
    """The signals between the return line's pressure, at 0, and the supply's at rest, at 1."""
    supply, tank = np.quantile(recording.smooth[SYSTEM], 0.9), np.quantile(recording.smooth[RIGHT:].min(axis=0), 0.05)
    return (recording.smooth - tank) / max(supply - tank, 1e-9)


def _runs(mask: np.ndarray, shortest: float) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return [(start, stop) for start, stop in edges.tolist() if stop - start >= shortest]


def _by_pressures(recording: Recording) -> list[Travel]:
    """A stroke ends where the gear is held against its stop, and starts where the fed chamber rose."""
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
            is_firm = np.median((shares[SYSTEM] - shares[FED[stroke]])[held:stop]) < NO_FLOW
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
    flowing = (shares[SYSTEM] - shares[FED[stroke]] > NO_FLOW) | (shares[DRAINED[stroke]] > LOW)
    start = np.flatnonzero(flowing[:held]).max(initial=-1) + 1
    supply = shares[SYSTEM, start : held + 1]
    return int(start + np.flatnonzero(supply <= supply.min() + NO_FLOW)[-1])


def _by_displacement(recording: Recording) -> list[Travel]:
    """A stroke passes from one tenth of the travel to nine, and lasts a quarter longer than that takes."""
    position = recording.smooth[DISPLACEMENT]
    low, high = np.quantile(position, [0.01, 0.99])
    if high - low <= LEAST_TRAVEL_TO_NOISE * np.std(recording.signals[DISPLACEMENT] - position):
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
    assert recording.command is not None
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
    shares, rate = _shares(recording), recording.rate
    stop = round((end - LEAST_NEUTRAL) * rate)
    gap = (shares[SYSTEM] - shares[chamber])[round(start * rate) : max(stop, 0)]
    if len(gap) < 3 or gap[-1] < 1 - HIGH - 0.04:
        return None
    return start + max(np.flatnonzero(gap < 0.03).max(initial=0), 1) / rate
