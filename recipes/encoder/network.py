"""The small encoder in PyTorch, and the same network as an ONNX graph.

    filterbank → 2-D convolutions → residual layers at 25 steps a second → weighted moments → linear

Only the overall level is taken from the input, not each bin's mean. So a step depends on little but the
sound near it, and one pass can be pooled over any number of windows.
"""

import numpy as np
import torch
from onnx import TensorProto
from torch import nn
from torch.nn import functional

from recipes.material.layers import dense, folded
from samevoice.encoders.graph import CONTRIB, Graph, Tensor

BINS, WIDTH, POOLED, DIMENSIONS = 80, 256, 768, 192
# Outputs, kernel, strides over (time, frequency), and whether the layer is residual.
FRONT = [
    (32, (4, 4), (2, 2), False),
    (32, (3, 3), (2, 1), False),
    (32, (3, 3), (1, 2), False),
    (32, (3, 3), (1, 1), True),
    (48, (3, 3), (1, 2), False),
]
DILATIONS = (1, 2, 3, 1)
_FLOOR = 1e-3  # under the mean square


class SmallEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        inputs, bins, self.front = 1, BINS, nn.ModuleList()
        for outputs, kernel, stride, _ in FRONT:
            convolution = nn.Conv2d(inputs, outputs, kernel, stride, 1, bias=False)
            self.front.append(nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)))
            inputs, bins = outputs, bins // stride[1]
        self.entry = dense(inputs * bins, WIDTH)
        self.layers = nn.ModuleList(dense(3 * WIDTH, WIDTH) for _ in DILATIONS)
        self.wide = dense(WIDTH, POOLED)
        self.attention = nn.Linear(WIDTH, 1)
        self.norm = nn.BatchNorm1d(2 * POOLED)
        self.exit = nn.Linear(2 * POOLED, DIMENSIONS)

    def forward(self, energies: torch.Tensor) -> torch.Tensor:
        """(batch, frames, BINS) → (batch, DIMENSIONS)."""
        x = (energies - energies.mean(dim=(1, 2), keepdim=True))[:, None]
        x = x.contiguous(memory_format=torch.channels_last)
        for layer, (*_, residual) in zip(self.front, FRONT, strict=True):
            x = x + layer(x) if residual else layer(x)
        batch, _, steps, _ = x.shape
        x = self.entry(x.permute(0, 2, 3, 1).reshape(batch * steps, -1)).view(batch, steps, -1)
        for layer, dilation in zip(self.layers, DILATIONS, strict=True):
            padded = functional.pad(x, (0, 0, dilation, dilation))
            context = torch.cat([padded[:, :steps], x, padded[:, -steps:]], dim=2)
            x = x + layer(context.view(batch * steps, -1)).view(batch, steps, -1)
        weights = self.attention(x).transpose(1, 2).softmax(dim=2)
        x = self.wide(x.view(batch * steps, -1)).view(batch, steps, -1)
        mean, square = (weights @ x).float(), (weights @ (x * x)).float()
        return self.exit(self.norm(torch.cat([mean, (square + _FLOOR).sqrt()], dim=2)[:, 0]))

    def onnx(self) -> bytes:
        """`energies` (frames, BINS), and `windows` (windows, steps) of 0 and 1 → an embedding of each."""
        graph = _Int8Graph()
        x = graph("Unsqueeze", graph("Sub", "energies", graph("ReduceMean", "energies")), [0, 1])
        for layer, (*_, stride, residual) in zip(self.front, FRONT, strict=True):
            new = graph("Relu", graph("Conv", x, *folded(*layer[:2]), pads=[1] * 4, strides=stride))
            x = graph("Add", x, new) if residual else new
        x = graph.dense(graph("Flatten", graph("Transpose", x, perm=[0, 2, 3, 1]), axis=2), self.entry)
        for layer, dilation in zip(self.layers, DILATIONS, strict=True):
            padded = graph("Pad", x, [dilation, 0, dilation, 0])
            before = graph("Slice", padded, [0], [-2 * dilation], [0])
            after = graph("Slice", padded, [2 * dilation], [2**62], [0])
            x = graph("Add", x, graph.dense(graph("Concat", before, x, after, axis=1), layer))
        attention = graph("Transpose", graph.linear(x, folded(self.attention)))
        weights = graph("Softmax", graph("Add", attention, graph("Mul", graph("Sub", "windows", 1.0), 1e4)))
        x = graph.dense(x, self.wide)
        root = graph("Sqrt", graph("Add", graph("MatMul", weights, graph("Mul", x, x)), _FLOOR))
        moments = graph("Concat", graph("MatMul", weights, x), root, axis=1)
        norm = (self.norm.weight, self.norm.bias, self.norm.running_mean, self.norm.running_var)
        moments = graph("BatchNormalization", moments, *(one.detach().numpy() for one in norm))
        inputs = {"energies": ["frames", BINS], "windows": ["windows", "steps"]}
        return graph.model(inputs, {"embeddings": graph.exact_product(moments, self.exit)})


class _Int8Graph(Graph):
    def dense(self, x: Tensor, layers: nn.Sequential) -> Tensor:
        return self("Relu", self.product(x, *layers[:2]))

    def product(self, x: Tensor, *layers: nn.Module) -> Tensor:
        """Weights keep to 7 bits, because AVX2 adds each pair of products in 16."""
        rounded, scales, bias = _rounded(*folded(*layers), limit=63)
        return self("DynamicQuantizeMatMul", x, rounded, scales, "", bias, domain=CONTRIB)

    def exact_product(self, x: Tensor, layer: nn.Module) -> Tensor:
        """Only the weights are rounded. Rounding the rows together would make each depend on the others."""
        rounded, scales, bias = _rounded(*folded(layer), limit=127)
        return self("Gemm", x, self("Mul", self("Cast", rounded, to=TensorProto.FLOAT), scales), bias)


def _rounded(weight: np.ndarray, bias: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    scales = np.abs(weight).max(axis=1) / limit + 1e-12
    return np.rint(weight.T / scales).astype(np.int8), scales, bias
