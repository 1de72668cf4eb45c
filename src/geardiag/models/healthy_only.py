"""The kind of model for recordings with no labels. It answers nothing, and leaves all to its detector."""

from pathlib import Path

from geardiag.errors import InputError
from geardiag.inference.features import SegmentStatistics
from geardiag.models.data import TrainingData
from geardiag.models.kind import Fitted, Kind, OnEpoch
from geardiag.models.onnx_graphs import GraphWriter
from geardiag.settings.sections import Recipe


class HealthyOnly(Kind):
    """Every model gets the detector of unfamiliar cycles when it is packaged, so there is nothing to fit here."""

    has_targets = False

    def resolve(self, length: int) -> Recipe:
        if self.recipe.arguments:
            raise InputError(f"{self.recipe.architecture} has no options.")
        return self.recipe

    def fit(
        self, data: TrainingData, seed: int, checkpoint: Path | None = None, on_epoch: OnEpoch | None = None
    ) -> Fitted:
        graph = GraphWriter()
        features = graph.features(SegmentStatistics(1))
        return Fitted(graph.finish([graph.add("Slice", features, [0], [0], [1])], width=0))
