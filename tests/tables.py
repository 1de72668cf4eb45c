"""Small made-up cycle tables. Their classes differ plainly, so they prove nothing about accuracy."""

import numpy as np
import pandas as pd

from geardiag.cycles.splits import split_cycles
from geardiag.cycles.table import CycleTable
from geardiag.inference.task import Channel, Target
from geardiag.models.data import TrainingData
from geardiag.settings.sections import Augment, Split, Train
from geardiag.settings.sorts import LABELLED

SPLIT = Split(validation=0.1, test=0.1, seed=0)
SETTINGS = Train(seeds=(0,), batch_size=8, accelerator="cpu", devices=1, precision="auto")
MEMBERS = [
    {"architecture": "IntervalQuantiles", "options": {"trees": 40}},
    {"architecture": "RandomKernels", "options": {"kernels": 240}},
    {"architecture": "LinearDiscriminant", "segments": 6},
]


def make_table(labels, lengths=None, regime=None, **columns):
    """A wave whose height tells the class, and a constant channel."""
    classes = tuple(sorted(set(labels)))
    cycles = []
    for n, label in enumerate(labels):
        length = 64 if lengths is None else lengths[n]
        wave = (1 + classes.index(label)) * np.sin(np.arange(length) / 5)
        cycles.append(np.stack([wave + np.random.default_rng(n).normal(0, 0.1, length), np.full(length, 7.0)]))
    rows = pd.DataFrame({"id": [f"c{n}" for n in range(len(labels))], "condition": list(labels), **columns})
    channels = [Channel("wave", "bar"), Channel("flat")]
    return CycleTable.from_cycles(rows, cycles, channels, [Target("condition", classes, classes[0])], 10.0, regime)


def training_data(table, noise=0.0, shift=0.0, sort=LABELLED):
    return TrainingData.from_splits(table, split_cycles(table, SPLIT, sort), Augment(noise=noise, shift=shift), sort)
