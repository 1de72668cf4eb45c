"""`geardiag simulate`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from geardiag.cli.options import parse_pairs
from geardiag.errors import InputError


def simulate(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="PATH", help="A CSV file, or a fleet's new folder.")
    ],
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=MAGNITUDE", help="Such as actuator_leak=0.02. Repeat it for several."),
    ] = None,
    regime: Annotated[
        str | None,
        typer.Option(help="wide, field, wear or ideal. With none, a cycle is nominal and exact, and a fleet is field."),
    ] = None,
    fleet: Annotated[
        int | None, typer.Option(metavar="UNITS", min=1, max=1000, help="Write that many wearing gears, for `trend`.")
    ] = None,
    cycles: Annotated[int, typer.Option(min=1, max=10_000, help="Of each unit of a fleet.")] = 80,
    seed: int = 0,
) -> None:
    """Simulate one retraction and extension, or the histories of a fleet."""
    from geardiag.api import simulation

    if fleet:
        from geardiag.fleet.simulated import write_fleet

        if fault:
            raise InputError("A fleet draws its own wear, so --fleet goes without --fault.")
        sheet = write_fleet(output, simulation.current_plant(), regime or "field", fleet, cycles, seed)
        print(f"Wrote {fleet * cycles:,} cycles. Next: geardiag trend {sheet} --report fleet.html")
        return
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
