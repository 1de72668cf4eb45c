"""A network as an ONNX graph."""

import warnings
from pathlib import Path

import numpy as np
import torch

from geardiag.inference.graph import INPUT, Graph
from geardiag.training.module import ScaledNetwork


def export_network(model: ScaledNetwork, examples: np.ndarray, path: Path) -> None:
    """Scores come from the network and diagnoses from the graph, so the two must agree on `examples`."""
    two_cycles = torch.zeros(2, *examples.shape[1:])  # One would freeze the batch size.
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter needs no further package, unlike its successor.
        torch.onnx.export(
            model.eval(),
            (two_cycles,),
            path,
            dynamo=False,
            input_names=[INPUT],
            output_names=["outputs"],
            dynamic_axes={INPUT: {0: "cycles"}, "outputs": {0: "cycles"}},
        )
    expected = model.predict(examples)
    tolerance = 1e-3 * (1 + np.abs(np.nan_to_num(expected)).max())
    np.testing.assert_allclose(Graph(path, segments=None)(examples), expected, atol=tolerance)
