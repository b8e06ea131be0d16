"""Operations on boolean masks over time."""

import numpy as np

from samevoice.arrays import Array


def runs(mask: Array) -> list[tuple[int, int]]:
    """The start and end of each run of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def dilated(mask: Array, before: int, after: int) -> Array:
    """Each run starts `before` sooner and ends `after` later."""
    if not len(mask):
        return mask
    wide: Array = np.convolve(mask, np.ones(before + 1 + after, np.float32))[before : before + len(mask)] > 0
    return wide


def closed(mask: Array, longest: int) -> Array:
    """Fill the gaps between runs that are no longer than `longest`."""
    extended = dilated(np.concatenate([mask, np.zeros(longest, bool)]), 0, longest)
    return ~dilated(~extended, longest, 0)[: len(mask)]
