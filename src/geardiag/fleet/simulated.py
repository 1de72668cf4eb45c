"""A simulated fleet as the files that its owner would have: a recording a cycle, and a sheet that lists them."""

from pathlib import Path

import numpy as np
import pandas as pd

from geardiag.errors import InputError
from geardiag.plant.draws import generator
from geardiag.plant.parameters import Plant
from geardiag.plant.wear import WearingUnit, draw_unit
from geardiag.progress import Progress

LIVES = (0.85, 1.9)  # As multiples of the history, so that some units are past their limit and most are not
CYCLES_A_DAY = (0.5, 3)


def write_fleet(folder: Path, plant: Plant, regime: str, units: int, cycles: int, seed: int) -> Path:
    """Write the recordings into a new folder, and return their sheet. Its `true_` columns hold what was simulated."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. Name a new one for the fleet.")
    progress, sheets = Progress("Simulating units", units), []
    for number in range(units):
        unit = draw_unit(plant, regime, number, (LIVES[0] * cycles, LIVES[1] * cycles), seed)
        sheets.append(write_unit(folder, unit, cycles))
        progress.advance()
    pd.concat(sheets).to_csv(folder / "fleet.csv", index=False, float_format="%.5g")
    (folder / ".gitignore").write_text("*\n")  # It is large, and often lies in a project.
    return folder / "fleet.csv"


def write_unit(folder: Path, unit: WearingUnit, cycles: int) -> pd.DataFrame:
    """Write its first cycles, and return their rows of the sheet. The last one is of today."""
    name, plant, simulated = f"gear-{unit.number + 1}", unit.plant, unit.simulate(cycles)
    files = [f"{name}/{number + 1:04}.parquet" for number in range(cycles)]
    (folder / name).mkdir(parents=True)
    for file, signals, samples in zip(files, simulated.signals, simulated.samples, strict=True):
        columns = {channel.label: values for channel, values in zip(plant.channels, signals, strict=True)}
        pd.DataFrame({"time [s]": plant.times, **columns})[:samples].to_parquet(folder / file, index=False)
    rng = generator(unit.seed, unit.number, cycles)
    days = rng.exponential(1 / rng.uniform(*CYCLES_A_DAY), cycles).cumsum()
    dates = (pd.Timestamp.now() + pd.to_timedelta(days - days[-1], unit="D")).strftime("%Y-%m-%d")
    truth = {f"true_{part}": sizes[:cycles] for part, sizes in unit.sizes.items()}
    left = (unit.life - np.arange(cycles)).clip(0) if unit.life else None
    return pd.DataFrame({"file": files, "unit": name, "date": dates, **truth, "true_cycles_to_limit": left})
