"""From what was read to what becomes of each cycle: logs are cut, and cycles are judged."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice
from typing import Any

from geardiag.inference import pieces as kinds
from geardiag.inference.model import Model
from geardiag.inference.pieces import Piece
from geardiag.readers.batch import BadFile, Read, ReadCycle, SkippedFile

CYCLES_AT_ONCE = 32
BY_URGENCY = ("fault", "unfamiliar", "incomplete", "refused", "undetermined", "known", "ok", "skipped")
NO_CYCLE = {  # By kind of piece. Each takes its duration.
    kinds.ACTIVITY: "Something moves for {}, but it is no whole cycle.",
    kinds.STALL: "For its first {} the machine is neither at rest nor in a whole cycle, as in a stall.",
    kinds.BLANK: "Values are missing for {}, so a cycle may have gone unseen.",
    kinds.FROZEN: "Every channel is frozen for {}, so a cycle may have gone unseen. Check the logger.",
}


@dataclass(frozen=True)
class Diagnosis:
    read: ReadCycle
    answer: dict[str, Any]  # As the model gives it

    @property
    def title(self) -> str:
        return self.read.title


Outcome = Diagnosis | BadFile | SkippedFile


class Incomplete(BadFile):
    """A stretch of a log that is neither rest nor a whole cycle."""


def status_of(outcome: Outcome) -> str:
    """One of `BY_URGENCY`."""
    if isinstance(outcome, Diagnosis):
        return outcome.answer["status"]
    return {Incomplete: "incomplete", BadFile: "refused", SkippedFile: "skipped"}[type(outcome)]


def outcomes_of(model: Model, reads: Iterable[Read]) -> Iterator[Outcome]:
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
        yield _unjudged(BadFile, read, _why_no_cycle(model, read, pieces))
        return
    for each in [read] if pieces is None else (_part_of(read, piece, model) for piece in pieces):
        if isinstance(each, ReadCycle) and (cause := model.screen.refusal(each.signals)):
            yield _unjudged(BadFile, each, cause)
        else:
            yield each


def _why_no_cycle(model: Model, read: ReadCycle, pieces: Sequence[Piece]) -> str:
    lead = f"It is too long for one cycle, as {model.screen.length_in_words(read.signals.shape[1])}. Nor does it hold a"
    if moves := [model.span_in_words(piece.start, piece.stop) for piece in pieces if piece.kind == kinds.ACTIVITY]:
        return f"{lead} whole one: something moves {', '.join(moves[:5])}."
    return " ".join([f"{lead} cycle: nothing in it moves.", *(_in_words(piece, model) for piece in pieces[:5])])


def _part_of(log: ReadCycle, piece: Piece, model: Model) -> ReadCycle | BadFile:
    rate = model.manifest.rate
    offset = piece.start / rate if rate else piece.start
    timestamp = log.timestamp + timedelta(seconds=offset) if log.timestamp and rate else None
    part = replace(log, start=round((log.start or 0) + offset, 6), timestamp=timestamp)
    if not piece.is_cycle:
        return _unjudged(Incomplete, part, _in_words(piece, model))
    return replace(part, signals=log.signals[:, piece.start : piece.stop].copy())


def _in_words(piece: Piece, model: Model) -> str:
    samples, rate = piece.stop - piece.start, model.manifest.rate
    return NO_CYCLE[piece.kind].format(f"{float(f'{samples / rate:.3g}'):g} s" if rate else f"{samples:,} samples")


def _unjudged(kind: type[BadFile], read: ReadCycle, cause: str) -> BadFile:
    return kind(read.file, cause, read.cycle, read.start, read.sheet_row, read.timestamp, read.row)
