"""`geardiag init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from geardiag.cli.options import parse_pairs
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
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Another name for a channel in the files.")
    ] = None,
) -> None:
    """Make a project that `dvc repro` runs, on our simulated gear, on your own, or on any machine's recordings."""
    from geardiag.cli.survey import survey_gear, survey_healthy, survey_recordings
    from geardiag.settings.recordings import OwnGear
    from geardiag.template.project import create_gear_project, create_project, refuse_clashes

    refuse_clashes(folder, ["dvc.yaml", "params.yaml"])
    if gear:
        if not healthy or target or group:
            raise InputError("--gear goes with --healthy, and without --target and --group.")
        settings = OwnGear(drawings=gear, healthy=healthy, labelled=recordings, rename=parse_pairs("--rename", rename))
        create_gear_project(folder, settings, *survey_gear(settings))
    elif healthy:
        if recordings or target:
            raise InputError("--healthy learns from no labels. For labelled cycles, give --recordings without it.")
        create_project(folder, *survey_healthy(healthy, group, parse_pairs("--rename", rename)))
    elif recordings:
        create_project(folder, *survey_recordings(recordings, target, group, parse_pairs("--rename", rename)))
    elif target or group or rename:
        raise InputError("--target, --group and --rename go with --recordings or --healthy.")
    else:
        create_project(folder)
    steps = [f"cd {shlex.quote(str(folder))}", "git add . && git commit -m 'Start the project'", "dvc repro"]
    print("\n  ".join([f"Made {folder}. Next:", *steps]))
