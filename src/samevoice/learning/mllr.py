"""Single-class maximum-likelihood linear regression of Gaussian means (Leggetter and Woodland, 1995).

Every mean becomes W [1, mean]. With diagonal covariances, row i of W solves G_i w = k_i, where

    G_i = sum_t e_t e_t' / variance_t[i]        k_i = sum_t frame_t[i] e_t / variance_t[i]

and e_t is [1, mean] of the Gaussian that frame t is aligned to. A few seconds cannot fix a whole matrix,
so a prior draws W toward the identity.
"""

import numpy as np

from samevoice.arrays import Array


def estimate_transform(frames: Array, means: Array, variances: Array, prior: float) -> Array:
    """W, (dimensions, 1 + dimensions), from frames and the Gaussian of each: all (frames, dimensions).

    `prior` is the precision of each element of W about the identity.
    """
    dimensions = frames.shape[1]
    extended = np.column_stack([np.ones(len(means), means.dtype), means])
    # (dimensions, 1 + dimensions, frames); the copies make the frames contiguous, which is twice as quick
    weighted = extended.T.copy() * (1 / variances).T.copy()[:, None]
    gram = (weighted.reshape(-1, len(frames)) @ extended).reshape(dimensions, 1 + dimensions, -1)
    residual = ((frames - means) / variances).T @ extended
    change = np.linalg.solve(gram + prior * np.eye(1 + dimensions), residual[..., None])[..., 0]
    transform: Array = (np.eye(dimensions, 1 + dimensions, 1) + change).astype(means.dtype)
    return transform


def transform_means(transform: Array, means: Array) -> Array:
    moved: Array = means @ transform[:, 1:].T + transform[:, 0]
    return moved
