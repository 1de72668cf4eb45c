"""What `dvc metrics` and `dvc plots` read."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from geardiag.evaluation.results import Results
from geardiag.files import write_text
from geardiag.models.candidate import Candidate

# DVC pastes a plot's data into a script element as it is, so a class's name must hold no markup.
LOOK_ALIKES = str.maketrans("<>", "＜＞")

# DVC has no setting for its table's columns, and by default shows every parameter and each dependency's hash.
SHOW_EXPERIMENTS = "dvc exp show --only-changed --drop '.*/|further[.]|test[.]'"


def write_metrics(results: Results, path: Path) -> None:
    headline = results.models[results.best].headline()
    best = {name.replace("/", "_"): value for name, value in headline.items() if not name.startswith("noise/")}
    names = {name: name for name in results.models} | results.same_as
    every = {name: round(float(results.models[scored].final.accuracy), 5) for name, scored in names.items()}
    write_text(path, json.dumps({"best": best, results.final_set: every}, indent=1))


def write_plots(results: Results, candidates: Mapping[str, Candidate], folder: Path) -> None:
    """Write the best model's plots as JSON, in which users' class names cannot become formulas."""
    best = results.models[results.best]
    history = next(filter(None, (candidates[name].record.history for name in results.ranked)), [])
    plots = {
        "curves": [
            {"epoch": number, "train_loss": epoch["train/loss"], "validation_loss": epoch["val/loss"]}
            for number, epoch in enumerate(history, start=1)
        ],
        "noise": [
            {"noise_percent": float(level), "accuracy": each.accuracy.value} for level, each in best.noise.items()
        ],
        "confusion": [
            {"truth": names[truth], "answer": names[answer]}
            for scores in list(best.final.classes.values())[:1]
            for names in [[name.translate(LOOK_ALIKES) for name in scores.recall]]
            for (truth, answer), count in np.ndenumerate(scores.confusion)
            for _ in range(count)
        ],
    }
    for name, points in plots.items():
        write_text(folder / f"{name}.json", json.dumps(points))
