"""From what was read to what becomes of each cycle: logs are cut, and cycles are judged."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import islice

from geardiag.inference.logs import Piece
from geardiag.inference.manifest import RefusedError
from geardiag.inference.model import Model
from geardiag.readers.batch import BadFile, Diagnosis, Outcome, Read, ReadCycle, SkippedFile

CYCLES_AT_ONCE = 32
BY_URGENCY = ("fault", "unfamiliar", "incomplete", "refused", "undetermined", "known", "ok", "skipped")


class Activity(BadFile):
    """A stretch of a log in which something moves, but that is no whole cycle."""


def status_of(outcome: Outcome) -> str:
    """One of `BY_URGENCY`."""
    if isinstance(outcome, Diagnosis):
        return outcome.answer["status"]
    return {Activity: "incomplete", BadFile: "refused", SkippedFile: "skipped"}[type(outcome)]


def judge(model: Model, reads: Iterable[Read]) -> Iterator[Outcome]:
    """Each cycle's diagnosis, and all else with the reason why it has none, in the order of reading."""
    cycles = (each for read in reads for each in _cycles_in(model, read))
    while batch := list(islice(cycles, CYCLES_AT_ONCE)):
        answers = iter(model.diagnose([each.signals for each in batch if isinstance(each, ReadCycle)]))
        for each in batch:
            if isinstance(each, ReadCycle):
                answer = next(answers)
                yield Diagnosis(each, answer | {"notes": [*answer["notes"], *each.notes]})
            else:
                yield each


def _cycles_in(model: Model, read: Read) -> Iterator[Read]:
    """The cycles of a log and its other activity, or else the recording itself. What the model refuses is named."""
    if not isinstance(read, ReadCycle):
        yield read
        return
    pieces = model.cut(read.signals)
    if pieces is not None and not any(piece.is_cycle for piece in pieces):
        moves = ", ".join(model.span_in_words(piece.start, piece.stop) for piece in pieces[:5])
        cause = f"It is too long for one cycle, as {model.length_in_words(read.signals.shape[1])}. Nor does it hold a "
        cause += f"whole one: something moves {moves}." if pieces else "cycle: nothing in it moves."
        yield BadFile(read.file, cause, read.cycle, read.start)
        return
    for each in [read] if pieces is None else (_part_of(read, piece, model) for piece in pieces):
        try:
            if isinstance(each, ReadCycle):
                model.check(each.signals)
            yield each
        except RefusedError as error:
            yield BadFile(each.file, str(error), each.cycle, each.start)


def _part_of(log: ReadCycle, piece: Piece, model: Model) -> ReadCycle | Activity:
    rate = model.manifest.rate
    offset = piece.start / rate if rate else piece.start
    start = round((log.start or 0) + offset, 6)
    if not piece.is_cycle:
        samples = piece.stop - piece.start
        duration = f"{samples / rate:.3g} s" if rate else f"{samples:,} samples"
        return Activity(log.file, f"Something moves for {duration}, but it is no whole cycle.", log.cycle, start)
    timestamp = log.timestamp + timedelta(seconds=offset) if log.timestamp and rate else None
    return replace(log, signals=log.signals[:, piece.start : piece.stop].copy(), start=start, timestamp=timestamp)
