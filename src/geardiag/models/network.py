"""The kind of model that any torch network becomes: trained by Lightning, and exported to ONNX."""

import io
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from geardiag.errors import InputError
from geardiag.inference.graph import INPUT, Graph
from geardiag.models.data import TrainingData
from geardiag.models.kind import Fitted, Kind, OnEpoch, Predictor
from geardiag.models.module import ScaledNetwork
from geardiag.models.onnx_graphs import OPSET
from geardiag.models.trainer import check_accelerator, fit_network
from geardiag.networks import complete_arguments, network_class
from geardiag.settings.sections import Network


class NetworkKind(Kind):
    recipe: Network

    def resolve(self, length: int) -> Network:
        check_accelerator(self.settings)
        network = network_class(self.recipe.architecture)
        if not (isinstance(network, type) and issubclass(network, torch.nn.Module)):
            raise InputError(f"{self.recipe.architecture} is not a subclass of torch.nn.Module.")
        return self.recipe.with_arguments(complete_arguments(network, length, self.recipe.arguments))

    def fit(
        self, data: TrainingData, seed: int, checkpoint: Path | None = None, on_epoch: OnEpoch | None = None
    ) -> Fitted:
        with TemporaryDirectory() as scratch:
            checkpoint = checkpoint or Path(scratch, "last.ckpt")
            trained = fit_network(self.recipe, data, self.settings, seed, checkpoint, on_epoch)
        facts = {
            "parameters": sum(weights.numel() for weights in trained.model.parameters()),
            "precision_used": trained.precision,
            "device_used": trained.device,
            "threads": torch.get_num_threads(),
        }
        weights = {name: values.numpy() for name, values in trained.model.state_dict().items()}
        return Fitted(self._export(trained.model, data.validation.signals[:8]), weights, trained.history, facts)

    @property
    def settings_used(self) -> dict[str, Any]:
        own = self.recipe.model_dump(include={"batch_size"}, exclude_none=True)
        return self.settings.model_dump(exclude={"seeds"}) | own

    def predictor(self, fitted: Fitted, data: TrainingData) -> Predictor:
        """The network itself, whose spectral convolution is far quicker than the graph that it equals."""
        return ScaledNetwork.restore(self.recipe, data, fitted.weights).predict

    def _export(self, model: ScaledNetwork, examples: np.ndarray) -> bytes:
        """The network's graph. Scores come from the one and diagnoses from the other, so they must agree."""
        two_cycles, graph = torch.zeros(2, *examples.shape[1:]), io.BytesIO()  # One would freeze the batch size.
        expected = model.predict(examples)
        try:
            with warnings.catch_warnings(action="ignore"):
                # The tracing exporter needs no further package, unlike its successor.
                torch.onnx.export(
                    model.eval(),
                    (two_cycles,),
                    graph,  # type: ignore[arg-type]
                    dynamo=False,
                    opset_version=OPSET,
                    input_names=[INPUT],
                    output_names=["outputs"],
                    dynamic_axes={INPUT: {0: "cycles"}, "outputs": {0: "cycles"}},
                )
            found, tolerance = Graph(graph.getvalue()), 1e-3 * (1 + np.abs(np.nan_to_num(expected)).max())
            for count in (1, len(examples)):
                np.testing.assert_allclose(found(examples[:count]), expected[:count], atol=tolerance)
        except Exception as error:  # A user's network may hold anything.
            raise InputError(f"{self.recipe.architecture} does not survive export to ONNX: {error}") from error
        return graph.getvalue()
