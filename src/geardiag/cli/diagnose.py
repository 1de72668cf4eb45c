"""`geardiag diagnose`."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geardiag.cli.inspect import Clock, FileRate, HeaderRow, Hold, Rename, TableName, Units, reading_from
from geardiag.cli.outputs import ALARM, AsJson, Force, ModelOption, Outputs, PageFile, TableFile
from geardiag.errors import InputError

if TYPE_CHECKING:
    from geardiag.api.diagnosis import Diagnoser
    from geardiag.diagnosis import Outcome
    from geardiag.reports.diagnosis import DiagnosisPage

LEADS = {"refused": "Error:", "skipped": "Skipped", "incomplete": "Not judged:"}


def diagnose(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Recordings or logs, folders of them, or sheets that list them."),
    ],
    model: ModelOption = "champion",
    as_json: AsJson = False,
    output: TableFile = None,
    report: PageFile = None,
    force: Force = False,
    check: Annotated[bool, typer.Option("--check", help="End with status 3 unless every cycle is ok.")] = False,
    details: Annotated[bool, typer.Option("--details", help="Print each target for several cycles too.")] = False,
    rename: Rename = None,
    header: HeaderRow = None,
    unit: Units = None,
    clock: Clock = None,
    file_rate: FileRate = None,
    hold: Hold = None,
    table: TableName = None,
) -> None:
    """Say what is wrong with each cycle. A bad file is named, and the others are still diagnosed."""
    from geardiag.api.diagnosis import load_model
    from geardiag.diagnosis import BY_URGENCY, status_of
    from geardiag.reports.tables import row_of

    outputs = Outputs(output, report, files, force)
    reading = reading_from(rename, header, unit, clock, file_rate, hold, table)
    diagnoser = load_model(model, **reading.carried())
    page, rows, counts = _page(report, diagnoser) if report else None, [], Counter[str]()
    for outcome in _printed(diagnoser.outcomes(files), diagnoser, as_json, details):
        counts[status := status_of(outcome)] += 1
        if output and status != "skipped":
            rows.append(row_of(outcome, diagnoser.model.manifest))
        if page:
            page.add(outcome)
    if page:
        page.write()
        print(f"Wrote {report}.", file=sys.stderr)
    outputs.write_table(rows)
    if not as_json:
        if counts.total() > 1:
            tally = ", ".join(f"{counts[status]:,} {status}" for status in BY_URGENCY if counts[status])
            print(f"In all: {tally}.", end=" ", file=sys.stderr)
        name_model(diagnoser)
    if check and set(counts) - {"ok", "refused", "skipped"}:
        raise typer.Exit(ALARM)
    raise typer.Exit(InputError.exit_status if counts["refused"] or set(counts) <= {"skipped"} else 0)


def name_model(diagnoser: "Diagnoser") -> None:
    """Say on standard error which model answered, with its caveats."""
    manifest = diagnoser.model.manifest
    print(f"Model: {diagnoser.uri} ({manifest.architecture}).", *manifest.caveats, file=sys.stderr)


def report_unjudged(outcome: "Outcome") -> None:
    """Name on standard error what has no diagnosis, with the reason."""
    from geardiag.diagnosis import Diagnosis, status_of

    if not isinstance(outcome, Diagnosis):
        print(f"{LEADS[status_of(outcome)]} {outcome.title}: {outcome.message}", file=sys.stderr)


def _printed(
    outcomes: Iterator["Outcome"], diagnoser: "Diagnoser", as_json: bool, details: bool
) -> Iterable["Outcome"]:
    """The same outcomes, each once it is printed. A lone cycle gets its details unasked."""
    from geardiag.diagnosis import Diagnosis
    from geardiag.reports.answers import as_text

    first = list(islice(outcomes, 2))
    for outcome in chain(first, outcomes):
        if not isinstance(outcome, Diagnosis):
            report_unjudged(outcome)
        elif as_json:
            read = outcome.read
            place = {"file": read.file, "cycle": read.cycle, "start": read.start}
            place["timestamp"] = read.timestamp.isoformat() if read.timestamp else None
            known = {key: value for key, value in place.items() if value is not None}
            print(json.dumps({**known, "model": diagnoser.uri, **outcome.answer}))
        else:
            print(as_text(outcome.title, outcome.answer, diagnoser.model.manifest, details or len(first) == 1))
        yield outcome


def _page(path: Path, diagnoser: "Diagnoser") -> "DiagnosisPage":
    from geardiag.api.simulation import current_plant
    from geardiag.reports.diagnosis import DiagnosisPage

    page = DiagnosisPage(path, diagnoser.model, diagnoser.uri, plant=None)
    with suppress(InputError):  # A fresh clone has no fitted plant, and its page then has no replay.
        page.plant = current_plant() if diagnoser.model.manifest.is_gear else None
    return page
