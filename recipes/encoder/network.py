"""The encoder of `builtin`, in PyTorch.

    filterbank → 2-D convolutions → dilated convolutions at 25 steps a second → weighted moments → linear

Only the overall level is taken from the input, not each bin's mean. So a step depends on little but the
sound near it, and one pass can be pooled over any number of windows.
"""

import torch
from torch import nn

BINS, WIDTH, POOLED, DIMENSIONS = 80, 320, 768, 192
DILATIONS = (1, 2, 3, 1, 4, 2)
FLOOR = 1e-3  # under the mean square


class Layer(nn.Module):
    """A convolution over (time, frequency) or (1, time), batch norm and ReLU, perhaps added to its input."""

    def __init__(self, inputs, outputs, kernel=(3, 3), stride=(1, 1), dilation=1, *, residual=False) -> None:
        super().__init__()
        padding = [(size - 1) // 2 * dilation for size in kernel]
        self.convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, (1, dilation), bias=False)
        self.norm, self.residual = nn.BatchNorm2d(outputs), residual
        if residual:
            nn.init.constant_(self.norm.weight, 0.5)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        new = self.norm(self.convolution(x)).relu_()
        return x + new if self.residual else new


class SmallEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.front = nn.Sequential(
            Layer(1, 32, (4, 4), (2, 2)),
            Layer(32, 48, stride=(2, 2)),
            Layer(48, 48, residual=True),
            Layer(48, 64, stride=(1, 2)),
            Layer(64, 64, residual=True),
        )
        self.body = nn.Sequential(
            Layer(self.front[-1].norm.num_features * BINS // 8, WIDTH, (1, 1)),
            *(Layer(WIDTH, WIDTH, (1, 3), dilation=dilation, residual=True) for dilation in DILATIONS),
        )
        self.wide = Layer(WIDTH, POOLED, (1, 1))
        self.attention = nn.Linear(WIDTH, 1)
        self.norm = nn.BatchNorm1d(2 * POOLED)
        self.exit = nn.Linear(2 * POOLED, DIMENSIONS)
        self.imitation = nn.Linear(POOLED, DIMENSIONS)  # of the teacher at each step; only training needs it
        self.to(memory_format=torch.channels_last)

    def forward(self, energies: torch.Tensor, windows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """(batch, frames, BINS), and (windows, steps) of 0 and 1 → vectors for each window and each step."""
        x = (energies - energies.mean(dim=(1, 2), keepdim=True))[..., None]
        x = self.front(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        x = self.body(x.flatten(2)[:, None].permute(0, 3, 1, 2))
        weights = (self.attention(x[:, :, 0].mT).mT.float() + windows.log()).softmax(dim=2)
        x = self.wide(x)[:, :, 0].mT
        mean, square = (weights @ x).float(), (weights @ (x * x)).float()
        statistics = torch.cat([mean, (square + FLOOR).sqrt()], dim=2)
        return self.exit(self.norm(statistics.flatten(0, 1)).view_as(statistics)), self.imitation(x)
