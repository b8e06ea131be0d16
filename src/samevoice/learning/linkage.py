"""Average linkage (UPGMA) on dot products, in memory that grows only in step with the number of vectors.

The mean dot product between two groups is the dot product of their means. Merging two groups never brings
them nearer to a third than the nearer of them was, so all pairs of mutual nearest neighbours can merge at
once (Bruynooghe, 1977), and only those who pointed at them need look again.
"""

from collections.abc import Callable

import numpy as np

from samevoice.arrays import Array

_BLOCK = 2**22  # dot products at once


def average_linkage(vectors: Array, agree: Callable[[list[int], list[int]], bool]) -> Array:
    """(n,) groups, numbered from 0 in order of appearance.

    `agree` is shown the members of two groups that are each other's nearest. If it declines, both are final.
    """
    means = np.array(vectors, np.float32)
    members = [[row] for row in range(len(means))]
    nearest, likeness = np.full(len(means), -1), np.zeros(len(means), np.float32)
    growing = np.ones(len(means), bool)
    while len(rows := np.flatnonzero(growing)) > 1:
        _look(means, rows, rows[nearest[rows] < 0], nearest, likeness)
        mutual = rows[(nearest[nearest[rows]] == rows) & (rows < nearest[rows])]
        # Ties and rounding can leave no pair mutual.
        for kept in mutual.tolist() or [int(rows[likeness[rows].argmax()])]:
            gone = int(nearest[kept])
            if agree(members[kept], members[gone]):
                share = len(members[gone]) / (len(members[kept]) + len(members[gone]))
                means[kept] += share * (means[gone] - means[kept])
                members[kept] += members[gone]
                members[gone] = []
            else:
                growing[kept] = False
            growing[gone], nearest[kept], nearest[gone] = False, -1, -1
        nearest[rows[nearest[nearest[rows]] < 0]] = -1
    labels = np.zeros(len(means), int)
    for label, group in enumerate(sorted(filter(None, members), key=min)):
        labels[group] = label
    return labels


def _look(means: Array, rows: Array, asking: Array, nearest: Array, likeness: Array) -> None:
    """Note the nearest other one of `rows` for each of `asking`."""
    others, size = means[rows].T, max(1, _BLOCK // len(rows))
    for first in range(0, len(asking), size):
        block = asking[first : first + size]
        products, each = means[block] @ others, np.arange(len(block))
        products[each, np.searchsorted(rows, block)] = -np.inf
        best = products.argmax(axis=1)
        nearest[block], likeness[block] = rows[best], products[each, best]
