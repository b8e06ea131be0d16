"""The averages over time that both precisions share."""

from typing import NamedTuple

from onnx import TensorProto

from samevoice.encoders.campplus.network import SEGMENT, Affine
from samevoice.encoders.graph import Graph, Tensor


class Segments(NamedTuple):
    frames: Tensor  # their number, as a float
    member: Tensor  # (segments, frames): 1 where the frame lies in the segment
    spread: Tensor  # its transpose
    mix: Tensor  # (segments, segments): from sums over segments to each one's mean plus the overall mean


def segments_of(graph: Graph, x: Tensor, time_axis: int) -> Segments:
    length = graph("Gather", graph("Shape", x), time_axis)
    frames = graph("Cast", length, to=TensorProto.FLOAT)
    numbers = graph("Range", 0, graph("Div", graph("Add", length, SEGMENT - 1), SEGMENT), 1)
    column = graph("Unsqueeze", numbers, [1])
    of_frame = graph("Div", graph("Range", 0, length, 1), SEGMENT)
    member = graph("Cast", graph("Equal", column, of_frame), to=TensorProto.FLOAT)
    identity = graph("Cast", graph("Equal", column, numbers), to=TensorProto.FLOAT)
    # The last segment is shorter, and is averaged over its own length.
    own = graph("Div", identity, graph("ReduceSum", member, [1]))
    return Segments(
        frames, member, graph("Transpose", member), graph("Add", own, graph("Reciprocal", frames))
    )


def moments(graph: Graph, x: Tensor, time_axis: int, segments: Segments, *, unbiased: bool) -> Tensor:
    """(batch, 2 x channels): the mean over time, then the standard deviation."""

    def total(values: Tensor) -> Tensor:
        if time_axis == 2:
            return graph("ReduceSum", values, [time_axis])
        # A product is several times quicker than a sum along an axis that is not the last.
        return graph("MatMul", graph("ReduceSum", segments.member, [0]), values)

    mean = graph("Div", total(x), segments.frames)
    centred = graph("Sub", x, mean)
    variance = graph(
        "Div", total(graph("Mul", centred, centred)), graph("Sub", segments.frames, float(unbiased))
    )
    return graph("Concat", graph("Flatten", mean), graph("Flatten", graph("Sqrt", variance)), axis=1)


def track(graph: Graph, frames: Tensor, layer: Affine) -> Tensor:
    """(batch, time, channels) → (batch, hops, dimensions), pooled by the rows of the input `means`."""
    mean, square = (graph("MatMul", "means", x) for x in (frames, graph("Mul", frames, frames)))
    deviation = graph("Sqrt", graph("Relu", graph("Sub", square, graph("Mul", mean, mean))))
    weight = layer.weight.reshape(len(layer.bias), -1).T
    return graph("Add", graph("MatMul", graph("Concat", mean, deviation, axis=2), weight), layer.bias)
