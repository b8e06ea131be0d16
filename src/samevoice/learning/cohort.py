"""What an impostor scores on a test, judged from the gallery's other speakers.

A shared language, device or room raises every score of a test alike. The shift is estimated for each
voiceprint from the others: first from all of them, then refined within its cohort (those enrolled in the
same languages and bandwidth). Both estimates are shrunk, so a small gallery moves its scores little.
"""

from typing import NamedTuple, Self

import numpy as np

from samevoice.arrays import Array

_PRIOR_SPEAKERS = 2  # how many average impostors the prior is worth
_PRIOR_COHORT_SPEAKERS = 6
_CEILING = 2.5  # above the typical impostor, in standard deviations
_SAMPLE = 256  # speakers enough to find the typical impostor


class Cohorts(NamedTuple):
    members: list[Array]  # the columns of each
    places: Array  # (speakers,) where each column lies once the cohorts are set end to end

    @classmethod
    def of(cls, labels: Array) -> Self:
        members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        return cls(members, np.argsort(np.concatenate(members)))


def uncertainty(speakers: int) -> float:
    """The share of the shift that a gallery of this size leaves unknown: 1 for a lone speaker."""
    return _PRIOR_SPEAKERS / (_PRIOR_SPEAKERS + speakers - 1)


def impostor_shift(scores: Array, cohorts: Cohorts) -> Array:
    """(tests, speakers) shifts, from scores in units of the impostors' spread about their mean."""
    tests, speakers = scores.shape
    sample = scores[:, :: 1 + speakers // _SAMPLE]
    ranked = np.sort(np.hstack([sample, np.zeros((tests, _PRIOR_SPEAKERS), scores.dtype)]), axis=1)
    # The speaker themself, perhaps under two names, must not pass for a high-scoring impostor.
    capped = np.minimum(scores, ranked[:, (ranked.shape[1] - 1) // 2, None] + _CEILING)
    shift = _shrunk_mean_of_others(capped, _PRIOR_SPEAKERS)
    if len(cohorts.members) > 1:
        capped -= shift
        # `take` is several times quicker than indexing, which shows in a search of 100,000 speakers.
        parts = [capped.take(columns, axis=1) for columns in cohorts.members]
        refined = np.hstack([_shrunk_mean_of_others(part, _PRIOR_COHORT_SPEAKERS) for part in parts])
        shift += refined.take(cohorts.places, axis=1)
    return shift


def _shrunk_mean_of_others(values: Array, prior_count: int) -> Array:
    means: Array = (values.sum(axis=1, keepdims=True) - values) / (values.shape[1] - 1 + prior_count)
    return means
