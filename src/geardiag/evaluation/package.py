"""Write the folder that is registered, served and exported."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from geardiag.cycles.splits import Splits
from geardiag.evaluation.scoring import Scorer
from geardiag.files import write_text
from geardiag.inference.manifest import (
    GRAPH,
    HEALTHY_BAND,
    LEARNED_FROM,
    NOVELTY,
    OUT_OF_FOLD,
    SHAPES,
    SPLITS,
    Manifest,
    Shortfalls,
)
from geardiag.inference.shapes import Shapes
from geardiag.inference.task import part_names
from geardiag.models.data import TrainingData
from geardiag.models.kind import Fitted

HEALTHY_WEAR = 0.5  # Of a number's limit, or of its span if it has none
MOST_BAND_CYCLES = 500


@dataclass(frozen=True)
class Packager:
    """What all models of one dataset share."""

    scorer: Scorer
    splits: Splits
    reading: dict[str, Any]
    caveats: list[str]
    phases: dict[str, float]

    def write(
        self,
        architecture: str,
        fitted: Fitted,
        calibration: dict[str, float],
        shortfalls: Shortfalls,
        folder: Path,
    ) -> None:
        data, table, screen = self.scorer.data, self.scorer.data.table, self.scorer.fitted_screen.screen
        folder.mkdir(parents=True, exist_ok=True)
        Manifest(
            architecture,
            table.channels,
            self.reading,
            table.rate,
            data.window,
            data.targets,
            calibration,
            table.regime,
            self.caveats,
            tuple(screen.usual),
            phases=self.phases,
            shortfalls=shortfalls,
        ).save(folder)
        (folder / GRAPH).write_bytes(fitted.graph)
        screen.detector.save(folder / NOVELTY)
        np.save(folder / HEALTHY_BAND, self._band)
        self._shapes.save(folder / SHAPES)
        write_text(folder / LEARNED_FROM, "\n".join(sorted(self._learned_from)))
        if fitted.out_of_fold is not None:
            hashes = self.scorer.familiar.train_labels.rows["hash"].to_numpy(str)
            arrays = self.scorer.out_of_fold_arrays(fitted.out_of_fold)
            np.savez_compressed(folder / OUT_OF_FOLD, allow_pickle=False, hashes=hashes, **arrays)
        if not table.regime:  # The splits of recordings have a history, which a rebuild needs.
            replace(self.splits, frozen=True).save(folder / SPLITS)

    @cached_property
    def _band(self) -> np.ndarray:
        return healthy_band(self.scorer.familiar)

    @cached_property
    def _shapes(self) -> Shapes:
        data = self.scorer.familiar
        lengths = data.table.rows["samples"].to_numpy()[data.train_positions]
        return Shapes.of(data.train.signals[:, : len(data.table.channels)], lengths)

    @cached_property
    def _learned_from(self) -> set[str]:
        data, calibration = self.scorer.data, self.scorer.sets.calibration
        learned = data.table.identifiers.iloc[np.union1d(data.train_positions, data.validation_positions)]
        others = (calibration, gear.fitted if (gear := self.scorer.sets.gear) else None)
        return {*learned.to_numpy().flat, *(each for table in others if table for each in table.rows["hash"])}


def healthy_band(data: TrainingData) -> np.ndarray:
    """Percentiles 5, 50 and 95 over the training cycles with the fewest faults, or over all if none is healthy."""
    faults, parts = np.zeros(len(data.train)), part_names(data.targets)
    for target, truth in zip(data.targets, data.train.labels.T, strict=True):
        if target.healthy_class:
            faults += truth != target.classes.index(target.healthy_class)
        elif not target.is_class:
            share = 1 if parts and target.name not in parts else HEALTHY_WEAR  # A travel time need only be on time.
            faults += truth > share * (1 if target.limit is None else target.to_wear(target.limit))
    healthiest = np.flatnonzero(faults == faults.min())[:MOST_BAND_CYCLES]
    return np.percentile(data.train.signals[healthiest], [5, 50, 95], axis=0).astype(np.float32)
