"""The kind of model for recordings with no labels."""

from pathlib import Path

from geardiag.errors import InputError
from geardiag.models.data import TrainingData
from geardiag.models.kind import Fitted, Kind, OnEpoch
from geardiag.settings.sections import Recipe


class HealthyOnly(Kind):
    """It has no predictor, so the model is only the detector that every training fits."""

    has_targets = False

    def resolve(self, length: int) -> Recipe:
        if self.recipe.arguments:
            raise InputError(f"{self.recipe.architecture} has no options.")
        return self.recipe

    def fit(
        self, data: TrainingData, seed: int, checkpoint: Path | None = None, on_epoch: OnEpoch | None = None
    ) -> Fitted:
        return Fitted(graph=None)
