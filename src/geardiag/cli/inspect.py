"""`geardiag inspect`, and the options that overrule what it shows."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geardiag.cli.options import parse_pairs
from geardiag.errors import InputError

if TYPE_CHECKING:
    from geardiag.readers.column import Column
    from geardiag.readers.recording import Recording
    from geardiag.settings.recordings import Reading

MOST_LINES = 50

Rename = Annotated[list[str] | None, typer.Option(metavar="OLD=NEW", help="Another name for a column in the files.")]
HeaderRow = Annotated[int | None, typer.Option(metavar="ROW", help="The row of the names; 0 for none.")]
Units = Annotated[list[str] | None, typer.Option(metavar="COLUMN=UNIT", help="A column's unit, whatever is stated.")]
Clock = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that tells time, or none.")]
FileRate = Annotated[float | None, typer.Option(metavar="HZ", help="The rate at which the rows were sampled.")]
Hold = Annotated[bool | None, typer.Option(help="Whether rows are logged only on change.", show_default=False)]
TableName = Annotated[str | None, typer.Option(metavar="NAME", help="The worksheet, group or struct to read.")]


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    rename: Rename = None,
    header: HeaderRow = None,
    unit: Units = None,
    clock: Clock = None,
    file_rate: FileRate = None,
    hold: Hold = None,
    table: TableName = None,
) -> None:
    """Show what the reader makes of a file: header, channels, units, clock, rate, cycles, and what it left out."""
    try:
        _show(file, reading_from(rename, header, unit, clock, file_rate, hold, table))
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def reading_from(
    rename: list[str] | None,
    header: int | None,
    unit: list[str] | None,
    clock: str | None,
    file_rate: float | None,
    hold: bool | None,
    table: str | None,
) -> "Reading":
    """The settings that these options stand for."""
    from geardiag.settings.recordings import Reading
    from geardiag.settings.section import checked

    pairs = {"rename": parse_pairs("--rename", rename), "units": parse_pairs("--unit", unit)}
    return checked(Reading, **pairs, header=header, clock=clock, file_rate=file_rate, hold=hold, table=table)


def _show(file: Path, reading: "Reading") -> None:
    from geardiag.progress import print_table
    from geardiag.readers.column import find_column
    from geardiag.readers.formats import read_table
    from geardiag.readers.names import FILE_NAMES, listed
    from geardiag.readers.recording import split_cycles

    recordings = split_cycles(read_table(file, reading), reading)
    first, table = recordings[0], recordings[0].table
    print(f"Header: {table.header}")
    if (files := find_column(table.columns, *FILE_NAMES)) and 10 * len(set(files.labels())) > len(files):
        print(f"It is a sheet of {len(files):,} files, with the columns {listed(c.header for c in table.columns)}.")
        return
    reasons = {column: first.why_no_signal(column) for column in table.columns}
    signals = [column for column, why in reasons.items() if not why]
    clocks = first.clocks.of(signals) if signals else []
    rows = [
        [c.name, c.unit or "not stated", _range(c), clock.description] for c, clock in zip(signals, clocks, strict=True)
    ]
    more = [[f"and {len(rows) - MOST_LINES:,} more"]] if len(rows) > MOST_LINES else []
    print_table(["Channel", "Unit", "Range", "Clock"], rows[:MOST_LINES] + more)
    unused = {c.name: why for c, why in reasons.items() if why and c not in (clock.column for clock in clocks)}
    for name, why in (unused | table.left_out).items():
        print(f"Left out {name}: {why}")
    if not signals:
        raise InputError("no column holds a signal.")
    _show_cycles(recordings, signals)


def _show_cycles(recordings: "Sequence[Recording]", signals: "Sequence[Column]") -> None:
    from geardiag.inference.task import Channel
    from geardiag.readers.names import listed

    channels, rates, stretches, problems = [Channel(column.name) for column in signals], [], [], []
    for recording in recordings:
        try:
            rates.append(recording.rate(channels))
            stretches += recording.stretches(channels, None, longest=float("inf") if recording.cycle else 0)
        except InputError as error:
            problems.append(f"cycle {recording.cycle}, {error}" if recording.cycle else str(error))
    if rates:
        print(
            "Rate:",
            listed((f"{rate:g} Hz" if rate else "not told, so the model's" for rate in dict.fromkeys(rates)), 5),
        )
    if stretches:
        shortest, longest = (end(each.signals.shape[1] for each in stretches) for end in (min, max))
        length = f"{longest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"
        kind = "Cycles" if len(stretches) <= len(recordings) else "Stretches between gaps"
        print(f"{kind}: {len(stretches):,} of {length} samples")
        if stretches[0].timestamp:
            print(f"Start: {stretches[0].timestamp}")
    for note in list(dict.fromkeys(note for each in stretches for note in each.notes))[:MOST_LINES]:
        print(f"Note: {note}.")
    if problems:
        raise InputError(listed(problems, 3))


def _range(column: "Column") -> str:
    numbers = column.numbers[column.numbers == column.numbers]
    return f"{numbers.min():.4g} to {numbers.max():.4g}" if len(numbers) else ""
