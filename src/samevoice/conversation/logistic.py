"""The logistic models of the stages: named cues, each with a weight."""

from collections.abc import Mapping

import numpy as np

from samevoice.arrays import Array

Cues = dict[str, Array | float]  # they broadcast to one shape


def log_odds(cues: Cues, weights: Mapping[str, float]) -> Array:
    known = cues | {"bias": 1.0}
    return np.asarray(sum(weight * known[name] for name, weight in weights.items()))
