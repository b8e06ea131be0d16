"""CAM++ as a teacher: its embedding, and its last layer before that is pooled."""

from dataclasses import dataclass

import numpy as np
import onnx

from samevoice.audio.spectrum import OVERHANG
from samevoice.encoders.campplus.store import StoredGraph
from samevoice.encoders.front_ends import KaldiFrontEnd
from samevoice.encoders.pretrained import PRETRAINED
from samevoice.runtime import run_graph


@dataclass(frozen=True)
class _OpenedGraph:
    """The int8 graph, with one more output: what its input `means` pools."""

    optimised = True

    def read(self) -> bytes:
        download = PRETRAINED["campplus"].download
        model = onnx.load_from_string(StoredGraph(download, download.path, "int8").read())
        pooled = next(node.input[1] for node in model.graph.node if node.input[0] == "means")
        model.graph.node.append(onnx.helper.make_node("Identity", [pooled], ["activations"]))
        model.graph.output.append(
            onnx.helper.make_tensor_value_info("activations", onnx.TensorProto.FLOAT, None)
        )
        return model.SerializeToString()


def heard_by_teacher(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The embedding of a whole number of the student's steps, and (steps, channels) activations."""
    features = KaldiFrontEnd()(np.pad(samples, OVERHANG, "wrap"))
    inputs = {"features": features[None], "means": np.zeros((1, len(features) // 2), np.float32)}
    [embedding], [activations] = run_graph(_OpenedGraph(), "cpu", inputs, ["embedding", "activations"])
    return embedding, (activations[::2] + activations[1::2]) / 2  # its steps are half as long
