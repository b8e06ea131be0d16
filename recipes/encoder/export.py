"""The trained encoder as an ONNX graph, whose layers work on bytes."""

import numpy as np
import torch
from onnx import TensorProto
from torch.nn import functional

from recipes.campplus_int8 import correlation_of
from recipes.encoder.network import BINS, FLOOR, Layer, SmallEncoder
from recipes.material.layers import folded
from samevoice.arrays import Arrays
from samevoice.encoders.builtin import STEP_FRAMES
from samevoice.encoders.graph import Tensor
from samevoice.encoders.quantised import ByteGraph, Bytes, Grid

_ROWS = 8000  # of a kernel's input, from which its correlation is measured
_MARGIN = 1.1  # beyond the range of 99% of examples


def exported(network: SmallEncoder, energies: torch.Tensor) -> bytes:
    """`energies` (frames, BINS), and `windows` (windows, steps) of 0 and 1 → an embedding of each window.

    The bytes span what the network reaches on the given examples.
    """
    graph = _EncoderGraph(network, _statistics(network, energies))
    x = graph.entry(network.front[0])
    for layer in network.front[1:]:
        x = graph.layer(x, layer)
    channels = network.body[0].convolution.in_channels
    flat = graph("Reshape", x.tensor, [1, -1, channels])
    x = Bytes(flat, Grid(*(np.resize(part, channels) for part in x.grid)), x.site)
    for layer in network.body:
        x = graph.layer(x, layer)
    inputs = {"energies": ["frames", BINS], "windows": ["windows", "steps"]}
    return graph.model(inputs, {"embeddings": graph.exit(graph.pooled(x))})


class _EncoderGraph(ByteGraph):
    """A site is a layer's name for its output, and has a suffix for its input and its residual branch."""

    def __init__(self, network: SmallEncoder, statistics: Arrays) -> None:
        super().__init__(statistics)
        self._network = network
        self._names = {layer: name for name, layer in network.named_modules()}

    def entry(self, layer: Layer) -> Bytes:
        """In float32: differences in the spectrum are too fine for 8 bits."""
        site, (weight, bias) = self._names[layer], folded(layer.convolution, layer.norm)
        grid = self.grid_of(site)
        x = self("Unsqueeze", self("Sub", "energies", self("ReduceMean", "energies")), [0, 1])
        x = self("Conv", x, (weight.T / grid.step).T, bias / grid.step, pads=[1] * 4, strides=[2, 2])
        return Bytes(self("Transpose", self("QuantizeLinear", x, 1.0), perm=[0, 2, 3, 1]), grid, site)

    def layer(self, x: Bytes, layer: Layer) -> Bytes:
        site, (weight, bias) = self._names[layer], folded(layer.convolution, layer.norm)
        x, strides = x._replace(site=f"{site}.input"), layer.convolution.stride
        if weight.shape[2] == 1:
            weight, strides = weight[:, :, 0], strides[1:]
        if not layer.residual:
            return self.rectified(x, (weight, bias), site, strides)
        grid = self.grid_of(f"{site}.branch").commensurate_with(x.grid)
        branch = self.convolve(x, (weight, bias), grid, dilation=layer.convolution.dilation[1])
        return self.rectified_sum(Bytes(branch, grid, site), x, site)

    def pooled(self, x: Bytes) -> Tensor:
        network, plain, x = self._network, Grid(np.ones(1), np.zeros(1)), x._replace(site="wide.input")
        attention = self("Reshape", self.multiply(x, folded(network.attention), plain), [1, -1])
        weights = self("Softmax", self("Add", attention, self("Mul", self("Sub", "windows", 1.0), 1e4)))
        wide = self.multiply(x, folded(network.wide.convolution, network.wide.norm), plain)
        wide = self("Relu", self("Flatten", wide, axis=2))
        root = self("Sqrt", self("Add", self("MatMul", weights, self("Mul", wide, wide)), FLOOR))
        return self("Concat", self("MatMul", weights, wide), root, axis=1)

    def exit(self, pooled: Tensor) -> Tensor:
        """Only the weights are rounded. Rounding the rows together would make each depend on the others."""
        norm, (weight, bias) = self._network.norm, folded(self._network.exit)
        statistics = (norm.weight, norm.bias, norm.running_mean, norm.running_var)
        x = self("BatchNormalization", pooled, *(one.detach().numpy() for one in statistics))
        steps = np.abs(weight).max(axis=1) / 127 + 1e-12
        integers = np.rint(weight.T / steps).astype(np.int8)
        return self("Gemm", x, self("Mul", self("Cast", integers, to=TensorProto.FLOAT), steps), bias)


@torch.no_grad()
def _statistics(network: SmallEncoder, energies: torch.Tensor) -> Arrays:
    statistics, hooks = {}, []

    def ranged(site: str):
        def hook(_, __, output: torch.Tensor) -> None:
            low, high = output.amin(dim=(2, 3)).quantile(0.01, 0), output.amax(dim=(2, 3)).quantile(0.99, 0)
            # A channel that is all but dead must not get steps that its neighbours' would dwarf.
            bounds = low.clamp(max=0), high.clamp(min=0.1 * float(high.median()) + 1e-3)
            statistics[f"{site}.range"] = _MARGIN * torch.stack(bounds).numpy()

        return hook

    def correlated(site: str):
        def hook(convolution, inputs: tuple[torch.Tensor]) -> None:
            shape = convolution.kernel_size, convolution.dilation, convolution.padding, convolution.stride
            rows = []
            for one in inputs[0]:
                patches = functional.unfold(one, *shape).unflatten(0, (len(one), -1)).permute(2, 1, 0)
                rows.append(patches[torch.randint(len(patches), (_ROWS // len(energies),))].flatten(1))
            statistics.update(correlation_of(site, torch.cat(rows).numpy()))

        return hook

    for name, layer in network.named_modules():
        if isinstance(layer, Layer):
            hooks.append(layer.register_forward_hook(ranged(name)))
            hooks.append(layer.norm.register_forward_hook(ranged(f"{name}.branch")))
            if layer is not network.front[0]:
                hooks.append(layer.convolution.register_forward_pre_hook(correlated(f"{name}.input")))
    network(energies, torch.ones(1, energies.shape[1] // STEP_FRAMES))
    for hook in hooks:
        hook.remove()
    return statistics
