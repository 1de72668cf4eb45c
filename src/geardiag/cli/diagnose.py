"""`geardiag diagnose`."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from geardiag.errors import InputError


def diagnose(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Recordings, folders of them, or sheets that list them.")
    ],
    model: Annotated[
        str,
        typer.Option(
            metavar="URI", help="An alias, a version, models:/NAME@ALIAS, models:/NAME/VERSION, or an exported folder."
        ),
    ] = "champion",
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page that shows why.")] = None,
) -> None:
    """Say what is wrong with each cycle. A bad file is named, and the others are still diagnosed."""
    from geardiag.api.diagnosis import load_model
    from geardiag.readers.batch import BadFile, Diagnosis
    from geardiag.reports.answers import as_text

    if report and report.suffix.lower() not in (".html", ".htm"):  # Or `--report *.csv` would overwrite a recording.
        raise InputError(f"--report needs a file ending in .html, not {report}.")
    diagnoser, refused, page = load_model(model), False, None
    manifest = diagnoser.model.manifest
    if report:
        from geardiag.api.simulation import current_plant
        from geardiag.reports.diagnosis import DiagnosisPage

        page = DiagnosisPage(report, diagnoser.model, diagnoser.uri, plant=None)
        with suppress(InputError):  # A fresh clone has no fitted plant, and its page then has no replay.
            page.plant = current_plant() if manifest.regime else None
    for outcome in diagnoser.outcomes(files):
        if isinstance(outcome, Diagnosis):
            place = {"file": outcome.read.file} | ({"cycle": outcome.read.cycle} if outcome.read.cycle else {})
            result = {**place, "model": diagnoser.uri, **outcome.answer}
            print(json.dumps(result) if as_json else as_text(outcome.title, outcome.answer, manifest.targets))
        else:
            refused |= isinstance(outcome, BadFile)
            lead = "Error:" if isinstance(outcome, BadFile) else "Skipped"
            print(f"{lead} {outcome.title}: {outcome.message}", file=sys.stderr)
        if page:
            page.add(outcome)
    if page:
        page.write()
        print(f"Wrote {report}.", file=sys.stderr)
    if not as_json:
        print(" ".join([f"Model: {diagnoser.uri} ({manifest.architecture}).", *manifest.caveats]), file=sys.stderr)
    raise typer.Exit(InputError.exit_status if refused else 0)
