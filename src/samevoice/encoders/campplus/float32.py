"""CAM++ in float32, from standard operators, for any provider: (batch, frames, 80) → embedding, summary."""

import numpy as np

from samevoice.encoders.campplus.network import BINS, SEGMENT, Affine, Network
from samevoice.encoders.graph import Graph, Tensor


def build(network: Network) -> bytes:
    graph = Graph()

    def convolve(x: Tensor, layer: Affine, stride: int = 1, dilation: int = 1) -> Tensor:
        kernel = layer.weight.shape[2:]
        pads = [size // 2 * dilation for size in kernel] * 2
        strides = [stride, 1][: len(kernel)]
        return graph("Conv", x, *layer, pads=pads, strides=strides, dilations=[dilation] * len(kernel))

    def activate(x: Tensor, norm: Affine) -> Tensor:
        return graph(
            "Relu", graph("BatchNormalization", x, *norm, 0 * norm.bias, np.ones(len(norm.bias)), epsilon=0.0)
        )

    def moments(x: Tensor, lost: float) -> list[Tensor]:
        mean = graph("ReduceMean", x, axes=[2])
        squares = graph("ReduceSumSquare", graph("Sub", x, mean), axes=[2])
        return [mean, graph("Sqrt", graph("Div", squares, graph("Sub", count, lost)))]

    x = graph("Unsqueeze", graph("Transpose", "features", perm=[0, 2, 1]), [1])
    x = graph("Relu", convolve(x, network.entry))
    for residual in network.residuals:
        inner = graph("Relu", convolve(x, residual.first, 2 if residual.shortcut else 1))
        skip = convolve(x, residual.shortcut, 2) if residual.shortcut else x
        x = graph("Relu", graph("Add", convolve(inner, residual.second), skip))
    x = graph("Reshape", graph("Relu", convolve(x, network.exit, 2)), [0, network.stem.weight.shape[1], -1])
    x = graph("Relu", convolve(x, network.stem, 2))

    length = graph("Gather", graph("Shape", x), 2)
    count = graph("Cast", length, to=1)
    segment = graph("Div", graph("Range", 0, length, 1), SEGMENT)
    segments = graph("Range", 0, graph("Div", graph("Add", length, SEGMENT - 1), SEGMENT), 1)
    member = graph("Cast", graph("Equal", graph("Unsqueeze", segment, [1]), segments), to=1)
    pool = graph("Add", graph("Div", member, graph("ReduceSum", member, [0])), graph("Reciprocal", count))
    spread = graph("Transpose", member)

    transits = []
    for block in network.blocks:
        for layer in block.layers:
            hidden = graph("Relu", convolve(activate(x, layer.norm), layer.bottleneck))
            context = graph("Relu", convolve(graph("MatMul", hidden, pool), layer.squeeze))
            gate = graph("MatMul", graph("Sigmoid", convolve(context, layer.excite)), spread)
            x = graph(
                "Concat",
                x,
                graph("Mul", convolve(hidden, layer.local, dilation=block.dilation), gate),
                axis=1,
            )
        x = convolve(activate(x, block.norm), block.transit)
        transits.append(x)
    last = graph("Relu", x)
    pooled = graph("Concat", *moments(last, 1.0), axis=1)
    summary = graph("Concat", *moments(transits[0], 0.0), *moments(transits[1], 0.0), axis=1)
    outputs = {
        "embedding": graph("Flatten", convolve(pooled, network.embedding)),
        "summary": graph("Flatten", summary),
    }
    return graph.model({"features": ["batch", "frames", BINS]}, outputs)
