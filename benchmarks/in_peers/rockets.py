"""aeon's MiniRocket and MultiRocket-Hydra, on the jobs in a folder. See `peers.run_rockets`.

These are the transforms, scalers and ridge classifier of aeon's two classifiers, put together here so
that several targets share one transform. Channels are standardised first, as they are for our networks.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeClassifierCV
from sklearn.preprocessing import StandardScaler

THREADS = int(os.environ.get("OMP_NUM_THREADS", os.cpu_count() or 1))

Features = Callable[[np.ndarray], np.ndarray]


def fit_features(model: str, train: np.ndarray, seed: int) -> tuple[Features, np.ndarray]:
    from aeon.transformations.collection.convolution_based import MiniRocket, MultiRocket

    if model == "MiniRocket":
        parts = [(MiniRocket(n_jobs=THREADS, random_state=seed), StandardScaler(with_mean=False))]
    else:
        from aeon.classification.convolution_based._hydra import _SparseScaler
        from aeon.transformations.collection.convolution_based._hydra import HydraTransformer

        parts = [
            (MultiRocket(n_jobs=THREADS, random_state=seed), StandardScaler()),
            (HydraTransformer(n_jobs=THREADS, random_state=seed), _SparseScaler()),
        ]
    fitted = np.hstack([scaler.fit_transform(transform.fit_transform(train)) for transform, scaler in parts])
    return lambda x: np.hstack([scaler.transform(transform.transform(x)) for transform, scaler in parts]), fitted


def run_job(job: dict, data: dict[str, np.ndarray]) -> dict:
    started = time.perf_counter()
    train, labels = data["signals"][job["train"]], data["labels"][job["train"]]
    mean, deviation = train.mean(axis=(0, 2), keepdims=True), train.std(axis=(0, 2), keepdims=True)

    def standardise(signals: np.ndarray) -> np.ndarray:
        # aeon refuses a channel that is constant within a cycle, so it gets a trace of noise.
        dither = np.random.default_rng(0).standard_normal(signals.shape, dtype=np.float32)
        return (signals - mean) / np.where(deviation > 0, deviation, 1) + 1e-5 * dither

    features, fitted = fit_features(job["model"], standardise(train), job["seed"])
    ridges = [RidgeClassifierCV(np.logspace(-3, 3, 10)).fit(fitted, truth) for truth in labels.T]
    result = {"seconds": time.perf_counter() - started}
    others = {name: signals for name, signals in data.items() if name not in ("signals", "labels")}
    for name, signals in {"test": data["signals"][job["test"]], **others}.items():
        seen = features(standardise(signals))
        result[name] = np.array([ridge.predict(seen) for ridge in ridges]).T.tolist()
    return result


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    arrays = dict(np.load(folder / "data.npz"))
    answers = []
    for job in json.loads((folder / "jobs.json").read_text()):
        answers.append(run_job(job, arrays))
        print(f"{job['model']}: fitted in {answers[-1]['seconds']:.0f} s", file=sys.stderr, flush=True)
    (folder / "answers.json").write_text(json.dumps(answers))
