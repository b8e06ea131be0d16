"""What the recipes' networks share: the optimiser, its schedule, checkpoints, and folding for export."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from samevoice.files import atomic


def folded(layer: nn.Module, norm: nn.Module | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The weight and bias of a layer, with the batch norm that follows it folded in."""
    weight, bias = layer.weight, layer.bias
    if norm is not None:
        scale = norm.weight / (norm.running_var + norm.eps).sqrt()
        weight, bias = (
            weight * scale.view(-1, *[1] * (weight.ndim - 1)),
            norm.bias - scale * norm.running_mean,
        )
    return weight.detach().contiguous().numpy(), bias.detach().numpy()


class Trainer:
    """Muon (Jordan et al., 2024) for the hidden matrices and AdamW for the rest, resumable from `path`.

    The rate is held for a share of the steps, and then falls to nothing as a power of those that are left.
    """

    def __init__(
        self,
        network: nn.Module,
        path: Path,
        steps: int,
        *,
        rate: float,
        decay: float,
        hold: float,
        power: float,
    ) -> None:
        self.network, self.path, self.steps, self.step = network, path, steps, 0
        self._rate, self._decay, self._hold, self._power = rate, decay, hold, power
        self._matrices = [one for one in network.parameters() if one.ndim > 1 and len(one) > 2]
        self._momenta = [torch.zeros_like(one) for one in self._matrices]
        rest = [one for one in network.parameters() if not any(one is other for other in self._matrices)]
        self._adam = torch.optim.AdamW(rest, rate, (0.9, 0.98), weight_decay=0)
        if path.exists():
            state = torch.load(path)
            network.load_state_dict(state["network"])
            self._adam.load_state_dict(state["adam"])
            self._momenta, self.step = state["momenta"], state["step"]

    def learn(self, loss: torch.Tensor) -> None:
        self.network.zero_grad()
        loss.backward()
        self.step += 1
        left = (1 - self.step / (self.steps + 1)) / (1 - self._hold)
        rate = self._rate * min(self.step / 40, 1, left**self._power)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        with torch.no_grad():
            for weight, momentum in zip(self._matrices, self._momenta, strict=True):
                momentum.lerp_(weight.grad, 0.07)
                update = _orthogonal(weight.grad.lerp(momentum, 0.93).flatten(1))
                weight.mul_(1 - rate * self._decay)
                weight.add_(update.reshape(weight.shape), alpha=-0.2 * rate * max(update.shape) ** 0.5)

    def save(self) -> None:
        state = {"network": self.network.state_dict(), "adam": self._adam.state_dict()}
        with atomic(self.path) as draft:
            torch.save(state | {"momenta": self._momenta, "step": self.step}, draft)


def _orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    """Bring the singular values near 1, by a quintic Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    x = (matrix / (matrix.norm() + 1e-12)).bfloat16()
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
