"""The cycles to learn from, and separately seeded ones to calibrate and score on."""

from pathlib import Path

import numpy as np

from geardiag.cycles.simulated import as_table, without_noise
from geardiag.cycles.table import write_table
from geardiag.plant.parameters import Plant, load_plant
from geardiag.plant.simulation import CycleSet, simulate_set
from geardiag.plant.unseen import simulate_unseen, unseen_kinds
from geardiag.plant.visibility import seen_by
from geardiag.progress import Progress
from geardiag.settings.layout import CALIBRATION, CYCLES, HELD_OUT, NOISELESS, UNSEEN
from geardiag.settings.params import Params, channels_of
from geardiag.settings.sections import Simulate

MOST_NOISELESS = 1000  # Every model is scored on each of them at every level of noise.
STREAMS = 4  # Seeds that one `simulate.seed` stands for, so that no two settings share a cycle


def run(params: Params) -> None:
    assert params.simulate
    settings, regime = params.simulate, params.simulate.regime
    plant = seen_by(load_plant(Path(settings.plant)), regime, channels_of(params.dataset))
    first = STREAMS * settings.seed
    for path, source, count, seed in (
        (CYCLES, plant, settings.cycles, first),
        (HELD_OUT, plant, settings.further_cycles, first + 1),
        (NOISELESS, without_noise(plant, regime), min(settings.further_cycles, MOST_NOISELESS), first + 1),
        (CALIBRATION, plant, settings.calibration_cycles, first + 2),
    ):
        cycles = simulate_set(source, regime, count, seed, on_progress=Progress(str(path), count).advance)
        write_table(as_table(cycles, plant, regime, path.stem), path)
    if settings.unseen_cycles:
        write_table(as_table(_unseen(plant, settings, first + 3), plant, regime, UNSEEN.stem), UNSEEN)


def _unseen(plant: Plant, settings: Simulate, seed: int) -> CycleSet:
    kinds = unseen_kinds(plant, settings.regime)
    progress = Progress(str(UNSEEN), settings.unseen_cycles * len(kinds))
    sets = [
        simulate_unseen(plant, kind, settings.unseen_cycles, seed, settings.regime, on_progress=progress.advance)
        for kind in kinds
    ]
    truth = {key: np.concatenate([each.truth[key] for each in sets]) for key in sets[0].truth}
    return CycleSet(np.concatenate([each.signals for each in sets]), truth, np.concatenate([s.samples for s in sets]))
