"""`geardiag simulate`."""

import io
import math
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geardiag.cli.options import parse_pairs
from geardiag.cli.outputs import Force, spare_users_file
from geardiag.errors import InputError
from geardiag.files import write_text

if TYPE_CHECKING:
    import pandas as pd

TEXT_SUFFIXES = ("", ".csv", ".txt", ".dat")
TIME = "time [s]"
LARGEST_CYCLE = 100_000_000  # Bytes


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
        typer.Option(help="Such as field. With none, a cycle is nominal and exact, and a fleet is field."),
    ] = None,
    fleet: Annotated[
        int | None, typer.Option(metavar="UNITS", min=1, max=1000, help="Write that many wearing gears, for `trend`.")
    ] = None,
    cycles: Annotated[int, typer.Option(min=1, max=10_000, help="Of each unit of a fleet.")] = 80,
    gear: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="A schematic to simulate. Default: the project's gear.")
    ] = None,
    seed: int = 0,
    force: Force = False,
) -> None:
    """Simulate one retraction and extension, or the histories of a fleet."""
    from geardiag.api import simulation

    plant = simulation.plant_at(gear)
    if fleet:
        from geardiag.fleet.simulated import write_fleet

        if fault:
            raise InputError("A fleet draws its own wear, so --fleet goes without --fault.")
        sheet = write_fleet(output, plant, regime or "field", fleet, cycles, seed)
        print(f"Wrote {fleet * cycles:,} cycles. Next: geardiag trend {sheet} --report fleet.html")
        return
    if output.suffix.lower() not in TEXT_SUFFIXES:
        raise InputError(f"--output writes CSV text, so it needs a file ending in .csv, not {output}.")
    if not output.parent.is_dir():
        raise InputError(f"{output}: No such file or directory.")
    spare_users_file(output, _is_simulated, force)
    cycle = simulation.simulate(_magnitudes(fault), regime, seed, plant)
    write_text(output, _as_csv(cycle))
    travels = {name: cycle.attrs[f"{name}_time"] for name in ("retraction", "extension")}
    travels = {name: time for name, time in travels.items() if not math.isnan(time)}
    times = ", ".join(
        f"{name} {f'{time:.2f} s' if math.isfinite(time) else 'not completed'}" for name, time in travels.items()
    )
    print(f"Wrote {output}. {times.capitalize()}.")


def _as_csv(cycle: "pd.DataFrame") -> str:
    return cycle.to_csv(index=False, float_format="%.9g", lineterminator="\n")


def _is_simulated(path: Path) -> bool:
    """Whether this command wrote the file. A recording may have the same columns, so their digits must tell.

    We write nine digits of single-precision values, which no logger or spreadsheet does.
    """
    import pandas as pd

    if path.stat().st_size > LARGEST_CYCLE:
        return False
    content = path.read_bytes()
    try:
        cycle = pd.read_csv(io.BytesIO(content), dtype=defaultdict(lambda: "float32", {TIME: "float64"}))
    except ValueError:
        return False
    if cycle.columns[0] != TIME or _as_csv(cycle).encode() != content:
        return False
    return not cycle.round(4).equals(cycle)  # Whole numbers, for one, look the same whoever wrote them.


def _magnitudes(faults: list[str] | None) -> dict[str, float]:
    try:
        return {name: float(value) for name, value in parse_pairs("--fault", faults).items()}
    except ValueError as error:
        raise InputError(f"--fault needs a number as its magnitude: {error}.") from error
