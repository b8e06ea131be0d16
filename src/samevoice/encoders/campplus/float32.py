"""CAM++ in float32, for any provider: (batch, frames, 80) → embedding, summary, track."""

import numpy as np

from samevoice.encoders.campplus.network import BINS, Affine, Block, DenseLayer, Network
from samevoice.encoders.campplus.pooling import Segments, moments, segments_of, track
from samevoice.encoders.graph import Graph, Shape, Tensor


def build(network: Network, *, with_taps: bool = False) -> bytes:
    """`with_taps` gives, in place of the track, each tensor that int8 rounds, so that it can be measured."""
    graph = _FloatGraph()
    x = graph("Relu", graph.convolve(graph.head(network), network.stem, stride=2))
    segments = segments_of(graph, x, 2)
    transits = []
    for block in network.blocks:
        x = graph.block(x, block, segments)
        transits.append(x)
    frames = graph("Relu", x)
    pooled = moments(graph, frames, 2, segments, unbiased=True)
    summaries = (moments(graph, transit, 2, segments, unbiased=False) for transit in transits[:-1])
    outputs = {
        "embedding": graph.linear(pooled, network.embedding),
        "summary": graph("Concat", *summaries, axis=1),
    }
    inputs: dict[str, Shape] = {"features": ["batch", "frames", BINS]}
    if with_taps:
        return graph.model(inputs, outputs | graph.taps)
    outputs["track"] = track(graph, graph("Transpose", frames, perm=[0, 2, 1]), network.embedding)
    return graph.model(inputs | {"means": ["hops", "steps"]}, outputs)


class _FloatGraph(Graph):
    """Tensors are (batch, channels, time), and (batch, channels, frequency, time) in the head."""

    def __init__(self) -> None:
        super().__init__()
        self.taps: dict[str, Tensor] = {}

    def tap(self, name: str, x: Tensor) -> Tensor:
        self.taps[name] = x
        return x

    def head(self, network: Network) -> Tensor:
        x = self("Unsqueeze", self("Transpose", "features", perm=[0, 2, 1]), [1])
        x = self.tap("entry", self("Relu", self.convolve(x, network.entry)))
        for residual in network.residuals:
            name, stride = residual.name, 2 if residual.shortcut else 1
            inner = self.tap(f"{name}.inner", self("Relu", self.convolve(x, residual.first, stride)))
            if residual.shortcut:
                x = self.tap(f"{name}.skip", self.convolve(x, residual.shortcut, stride))
            branch = self.tap(f"{name}.branch", self.convolve(inner, residual.second))
            x = self.tap(name, self("Relu", self("Add", branch, x)))
        x = self.tap("exit", self("Relu", self.convolve(x, network.exit, stride=2)))
        return self("Reshape", x, [0, network.stem.weight.shape[1], -1])

    def block(self, x: Tensor, block: Block, segments: Segments) -> Tensor:
        pool = self("MatMul", segments.spread, segments.mix)
        for layer in block.layers:
            x = self("Concat", x, self.dense(x, layer, block.dilation, pool, segments.member), axis=1)
        active = self.tap(f"{block.name}.active", self.activate(self.tap(block.name, x), block.norm))
        return self.convolve(active, block.transit)

    def dense(self, x: Tensor, layer: DenseLayer, dilation: int, pool: Tensor, member: Tensor) -> Tensor:
        active = self.tap(f"{layer.name}.active", self.activate(x, layer.norm))
        hidden = self.tap(f"{layer.name}.hidden", self("Relu", self.convolve(active, layer.bottleneck)))
        local = self.tap(f"{layer.name}.local", self.convolve(hidden, layer.local, dilation=dilation))
        context = self("Relu", self.convolve(self("MatMul", hidden, pool), layer.squeeze))
        return self(
            "Mul", local, self("MatMul", self("Sigmoid", self.convolve(context, layer.excite)), member)
        )

    def activate(self, x: Tensor, norm: Affine) -> Tensor:
        mean, variance = np.zeros(len(norm.bias)), np.ones(len(norm.bias))
        return self("Relu", self("BatchNormalization", x, *norm, mean, variance, epsilon=0.0))

    def convolve(self, x: Tensor, layer: Affine, stride: int = 1, dilation: int = 1) -> Tensor:
        """The stride applies to the kernel's first axis: frequency in the head, and time after it."""
        kernel = layer.weight.shape[2:]
        pads = [size // 2 * dilation for size in kernel] * 2
        strides = [stride, 1][: len(kernel)]
        return self("Conv", x, *layer, pads=pads, strides=strides, dilations=[dilation] * len(kernel))
