"""The detector in PyTorch, and the same network as an ONNX graph."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from recipes.material.layers import folded
from samevoice.encoders.graph import Graph

BINS, WIDTH = 80, 64
# Outputs, kernel and strides over (time, frequency).
FRONT = [(16, (4, 4), (2, 2)), (16, (4, 3), (2, 2)), (16, (1, 3), (1, 2))]
# The steps that each residual layer reads, relative to its own. They reach 15 ahead, and 65 back.
TAPS = [(-1, 0, 1), (-2, 0, 2), (-4, 0, 4), (-32, -16, 0), (-8, 0, 8), (-12, -6, 0), (-6, -3, 0)]


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        inputs, self.front = 2, nn.Sequential()
        for outputs, kernel, stride in FRONT:
            convolution = nn.Conv2d(inputs, outputs, kernel, stride, (int(kernel[0] > 1), 1), bias=False)
            self.front.append(nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU()))
            inputs = outputs
        self.entry = _dense(inputs * BINS // 8, WIDTH)
        self.layers = nn.ModuleList(_dense(len(taps) * WIDTH, WIDTH) for taps in TAPS)
        self.exit = nn.Linear(WIDTH, 2)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        """(batch, 2, frames, BINS) → (batch, frames / 4, 2) log odds of speech and of overlap."""
        x = self.front(planes.contiguous(memory_format=torch.channels_last)).permute(0, 2, 3, 1)
        batch, steps = x.shape[:2]
        x = self.entry(x.reshape(batch * steps, -1)).view(batch, steps, -1)
        for layer, taps in zip(self.layers, TAPS, strict=True):
            padded = functional.pad(x, (0, 0, -taps[0], taps[-1]))
            context = torch.cat([padded[:, tap - taps[0] :][:, :steps] for tap in taps], dim=2)
            x = x + layer(context.view(batch * steps, -1)).view(batch, steps, -1)
        return self.exit(x)

    def onnx(self) -> bytes:
        graph, x = Graph(), "planes"
        for layer in self.front:
            pads = layer[0].padding * 2
            x = graph("Relu", graph("Conv", x, *folded(*layer[:2]), pads=pads, strides=layer[0].stride))
        x = graph("Flatten", graph("Transpose", x, perm=[0, 2, 3, 1]), axis=2)
        x = graph.linear(x, folded(*self.entry[:2]), "Relu")
        for layer, taps in zip(self.layers, TAPS, strict=True):
            padded, end = graph("Pad", x, [-taps[0], 0, taps[-1], 0]), np.iinfo(np.int64).max
            shifted = (graph("Slice", padded, [tap - taps[0]], [tap - taps[-1] or end], [0]) for tap in taps)
            x = graph("Add", x, graph.linear(graph("Concat", *shifted, axis=1), folded(*layer[:2]), "Relu"))
        return graph.model({"planes": [1, 2, "frames", BINS]}, {"odds": graph.linear(x, folded(self.exit))})


def _dense(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(inplace=True)
    )
