"""A fitted model of any kind, run by ONNX Runtime."""

import os
from collections.abc import Callable

import numpy as np

from .features import Samples, Transform, from_json

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read on import, and a served model has nobody else to set it.

import onnxruntime

INPUT = "inputs"
CYCLES_AT_ONCE = 32


class Graph:
    """From framed cycles to raw outputs.

    Under each input's name, the graph's metadata holds the transform that makes it. An input with none gets
    `otherwise`, or else the signals.
    """

    def __init__(self, graph: bytes, otherwise: Transform | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Leave idle cores idle.
        options.intra_op_num_threads = _allowed_threads()
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._graph, self._otherwise = graph, otherwise or Samples()
        described = self._session.get_modelmeta().custom_metadata_map
        self._transforms = {each.name: self._otherwise for each in self._session.get_inputs()}
        self._transforms |= {name: from_json(described[name]) for name in self._transforms if name in described}

    def __reduce__(self) -> tuple[type, tuple[bytes, Transform]]:
        return Graph, (self._graph, self._otherwise)  # A session cannot be copied, and scikit-learn copies estimators.

    def __call__(self, framed: np.ndarray) -> np.ndarray:
        starts = range(0, len(framed), CYCLES_AT_ONCE)
        return np.concatenate([self._run(framed[start : start + CYCLES_AT_ONCE]) for start in starts])

    def _run(self, framed: np.ndarray) -> np.ndarray:
        inputs = {name: np.ascontiguousarray(make(framed), np.float32) for name, make in self._transforms.items()}
        return self._session.run(None, inputs)[0]


def predictor(graph: bytes | None) -> Callable[[np.ndarray], np.ndarray]:
    """What gives a model's raw outputs, of which one with no graph has none."""
    return Graph(graph) if graph else _no_outputs


def _no_outputs(framed: np.ndarray) -> np.ndarray:
    return np.empty((len(framed), 0), np.float32)


def _allowed_threads() -> int:
    """The CPUs that this process may use. Left alone, ONNX Runtime pins a thread to each core of the machine."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(cpus, int(asked) or cpus) if asked.isdecimal() else cpus
