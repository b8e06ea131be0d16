"""The logistic models of the stages: named cues, each with a weight."""

from collections.abc import Mapping

import numpy as np

from samevoice.arrays import Array

Cues = dict[str, Array | float]  # they broadcast to one shape


def log_odds(cues: Cues, weights: Mapping[str, float]) -> Array:
    return np.asarray(sum((weights[name] * cue for name, cue in cues.items()), weights["bias"]))
