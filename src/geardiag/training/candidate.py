"""A trained model on disk, before it is calibrated and packaged."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from geardiag.inference.graph import Graph
from geardiag.inference.manifest import GRAPH
from geardiag.settings.layout import TRAINED
from geardiag.settings.sections import Baseline, Network
from geardiag.training.data import TrainingData

if TYPE_CHECKING:
    from geardiag.training.module import ScaledNetwork

RECORD = "training.json"
WEIGHTS = "weights.pt"

Predictor = Callable[[np.ndarray], np.ndarray]  # From framed signals to raw outputs


@dataclass(frozen=True)
class Candidate:
    name: str
    folder: Path
    kind: str  # "network" or "baseline"
    recipe: dict[str, Any]
    parameters: dict[str, Any]  # As MLflow shows them: the recipe, its resolved shape, the seed and the data
    tags: dict[str, str]  # Its lineage
    history: list[dict[str, float]]
    seconds: float

    @property
    def key(self) -> str:
        """Identifies this training's result wherever it is stored. Run ids would differ by clone."""
        graph = (self.folder / GRAPH).read_bytes()
        return hashlib.sha256(self.tags["fingerprint"].encode() + graph).hexdigest()[:16]

    @property
    def settings(self) -> Network | Baseline:
        return Network(**self.recipe) if self.kind == "network" else Baseline(**self.recipe)

    @property
    def best_epoch(self) -> int | None:
        """The one whose weights were kept."""
        return 1 + int(np.nanargmin([epoch["val/loss"] for epoch in self.history])) if self.history else None

    @property
    def segments(self) -> int | None:
        return self.recipe.get("segments")

    def save(self) -> None:
        """Last and at once, because the record marks the folder as complete."""
        partial = self.folder / "last.json"
        partial.write_text(json.dumps({k: v for k, v in asdict(self).items() if k != "folder"}, indent=1))
        partial.replace(partial.with_name(RECORD))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(folder=folder, **json.loads((folder / RECORD).read_text()))

    def network(self, data: TrainingData) -> "ScaledNetwork":
        import torch  # Slow to import, and baselines do without.

        from geardiag.training.module import ScaledNetwork

        model = ScaledNetwork(Network(**self.recipe), data)
        model.load_state_dict(torch.load(self.folder / WEIGHTS, weights_only=True))
        return model.eval()

    def graph(self) -> Graph:
        return Graph(self.folder / GRAPH, self.segments)

    def predictor(self, data: TrainingData) -> Predictor:
        """For scoring in bulk, where the spectral convolution is far quicker than the graph that it equals."""
        return self.network(data).predict if self.kind == "network" else self.graph()


def load_candidates(names: Iterable[str]) -> list[Candidate]:
    """Every seed of the named models."""
    return [Candidate.load(folder) for name in names for folder in sorted((TRAINED / name).glob("seed-*"))]
