"""The kind of model that reads many random dilated kernels, with ridge regression."""

import math
import warnings
from dataclasses import replace
from typing import ClassVar

import numpy as np
from sklearn.linear_model import RidgeCV

from geardiag.inference.features import FAINTEST, PATTERNS, TAPS, Kernels
from geardiag.models.data import TrainingData
from geardiag.models.features import FeatureKind, Rows
from geardiag.models.heads import Head, Linear

KERNELS_PER_BANK = 12
BIASES = 5  # Of each kernel
MOST_SUMMED = 9  # Signals that one bank reads
EXAMPLES = 32  # Cycles from whose outputs the biases are drawn
GOLDEN_RATIO = (1 + 5**0.5) / 2  # Its multiples spread evenly over the quantiles.
MOST_UNKNOWNS = 4000  # Ridge regression takes the cube of the cycles or of the features, whichever are fewer.
PENALTIES = np.logspace(-3, 1, 9)  # For each feature
LOGIT_SCALE = 10  # Brings fitted indicators near the size of logits, which calibration then sets


class RandomKernels(FeatureKind):
    options: ClassVar[dict[str, int | None]] = {"kernels": 2016}
    largest_deviation = 6.0  # A share that hardly varied in training would otherwise outweigh all the others.

    def transform(self, data: TrainingData, seed: int) -> Kernels:
        """Dilations run from 1 to the whole cycle. Half of the banks are padded, and half read the signals' steps."""
        rng, derived, signals = np.random.default_rng(seed), data.derived, data.train.signals
        kernels, length = self.option("kernels"), signals.shape[2]
        if min(len(signals), self.recipe.max_cycles or math.inf) * (1 + bool(data.disturb)) > MOST_UNKNOWNS:
            kernels = min(kernels, MOST_UNKNOWNS // (BIASES + 1))
        banks = np.arange(math.ceil(kernels / KERNELS_PER_BANK))
        differenced = banks // 2 % 2 == 1
        sizes = np.where(differenced[:, None], derived.step, derived.movement)
        weights = np.array([_random_sum(len(derived.mixing), rng) for _ in banks]) / sizes
        shape = (len(banks), KERNELS_PER_BANK)
        unbiased = Kernels(
            derived.mean,
            (weights @ derived.mixing).astype(np.float32),
            np.geomspace(1, max(1, (length - 1) / (TAPS - 1)), len(banks)).astype(int),
            differenced,
            padded=(banks % 2 == 1) | (length < TAPS),
            patterns=np.resize(rng.permutation(len(PATTERNS)), shape),
            biases=np.zeros((*shape, BIASES), np.float32),
        )
        return _with_biases(unbiased, signals[rng.permutation(len(signals))[:EXAMPLES]], rng)

    def heads(self, rows: Rows) -> list[Head]:
        """One regression for all targets, on each class's indicator and on each number."""
        wanted = [
            LOGIT_SCALE * np.eye(target.width)[truth.astype(int)]
            if target.is_class
            else np.tile(truth[:, None], target.width)
            for target, truth in rows.truths
        ]
        columns, width = np.hstack(wanted, dtype=np.float32), rows.features.shape[1]
        if len(columns) == 1:
            return [Linear(np.zeros((width, columns.shape[1])), columns[0])]
        with warnings.catch_warnings(action="ignore"):  # Of features that never vary
            ridge = RidgeCV(width * PENALTIES).fit(rows.features, columns)
        return [Linear(ridge.coef_.T, ridge.intercept_)]


def _random_sum(signals: int, rng: np.random.Generator) -> np.ndarray:
    """Weights of 1 or -1 for a few signals, more often for fewer."""
    count, weights = int(2 ** rng.uniform(0, np.log2(min(signals, MOST_SUMMED) + 1))), np.zeros(signals)
    weights[rng.choice(signals, count, replace=False)] = rng.choice([-1, 1], count)
    return weights


def _with_biases(kernels: Kernels, examples: np.ndarray, rng: np.random.Generator) -> Kernels:
    """Each kernel's biases are quantiles of its output on one of the examples."""
    shares = (GOLDEN_RATIO * np.arange(1, kernels.biases.size + 1) % 1).reshape(kernels.biases.shape)
    biases = []
    for outputs, own in zip(kernels.outputs(examples), shares, strict=True):
        drawn = np.sort(outputs[rng.integers(len(examples), size=len(own)), np.arange(len(own))])
        biases.append(np.take_along_axis(drawn, (own * drawn.shape[1]).astype(int), axis=1))
    # A flat or coarse signal gives one output many times, and rounding must not decide on which side they all fall.
    return replace(kernels, biases=np.array(biases) + np.float32(FAINTEST))
