"""What an impostor scores on a test, judged from the gallery's other speakers.

A shared language, device or room raises every score of a test alike. The shift is estimated for each
voiceprint from the others: first from all of them, then refined within its cohort (those enrolled in the
same languages and bandwidth). Both estimates are shrunk, so a small gallery moves its scores little.
"""

import numpy as np

from samevoice.arrays import Array

_PRIOR_SPEAKERS = 2  # how many average impostors the prior is worth
_PRIOR_COHORT_SPEAKERS = 6
_CEILING = 2.5  # above the typical impostor, in standard deviations
_SAMPLE = 256  # speakers enough to find the typical impostor


def uncertainty(speakers: int) -> float:
    """The share of the shift that a gallery of this size leaves unknown: 1 for a lone speaker."""
    return _PRIOR_SPEAKERS / (_PRIOR_SPEAKERS + speakers - 1)


def impostor_shift(scores: Array, cohorts: list[Array]) -> Array:
    """(tests, speakers) shifts, from scores in units of the background impostors' spread about their mean.

    `cohorts` lists the columns of each cohort.
    """
    tests, speakers = scores.shape
    sample = scores[:, :: 1 + speakers // _SAMPLE]
    ranked = np.sort(np.hstack([sample, np.zeros((tests, _PRIOR_SPEAKERS), scores.dtype)]), axis=1)
    # The speaker themself, perhaps under two names, must not pass for a high-scoring impostor.
    capped = np.minimum(scores, ranked[:, (ranked.shape[1] - 1) // 2, None] + _CEILING)
    shift = _shrunk_mean_of_others(capped, _PRIOR_SPEAKERS)
    if len(cohorts) > 1:
        for columns in cohorts:
            overall = shift[:, columns]
            residual = capped[:, columns] - overall
            shift[:, columns] = overall + _shrunk_mean_of_others(residual, _PRIOR_COHORT_SPEAKERS)
    return shift


def _shrunk_mean_of_others(values: Array, prior_count: int) -> Array:
    means: Array = (values.sum(axis=1, keepdims=True) - values) / (values.shape[1] - 1 + prior_count)
    return means
