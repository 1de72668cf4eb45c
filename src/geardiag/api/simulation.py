"""`geardiag.simulate`."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pandas as pd

from geardiag.errors import InputError
from geardiag.plant.parameters import Plant, load_plant, packaged_plant
from geardiag.settings.layout import PARAMS, pipeline_folder
from geardiag.settings.params import load_params


def simulate(
    faults: Mapping[str, float] | None = None,
    regime: str | None = None,
    seed: int = 0,
    plant: Plant | str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """Simulate one retraction and extension.

    Args:
        faults: Each fault's magnitude in its own unit, by name. The other parts are healthy.
        regime: The scatter and sensor errors to draw, such as `field`. With none, the gear is nominal and
            its sensors are exact.
        seed: Decides those draws.
        plant: A plant, its folder, or a gear's file. By default the enclosing project's, or the packaged one.

    Returns:
        A row for each sample, as the standard CSV file has them. Its `attrs` hold the truth: each part's
        magnitude, `retraction_time` and `extension_time` in seconds, `late` and `stalled`.

    Example:
        >>> import geardiag
        >>> cycle = geardiag.simulate({"left_throttle_blocked": 1.0})
        >>> cycle.shape
        (3201, 5)
        >>> list(cycle)[:3]
        ['time [s]', 'displacement [m]', 'system_pressure [bar]']
        >>> cycle.attrs["late"]
        True
    """
    from geardiag.plant.simulation import simulate_cycle  # Numba is slow to import.

    plant = plant if isinstance(plant, Plant) else plant_at(plant)
    cycle = simulate_cycle(plant, faults or {}, regime, seed)
    signals = {channel.label: values for channel, values in zip(plant.channels, cycle.signals, strict=True)}
    frame = pd.DataFrame({"time [s]": plant.times[: cycle.signals.shape[1]], **signals})
    frame.attrs.update(cycle.truth)
    return frame


def plant_at(path: str | os.PathLike[str] | None) -> Plant:
    return current_plant() if path is None else load_plant(Path(path))


def current_plant() -> Plant:
    """The enclosing project's plant, or the packaged one where there is none."""
    folder = None
    with suppress(InputError):
        folder = pipeline_folder()
    if folder and (folder / PARAMS).is_file() and (simulation := load_params(folder / PARAMS).simulate):
        if not (folder / simulation.plant).exists():
            raise InputError(f"There is no plant in {simulation.plant} yet. Run `dvc repro` or `dvc pull` first.")
        return load_plant(folder / simulation.plant)
    return packaged_plant()
