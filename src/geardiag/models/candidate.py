"""A trained model on disk, with all that went into it."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from geardiag.files import digest, sha256, write_text
from geardiag.imports import code_hashes
from geardiag.inference.detector import Detector
from geardiag.inference.manifest import GRAPH
from geardiag.models import kind_of, modules_of
from geardiag.models.data import TrainingData
from geardiag.models.detector import fit_detector
from geardiag.models.kind import Fitted, History, Kind, OnEpoch
from geardiag.settings.layout import TRAINED
from geardiag.settings.sections import Baseline, Network, Recipe, Train

RECORD = "training.json"
WEIGHTS = "weights.npz"
# Among the weights
OUT_OF_FOLD = "out of fold"
DETECTOR = "detector "
DETECTOR_OUT_OF_FOLD = "out of fold, detector"


@dataclass(frozen=True)
class Training:
    """One recipe on one set of data with one seed, which together decide the result."""

    kind: Kind
    data: TrainingData
    seed: int

    @classmethod
    def plan(cls, recipe: Recipe, settings: Train, data: TrainingData, seed: int) -> Self:
        """The recipe's defaults are filled in first, so that two ways to write it are one training."""
        return cls(kind_of(kind_of(recipe, settings).resolve(data.window.length), settings), data, seed)

    def run(self, checkpoint: Path, on_epoch: OnEpoch) -> Fitted:
        """Its predictor. Where cycles are scarce, a quick kind learns from all but the test split, and out of fold."""
        if self.kind.is_quick and self.data.sort.has_scarce_cycles:
            return self.kind.cross_fit(self.data.known, self.seed)
        return self.kind.fit(self.data, self.seed, checkpoint, on_epoch)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """All that decides its result, but for the code."""
        return {**self.kind.recipe.flat, "seed": self.seed, **self.data.description, **self.kind.settings_used}

    @cached_property
    def fingerprint(self) -> str:
        """A short hash of its parameters and its code, by which the same work is known again anywhere."""
        return digest(self.parameters, code_hashes([fit_detector.__module__, *modules_of(self.kind.recipe)]))


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    recipe: Network | Baseline
    fingerprint: str
    parameters: dict[str, Any]  # As MLflow shows them
    tags: dict[str, str]  # Its lineage
    history: History
    seconds: float

    @property
    def best_epoch(self) -> int | None:
        """The one whose weights were kept."""
        if isinstance(self.recipe, Network) and self.recipe.keep == "last":
            return len(self.history)
        return 1 + int(np.nanargmin([epoch["val/loss"] for epoch in self.history])) if self.history else None


@dataclass(frozen=True)
class Candidate:
    name: str
    folder: Path

    @cached_property
    def record(self) -> Record:
        return Record.model_validate_json((self.folder / RECORD).read_bytes())

    @property
    def dataset(self) -> str:
        return str(self.record.parameters["dataset"])

    @cached_property
    def key(self) -> str:
        """A short hash of the training and its result. Run ids would differ by clone."""
        return digest(self.record.fingerprint, sha256(self.folder / (GRAPH if self._has_graph else WEIGHTS)))

    def fitted(self) -> Fitted:
        with np.load(self.folder / WEIGHTS) as file:
            weights = {name: file[name] for name in file if not name.startswith((DETECTOR, OUT_OF_FOLD))}
            out_of_fold = file.get(OUT_OF_FOLD)
        graph = (self.folder / GRAPH).read_bytes() if self._has_graph else None
        return Fitted(graph, weights, self.record.history, out_of_fold=out_of_fold)

    def detector(self) -> tuple[Detector, np.ndarray | None]:
        """As `fit_detector` gave them."""
        with np.load(self.folder / WEIGHTS) as file:
            arrays = {name.removeprefix(DETECTOR): file[name] for name in file if name.startswith(DETECTOR)}
            return Detector.from_arrays(arrays), file.get(DETECTOR_OUT_OF_FOLD)

    def train(self, training: Training, checkpoint: Path, on_epoch: OnEpoch, tags: Mapping[str, str]) -> None:
        """Fit the predictor and the detector, and save them."""
        started = time.perf_counter()
        fitted = training.run(checkpoint, on_epoch)
        seconds = time.perf_counter() - started
        training.data.release_train()
        detector, detector_out_of_fold = fit_detector(training.data.familiar)
        record = Record(
            recipe=training.kind.recipe,  # type: ignore[arg-type]
            fingerprint=training.fingerprint,
            parameters=training.parameters | fitted.facts,
            tags=dict(tags),
            history=fitted.history,
            seconds=sum(epoch["seconds"] for epoch in fitted.history) or seconds,  # Epochs outlast an interruption.
        )
        write_text(self.folder / RECORD, record.model_dump_json(indent=1))
        if fitted.graph:
            (self.folder / GRAPH).write_bytes(fitted.graph)
        arrays = {OUT_OF_FOLD: fitted.out_of_fold, DETECTOR_OUT_OF_FOLD: detector_out_of_fold, **fitted.weights}
        arrays |= {DETECTOR + name: array for name, array in detector.arrays().items()}
        present = {name: array for name, array in arrays.items() if array is not None}
        np.savez(self.folder / WEIGHTS, allow_pickle=False, **present)

    @property
    def _has_graph(self) -> bool:
        return (self.folder / GRAPH).exists()


def candidates_of(names: Iterable[str], seeds: Sequence[int]) -> list[Candidate]:
    """Each seed of the named models, where a pipeline keeps it."""
    return [
        Candidate(name if len(seeds) == 1 else f"{name}-seed-{seed}", TRAINED / name / f"seed-{seed}")
        for name in names
        for seed in seeds
    ]
