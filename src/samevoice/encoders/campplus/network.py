"""The weights of CAM++ (Wang et al., 2023), with each batch norm that follows a layer folded into it.

    features → 2-D residual head → stem → 3 x (dense layers → transit) → ReLU → mean, deviation → linear

A dense layer reads everything before it in its block and appends 32 channels:

    hidden = relu(bottleneck(relu(norm(x))))
    context = mean of hidden over the recording + its mean over the frame's segment of 100
    new = local(hidden) * sigmoid(excite(relu(squeeze(context))))
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samevoice.arrays import Array, Arrays

BINS = 80
SEGMENT = 100  # frames after the stem, which halves their rate
_BLOCKS = [(12, 1), (24, 2), (16, 2)]  # layers, and the dilation of `local`
_EPSILON = 1e-5


class Affine(NamedTuple):
    weight: Array  # (outputs, inputs, *kernel); (channels,) for a batch norm
    bias: Array  # (outputs,)


@dataclass(frozen=True)
class Residual:
    name: str
    first: Affine
    second: Affine
    shortcut: Affine | None  # where there is one, it and `first` halve the frequency axis


@dataclass(frozen=True)
class DenseLayer:
    name: str
    norm: Affine
    bottleneck: Affine
    local: Affine
    squeeze: Affine
    excite: Affine


@dataclass(frozen=True)
class Block:
    name: str
    layers: list[DenseLayer]
    dilation: int
    norm: Affine
    transit: Affine


@dataclass(frozen=True)
class Network:
    entry: Affine
    residuals: list[Residual]
    exit: Affine
    stem: Affine
    blocks: list[Block]
    embedding: Affine


def fold(state: Arrays) -> Network:
    """Arrange the tensors of the checkpoint, in float64."""

    def norm(name: str) -> Affine:
        scale = state.get(f"{name}.weight", 1) / np.sqrt(
            state[f"{name}.running_var"].astype(float) + _EPSILON
        )
        return Affine(scale, state.get(f"{name}.bias", 0) - scale * state[f"{name}.running_mean"])

    def layer(name: str, following: str | None = None) -> Affine:
        weight = state[f"{name}.weight"].astype(float)
        bias = state.get(f"{name}.bias", np.zeros(len(weight))).astype(float)
        scale, shift = norm(following) if following else (np.ones(len(weight)), np.zeros(len(weight)))
        return Affine((weight.T * scale).T, bias * scale + shift)

    def residual(name: str) -> Residual:
        halves = f"{name}.shortcut.0.weight" in state
        return Residual(
            name,
            layer(f"{name}.conv1", f"{name}.bn1"),
            layer(f"{name}.conv2", f"{name}.bn2"),
            layer(f"{name}.shortcut.0", f"{name}.shortcut.1") if halves else None,
        )

    def dense(name: str) -> DenseLayer:
        return DenseLayer(
            name,
            norm(f"{name}.nonlinear1.batchnorm"),
            layer(f"{name}.linear1", f"{name}.nonlinear2.batchnorm"),
            *(layer(f"{name}.cam_layer.{part}") for part in ("linear_local", "linear1", "linear2")),
        )

    def block(number: int, layers: int, dilation: int) -> Block:
        last = number == len(_BLOCKS)
        return Block(
            f"xvector.block{number}",
            [dense(f"xvector.block{number}.tdnnd{index + 1}") for index in range(layers)],
            dilation,
            norm(f"xvector.transit{number}.nonlinear.batchnorm"),
            layer(f"xvector.transit{number}.linear", "xvector.out_nonlinear.batchnorm" if last else None),
        )

    return Network(
        layer("head.conv1", "head.bn1"),
        [residual(f"head.layer{stage}.{index}") for stage in (1, 2) for index in (0, 1)],
        layer("head.conv2", "head.bn2"),
        layer("xvector.tdnn.linear", "xvector.tdnn.nonlinear.batchnorm"),
        [block(number, *shape) for number, shape in enumerate(_BLOCKS, 1)],
        layer("xvector.dense.linear", "xvector.dense.nonlinear.batchnorm"),
    )
