"""`geardiag trend`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geardiag.cli.diagnose import report_unjudged
from geardiag.cli.inspect import Rename
from geardiag.cli.options import parse_pairs
from geardiag.cli.outputs import ALARM, AsJson, ModelOption, Outputs, PageFile, TableFile
from geardiag.errors import InputError

if TYPE_CHECKING:
    from geardiag.readers.batch import BadFile, SkippedFile


def trend(
    sheet: Annotated[
        Path, typer.Argument(metavar="SHEET", help="Has file and unit, and may have date, cycle_count and repaired.")
    ],
    model: ModelOption = "champion",
    as_json: AsJson = False,
    output: TableFile = None,
    report: PageFile = None,
    check: Annotated[bool, typer.Option("--check", help="End with status 3 if a unit needs attention.")] = False,
    ahead: Annotated[
        int | None, typer.Option(metavar="CYCLES", min=0, help="Warn of a limit that may be this near. [default: 20]")
    ] = None,
    rename: Rename = None,
) -> None:
    """Follow each unit's wear, and say how many cycles each part has left. The most urgent unit comes first."""
    from geardiag.api.diagnosis import load_model
    from geardiag.fleet.outcomes import status_of
    from geardiag.fleet.trends import NEED_ATTENTION
    from geardiag.reports.forecasts import unit_as_text
    from geardiag.reports.tables import flat, write_rows

    def on_unjudged(outcome: "BadFile | SkippedFile") -> None:
        unjudged.append(outcome)
        report_unjudged(outcome)

    outputs, diagnoser = Outputs(output, report), load_model(model, rename=parse_pairs("--rename", rename))
    outputs.spare_inputs([sheet], diagnoser)
    unjudged: list[BadFile | SkippedFile] = []
    units, manifest = diagnoser.follow(sheet, on_unjudged, ahead), diagnoser.model.manifest
    lines = [{**each.to_json(), "model": diagnoser.uri} for trends in units for each in trends]
    print(*(map(json.dumps, lines) if as_json else map(unit_as_text, units)), sep="\n")
    if output:
        write_rows(output, [flat(line) for line in lines])
        print(f"Wrote {output}.", file=sys.stderr)
    if report:
        from geardiag.reports.fleet import write_fleet_page

        write_fleet_page(report, units, unjudged, diagnoser.uri)
        print(f"Wrote {report}.", file=sys.stderr)
    if not as_json:
        print(f"Model: {diagnoser.uri} ({manifest.architecture}).", *manifest.caveats, file=sys.stderr)
    if check and any(trends[0].status in NEED_ATTENTION for trends in units):
        raise typer.Exit(ALARM)
    raise typer.Exit(InputError.exit_status if "refused" in map(status_of, unjudged) else 0)
