"""The commands that need no model."""

import math
import shlex
from pathlib import Path
from typing import Annotated

import typer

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
        settings = OwnGear(drawings=gear, healthy=healthy, labelled=recordings, rename=_pairs("--rename", rename))
        create_gear_project(folder, settings, *survey_gear(settings))
    elif healthy:
        if recordings or target:
            raise InputError("--healthy learns from no labels. For labelled cycles, give --recordings without it.")
        create_project(folder, *survey_healthy(healthy, group, _pairs("--rename", rename)))
    elif recordings:
        create_project(folder, *survey_recordings(recordings, target, group, _pairs("--rename", rename)))
    elif target or group or rename:
        raise InputError("--target, --group and --rename go with --recordings or --healthy.")
    else:
        create_project(folder)
    steps = [f"cd {shlex.quote(str(folder))}", "git add . && git commit -m 'Start the project'", "dvc repro"]
    print("\n  ".join([f"Made {folder}. Next:", *steps]))


def simulate(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.csv")],
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=MAGNITUDE", help="Such as actuator_leak=0.02. Repeat it for several."),
    ] = None,
    regime: Annotated[
        str | None, typer.Option(help="wide, field, wear or ideal. With none: the nominal plant and exact sensors.")
    ] = None,
    seed: int = 0,
) -> None:
    """Simulate one retraction and extension."""
    from geardiag.api import simulation

    cycle = simulation.simulate(_magnitudes(fault), regime, seed)
    output.write_bytes(cycle.to_csv(index=False, float_format="%.9g", lineterminator="\n").encode())
    travels = {name: cycle.attrs[f"{name}_time"] for name in ("retraction", "extension")}
    travels = {name: time for name, time in travels.items() if not math.isnan(time)}
    times = ", ".join(
        f"{name} {f'{time:.2f} s' if math.isfinite(time) else 'not completed'}" for name, time in travels.items()
    )
    print(f"Wrote {output}. {times.capitalize()}.")


def _pairs(option: str, values: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in values or []:
        name, equals, value = text.partition("=")
        if not equals or name.strip() in pairs:
            raise InputError(f"{option} takes NAME=VALUE, each name once, not {text!r}.")
        pairs[name.strip()] = value.strip()
    return pairs


def _magnitudes(faults: list[str] | None) -> dict[str, float]:
    try:
        return {name: float(value) for name, value in _pairs("--fault", faults).items()}
    except ValueError as error:
        raise InputError(f"--fault needs a number as its magnitude: {error}.") from error
