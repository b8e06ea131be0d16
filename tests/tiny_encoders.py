"""Small ONNX encoders in the forms that other toolkits export. Each gives out its first frames of input."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

FRAMES = 5


def tiny_encoder(*, names=("feats", "embs"), bins=80, metadata=None):
    nemo = (metadata or {}).get("framework") == "nemo"
    source, target = names
    inputs = [
        helper.make_tensor_value_info(
            source, TensorProto.FLOAT, ["B", bins, "T"] if nemo else ["B", "T", bins]
        )
    ]
    if nemo:
        inputs.append(helper.make_tensor_value_info("length", TensorProto.INT64, ["B"]))
    nodes = [
        helper.make_node("Transpose", [source], ["rows"], perm=[0, 2, 1] if nemo else [0, 1, 2]),
        helper.make_node("Gather", ["rows", "first"], ["kept"], axis=1),
        helper.make_node("Flatten", ["kept"], [target]),
    ]
    outputs = [helper.make_tensor_value_info(target, TensorProto.FLOAT, ["B", FRAMES * bins])]
    graph = helper.make_graph(
        nodes, "tiny", inputs, outputs, [numpy_helper.from_array(np.arange(FRAMES), "first")]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    return model


def saved(model, folder, name="encoder.onnx"):
    (folder / name).write_bytes(model.SerializeToString())
    return folder / name
