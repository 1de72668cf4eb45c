"""Fit the two restrictors to the manual's travel times, find the one-second limits, and store them.

python -m geardiag.plant.fit data/plant
"""

import argparse
from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import bisect, least_squares

from geardiag.errors import GeardiagError, InputError
from geardiag.files import write_text
from geardiag.plant.files import read_document
from geardiag.plant.parameters import load_plant
from geardiag.plant.quantities import DELAYING_FAULTS, FAULT_PARAMETERS, QUANTITIES
from geardiag.plant.trajectory import is_late, travel_times
from geardiag.plant.travel import why_no_time

RESTRICTORS = ("restrictor.right_diameter", "restrictor.left_diameter")
FIRST_GUESS = 1.5  # mm: wide, so that the gear completes both travels
DIGITS = 4
CLOSE_ENOUGH = 0.01  # s


def fit_restrictors(nominal: Mapping[str, float]) -> dict[str, float]:
    """The diameters that give the manual's times. The right one meters retraction and the left one extension."""
    wanted = np.array([nominal["manual.retraction_time"], nominal["manual.extension_time"]])
    if cause := why_no_time(nominal, *(wanted + nominal["manual.allowance"])):
        raise InputError(f"The cycle has no room for the manual's times and their allowance. {cause}")

    def speed_errors(diameters: np.ndarray) -> np.ndarray:
        # Unlike a time, a speed stays finite when the gear stalls.
        return wanted / travel_times({**nominal, **dict(zip(RESTRICTORS, diameters, strict=True))}) - 1

    best = least_squares(speed_errors, [FIRST_GUESS, FIRST_GUESS], bounds=(0.1, 10), diff_step=1e-3)
    if np.abs(best.fun * wanted).max() > CLOSE_ENOUGH:
        raise InputError(f"No restrictors make this gear travel in {wanted[0]:g} s and {wanted[1]:g} s.")
    return {name: float(f"{diameter:.{DIGITS}g}") for name, diameter in zip(RESTRICTORS, best.x, strict=True)}


def one_second_limit(nominal: Mapping[str, float], fault: str, severe: float) -> float:
    """The mildest magnitude that makes the nominal gear late, rounded towards `severe`."""
    parameter = FAULT_PARAMETERS[fault]

    def lateness(magnitude: float) -> float:
        values = {**nominal, parameter: magnitude}
        return 1.0 if is_late(values, *travel_times(values)) else -1.0

    if lateness(severe) < 0:
        raise InputError(f"{fault} does not make the gear late even at its severe end, {severe:g}.")
    # A spool that never seizes is no different from one that seizes at the cycle's end.
    mild = (
        min(nominal[parameter], nominal["cycle.duration"]) if QUANTITIES[parameter].unit == "s" else nominal[parameter]
    )
    resolution = 1e-7 * (severe - mild)
    limit = bisect(lateness, mild, severe, xtol=abs(resolution)) + resolution
    rounding = ROUND_CEILING if resolution > 0 else ROUND_FLOOR
    return float(Context(DIGITS, rounding).create_decimal_from_float(limit))


def refit(folder: Path) -> dict[str, float]:
    """Rewrite the fitted numbers in the plant files, and return them by parameter or fault."""
    plant = load_plant(folder)
    fitted = fit_restrictors(plant.nominal)
    nominal = {**plant.nominal, **fitted}
    edits = {("gear.toml", *name.split("."), "value"): value for name, value in fitted.items()}
    severe_ends = [("faults.toml", name, plant.paper_faults[name].worst) for name in plant.one_second_limits]
    severe_ends += [("unseen.toml", name, plant.unseen[name].severe) for name in DELAYING_FAULTS]
    for file, name, severe in severe_ends:
        fitted[name] = edits[file, name, "one_second_limit"] = one_second_limit(nominal, name, severe)
    _store(folder, edits)
    return fitted


def _store(folder: Path, edits: Mapping[tuple[str, ...], float]) -> None:
    """Set each value, given by its file and keys. The files keep their comments."""
    documents = {file: read_document(folder / file) for file, *_ in edits}
    for (file, *tables, key), value in edits.items():
        table: Any = reduce(getitem, tables, documents[file])
        table[key] = int(value) if value.is_integer() else value
    for file, document in documents.items():
        write_text(folder / file, document.as_string())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m geardiag.plant.fit", description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the folder of plant files")
    folder = parser.parse_args().folder
    try:
        fitted = refit(folder)
    except GeardiagError as error:
        parser.exit(error.exit_status, f"{error}\n")
    for name, value in fitted.items():
        print(f"{name:28}{value:g} {QUANTITIES[FAULT_PARAMETERS.get(name, name)].unit}")
    retraction, extension = travel_times(load_plant(folder).nominal)
    print(f"The nominal gear retracts in {retraction:.2f} s and extends in {extension:.2f} s.")


if __name__ == "__main__":
    main()
