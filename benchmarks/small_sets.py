"""Why a network fails on few recorded cycles: ResidualNet as its three settings for them are added one by one.

python benchmarks/small_sets.py FOLDER   (see public_sets.py)
"""

import sys
from pathlib import Path

import numpy as np

from geardiag.cycles.splits import split_cycles
from geardiag.models import kind_of
from geardiag.models.data import TrainingData
from geardiag.reports.wording import markdown_table
from geardiag.settings.sections import Augment, Network, Train
from geardiag.settings.sorts import LABELLED

from public_sets import ARRAYS, DEFAULT_SPLIT, load

PLAIN = {"architecture": "ResidualNet", "epochs": 40, "learning_rate": 0.004}
STEPS = {
    "40 epochs, and the best by validation": {},
    "with keep: last": {"keep": "last"},
    "and 20 epochs of min_cycles: 640": {"epochs": 20, "min_cycles": 640},
    "and inputs: relative": {"inputs": "relative"},
}
SETTINGS = Train(seeds=(0,), batch_size=32, accelerator="cpu", devices=1, precision="auto")


def accuracy(recipe: Network, name: str, folder: Path) -> float:
    table = load(name, folder).as_table()
    splits = split_cycles(table, DEFAULT_SPLIT, LABELLED)
    data, kind = TrainingData.from_splits(table, splits, Augment(noise=0, shift=0), LABELLED), kind_of(recipe, SETTINGS)
    test = data.frame(table.take(splits.positions(table, "test")))
    return np.mean(kind.predictor(kind.fit(data, 0), data)(test.signals).argmax(axis=1) == test.labels[:, 0])


if __name__ == "__main__":
    settings, rows = PLAIN, []
    for title, change in STEPS.items():
        settings = settings | change
        scores = [accuracy(Network(**settings), name, Path(sys.argv[1])) for name in ARRAYS]
        rows.append([title, *(f"{100 * each:.1f}" for each in [*scores, np.mean(scores)])])
    print(markdown_table(["Accuracy [%]", *ARRAYS, "Mean"], rows))
