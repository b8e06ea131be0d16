"""K-means on the sphere."""

import numpy as np

from samevoice.arrays import Array
from samevoice.learning.whitening import unit_length

_ROUNDS = 4


def spherical_k_means(vectors: Array, count: int) -> Array:
    """A label for each of some unit vectors, from `count` centres that start as far apart as they can."""
    centres = [vectors[(vectors @ vectors.mean(axis=0)).argmin()]]
    while len(centres) < count:
        centres.append(vectors[(vectors @ np.transpose(centres)).max(axis=1).argmin()])
    labels: Array = (vectors @ np.transpose(centres)).argmax(axis=1)
    for _ in range(_ROUNDS):
        labels = (vectors @ unit_length((labels == np.unique(labels)[:, None]) @ vectors).T).argmax(axis=1)
    return labels
