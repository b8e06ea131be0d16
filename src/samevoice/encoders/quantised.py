"""Layers on uint8 tensors whose channels come last, each channel on a grid of its own.

ONNX's quantised operators allow one scale a tensor. Here they work on bare bytes, and the grids are
folded into the weights and biases on either side.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.encoders.graph import CONTRIB, Graph, Layer, Tensor
from samevoice.encoders.rounding import LIMIT, round_weights

TOP = 255
_DAMPING = 0.01


class Grid(NamedTuple):
    """value = step * (byte - zero), for each channel."""

    step: Array
    zero: Array

    @classmethod
    def spanning(cls, low: Array, high: Array) -> Self:
        step = np.maximum(high - low, 1e-6) / TOP
        return cls(step, np.rint(-low / step))

    @classmethod
    def around_one_zero(cls, low: Array, high: Array) -> Self:
        """The finest grids that cover the ranges and all have zero at the same byte."""
        zeros = np.arange(1.0, TOP)[:, None]
        steps = np.maximum(-low / zeros, high / (TOP - zeros)) + 1e-9
        best = ((steps / (high - low + 1e-6)) ** 2).sum(axis=1).argmin()
        return cls(steps[best], np.full(len(low), zeros[best]))

    def commensurate_with(self, other: "Grid") -> "Grid":
        """This grid, widened a little so that the two steps are in a ratio of small whole numbers."""
        theirs = np.floor(LIMIT * np.minimum(other.step / self.step, 1)).clip(1)
        ours = np.ceil(theirs * self.step / other.step).clip(1, LIMIT)
        return Grid(other.step * ours / theirs, self.zero)

    @property
    def shared_zero(self) -> np.uint8:
        return np.uint8(self.zero[0])


class Bytes(NamedTuple):
    tensor: Tensor
    grid: Grid
    site: str  # the name of its statistics


class ByteGraph(Graph):
    """Statistics are named by site, the place in the network at which they were measured.

    site.range     (2, channels)   the least and greatest value to represent
    site.on        (channels,)     the share of values above zero
    site.moments   (2, inputs)     mean and deviation of what a kernel sees there, by tap, then channel
    site.loadings  (rank, inputs)  the main factors of its correlation, in 127ths
    """

    def __init__(self, statistics: Arrays) -> None:
        super().__init__()
        self.statistics = statistics

    def range_of(self, site: str) -> tuple[Array, Array]:
        low, high = self.statistics[f"{site}.range"].astype(float)
        return low, high

    def grid_of(self, site: str) -> Grid:
        """A grid that starts at zero, so that saturating onto it is a ReLU."""
        _, high = self.range_of(site)
        return Grid.spanning(np.zeros(len(high)), high)

    def rectified(self, x: Bytes, layer: Layer, site: str, strides: Sequence[int] = ()) -> Bytes:
        return Bytes(self.convolve(x, layer, self.grid_of(site), strides), self.grid_of(site), site)

    def convolve(
        self, x: Bytes, layer: Layer, grid: Grid, strides: Sequence[int] = (), dilation: int = 1
    ) -> Tensor:
        """Convolve onto `grid`. Padding is byte 0, so the input of a wide kernel must come from a ReLU."""
        kernel = layer[0].shape[2:]
        integers, steps, bias = self._rounded(x, layer, grid)
        return self._convolution(
            x.tensor,
            np.moveaxis(integers.reshape(len(integers), *kernel, -1), -1, 1),
            steps,
            np.rint(bias / steps),
            pads=[size // 2 * dilation for size in kernel] * 2,
            strides=list(strides) or [1] * len(kernel),
            dilations=[dilation] * len(kernel),
        )

    def multiply(self, x: Bytes, layer: Layer, grid: Grid) -> Tensor:
        """Apply a layer without a kernel, giving floats in the units of `grid`."""
        integers, steps, bias = self._rounded(x, layer, grid)
        return self("MatMulIntegerToFloat", x.tensor, integers.T, 1.0, steps, "", "", bias, domain=CONTRIB)

    def rectified_sum(self, left: Bytes, right: Bytes, site: str) -> Bytes:
        """Add two tensors whose steps are commensurate.

        QLinearAdd would force the same steps on all three grids, so this is a depthwise convolution.
        """
        ratios = [Fraction(ratio).limit_denominator(LIMIT) for ratio in left.grid.step / right.grid.step]
        integers = np.array([ratio.as_integer_ratio() for ratio in ratios])
        grid = self.grid_of(site)
        stacked = self("Concat", left.tensor, right.tensor, axis=0)
        total = self._convolution(
            self("Reshape", stacked, [1, 2, -1, len(ratios)]),
            integers[:, None, :, None],
            right.grid.step / integers[:, 1] / grid.step,
            -integers[:, 0] * left.grid.zero - integers[:, 1] * right.grid.zero,
            group=len(ratios),
        )
        return Bytes(self("Reshape", total, self("Shape", left.tensor)), grid, site)

    def _convolution(
        self, x: Tensor, integers: Array, steps: Array, bias: Array, **attributes: Any
    ) -> Tensor:
        """bytes = saturate(steps * (integers ∗ x + bias))"""
        bare = 1.0, np.uint8(0)
        weight = integers.astype(np.int8), steps, np.int8(0)
        inputs = x, *bare, *weight, *bare, bias.astype(np.int32)
        return self("QLinearConv", *inputs, channels_last=1, domain=CONTRIB, **attributes)

    def _rounded(self, x: Bytes, layer: Layer, grid: Grid) -> tuple[Array, Array, Array]:
        """Integers, steps and biases that take bytes to bytes. Inputs go by tap, then channel."""
        weight = np.moveaxis(layer[0], 1, -1).reshape(len(layer[0]), -1)
        step, zero = (np.resize(part, weight.shape[1]) for part in x.grid)
        mean, covariance = self._moments(x.site, step)
        integers, steps = round_weights(weight * step / grid.step[:, None], covariance)
        # This bias makes the output exact at the mean input.
        bias = (weight @ mean + layer[1]) / grid.step + grid.zero - steps * (integers @ (mean / step + zero))
        return integers, steps, bias

    def _moments(self, site: str, step: Array) -> tuple[Array, Array]:
        """The mean of the values, and the covariance of their bytes."""
        measured = self.statistics[f"{site}.moments"].astype(float)
        first = (measured.shape[1] - len(step)) // 2  # a narrower kernel sees the middle tap
        mean, deviation = measured[:, first : first + len(step)]
        spread = deviation / step
        loadings = self.statistics[f"{site}.loadings"][:, first : first + len(step)] / 127 * spread
        covariance = loadings.T @ loadings
        # Rounding adds a variance of 1 / 12 to each byte.
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), spread**2) * (1 + _DAMPING) + 1 / 12)
        return mean, covariance
