"""`geardiag init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from geardiag.cli.inspect import Clock, FileRate, HeaderRow, Hold, Rename, TableName, Units, reading_from
from geardiag.errors import InputError


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    healthy: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Recordings of healthy cycles: 20 or more.")
    ] = None,
    gear: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="What the drawings say. The plant is fitted to --healthy.")
    ] = None,
    recordings: Annotated[
        Path | None, typer.Option(metavar="LABELS", help="A label sheet, a long table, or a folder of class folders.")
    ] = None,
    target: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="What to diagnose. Repeat it for several.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="What must not straddle splits, such as the unit.")
    ] = None,
    number: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A target that is a quantity, however few its values.")
    ] = None,
    trigger: Annotated[
        str | None,
        typer.Option(metavar="CONDITION", help="Cut logs where it comes true, as in 'command>0.5'; or none."),
    ] = None,
    duration: Annotated[float | None, typer.Option(metavar="SECONDS", help="Of a cycle, with its lead.")] = None,
    lead: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="How long before the trigger a cycle starts. Default: up to 1."),
    ] = None,
    rename: Rename = None,
    header: HeaderRow = None,
    unit: Units = None,
    clock: Clock = None,
    file_rate: FileRate = None,
    hold: Hold = None,
    table: TableName = None,
) -> None:
    """Make a project that `dvc repro` runs, on our simulated gear, on your own, or on any machine's recordings."""
    from geardiag.cli.survey import survey_gear, survey_healthy, survey_recordings, trigger_from
    from geardiag.settings.recordings import Number, OwnGear, Recordings
    from geardiag.settings.section import checked
    from geardiag.template.project import create_gear_project, create_project, refuse_clashes

    refuse_clashes(folder, ["dvc.yaml", "params.yaml"])
    reading = reading_from(rename, header, unit, clock, file_rate, hold, table).carried()
    reading["trigger"], may_be_logs = trigger_from(trigger, duration, lead), trigger is None
    if gear:
        if not healthy or target or number or group:
            raise InputError("--gear goes with --healthy, and without --target, --number and --group.")
        own = OwnGear(drawings=gear, healthy=healthy, labelled=recordings, **reading)
        create_gear_project(folder, own, *survey_gear(own, may_be_logs))
    elif healthy:
        if recordings or target or number:
            raise InputError("--healthy learns from no labels. For labelled cycles, give --recordings without it.")
        settings = checked(Recordings, labels=healthy, targets=[], group=group, **reading)
        create_project(folder, *survey_healthy(settings, may_be_logs))
    elif recordings:
        numbers = dict.fromkeys(number or [], Number())
        targets = [*(target or []), *(name for name in numbers if name not in (target or []))] or ["condition"]
        settings = checked(Recordings, labels=recordings, targets=targets, group=group, numbers=numbers, **reading)
        create_project(folder, *survey_recordings(settings, may_be_logs))
    elif target or number or group or any(reading.values()):
        raise InputError("--target, --group, --rename and the like go with --recordings or --healthy.")
    else:
        create_project(folder)
    steps = [f"cd {shlex.quote(str(folder))}", "git add . && git commit -m 'Start the project'", "dvc repro"]
    print("\n  ".join([f"Made {folder}. Next:", *steps]))
