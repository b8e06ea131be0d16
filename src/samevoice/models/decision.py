"""The open-set decision: whether a score is good enough to name a speaker."""

import numpy as np

from samevoice.arrays import Array

FALSE_ACCEPT = 0.01
TOP = 5  # candidates to rank
NOBODY = -1


def accepted(scores: Array | float, threshold: float) -> Array:
    return np.greater(scores, threshold)


def named(scores: Array, threshold: float) -> Array:
    """For each row of (tests, speakers) scores, the column of the speaker who is named, or NOBODY."""
    if not scores.shape[1]:
        return np.full(len(scores), NOBODY)
    return np.where(accepted(scores.max(axis=1), threshold), scores.argmax(axis=1), NOBODY)
