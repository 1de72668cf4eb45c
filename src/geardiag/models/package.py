"""Write the folder that is registered, served and exported."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from geardiag.cycles.sets import SetsApart
from geardiag.cycles.splits import Splits
from geardiag.files import write_text
from geardiag.inference import manifest as files
from geardiag.inference.manifest import Manifest
from geardiag.inference.shapes import Shapes
from geardiag.models.calibration import Calibrated
from geardiag.models.data import TrainingData
from geardiag.models.kind import Fitted
from geardiag.models.screen import CalibratedScreen

MOST_BAND_CYCLES = 500


@dataclass(frozen=True)
class Packager:
    """What all models of one dataset share."""

    data: TrainingData
    sets: SetsApart
    screen: CalibratedScreen
    splits: Splits
    reading: dict[str, Any]
    caveats: list[str]
    phases: dict[str, float]
    advice: dict[str, str]

    def write(self, architecture: str, fitted: Fitted, calibrated: Calibrated, folder: Path) -> None:
        table = self.data.table
        folder.mkdir(parents=True, exist_ok=True)
        Manifest(
            architecture=architecture,
            channels=table.channels,
            reading=self.reading,
            rate=table.rate,
            window=self.data.window,
            targets=self.data.targets,
            regime=table.regime,
            caveats=self.caveats,
            signal_limits=tuple(self.screen.screen.signal_limits),
            phases=self.phases,
            advice=self.advice,
            **vars(calibrated),
        ).save(folder)
        if fitted.graph:
            (folder / files.GRAPH).write_bytes(fitted.graph)
        arrays = self.screen.detector.arrays()
        if fitted.out_of_fold is not None:
            hashes = self.data.familiar.train_labels.rows["hash"].to_numpy(str)
            out_of_fold = {"hashes": hashes, **self.out_of_fold(fitted.out_of_fold)}
            arrays |= {files.OUT_OF_FOLD + name: array for name, array in out_of_fold.items()}
        np.savez(folder / files.DETECTOR, allow_pickle=False, **arrays)
        np.save(folder / files.HEALTHY_BAND, self._band)
        self._shapes.save(folder / files.SHAPES)
        write_text(folder / files.LEARNED_FROM, "\n".join(sorted(self._learned_from)))
        if self.data.sort.has_scarce_cycles:  # Their splits have a history, which a rebuild needs.
            replace(self.splits, frozen=True).save(folder / files.SPLITS)

    def out_of_fold(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        """What `Judgements.of` needs for the cycles outside the test split, each as if it were new."""
        assert self.screen.out_of_fold_scores is not None
        refused = ~self.data.window.admits(self.data.familiar.train_labels.rows["samples"].to_numpy())
        return {"outputs": outputs, "anomaly_scores": self.screen.out_of_fold_scores, "refused": refused}

    @cached_property
    def _band(self) -> np.ndarray:
        return np.percentile(self.data.familiar.healthiest(MOST_BAND_CYCLES), [5, 50, 95], axis=0).astype(np.float32)

    @cached_property
    def _shapes(self) -> Shapes:
        data = self.data.familiar
        lengths = data.table.rows["samples"].to_numpy()[data.train_positions]
        return Shapes.of(data.train.signals[:, : len(data.table.channels)], lengths)

    @cached_property
    def _learned_from(self) -> set[str]:
        hashes = set(self.data.table.identifiers.iloc[self.data.known.train_positions].to_numpy().flat)
        for table in (self.sets.calibration, self.sets.gear and self.sets.gear.fitted):
            hashes.update(table.rows["hash"] if table else ())
        return hashes
