"""`geardiag init`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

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
    from geardiag.pipeline import survey
    from geardiag.pipeline.template.project import create_gear_project, create_project, refuse_clashes
    from geardiag.settings.recordings import OwnGear, Recordings
    from geardiag.settings.section import checked

    refuse_clashes(folder, ["dvc.yaml", "params.yaml"])
    reading = reading_from(rename, header, unit, clock, file_rate, hold, table).carried()
    reading["trigger"], may_be_logs = survey.trigger_from(trigger, duration, lead), trigger is None
    has_targets = bool(target or number)
    if gear:
        if not healthy or has_targets or group:
            raise InputError("--gear goes with --healthy, and without --target, --number and --group.")
        own = OwnGear(drawings=gear, healthy=healthy, labelled=recordings, **reading)
        create_gear_project(folder, own, *survey.survey_gear(own, may_be_logs))
    elif healthy:
        if recordings or has_targets:
            raise InputError("--healthy learns from no labels. For labelled cycles, give --recordings without it.")
        settings = checked(Recordings, labels=healthy, targets=[], group=group, **reading)
        create_project(folder, *survey.survey_healthy(settings, may_be_logs))
    elif recordings:
        settings = checked(Recordings, labels=recordings, group=group, **_targets(target, number), **reading)
        create_project(folder, *survey.survey_recordings(settings, may_be_logs))
    elif has_targets or group or any(reading.values()):
        raise InputError("--target, --group, --rename and the like go with --recordings or --healthy.")
    else:
        create_project(folder)
    steps = [f"cd {shlex.quote(str(folder))}", "git add . && git commit -m 'Start the project'", "dvc repro"]
    print("\n  ".join([f"Made {folder}. Next:", *steps]))


def _targets(targets: list[str] | None, numbers: list[str] | None) -> dict[str, Any]:
    """The settings `targets` and `numbers`. A number is a target whether or not it is also given as one."""
    targets, numbers = targets or [], numbers or []
    every = targets + [name for name in dict.fromkeys(numbers) if name not in targets]
    return {"targets": every or ["condition"], "numbers": {name: {} for name in numbers}}
