"""Refit a chosen recipe on each fold, and score the held-out cycles together."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from geardiag.evaluation.scores import Score, score
from geardiag.inference.answers import decode
from geardiag.inference.graph import Graph
from geardiag.settings.sections import Baseline, Network, Train
from geardiag.training.candidate import Predictor
from geardiag.training.data import TrainingData, encode_labels


def cross_validate(
    recipe: Network | Baseline,
    calibration: dict[str, float],
    data: TrainingData,
    settings: Train,
    fold_of: np.ndarray,
    on_fold: Callable[[], None] = lambda: None,
) -> Score:
    table = data.table
    outputs = np.empty((len(table), sum(target.width for target in table.targets)), np.float32)
    for fold in np.unique(fold_of):
        rest = data.refit_on(np.flatnonzero(fold_of != fold))
        held_out = np.flatnonzero(fold_of == fold)
        outputs[held_out] = _refit(recipe, rest, settings)(rest.frame(table.take(held_out)).signals)
        on_fold()
    result = score(decode(outputs, table.targets, calibration), encode_labels(table.rows, table.targets))
    return result | {"folds": len(np.unique(fold_of))}


def _refit(recipe: Network | Baseline, data: TrainingData, settings: Train) -> Predictor:
    """Its imports are slow, and most evaluations have no folds."""
    seed = settings.seeds[0]
    with TemporaryDirectory() as folder:
        path = Path(folder) / "fitted"
        if isinstance(recipe, Network):
            from geardiag.training.fit import fit_network

            return fit_network(recipe, data, settings, seed, path, keep_last=True).model.predict
        from geardiag.training.baselines import fit_baseline

        path.write_bytes(fit_baseline(recipe, data, seed))
        return Graph(path, recipe.segments)
