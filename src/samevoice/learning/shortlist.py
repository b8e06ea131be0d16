"""Likelihood ratios of many mean-adapted mixtures to their UBM (Reynolds, Quatieri and Dunn, 2000).

A mixture that moves each mean m by Δ has

    p(x | speaker) / p(x | UBM) = Σ_c γ_c(x) · exp((x − m_c − Δ_c / 2) · Δ_c / σ_c²)

where γ are the UBM's posteriors. The sum runs over a shortlist of each frame's likeliest components.
"""

from typing import NamedTuple

import numpy as np

from samevoice.arrays import Array
from samevoice.learning.mixture import Mixture, exponentiate

SHORTLIST = 5
_FRAMES = 2048  # at a time
_SPEAKERS = 512


class Shortlist(NamedTuple):
    frames: Array  # (T, D)
    components: Array  # (T, SHORTLIST)
    log_posteriors: Array  # (T, SHORTLIST), normalised within the shortlist


def shortlist(ubm: Mixture, frames: Array) -> Shortlist:
    size = min(SHORTLIST, len(ubm.weights))
    components, posteriors = (
        np.empty((len(frames), size), np.int32),
        np.empty((len(frames), size), np.float32),
    )
    at = 0
    for block in map(np.ascontiguousarray, ubm.posteriors(frames)):
        rows = np.arange(len(block))
        for rank in range(size):
            best = block.argmax(axis=1)
            components[at + rows, rank], posteriors[at + rows, rank] = best, block[rows, best]
            block[rows, best] = 0
        at += len(block)
    return Shortlist(frames, components, np.log(posteriors / posteriors.sum(axis=1, keepdims=True)))


def exponents(ubm: Mixture, means: Array) -> Array:
    """(C, 1 + D, speakers) from (speakers, C, D) adapted means: the exponent above, as weights of [1, x]."""
    slopes = (means - ubm.means) / ubm.variances
    constants = -(slopes * (means + ubm.means)).sum(axis=2, keepdims=True) / 2
    return np.ascontiguousarray(np.concatenate([constants, slopes], axis=2).transpose(1, 2, 0), np.float32)


def mean_log_ratios(test: Shortlist, speakers: Array) -> Array:
    """(speakers,) log-likelihood ratios per frame, for speakers arranged by `exponents`."""
    totals = np.zeros(speakers.shape[2])
    for at in range(0, len(test.frames), _FRAMES):
        block = Shortlist(*(part[at : at + _FRAMES] for part in test))
        for first in range(0, len(totals), _SPEAKERS):
            totals[first : first + _SPEAKERS] += _log_ratios(block, speakers[:, :, first : first + _SPEAKERS])
    return totals / max(len(test.frames), 1)


def _log_ratios(test: Shortlist, speakers: Array) -> Array:
    count, size = test.components.shape
    # Sorted by component, the frames that chose each one meet all the speakers in a single product.
    chosen = test.components.T.ravel()
    order = chosen.argsort(kind="stable")
    rows = np.insert(test.frames, 0, 1, axis=1)[order % count]
    used, starts = np.unique(chosen[order], return_index=True)
    terms = np.empty((len(order), speakers.shape[2]), np.float32)
    for component, start, end in zip(
        used.tolist(), starts.tolist(), [*starts[1:].tolist(), None], strict=True
    ):
        np.dot(rows[start:end], speakers[component], out=terms[start:end])
    terms = terms[order.argsort()]
    terms += test.log_posteriors.T.reshape(-1, 1)
    totals: Array = exponentiate(terms.reshape(size, -1))[1].reshape(count, -1).sum(axis=0, dtype=np.float64)
    return totals
