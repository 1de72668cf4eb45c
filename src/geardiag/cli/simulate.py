"""`geardiag simulate`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from geardiag.cli.options import parse_pairs
from geardiag.errors import InputError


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


def _magnitudes(faults: list[str] | None) -> dict[str, float]:
    try:
        return {name: float(value) for name, value in parse_pairs("--fault", faults).items()}
    except ValueError as error:
        raise InputError(f"--fault needs a number as its magnitude: {error}.") from error
