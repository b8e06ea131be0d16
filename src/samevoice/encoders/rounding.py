"""Rounds a layer's weights to int8 so that its outputs change as little as they can.

Inputs are taken in turn, and each one's weights absorb the rounding errors of those before it, as far as
the inputs are correlated (after GPTQ: Frantar et al., 2023). With covariance = U U' and U upper triangular:

    rounded[i] = round(weight[i] + Σ_{j<i} U[j, i] / U[i, i] · (weight[j] - rounded[j]))
"""

import numpy as np

from samevoice.arrays import Array

_GROUP = 4  # inputs rounded at once: quicker, and little worse than one at a time
LIMIT = 127
# Without VNNI, x86 adds each two neighbouring products in 16 bits. At this limit that can overflow only
# if both inputs are near the top of their ranges at once.
PAIR_LIMIT = 180


def round_weights(weight: Array, covariance: Array) -> tuple[Array, Array]:
    """Integers (outputs, inputs) and steps (outputs,), given the covariance of an even number of inputs."""
    pairs = np.abs(weight[:, ::2] + weight[:, 1::2])
    steps = np.maximum(np.abs(weight).max(axis=1) / LIMIT, pairs.max(axis=1) / PAIR_LIMIT) + 1e-30
    factor = np.linalg.cholesky(covariance[::-1, ::-1])[::-1, ::-1]
    shares = (factor / factor.diagonal()).T.copy()
    exact = (weight / steps[:, None]).T.copy()
    rounded, errors = np.zeros_like(exact), np.zeros_like(exact)
    for first in range(0, len(exact), _GROUP):
        group = slice(first, first + _GROUP)
        rounded[group] = np.rint(exact[group] + shares[group, :first] @ errors[:first]).clip(-LIMIT, LIMIT)
        errors[group] = exact[group] - rounded[group]
    return rounded.T.astype(np.int8), steps
