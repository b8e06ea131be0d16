"""A weighted mean of log-likelihood ratios over the spans of a test and the mixtures of a speaker.

    weight[i, k] = exp(bias[k] - sum_j strength[j] * distance[j, i, k])
    score        = sum_ik weight[i, k] * ratio[i, k] / sum_ik weight[i, k] * length[i]

with i over the spans and k over the speaker's mixtures. Biases and strengths are fitted by maximising the
softmax probability of the right speaker, under a Gaussian prior about their starting values.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from samevoice.arrays import Array

_PRIOR_PRECISION = 4.0
_LOG_SCALES = (-3, 5)
_BIASES = (-4, 4)
_MAX_STRENGTH = 4
_MAX_EXPONENT = 30  # so that no speaker's weights all round to zero


class Evidence(NamedTuple):
    """One test against many speakers."""

    ratios: Array  # (spans, mixtures) summed over the frames of each span
    lengths: Array  # (spans,) frames
    distances: Array  # (kinds, spans, mixtures)


def weighted_scores(evidence: Evidence, firsts: Array, biases: Array, strengths: Array) -> Array:
    """(speakers,), where `firsts` gives each speaker's first mixture."""
    return _weighed(evidence, firsts, biases, strengths)[0]


def fit_weights(
    tests: Sequence[Evidence], truth: Array, firsts: Array, groups: Array, strengths: Array
) -> tuple[Array, Array]:
    """A bias for each group of mixtures, and the strengths.

    `groups` (mixtures, groups) is one-hot, or zero for a mixture with no bias.
    """
    from scipy.optimize import minimize

    start = np.concatenate([[np.log(3)], np.zeros(groups.shape[1]), strengths])
    # Development speakers who keep to one language cannot show what a distance is for, so none may vanish.
    allowed = [(strength / 2, _MAX_STRENGTH) for strength in strengths]
    bounds = [_LOG_SCALES, *[_BIASES] * groups.shape[1], *allowed]

    def penalised(parameters: Array) -> tuple[float, Array]:
        loss, gradient = identification_loss(parameters, tests, truth, firsts, groups)
        drift = np.append(0, (parameters - start)[1:])
        return loss + _PRIOR_PRECISION / 2 * drift @ drift, gradient + _PRIOR_PRECISION * drift

    fitted = minimize(penalised, start, jac=True, bounds=bounds, options={"ftol": 1e-5}).x
    return fitted[1 : 1 + groups.shape[1]], fitted[1 + groups.shape[1] :]


def identification_loss(
    parameters: Array, tests: Sequence[Evidence], truth: Array, firsts: Array, groups: Array
) -> tuple[float, Array]:
    """The cross-entropy and its gradient. The parameters are the log of a scale, biases and strengths."""
    scale, (biases, strengths) = np.exp(parameters[0]), np.split(parameters[1:], [groups.shape[1]])
    owners = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(groups)))
    loss, gradient = 0.0, np.zeros(len(parameters))
    for test, speaker in zip(tests, truth, strict=True):
        scores, weights, totals = _weighed(test, firsts, groups @ biases, strengths)
        logs = scale * scores - np.logaddexp.reduce(scale * scores)
        loss -= logs[speaker]
        by_score = scale * (np.exp(logs) - (np.arange(len(scores)) == speaker))
        by_log_weight = weights * (test.ratios - np.outer(test.lengths, scores[owners]))
        by_log_weight *= (by_score / totals)[owners]
        by_strength = -np.tensordot(test.distances, by_log_weight)
        gradient += [by_score @ scores, *(by_log_weight.sum(axis=0) @ groups), *by_strength]
    return loss, gradient


def _weighed(
    evidence: Evidence, firsts: Array, biases: Array, strengths: Array
) -> tuple[Array, Array, Array]:
    weights = np.exp(biases - np.minimum(np.tensordot(strengths, evidence.distances, 1), _MAX_EXPONENT))
    totals = np.add.reduceat(evidence.lengths @ weights, firsts)
    return np.add.reduceat((weights * evidence.ratios).sum(axis=0), firsts) / totals, weights, totals
