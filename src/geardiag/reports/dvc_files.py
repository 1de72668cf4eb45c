"""What `dvc metrics` and `dvc plots` read."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from geardiag.evaluation.scores import Score
from geardiag.evaluation.summary import headline
from geardiag.inference.task import Target
from geardiag.training.candidate import Candidate


def write_metrics(scores: Score, held_out: str, path: Path) -> None:
    best = {name.replace("/", "_"): value for name, value in headline(scores["models"][scores["best"]]).items()}
    others = {name: round(model[held_out]["accuracy"]["value"], 5) for name, model in scores["models"].items()}
    shown = {name: value for name, value in best.items() if not name.startswith("noise")}
    path.write_text(json.dumps({"best": shown, held_out: others}, indent=1))


def write_plots(
    scores: Score, held_out: str, candidates: Mapping[str, Candidate], targets: Sequence[Target], folder: Path
) -> None:
    """As JSON, in which users' class names cannot become formulas."""
    models = scores["models"]
    networks = sorted(
        (name for name in models if candidates[name].history), key=lambda name: models[name]["selection_loss"]
    )
    plots = {
        "curves": [
            {"epoch": number, "train_loss": epoch["train/loss"], "validation_loss": epoch["val/loss"]}
            for name in networks[:1]
            for number, epoch in enumerate(candidates[name].history, start=1)
        ],
        "noise": [
            {"noise_percent": float(level), "accuracy": noisy["accuracy"]["value"]}
            for level, noisy in models[scores["best"]]["noise"].items()
        ],
        "confusion": [
            {"truth": target.classes[truth], "answer": target.classes[answer]}
            for target in [target for target in targets if target.is_class][:1]
            for (truth, answer), count in np.ndenumerate(
                models[scores["best"]][held_out]["targets"][target.name]["confusion"]
            )
            for _ in range(count)
        ],
    }
    folder.mkdir(exist_ok=True)
    for name, points in plots.items():
        (folder / f"{name}.json").write_text(json.dumps(points))
