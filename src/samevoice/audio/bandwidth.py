"""Bandwidth, and what counts as narrow-band: a telephone's."""

import numpy as np

from samevoice.arrays import Array

# The hertz between which speech passes from narrow-band to wide. Stored models were fitted with these.
NARROW_TO_WIDE = (4_500, 6_000)
CALIBRATION_NARROW_TO_WIDE = (4_000, 7_000)  # a calibration also counts the loss of the highest octave


def is_narrow(bandwidth: float | Array) -> bool:
    return bool(bandwidth < NARROW_TO_WIDE[0])


def narrowness(bandwidths: Array, between: tuple[int, int] = NARROW_TO_WIDE) -> Array:
    """From 0 for wide-band speech to 1 for narrow."""
    return np.asarray(np.interp(bandwidths, between, (1, 0)), np.float32)
