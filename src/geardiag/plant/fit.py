"""Fit the two restrictors to the manual's travel times, find the one-second limits, and store them.

python -m geardiag.plant.fit data/plant
"""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from geardiag.errors import GeardiagError, InputError
from geardiag.files import write_text
from geardiag.plant.earlier import in_its_own_names
from geardiag.plant.gear_file import read_document
from geardiag.plant.lateness import DIGITS, late_limit
from geardiag.plant.parameters import Plant, load_plant
from geardiag.plant.trajectory import travel_times
from geardiag.plant.travel import why_no_time

RESTRICTORS = ("right_restrictor.diameter", "left_restrictor.diameter")
FIRST_GUESS = 1.5  # mm: wide, so that the gear completes both travels
CLOSE_ENOUGH = 0.01  # s
LIMIT = "one_second_limit"


def fit_restrictors(plant: Plant) -> dict[str, float]:
    """The diameters that give the manual's times. The right one meters retraction and the left one extension."""
    nominal = plant.nominal
    if not set(RESTRICTORS) <= nominal.keys():
        raise InputError("The gear has no parts named right_restrictor and left_restrictor to fit.")
    wanted = np.array([nominal["manual.retraction_time"], nominal["manual.extension_time"]])
    if cause := why_no_time(nominal, *(wanted + nominal["manual.allowance"])):
        raise InputError(f"The cycle has no room for the manual's times and their allowance. {cause}")

    def speed_errors(diameters: np.ndarray) -> np.ndarray:
        # Unlike a time, a speed stays finite when the gear stalls.
        return wanted / travel_times(plant.schematic, {**nominal, **dict(zip(RESTRICTORS, diameters, strict=True))}) - 1

    best = least_squares(speed_errors, [FIRST_GUESS, FIRST_GUESS], bounds=(0.1, 10), diff_step=1e-3)
    if np.abs(best.fun * wanted).max() > CLOSE_ENOUGH:
        raise InputError(f"No restrictors make this gear travel in {wanted[0]:g} s and {wanted[1]:g} s.")
    return {name: float(f"{diameter:.{DIGITS}g}") for name, diameter in zip(RESTRICTORS, best.x, strict=True)}


def refit(folder: Path) -> dict[str, float]:
    """Rewrite the fitted numbers in the plant files, which keep their comments. Return them by parameter or fault."""
    plant = load_plant(folder)
    fitted = fit_restrictors(plant)
    files = [folder / name for name in ("gear.toml", "faults.toml", "unseen.toml") if (folder / name).exists()]
    documents: Mapping[str, Any] = {file.stem: read_document(file) for file in files}
    for name, diameter in fitted.items():
        _set_diameter(documents["gear"], name, diameter)
    nominal = {**plant.nominal, **fitted}
    severe_ends = {"faults": {name: each.worst for name, each in plant.faults.items()}}
    severe_ends["unseen"] = {name: each.severe for name, each in plant.unseen.items()}
    for file, ends in severe_ends.items():
        for name in (name for name in ends if LIMIT in documents.get(file, {}).get(name, ())):
            try:
                fitted[name] = late_limit(plant.schematic, nominal, plant.fault_parameters[name], ends[name])
            except ValueError as error:
                raise InputError(f"{name}: {error}.") from error
            documents[file][name][LIMIT] = int(fitted[name]) if fitted[name].is_integer() else fitted[name]
    for file, document in documents.items():
        write_text(folder / f"{file}.toml", document.as_string())
    return fitted


def _set_diameter(gear: Any, name: str, diameter: float) -> None:
    if "parts" in gear:
        gear["parts"][name.removesuffix(".diameter")]["diameter"] = f"~{diameter:g} mm"
    else:
        heading, key = in_its_own_names(name).split(".")
        gear[heading][key].update(value=diameter, unit="mm")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m geardiag.plant.fit", description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the folder of plant files")
    folder = parser.parse_args().folder
    try:
        fitted = refit(folder)
    except GeardiagError as error:
        parser.exit(error.exit_status, f"{error}\n")
    plant = load_plant(folder)
    for name, value in fitted.items():
        print(f"{name:28}{plant.schematic.parameters[plant.fault_parameters.get(name, name)].quantity.written(value)}")
    retraction, extension = travel_times(plant.schematic, plant.nominal)
    print(f"The nominal gear retracts in {retraction:.2f} s and extends in {extension:.2f} s.")


if __name__ == "__main__":
    main()
