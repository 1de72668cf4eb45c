"""`geardiag diagnose`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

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

    if report and report.suffix.lower() not in (".html", ".htm"):  # Or `--report *.csv` would overwrite a recording.
        raise InputError(f"--report needs a file ending in .html, not {report}.")
    diagnoser, refused, page = load_model(model), False, None
    manifest = diagnoser.model.manifest
    if report:
        from geardiag.api.simulation import current_plant
        from geardiag.reports.diagnosis import DiagnosisPage

        page = DiagnosisPage(report, diagnoser.model, diagnoser.uri, current_plant() if manifest.regime else None)
    for outcome in diagnoser.outcomes(files):
        if isinstance(outcome, Diagnosis):
            place = {"file": outcome.read.file} | ({"cycle": outcome.read.cycle} if outcome.read.cycle else {})
            result = {**place, "model": diagnoser.uri, **outcome.answer}
            print(json.dumps(result) if as_json else _as_text(outcome.title, outcome.answer))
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


def _as_text(title: str, result: dict[str, Any]) -> str:
    answers = [f"{name}: {_answer_as_text(answer)}" for name, answer in result["targets"].items()]
    if result["unfamiliar"]:
        lead = "UNFAMILIAR. It is unlike the cycles that the model learned from, so do not rely on this:"
        return "\n  ".join([f"{title}: {lead}", *answers, *result["notes"]])
    separator = " " if len(answers) == 1 else "\n  "
    return "\n  ".join([separator.join([f"{title}:", *answers]), *result["notes"]])


def _answer_as_text(answer: dict[str, Any]) -> str:
    if "probability" in answer:
        return f"{answer['value']} ({min(answer['probability'], 0.999):.1%})"
    (low, high), unit = answer["interval"], f" {answer['unit']}" if answer["unit"] else ""
    estimate = f"{answer['value']:.3g}{unit} ({low:.3g} to {high:.3g})"
    return f"{answer['verdict']}, {estimate}, limit {answer['limit']:g}" if "verdict" in answer else estimate
