"""CAM++ in int8, for one window on a processor: (1, frames, 80) → embedding, summary, track, clipped.

Tensors are uint8 with time first and channels last, so none is ever transposed. A dense block holds its
channels once, as bytes; each layer's batch norm and ReLU is then one maximum with a threshold:

    relu(a x + b) = a (max(x, t) - t),  t = -b / a

`clipped` is the share of frames that reach the top of a dense block's range: a sign that the sound is
unlike any on which the ranges were measured.
"""

import numpy as np
from onnx import TensorProto, numpy_helper

from samevoice.arrays import Array, Arrays
from samevoice.encoders.campplus.network import BINS, Affine, Block, DenseLayer, Network, Residual
from samevoice.encoders.campplus.pooling import Segments, moments, segments_of, track
from samevoice.encoders.graph import CONTRIB, Tensor
from samevoice.encoders.quantised import TOP, ByteGraph, Bytes, Grid


def build(network: Network, statistics: Arrays) -> bytes:
    graph = _Int8Graph(statistics)
    x = graph.stem(graph.head(network), network)
    segments = segments_of(graph, x.tensor, 1)
    summaries = []
    for block, following in zip(network.blocks, network.blocks[1:], strict=False):
        grid = Grid.spanning(*graph.needed_range(following, 0, len(block.transit.bias)))
        unrounded = graph.multiply(graph.block(x, block, segments), block.transit, grid)
        x = Bytes(graph("QuantizeLinear", unrounded, 1.0), grid, following.name)
        pooled = graph(
            "Sub", moments(graph, unrounded, 1, segments, unbiased=False), np.append(grid.zero, 0 * grid.zero)
        )
        summaries.append(graph("Mul", pooled, np.tile(grid.step, 2)))
    last, plain = network.blocks[-1], Grid(np.ones(1), np.zeros(1))
    frames = graph("Relu", graph.multiply(graph.block(x, last, segments), last.transit, plain))
    outputs = {
        "embedding": graph.linear(moments(graph, frames, 1, segments, unbiased=True), network.embedding),
        "summary": graph("Concat", *summaries, axis=1),
        "track": track(graph, frames, network.embedding),
        "clipped": graph.clipped_share(),
    }
    return graph.model({"features": [1, "frames", BINS], "means": ["hops", "steps"]}, outputs)


def _time_first(layer: Affine) -> Affine:
    return Affine(layer.weight.swapaxes(2, 3), layer.bias)


