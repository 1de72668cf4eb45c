"""The pieces of a log, and those among them in which the logger saw nothing."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .signals import Signal

CYCLE = "cycle"
ACTIVITY = "activity"  # Movement that is no whole cycle
STALL = "stall"  # No movement, at levels that are not those of rest
BLANK = "blank"
FROZEN = "frozen"

SHORTEST_FREEZE = 10  # Seconds. Some loggers repeat their last reading for a few.
UNCHANGED = 1e-5  # Of a channel's range: what resampling may add to a constant


class Piece(NamedTuple):
    """Some samples of a log."""

    start: int
    stop: int
    kind: str

    @property
    def is_cycle(self) -> bool:
        return self.kind == CYCLE


def blind_pieces(log: np.ndarray, shortest_cycle: int, rate: float | None) -> list[Piece]:
    """Where a cycle could have gone unseen in (channels, samples), because values are missing or have frozen."""
    longest_hold = max(shortest_cycle, SHORTEST_FREEZE * (rate or 0))
    return [*_blanks(log, shortest_cycle), *_freezes(log, longest_hold)]


def clear_of_blanks(piece: Piece, log: np.ndarray, shortest_cycle: int) -> Piece:
    """A cycle without the missing values at its ends, if it is still whole. It may be placed a few samples off."""
    known = piece.start + np.flatnonzero(~np.isnan(log[:, piece.start : piece.stop]).any(axis=0))
    if not piece.is_cycle or len(known) < shortest_cycle:
        return piece
    return Piece(int(known[0]), int(known[-1]) + 1, CYCLE)


def _blanks(log: np.ndarray, shortest_cycle: int) -> Iterator[Piece]:
    """Raising a log's rate puts made-up values between the missing ones, so those that lie near are one piece."""
    missing = np.flatnonzero(np.isnan(log).any(axis=0))
    for run in np.split(missing, 1 + np.flatnonzero(np.diff(missing) > max(1, shortest_cycle / 100))):
        if len(run) and run[-1] - run[0] >= shortest_cycle / 4:
            yield Piece(int(run[0]), int(run[-1]) + 1, BLANK)


def _freezes(log: np.ndarray, longest_hold: float) -> Iterator[Piece]:
    """Exact signals may rest for any time, and so may sensors that cannot read any lower."""
    lowest, highest = np.fmin.reduce(log, axis=1), np.fmax.reduce(log, axis=1)
    is_held = np.ones(log.shape[1] - 1, bool)
    for values, span in zip(log, highest - lowest, strict=True):
        is_held &= np.abs(np.diff(values)) <= UNCHANGED * span
    edges = np.flatnonzero(np.diff(is_held, prepend=False, append=False)).reshape(-1, 2)
    long_holds = [(a, b) for a, b in edges[np.diff(edges)[:, 0] >= longest_hold].tolist() if (log[:, a] > lowest).any()]
    if long_holds and any(_is_noisy(values) for values in log):
        yield from (Piece(start, stop + 1, FROZEN) for start, stop in long_holds)


def _is_noisy(values: np.ndarray) -> bool:
    known = values[np.isfinite(values)]
    return len(known) > 2 and Signal(known, float(np.ptp(known))).is_noisy
