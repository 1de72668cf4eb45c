"""Write the folder that is registered, served and exported."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from geardiag.inference.manifest import GRAPH, HEALTHY_BAND, LEARNED_FROM, NOVELTY, Manifest
from geardiag.inference.novelty import Novelty
from geardiag.training.candidate import Candidate
from geardiag.training.data import TrainingData

HEALTHY_WEAR = 0.5  # Of a number's limit, or of its span if it has none
MOST_BAND_CYCLES = 500


@dataclass(frozen=True)
class Packager:
    """What all models of one dataset share."""

    data: TrainingData
    novelty: Novelty
    band: np.ndarray
    learned_from: Iterable[str]
    rename: dict[str, str]
    caveats: list[str]

    def write(self, candidate: Candidate, calibration: dict[str, float], folder: Path) -> None:
        table = self.data.table
        folder.mkdir(parents=True)
        Manifest(
            candidate.recipe["architecture"],
            table.channels,
            self.rename,
            table.rate,
            self.data.window,
            candidate.segments,
            table.targets,
            calibration,
            table.regime,
            self.caveats,
        ).save(folder)
        shutil.copyfile(candidate.folder / GRAPH, folder / GRAPH)
        self.novelty.save(folder / NOVELTY)
        np.save(folder / HEALTHY_BAND, self.band)
        (folder / LEARNED_FROM).write_text("\n".join(sorted(self.learned_from)))


def healthy_band(data: TrainingData) -> np.ndarray:
    """Over the training cycles with the fewest faults. Where no class is known as healthy, that is all."""
    faults = np.zeros(len(data.train))
    for target, truth in zip(data.targets, data.train.labels.T, strict=True):
        if target.healthy_class:
            faults += truth != target.classes.index(target.healthy_class)
        elif not target.is_class:
            faults += truth > HEALTHY_WEAR * (1 if target.limit is None else target.to_wear(target.limit))
    healthiest = np.flatnonzero(faults == faults.min())[:MOST_BAND_CYCLES]
    return np.percentile(data.train.signals[healthiest], [5, 50, 95], axis=0).astype(np.float32)
