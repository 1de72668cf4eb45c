"""MiniRocket on the paper study's splits. A stage of studies/paper/dvc.yaml."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from geardiag.cycles.splits import Splits
from geardiag.cycles.table import read_table
from geardiag.models.data import encode_labels
from geardiag.settings.layout import CYCLES, HELD_OUT, PARAMS, SPLITS
from geardiag.settings.params import DATASETS, load_params

sys.path.append(str(Path(__file__).resolve().parents[2] / "benchmarks"))

from peers import run_rockets


def measure(dataset: str, seeds: tuple[int, ...]) -> list[dict]:
    table, further = read_table(CYCLES, DATASETS[dataset]), read_table(HELD_OUT, DATASETS[dataset])
    labels, further_labels = (encode_labels(each.rows, table.targets).astype(int) for each in (table, further))
    train, test = (Splits.load(SPLITS).positions(table, name) for name in ("train", "test"))
    jobs = [{"model": "MiniRocket", "seed": seed, "train": train, "test": test} for seed in seeds]
    return [
        {
            "model": "MiniRocket",
            "recipe": "baseline",
            "dataset": dataset,
            "seed": seed,
            "accuracy": round(np.mean(answers["test"] == labels[test]), 5),
            "accuracy_further": round(np.mean(answers["further"] == further_labels), 5),
            "seconds": round(answers["seconds"], 1),
            "run": f"MiniRocket-{dataset}-seed-{seed}",
        }
        for seed, answers in zip(seeds, run_rockets(table.signals, labels, jobs, further=further.signals), strict=True)
    ]


if __name__ == "__main__":
    seeds = load_params(PARAMS).train.seeds
    pd.DataFrame([*measure("A", seeds), *measure("B", seeds)]).to_csv(
        "minirocket.csv", index=False, lineterminator="\n"
    )
