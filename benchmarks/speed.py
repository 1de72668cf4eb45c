"""Print the table of docs/results/performance.md. Run it on an otherwise idle machine.

python benchmarks/speed.py [steps] [shapes] [simulation] [pipeline] [scaling] [--keep DIR]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from geardiag.settings.params import load_params

import commands
import convolution
import simulation


def simulation_rows() -> Iterator[tuple[str, str]]:
    measured = simulation.measure()
    ratio = f"{measured['ratio_to_fastest_scipy']:.0f}× SciPy's fastest stiff solver"
    yield "Simulating 1,800 cycles", f"{measured['seconds_for_1800_cycles']:.1f} s; on one core, {ratio}"


def main(wanted: list[str], folder: Path) -> None:
    search = load_params(Path(__file__).parents[1] / "params.yaml").search
    parts = {
        "steps": convolution.step_rows(),
        "shapes": convolution.shape_rows(search.spaces["DDCNN"]),
        "simulation": simulation_rows(),
        "pipeline": commands.pipeline_rows(folder / "pipeline"),
        "scaling": commands.scaling_rows(folder / "scaling"),
    }
    print("| Work | Measured |\n| --- | --- |")
    for name in wanted or parts:
        for work, measured in parts[name]:
            print(f"| {work} | {measured} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--keep", type=Path, help="where to make the projects, instead of a temporary folder")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        main(arguments.parts, arguments.keep or Path(scratch))
