"""Cuts speech into phone-sized segments where its spectrum changes fastest."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from samevoice.arrays import Array
from samevoice.audio.masks import runs
from samevoice.learning.hmm import STATES

_CONTEXT = 4  # frames averaged on each side of a boundary
_THRESHOLD = 0.95  # times the median distance; gives about one segment a phone


class PhoneSegment(NamedTuple):
    start: float  # seconds
    end: float
    phone: str  # IPA
    weights: dict[str, float]  # of the speaker model of each language
    language: str  # of the recogniser that named the phone


def segment(cepstra: Array, active: Array) -> tuple[Array, Array]:
    """The first frames of the segments, and their ends. They cover the runs of active frames.

    Each is long enough to pass through a phone's HMM; a run shorter than that has no segment.
    """
    distance = spectral_distance(cepstra)
    nearby = sliding_window_view(np.pad(distance, STATES - 1), 2 * STATES - 1)
    peaks = (nearby.argmax(axis=1) == STATES - 1) & (distance > _THRESHOLD * np.median(distance[active]))
    spans = [
        span
        for first, last in runs(active)
        if last - first >= STATES
        for span in pairwise(
            [first, *(first + STATES + np.flatnonzero(peaks[first + STATES : last - STATES + 1])), last]
        )
    ]
    starts, ends = np.array(spans, int).reshape(-1, 2).T
    return starts, ends


def spectral_distance(cepstra: Array) -> Array:
    """For each frame, the distance between the mean cepstra just before it and from it on."""
    padded = np.pad(cepstra, ((_CONTEXT, _CONTEXT - 1), (0, 0)), mode="edge")
    means = sliding_window_view(padded, _CONTEXT, axis=0).mean(axis=2)
    distance: Array = np.linalg.norm(means[_CONTEXT:] - means[:-_CONTEXT], axis=1)
    return distance
