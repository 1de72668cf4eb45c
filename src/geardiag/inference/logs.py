"""Find the cycles in a log that runs on, and whatever else moves in it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .pieces import ACTIVITY, CYCLE, STALL, Piece
from .shapes import Shapes, in_blocks
from .window import Window

LEAST_MATCH, CLOSE_MATCH = 0.5, 0.85  # Of the typical one
LEAST_TYPICAL_MATCH = 0.5  # Below it, cycles have no shape to look for.
TRIES_A_BLOCK = 4
WINDOWS_AT_ONCE = 4096
REACH = 1 / 12  # Of a cycle: how far its start may lie from where its template matches best
MOST_STARTS = 1024  # That are tried within that reach
RIVAL_MATCH = 0.1  # A start competes if it matches within this much of the best.
ONSET_WEIGHT, JUMP_WEIGHT = 1.5, 3  # Against the template, whose timing scatters from cycle to cycle
LEAST_MISMATCH, LEAST_ONSET_ERROR = 0.05, 1e-4  # Anything less is as good.
LEAST_MOVE = 0.1  # Of a channel's range
NOISE_MARGIN = 8  # Times the median step
QUICK = 1 / 8  # Of a cycle. What moves more slowly is drift.
EDGE = 1 / 32  # Of a cycle. What moves so near it is its own.
FULL_ACTIVITY = 0.9  # Of the time for which a typical cycle moves
SAME_LEVEL = 0.01  # Of a channel's range, between two readings of one sensor
FOLLOWS_CYCLE = 0.5  # The least weight of a channel that says where in a cycle the machine is, times its range


def cut_log(log: np.ndarray, shapes: Shapes, window: Window) -> list[Piece]:
    """The cycles and the other activity in (channels, samples), in order. All the rest is idle."""
    if shapes.typical_match < LEAST_TYPICAL_MATCH:
        edges = [*range(0, log.shape[1], int(np.median(shapes.lengths))), log.shape[1]]
        return [Piece(a, b, CYCLE if b - a >= window.shortest else ACTIVITY) for a, b in pairwise(edges)]
    # A sentinel such as 9999 would outweigh a whole cycle.
    bounds = shapes.lowest - shapes.span / 2, shapes.highest + shapes.span / 2
    search = _Search(np.nan_to_num(hold_over_blanks(log)).clip(*(each[:, None] for each in bounds)), shapes, window)
    cycles = search.whole(filter(search.is_convincing, map(search.place, search.best_matches())))
    activity = list(search.activity(cycles))
    if strange := [search.place(near) for near in search.starts_by_duration(activity)]:
        cycles = search.whole([*cycles, *strange])
        activity = list(search.activity(cycles))
    pieces = sorted([*cycles, *activity])
    return [*search.stall_before(pieces), *pieces]


def hold_over_blanks(values: np.ndarray) -> np.ndarray:
    """The values with each NaN along the last axis replaced by the value before it, or at the start by the first."""
    if (known := np.isfinite(values)).all():
        return values
    positions = np.where(known, np.arange(values.shape[-1]), known.argmax(axis=-1, keepdims=True))
    return np.take_along_axis(values, np.maximum.accumulate(positions, axis=-1), axis=-1)


@dataclass
class _Search:
    """A start may lie a little outside the log, so that a cycle that the log cuts off is seen as such."""

    log: np.ndarray
    shapes: Shapes
    window: Window

    def best_matches(self) -> Iterator[int]:
        """The starts at which a template matches well, and no better match overlaps."""
        shapes = self.shapes
        starts = np.arange(-2 * self._reach, self.log.shape[1], max(1, shapes.block // TRIES_A_BLOCK))
        chunks = np.array_split(starts + self._margin, 1 + len(starts) // WINDOWS_AT_ONCE)
        by_chunk = (shapes.matches(self._windows[chunk]) for chunk in chunks)
        matches, nearest = np.hstack([(each.max(axis=1), each.argmax(axis=1)) for each in by_chunk])
        good = np.flatnonzero(matches > LEAST_MATCH * shapes.typical_match)
        taken = np.zeros(self._padded.shape[1], bool)
        for n in good[np.argsort(-matches[good])]:
            start, length = starts[n] + self._margin, shapes.lengths[int(nearest[n])]
            core = slice(start + int(REACH * length), start + length - int(REACH * length))
            if not taken[core].any():
                taken[core] = True
                yield int(starts[n])

    def starts_by_duration(self, activity: Sequence[Piece]) -> list[int]:
        """The starts of cycles like none that the model knows: activity that lasts just as a cycle's does."""
        onset, duration = self._typical_activity
        return [
            max(piece.start - onset, -2 * self._reach)
            for piece in activity
            if FULL_ACTIVITY * duration <= piece.stop - piece.start <= self.window.length + self._reach
        ]

    def is_convincing(self, piece: Piece) -> bool:
        """Whether it matches closely, or else moves for as long as a cycle does. Part of a cycle does neither."""
        template = self._windows[piece.start + self._margin]
        if self.shapes.matches(template[None]).max() >= CLOSE_MATCH * self.shapes.typical_match:
            return True
        return self._activity_of(template)[1] >= FULL_ACTIVITY * self._typical_activity[1]

    def place(self, near: int) -> Piece:
        """The likeliest cycle within reach of that start, by its template, its onset and the jumps at its ends."""
        offsets = np.arange(-self._reach, self._reach + 1, 1 + 2 * self._reach // MOST_STARTS)
        starts = near + self._margin + offsets
        stops = starts[:, None] + self.shapes.lengths
        matches = self.shapes.matches(self._windows[starts]).clip(max=1)
        mismatch = np.where(matches < matches.max() - RIVAL_MATCH, np.inf, np.log(1 - matches + LEAST_MISMATCH))
        onset = np.log(self.shapes.onset_errors(self._onsets[starts]) + LEAST_ONSET_ERROR)
        cost = mismatch + ONSET_WEIGHT * onset - JUMP_WEIGHT * (self._jumps[starts, None] + self._jumps[stops])
        start, template = np.unravel_index(cost.argmin(), cost.shape)
        return Piece(int(starts[start]) - self._margin, int(stops[start, template]) - self._margin, CYCLE)

    def whole(self, found: Iterable[Piece]) -> list[Piece]:
        """In order, those that the log's ends and the next cycle leave long enough. Two may overlap within reach."""
        cycles, end, shortest = [], self.log.shape[1], self.window.shortest
        for piece in sorted(found, reverse=True):
            start = max(piece.start, 0)
            stop = min(piece.stop, max(end, start + shortest), end + self._reach, self.log.shape[1])
            if stop - start >= shortest:
                cycles.append(Piece(start, stop, CYCLE))
                end = start
        return cycles[::-1]

    def activity(self, cycles: Sequence[Piece]) -> Iterator[Piece]:
        """What moves between the cycles, other than to settle from the end of one to the start of the next."""
        log, block, edge = self.log, self.shapes.block, int(EDGE * self.window.length)
        typical_start, typical_end = self._typical_ends
        for before, after in pairwise([None, *cycles, None]):
            start, stop = before.stop + edge if before else 0, after.start - edge if after else log.shape[1]
            levels = in_blocks(log[:, start : max(start, stop)], block)
            # A log may open as a cycle ends, or as one starts, which is while the pump runs up.
            origins = (
                [np.median(log[:, before.stop - block : before.stop], axis=1)]
                if before
                else [typical_end, typical_start]
            )
            goal = log[:, after.start] if after else typical_start
            for first, last in self._active_periods(levels):
                around = levels[:, max(first - self._lag, 0) : last + self._lag]
                if not any(self._settles(around, origin, goal) for origin in origins):
                    yield Piece(start + first * block, start + last * block, ACTIVITY)

    def stall_before(self, pieces: Sequence[Piece]) -> Iterator[Piece]:
        """The log's opening, if the machine is not at rest there. A stall that began before the log shows no movement.

        At rest it lies between a cycle's end and the next one's start, or has no power, or lies as it does later on.
        """
        if not pieces or not pieces[0].is_cycle:
            return
        log, shapes, first = self.log, self.shapes, pieces[0]
        stop = min(first.start - int(EDGE * self.window.length), self.window.length)
        if (size := min(stop // shapes.block, self._lag)) < max(self._lag / 4, 1):
            return
        blocks = in_blocks(log[:, :stop], shapes.block)
        spans = blocks[:, : blocks.shape[1] // size * size].reshape(len(log), -1, size)
        levels = spans.mean(axis=2).T[(np.ptp(spans, axis=2) <= self._least_move).all(axis=0)]  # Those that are still
        start = log[:, first.start : first.start + shapes.block].mean(axis=1)
        ends = [log[:, piece.stop - shapes.block : piece.stop].mean(axis=1) for piece in pieces if piece.is_cycle]
        at_rest = self._lies_among(levels, [*self._typical_ends, start, *ends], LEAST_MOVE * shapes.span)
        noise = NOISE_MARGIN / 2 * np.median(np.abs(np.diff(log[:, :stop])), axis=1) / np.sqrt(size * shapes.block)
        slack = np.maximum(SAME_LEVEL * shapes.span, noise)
        unpowered = np.where(start > LEAST_MOVE * shapes.span, start.min(), start)
        at_rest |= self._lies_among(levels, [0 * start, unpowered], slack)
        for begin, end in zip([p.stop for p in pieces], [*(p.start for p in pieces[1:]), log.shape[1]], strict=True):
            if end - begin >= size * shapes.block and not at_rest.all():
                at_rest |= self._lies_among(levels, [np.median(log[:, begin:end], axis=1)], slack)
        if not at_rest.all():
            yield Piece(0, stop, STALL)

    def _lies_among(self, levels: np.ndarray, others: Sequence[np.ndarray], slack: np.ndarray) -> np.ndarray:
        """For each of (levels, channels), whether every channel that matters lies within the others' range."""
        is_within = (levels >= np.min(others, axis=0) - slack) & (levels <= np.max(others, axis=0) + slack)
        return is_within[:, self.shapes.weights * self.shapes.span >= FOLLOWS_CYCLE].all(axis=1)

    @cached_property
    def _typical_ends(self) -> list[np.ndarray]:
        """The levels at which a typical cycle starts, and those at which it ends."""
        return [np.median(self.shapes.templates[:, :, at], axis=0) for at in (0, -1)]

    def _active_periods(self, levels: np.ndarray) -> list[tuple[int, int]]:
        """The first block of each active period and the one after its last. Half a cycle of calm ends one."""
        if not levels.size:
            return []
        padded, lag = np.pad(levels, ((0, 0), (self._lag, self._lag)), mode="edge"), self._lag
        moved = np.flatnonzero((np.abs(padded[:, lag:] - padded[:, :-lag]) > self._least_move).any(axis=0))
        periods = np.split(moved, np.flatnonzero(np.diff(moved) > self.shapes.templates.shape[2] / 2 - lag) + 1)
        ends = (sorted([int(period[0]) - 1, int(period[-1]) - lag + 2]) for period in periods if len(period))
        return [(max(first, 0), min(last, levels.shape[1])) for first, last in ends]

    def _activity_of(self, template: np.ndarray) -> tuple[int, int]:
        """The samples before a cycle first moves, and from then until it last does."""
        periods = self._active_periods(template) or [(0, template.shape[1])]
        return self.shapes.block * periods[0][0], self.shapes.block * (periods[-1][1] - periods[0][0])

    @cached_property
    def _typical_activity(self) -> tuple[int, int]:
        return tuple(np.median([self._activity_of(each) for each in self.shapes.templates[:32]], axis=0).astype(int))

    def _settles(self, levels: np.ndarray, origin: np.ndarray, goal: np.ndarray) -> bool:
        """Whether each channel stays still, or only moves on from its `origin` towards its `goal`."""
        way = np.where(goal < origin, -1, 1)[:, None]
        steadily = np.maximum.accumulate(way * levels, axis=1).clip(way * origin[:, None], way * goal[:, None])
        is_still = np.ptp(levels, axis=1, keepdims=True) <= self._least_move
        return bool((is_still | (np.abs(way * levels - steadily) <= self._least_move)).all())

    @cached_property
    def _least_move(self) -> np.ndarray:
        return self._least_change(in_blocks(self.log, self.shapes.block))

    @cached_property
    def _jumps(self) -> np.ndarray:
        """By sample, 1 if a channel jumps to it as where a logger paused, and else 0."""
        steps = np.abs(np.diff(self._padded, prepend=self._padded[:, :1]))
        return np.array((steps > self._least_change(self.log)).any(axis=0), np.float32)

    def _least_change(self, values: np.ndarray) -> np.ndarray:
        """As (channels, 1), the change in these values that is neither slight nor noise."""
        noise = np.median(np.abs(np.diff(values)), axis=1)
        return np.maximum(LEAST_MOVE * self.shapes.span, NOISE_MARGIN * noise)[:, None]

    @property
    def _lag(self) -> int:
        return max(1, int(QUICK * self.shapes.templates.shape[2]))

    @property
    def _reach(self) -> int:
        return 1 + int(REACH * self.window.length)

    @property
    def _margin(self) -> int:
        """The samples by which the padded log, and all that is made of it, starts before the log itself."""
        return 3 * self._reach

    @cached_property
    def _padded(self) -> np.ndarray:
        return np.pad(self.log, ((0, 0), (self._margin, self.window.length + self._margin)), mode="edge")

    @cached_property
    def _windows(self) -> np.ndarray:
        return self._blocks_from_each_start(self.shapes.block, self.shapes.templates.shape[2])

    @cached_property
    def _onsets(self) -> np.ndarray:
        return self._blocks_from_each_start(self.shapes.onset_block, self.shapes.onsets.shape[2])

    def _blocks_from_each_start(self, size: int, count: int) -> np.ndarray:
        """A view of (starts, channels, blocks)."""
        sums = np.pad(self._padded.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
        means = ((sums[:, size:] - sums[:, :-size]) / size).astype(np.float32)
        return sliding_window_view(means, (count - 1) * size + 1, axis=1)[:, :, ::size].swapaxes(0, 1)
