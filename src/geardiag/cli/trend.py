"""`geardiag trend`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geardiag.cli.diagnose import name_model, report_unjudged
from geardiag.cli.inspect import Rename
from geardiag.cli.options import parse_pairs
from geardiag.cli.outputs import ALARM, AsJson, Force, ModelOption, Outputs, PageFile, TableFile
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
    force: Force = False,
    check: Annotated[bool, typer.Option("--check", help="End with status 3 if a unit needs attention.")] = False,
    ahead: Annotated[
        int | None, typer.Option(metavar="CYCLES", min=0, help="Warn of a limit that may be this near. [default: 20]")
    ] = None,
    rename: Rename = None,
) -> None:
    """Follow each unit's wear, and say how many cycles each part has left. The most urgent unit comes first."""
    from geardiag.api.diagnosis import load_model
    from geardiag.diagnosis import status_of
    from geardiag.fleet.units import NEED_ATTENTION
    from geardiag.reports.forecasts import unit_as_lines, unit_as_text
    from geardiag.reports.tables import flat

    def on_unjudged(outcome: "BadFile | SkippedFile") -> None:
        unjudged.append(outcome)
        report_unjudged(outcome)

    outputs = Outputs(output, report, [sheet], force)
    diagnoser = load_model(model, rename=parse_pairs("--rename", rename))
    unjudged: list[BadFile | SkippedFile] = []
    units = diagnoser.follow(sheet, on_unjudged, ahead)
    lines = [line for unit in units for line in unit_as_lines(unit, model=diagnoser.uri)]
    print(*(map(json.dumps, lines) if as_json else map(unit_as_text, units)), sep="\n")
    if report:
        from geardiag.reports.fleet import write_fleet_page

        write_fleet_page(report, units, unjudged, diagnoser.uri)
        print(f"Wrote {report}.", file=sys.stderr)
    outputs.write_table([flat(line) for line in lines])
    if not as_json:
        name_model(diagnoser)
    if check and any(unit.status in NEED_ATTENTION for unit in units):
        raise typer.Exit(ALARM)
    raise typer.Exit(InputError.exit_status if "refused" in map(status_of, unjudged) else 0)
