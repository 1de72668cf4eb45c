"""Write the ONNX graph of a model that is no network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from geardiag.inference.features import Transform, to_json
from geardiag.inference.graph import INPUT

OPSET = 20  # Networks are exported with it too, because a mixture holds their graphs.
OPSETS = {"": OPSET, "ai.onnx.ml": 3}
IR_VERSION = 9
OUTPUT = "outputs"


class GraphWriter:
    """Collects nodes. Each method returns the name of the value that it adds."""

    def __init__(self) -> None:
        self._graph = onnx.GraphProto(name="geardiag")
        self._transforms: dict[str, str] = {}

    def features(self, transform: Transform, width: int | None = None) -> str:
        """An input of (cycles, width), which the transform makes."""
        self._graph.input.append(_rows(INPUT, width))
        self._transforms[INPUT] = to_json(transform)
        return INPUT

    def include(self, graph: bytes, prefix: str) -> str:
        """Another model's graph, with its inputs."""
        model = onnx.load_from_string(graph)
        self._transforms |= {prefix + entry.key: entry.value for entry in model.metadata_props}
        included = onnx.compose.add_prefix_graph(model.graph, prefix, inplace=True)
        for part in ("input", "node", "initializer"):
            getattr(self._graph, part).extend(getattr(included, part))
        return str(included.output[0].name)

    def add(self, operator: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        """A node. An input that is no value's name becomes a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{operator}{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, names, [output], output, domain=domain, **attributes))
        return output

    def affine(self, inputs: str, weights: np.ndarray, bias: np.ndarray) -> str:
        return self.add("Add", self.add("MatMul", inputs, weights.astype(np.float32)), bias.astype(np.float32))

    def finish(self, blocks: Sequence[str], width: int) -> bytes:
        """The model whose output is these values side by side."""
        self._graph.node.append(helper.make_node("Concat", blocks, [OUTPUT], axis=1))
        self._graph.output.append(_rows(OUTPUT, width))
        opsets = [helper.make_opsetid(*each) for each in OPSETS.items()]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=IR_VERSION)
        helper.set_model_props(model, self._transforms)
        return bytes(model.SerializeToString())

    def _constant(self, values: Any) -> str:
        array, name = np.asarray(values), f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(
            numpy_helper.from_array(array.astype("f") if array.dtype == float else array, name)
        )
        return name


def _rows(name: str, width: int | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["cycles", width])
