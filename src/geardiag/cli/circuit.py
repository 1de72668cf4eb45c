"""`geardiag circuit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geardiag.cli.outputs import Force, spare_users_file
from geardiag.errors import InputError
from geardiag.files import whole_file

if TYPE_CHECKING:
    from geardiag.plant.parameters import Plant

PLANT = Path(__file__).parents[1] / "plant"
PACKAGED = {
    "paper": PLANT / "packaged/gear.toml",
    **{name: PLANT / f"schematics/{name}.toml" for name in ("fixed_pump", "transport", "power_pack")},
}
SIGNATURE = "geardiag circuit"  # In the drawing's metadata


def circuit(
    gear: Annotated[str, typer.Argument(metavar="NAME|FILE.toml", help=f"A gear's file, or {', '.join(PACKAGED)}.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE.png", help="Where to draw a file. Default: its name, here."),
    ] = None,
    force: Force = False,
) -> None:
    """Print a packaged schematic to start from, or check a gear's file and draw its circuit."""
    if (name := gear.casefold().replace("-", "_")) in PACKAGED and not output and not Path(gear).is_file():
        print(PACKAGED[name].read_text(encoding="utf-8"), end="")
        return

    from geardiag.plant.gear_file import read_schematic
    from geardiag.plant.parameters import load_plant
    from geardiag.reports.circuit import circuit as draw

    if not (file := Path(gear) if Path(gear).is_file() else PACKAGED.get(name)):
        raise InputError(f"{gear} is no file, and no packaged schematic. Those are {', '.join(PACKAGED)}.")
    output = output or Path(f"{file.stem}.png")
    if output.suffix.lower() != ".png" or not output.parent.is_dir():
        raise InputError(f"--output needs a file ending in .png, in a folder that exists, not {output}.")
    spare_users_file(output, lambda path: SIGNATURE.encode() in path.read_bytes()[:1000], force)
    figure = draw(read_schematic(file))
    with whole_file(output) as partial:
        figure.savefig(partial, format="png", metadata={"Software": SIGNATURE})
    print(f"Drew {output}. Check it against the manual: healthy recordings cannot show every mistake in the plumbing.")
    print("\n".join(_describe(load_plant(file))))


def _describe(plant: "Plant") -> list[str]:
    """How the gear behaves with a guess for all that its file leaves out, and the faults that it brings."""
    from geardiag.plant.commands import STROKES
    from geardiag.plant.trajectory import travel_times

    times = zip(STROKES, travel_times(plant.schematic, plant.nominal), strict=True)
    found = [
        f"{s.name} {f'{t:.1f} s' if t < float('inf') else 'not completed in its cycle'}" for s, t in times if t > 0
    ]
    width = max(map(len, plant.faults))
    return [
        f"Sensors: {', '.join(channel.label for channel in plant.channels)}",
        f"With a guess for each value that it leaves out: {', '.join(found)}",
        "Faults, whose limits follow the fitted gear unless you set them under [faults]:",
        *(
            f"  {name:{width}}  {fault.parameter} {'over' if fault.rises else 'under'} {fault.limit:.3g} {fault.unit}"
            for name, fault in plant.faults.items()
        ),
    ]
