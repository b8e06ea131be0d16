"""Writes an ONNX graph as ordinary function calls."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from samevoice.arrays import Array

CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's own operators

Tensor = str  # the name of a value in the graph
Layer = tuple[Array, Array]  # a weight, (outputs, inputs, *kernel), and a bias
Shape = Sequence[int | str]


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def __call__(
        self, operator: str, *inputs: Tensor | Array | np.generic | Sequence[int] | float, **attributes: Any
    ) -> Tensor:
        """Add a node. An input that is not a tensor's name becomes a constant; float64 becomes float32."""
        names = [value if isinstance(value, str) else self._constant(np.asarray(value)) for value in inputs]
        output = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], output, **attributes))
        return output

    def linear(self, x: Tensor, layer: Layer, activation: str | None = None) -> Tensor:
        """Apply a layer to the rows of a matrix."""
        weight, bias = layer
        inputs = x, weight.reshape(len(weight), -1).T, bias
        if activation is None:
            return self("Gemm", *inputs)
        return self("FusedGemm", *inputs, activation=activation, domain=CONTRIB)

    def model(self, inputs: Mapping[str, Shape], outputs: Mapping[str, Tensor]) -> bytes:
        """The serialised model. Its inputs and outputs are float32."""
        renames = [helper.make_node("Identity", [tensor], [name]) for name, tensor in outputs.items()]
        graph = helper.make_graph(
            self._nodes + renames,
            "samevoice",
            [
                helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
                for name, shape in inputs.items()
            ],
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        content: bytes = helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
        return content

    def _constant(self, value: Array) -> Tensor:
        name = f"c{len(self._constants)}"
        self._constants.append(
            numpy_helper.from_array(value.astype(np.float32) if value.dtype == float else value, name)
        )
        return name
