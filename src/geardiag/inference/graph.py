"""A fitted model of any kind, run by ONNX Runtime."""

import os

import numpy as np

from .statistics import segment_statistics

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read on import, and a served model has nobody else to set it.

import onnxruntime

INPUT = "inputs"
CYCLES_AT_ONCE = 32


class Graph:
    """From framed cycles to raw outputs. With `segments`, the graph reads their statistics and not their samples."""

    def __init__(self, graph: bytes, segments: int | None) -> None:
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Leave idle cores idle.
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._graph, self._segments = graph, segments

    def __reduce__(self) -> tuple[type, tuple[bytes, int | None]]:
        return Graph, (self._graph, self._segments)  # A session cannot be copied, and scikit-learn copies estimators.

    def __call__(self, framed: np.ndarray) -> np.ndarray:
        starts = range(0, len(framed), CYCLES_AT_ONCE)
        return np.concatenate([self._run(framed[start : start + CYCLES_AT_ONCE]) for start in starts])

    def _run(self, framed: np.ndarray) -> np.ndarray:
        inputs = segment_statistics(framed, self._segments) if self._segments else framed
        return self._session.run(None, {INPUT: np.ascontiguousarray(inputs, np.float32)})[0]
