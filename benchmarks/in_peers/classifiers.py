"""One of aeon's classifiers with its default settings, on the arrays in a folder. See `peers.run_peer`."""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier, MultiRocketHydraClassifier
from aeon.classification.interval_based import QUANTClassifier

THREADS = int(os.environ.get("OMP_NUM_THREADS", os.cpu_count() or 1))
CLASSIFIERS = {
    "MiniRocket": lambda: MiniRocketClassifier(n_jobs=THREADS, random_state=0),
    "QUANT": lambda: QUANTClassifier(random_state=0),
    "MultiRocket-Hydra": lambda: MultiRocketHydraClassifier(n_jobs=THREADS, random_state=0),
}


def standardised(signals: np.ndarray, train: np.ndarray) -> np.ndarray:
    """aeon refuses a channel that is constant within a cycle, so each gets a trace of noise."""
    mean, deviation = train.mean(axis=(0, 2), keepdims=True), train.std(axis=(0, 2), keepdims=True)
    dither = np.random.default_rng(0).standard_normal(signals.shape, dtype=np.float32)
    return (signals - mean) / np.where(deviation > 0, deviation, 1) + 1e-5 * dither


if __name__ == "__main__":
    folder, make = Path(sys.argv[1]), CLASSIFIERS[sys.argv[2]]
    data = dict(np.load(folder / "data.npz"))
    train, test = (standardised(data[name], data["train"]) for name in ("train", "test"))
    make().fit(train[:8], np.arange(8) % 2).predict(test[:2])  # Numba compiles before the clock starts.
    started = time.perf_counter()
    answers = [make().fit(train, truth).predict(test).tolist() for truth in data["labels"].T]
    (folder / "answers.json").write_text(json.dumps({"answers": answers, "seconds": time.perf_counter() - started}))
