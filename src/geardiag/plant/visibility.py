"""Which faults a set of sensors can show at all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from geardiag.errors import InputError
from geardiag.plant.parameters import Plant
from geardiag.plant.trajectory import trajectory

LEAST_CHANGE, SECONDS = 0.015, 0.3  # Of a sensor's full scale, as a mean over that long


def seen_by(plant: Plant, regime: str, channels: Sequence[str] | None) -> Plant:
    """The plant whose regime leaves out each fault that none of these channels shows, even at its worst.

    A model could never call such a part sound, and so could never call the gear `ok`.
    """
    names = [channel.name for channel in plant.channels]
    if missing := [name for name in channels or () if name not in names]:
        raise InputError(f"dataset: the gear has no sensor {', '.join(missing)}. It has {', '.join(names)}.")
    rows, healthy = [names.index(name) for name in channels or names], trajectory(plant.schematic, plant.nominal)
    shown = []
    for name, fault in plant.faults_in(regime).items():
        change = trajectory(plant.schematic, {**plant.nominal, fault.parameter: fault.worst}).signals - healthy.signals
        lasting = uniform_filter1d(change / plant.full_scale, round(SECONDS * plant.rate) + 1)
        if np.abs(lasting[rows]).max() > LEAST_CHANGE:
            shown.append(name)
    if not shown:
        raise InputError(f"dataset: {', '.join(names[row] for row in rows)} can show none of the gear's faults.")
    return replace(plant, regimes={**plant.regimes, regime: replace(plant.regime(regime), diagnoses=tuple(shown))})
