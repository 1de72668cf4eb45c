"""How often the condition is right under sensor noise, for each model of a finished pipeline and for MiniRocket.

Run it in the project's folder: python benchmarks/noise.py
"""

import json

import numpy as np

from geardiag.cycles.table import read_table
from geardiag.evaluation.robustness import noisy_copy
from geardiag.models.data import Examples, TrainingData
from geardiag.reports.wording import markdown_table
from geardiag.settings.layout import NOISELESS, PARAMS, SCORES
from geardiag.settings.params import DATASETS, load_params

from peers import run_rockets


def minirocket() -> list[float]:
    """Its accuracy at each level. It learns from as many cycles as our baselines, each with a disturbed copy."""
    params = load_params(PARAMS)
    data = TrainingData.load(params)
    some = slice(params.baselines["ExtraTrees"].max_cycles)
    train = Examples(data.train.signals[some], data.train.labels[some, :1]).with_disturbed_copies(
        data.disturb, copies=1
    )
    table, scale = read_table(NOISELESS, DATASETS[params.dataset]), data.disturb.full_scale
    noisy = {str(level): data.frame(noisy_copy(table, scale, level)).signals for level in params.evaluate.noise_levels}
    job = {"model": "MiniRocket", "seed": 0, "train": np.arange(len(train)), "test": np.arange(1)}
    (answers,) = run_rockets(train.signals, train.labels.astype(int), [job], **noisy)
    return [np.mean(answers[level] == data.frame(table).labels[:, :1]) for level in noisy]


if __name__ == "__main__":
    models = json.loads(SCORES.read_text())["models"]
    accuracies = {
        name: [each["targets"]["condition"]["best_guess"]["value"] for each in model["noise"].values()]
        for name, model in models.items()
    }
    rows = [
        [name, *(f"{100 * value:.1f}" for value in row)]
        for name, row in (accuracies | {"MiniRocket": minirocket()}).items()
    ]
    print(markdown_table(["Model", *(f"{level}%" for level in next(iter(models.values()))["noise"])], rows))
