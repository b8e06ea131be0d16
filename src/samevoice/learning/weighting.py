"""Weighs the likelihoods of a test's spans i under a speaker's mixtures k into one score.

    w[i, k] = exp(bias[k] - sum_j strength[j] * distance[j, i, k])        W[i] = sum_k w[i, k]

With p[i, k] the likelihood, b[i] that of the background and n[i] the frames, there are three readings of
Akbacak and Hansen's weighted sums. Each gives a log-likelihood ratio per frame.

    written   log(sum_ik w p / sum_ik w b) / mean(n)
    segment   sum_i W log(sum_k w p / (W b)) / sum_i W n
    logs      sum_ik w log(p / b) / sum_i W n

Biases and strengths are fitted by maximising the softmax probability of the right speaker, under a Gaussian
prior about their starting values.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from samevoice.arrays import Array

_PRIOR_PRECISION = 4.0
_LOG_SCALES = (-3, 5)
_BIASES = (-4, 4)
_MAX_STRENGTH = 4
_MAX_EXPONENT = 30  # so that no speaker's weights all round to zero
_PADDING = -1e30  # the log weight of a mixture that a speaker lacks


class Evidence(NamedTuple):
    """One test against many speakers."""

    ratios: Array  # (spans, mixtures) log(p / b)
    background: Array  # (spans,) log b
    lengths: Array  # (spans,) frames
    distances: Array  # (kinds, spans, mixtures)


class _Arranged(NamedTuple):
    """`Evidence` with an axis for the speakers, since NumPy sums over a few mixtures quickest that way."""

    ratios: Array  # (places, spans, speakers)
    background: Array  # (spans, 1)
    lengths: Array  # (spans, 1)
    distances: Array  # (kinds, places, spans, speakers)
    mixtures: Array  # (places, speakers) the index of each speaker's first mixture, second, and so on
    padding: Array  # (places, speakers) 0, or _PADDING beyond a speaker's last


def weighted_scores(
    reading: str, evidence: Evidence, firsts: Array, biases: Array, strengths: Array
) -> Array:
    """(speakers,), where `firsts` gives each speaker's first mixture."""
    return _weighed(reading, _arranged(evidence, firsts), biases, strengths)[0]


def fit_weights(
    reading: str, tests: Sequence[Evidence], truth: Array, firsts: Array, groups: Array, strengths: Array
) -> tuple[Array, Array]:
    """A bias for each group of mixtures, and the strengths.

    `groups` (mixtures, groups) is one-hot, or zero for a mixture with no bias.
    """
    from scipy.optimize import minimize

    start = np.concatenate([[np.log(3)], np.zeros(groups.shape[1]), strengths])
    # Development speakers who keep to one language cannot show what a distance is for, so none may vanish.
    allowed = [(strength / 2, _MAX_STRENGTH) for strength in strengths]
    bounds = [_LOG_SCALES, *[_BIASES] * groups.shape[1], *allowed]
    cross_entropy = identification_loss(reading, tests, truth, firsts, groups)

    def penalised(parameters: Array) -> tuple[float, Array]:
        loss, gradient = cross_entropy(parameters)
        drift = np.append(0, (parameters - start)[1:])
        return loss + _PRIOR_PRECISION / 2 * drift @ drift, gradient + _PRIOR_PRECISION * drift

    fitted = minimize(penalised, start, jac=True, bounds=bounds, options={"ftol": 1e-5}).x
    return fitted[1 : 1 + groups.shape[1]], fitted[1 + groups.shape[1] :]


def identification_loss(
    reading: str, tests: Sequence[Evidence], truth: Array, firsts: Array, groups: Array
) -> Callable[[Array], tuple[float, Array]]:
    """The cross-entropy and its gradient, given the log of a scale, the biases and the strengths."""
    arranged = [_arranged(test, firsts) for test in tests]

    def at(parameters: Array) -> tuple[float, Array]:
        scale, (biases, strengths) = np.exp(parameters[0]), np.split(parameters[1:], [groups.shape[1]])
        loss, gradient = 0.0, np.zeros(len(parameters))
        for test, speaker in zip(arranged, truth, strict=True):
            scores, by_log_weight = _weighed(reading, test, groups @ biases, strengths)
            logs = scale * scores - np.logaddexp.reduce(scale * scores)
            loss -= logs[speaker]
            by_score = scale * (np.exp(logs) - (np.arange(len(scores)) == speaker))
            by_log_weight *= by_score
            by_bias = np.bincount(test.mixtures.ravel(), by_log_weight.sum(axis=1).ravel()) @ groups
            by_strength = -np.tensordot(test.distances, by_log_weight, 3)
            gradient += [by_score @ scores, *by_bias, *by_strength]
        return loss, gradient

    return at


def _arranged(evidence: Evidence, firsts: Array) -> _Arranged:
    counts = np.diff(firsts, append=evidence.ratios.shape[1])
    places = np.arange(counts.max())[:, None]
    mixtures = firsts + np.minimum(places, counts - 1)
    ratios, distances = (
        np.ascontiguousarray(part[..., mixtures].swapaxes(-2, -3))
        for part in (evidence.ratios, evidence.distances)
    )
    padding = np.where(places < counts, 0, _PADDING)
    return _Arranged(
        ratios, evidence.background[:, None], evidence.lengths[:, None], distances, mixtures, padding
    )


def _weighed(reading: str, test: _Arranged, biases: Array, strengths: Array) -> tuple[Array, Array]:
    """The scores, and their derivatives by each log weight."""
    exponents = np.tensordot(strengths, test.distances, 1)
    if reading == "logs":
        exponents = np.minimum(exponents, _MAX_EXPONENT)
    return READINGS[reading](test, (biases[test.mixtures] + test.padding)[:, None] - exponents)


def _written(test: _Arranged, log_weights: Array) -> tuple[Array, Array]:
    weighted = log_weights + test.background
    speaker, speaker_shares = _log_sum(weighted + test.ratios, (0, 1))
    background, background_shares = _log_sum(weighted, (0, 1))
    frames = test.lengths.mean()
    return (speaker - background) / frames, (speaker_shares - background_shares) / frames


def _segment(test: _Arranged, log_weights: Array) -> tuple[Array, Array]:
    mixed, posteriors = _log_sum(log_weights + test.ratios, (0,))
    log_totals, priors = _log_sum(log_weights, (0,))
    ratios, totals = mixed - log_totals, np.exp(log_totals - log_totals.max(axis=0))
    totals /= (totals * test.lengths).sum(axis=0)
    scores = (totals * ratios).sum(axis=0)
    return scores, totals * (priors * (ratios - test.lengths * scores - 1) + posteriors)


def _logs(test: _Arranged, log_weights: Array) -> tuple[Array, Array]:
    weights = np.exp(log_weights)
    weights /= (weights * test.lengths).sum(axis=(0, 1))
    scores = (weights * test.ratios).sum(axis=(0, 1))
    return scores, weights * (test.ratios - test.lengths * scores)


def _log_sum(logs: Array, axes: tuple[int, ...]) -> tuple[Array, Array]:
    """log(sum(exp(logs))) over the leading axes, and each term's share of its sum."""
    peaks = logs.max(axis=axes)
    terms = np.exp(np.maximum(logs - peaks, -100))  # lower ones add nothing, and underflow is slow
    totals = terms.sum(axis=axes)
    return peaks + np.log(totals), terms / totals


READINGS = {"written": _written, "segment": _segment, "logs": _logs}