class _Int8Graph(ByteGraph):
    def __init__(self, statistics: Arrays) -> None:
        super().__init__(statistics)
        self._peaks: list[Tensor] = []  # for each block, the greatest byte in each frame

    def head(self, network: Network) -> Bytes:
        x = self.entry(network.entry)
        for residual in network.residuals:
            x = self.residual(x, residual)
        return self.rectified(x, _time_first(network.exit), "exit", [1, 2])

    def entry(self, layer: Affine) -> Bytes:
        """In float32: the network reads differences in the spectrum that are too fine for 8 bits."""
        padded, ends = self("Pad", "features", [0, 1, 1, 0, 1, 1]), [-2, -1, 2**62]
        shifted = [self("Slice", padded, [t, f], [ends[t], ends[f]], [1, 2]) for t, f in np.ndindex(3, 3)]
        one = numpy_helper.from_array(np.ones(1, np.float32))
        ones = self("ConstantOfShape", self("Shape", "features"), value=one)
        patches = self("Flatten", self("Concat", *shifted, ones, axis=0))
        grid = self.grid_of("entry")
        weight = np.vstack([_time_first(layer).weight.reshape(-1, 9).T, layer.bias]) / grid.step
        tensor = self("QuantizeLinear", self("Gemm", patches, weight, transA=1), 1.0)
        return Bytes(self("Reshape", tensor, [1, -1, BINS, len(layer.bias)]), grid, "entry")

    def residual(self, x: Bytes, residual: Residual) -> Bytes:
        name, strides = residual.name, [1, 2 if residual.shortcut else 1]
        inner = self.rectified(x, _time_first(residual.first), f"{name}.inner", strides)
        if residual.shortcut:
            grid = Grid.spanning(*self.range_of(f"{name}.skip"))
            x = Bytes(self.convolve(x, residual.shortcut, grid, strides), grid, f"{name}.skip")
        grid = Grid.spanning(*self.range_of(f"{name}.branch")).commensurate_with(x.grid)
        branch = Bytes(self.convolve(inner, _time_first(residual.second), grid), grid, f"{name}.branch")
        return self.rectified_sum(branch, x, name)

    def stem(self, x: Bytes, network: Network) -> Bytes:
        outputs, inputs, taps = network.stem.weight.shape
        # The checkpoint flattens the head's output by channel, then frequency; here it lies the other way.
        weight = network.stem.weight.reshape(outputs, len(x.grid.step), -1, taps).swapaxes(1, 2)
        flat = Bytes(
            self("Reshape", x.tensor, [1, -1, inputs]),
            Grid(*(np.resize(part, inputs) for part in x.grid)),
            x.site,
        )
        site = network.blocks[0].name
        grid = Grid(*(part[:outputs] for part in self.grid_of(site)))
        layer = Affine(weight.reshape(outputs, inputs, taps), network.stem.bias)
        return Bytes(self.convolve(flat, layer, grid, [2]), grid, site)

    def block(self, x: Bytes, block: Block, segments: Segments) -> Bytes:
        """Run the dense layers, and activate their output for the transit."""
        segments = segments._replace(member=self("Cast", segments.member, to=TensorProto.UINT8))
        for layer in block.layers:
            grid = Grid.around_one_zero(*self.needed_range(block, len(x.grid.step), len(layer.local.bias)))
            new = self.dense(x, layer, block.dilation, grid, segments)
            joined = Grid(*map(np.append, x.grid, grid))
            x = Bytes(self("Concat", x.tensor, new, axis=2), joined, block.name)
        self._peaks.append(self("ReduceMax", x.tensor, axes=[2]))
        return self.activate(x, block.norm, f"{block.name}.active")

    def dense(self, x: Bytes, layer: DenseLayer, dilation: int, grid: Grid, segments: Segments) -> Tensor:
        active = self.activate(x, layer.norm, f"{layer.name}.active")
        hidden = self.rectified(active, layer.bottleneck, f"{layer.name}.hidden")
        local_grid = Grid.around_one_zero(*self.range_of(f"{layer.name}.local"))
        local = self.convolve(hidden, layer.local, local_grid, dilation=dilation)

        sums = self("MatMulIntegerToFloat", segments.member, hidden.tensor, 1.0, 1.0, domain=CONTRIB)
        context = self("MatMul", segments.mix, self("Flatten", sums, axis=2))
        squeeze = Affine(layer.squeeze.weight[..., 0] * hidden.grid.step, layer.squeeze.bias)
        gate = self.linear(self.linear(context, squeeze, "Relu"), layer.excite, "Sigmoid")
        gate = self("MatMul", segments.spread, self("Mul", gate, local_grid.step / grid.step))

        gated = self("Mul", self("DequantizeLinear", local, 1.0, local_grid.shared_zero), gate)
        return self("QuantizeLinear", gated, 1.0, grid.shared_zero)

    def activate(self, x: Bytes, norm: Affine, site: str) -> Bytes:
        exact = -norm.bias / norm.weight / x.grid.step + x.grid.zero
        threshold = np.rint(exact).clip(0, TOP)
        # The rounded threshold is the true zero while the unit is off, and the exact one while it is on.
        zero = threshold + self.statistics[f"{site}.on"] * (exact - threshold)
        # Five of the 33,000 scales are negative. Those units are all but dead, and count as their mean.
        step = np.maximum(norm.weight * x.grid.step, 1e-9)
        return Bytes(self("Max", x.tensor, threshold.astype(np.uint8)), Grid(step, zero), site)

    def needed_range(self, block: Block, first: int, count: int) -> tuple[Array, Array]:
        """Values below the threshold of every layer that reads a channel need not be told apart."""
        low, high = (bound[first : first + count] for bound in self.range_of(block.name))
        readers = [layer.norm for layer in block.layers if len(layer.norm.bias) > first] + [block.norm]
        least = np.min([(-norm.bias / norm.weight)[first : first + count] for norm in readers], axis=0)
        return np.clip(least, low, (low + high) / 2), high

    def clipped_share(self) -> Tensor:
        peaks = self("Cast", self("Max", *self._peaks), to=TensorProto.FLOAT)
        return self(
            "ReduceMean", self("Cast", self("Equal", peaks, float(TOP)), to=TensorProto.FLOAT), keepdims=0
        )
