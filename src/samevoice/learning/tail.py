"""The impostors' tail as measured, and the ceiling that it sets on a log-likelihood ratio.

Real impostors thin out exponentially, and far more slowly than a Gaussian. So the score z that passes for the
ratio `decision_threshold(p)` must be at least the one that a share p of impostors reach:

    z = start + width * ratio

The tail starts at c . q, from the trial's quality. A lone speaker may share a room with every stranger, and
nobody else is there to show it, so c and the width run from one set of weights for a gallery of one to
another for a gallery of many. A large gallery also shows its own tail: its tenth best score is reached by ten
of its speakers, whatever their number, languages and channel. The start moves toward what that implies. The
weights come from quantile regression on strangers' best scores.
"""

from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np

from samevoice.arrays import Array
from samevoice.learning.cohort import uncertainty
from samevoice.learning.trials import MEASURES, SHORT_PRINT, Trials, standardised, weighted

_WIDTH, _OFFSET = MEASURES, MEASURES + 1  # their columns, after c; the offset is of a gallery's own start
_RANK = 10  # low enough that one person under a few names does not reach it
_OWN_SHARE, _HALF_SPEAKERS = 0.6, 100  # the gallery's most say in the start, and the size that has about half
# Ratios under every default threshold are evidence, and not yet decisions, so the ceiling levels off there.
_LEVEL, _LEVEL_SLOPE = 2.0, 0.05
_GALLERY_SIZES = (1, 2, 5, 15, 50, 200, 1000)
_GALLERIES = 12  # of each size, from each set of trials
_RATES = (0.01, 0.03, 0.1)  # of strangers named
_SMOOTHING = 0.02
_RIDGE, _PRIOR_RIDGE = 1e-3, (0.05, 10)


def decision_threshold(false_accept: float) -> float:
    """The ratio that one impostor exceeds at most this often.

    Calibrated Gaussian scores put impostors at N(-m, 2m). The worst m needs a threshold of z^2 / 2.
    """
    return NormalDist().inv_cdf(min(false_accept, 0.5)) ** 2 / 2


def for_gallery(weights: Array, speakers: int) -> Array:
    """(2, columns) weights for many speakers and for one → (columns,) for this many."""
    blended: Array = weights[0] + _loneliness(speakers) * (weights[1] - weights[0])
    return blended


def ceiling(weights: Array, speakers: int, standard: Array, start: Array) -> Array:
    """The highest ratio that each score supports. `start` holds c . q, and is overwritten."""
    width, offset = float(weights[_WIDTH]), float(weights[_OFFSET])
    if share := _own_share(speakers):
        start *= 1 - share
        start += share * (_rival(standard) + (offset - width * float(np.log(speakers / _RANK))))
    start -= standard
    start *= -1 / width
    return np.maximum(start, _LEVEL_SLOPE * start + (1 - _LEVEL_SLOPE) * _LEVEL, out=start)


def fit(
    galleries: Sequence[Trials],
    impostors: Array,
    prior: Array | None = None,
    seed: int = 0,
    caution: float = 0.7,
    lone_caution: float = 0.07,
) -> Array:
    """The weights for many speakers and for one. What the trials do not show stays as in `prior`.

    Users' strangers are not these, so the fit aims at a share `caution` of each rate. A lone speaker cannot
    show what room strangers share with them, so for one it aims at a share `lone_caution` of that.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    rng = np.random.default_rng(seed)
    parts = [part for trials in galleries for part in _strangers(trials, impostors, lone_caution, rng)]
    terms, best, rate, weight = map(np.concatenate, zip(*parts, strict=True))
    rate *= caution
    weight /= rate * weight.sum()
    centre = np.tile(np.r_[np.zeros(MEASURES), 0.4, 0], 2) if prior is None else prior.ravel()

    # A user's few speakers can show where the tail starts, but not its shape.
    ridge = np.tile(np.r_[_PRIOR_RIDGE[0], [_PRIOR_RIDGE[1]] * _OFFSET], 2) if prior is not None else _RIDGE

    def loss(weights: Array) -> tuple[float, Array]:
        excess, change = (best - terms @ weights) / _SMOOTHING, weights - centre
        pinball = _SMOOTHING * weight @ (np.logaddexp(0, excess) - rate * excess)
        gradient = (weight * (rate - expit(excess))) @ terms + 2 * ridge * change
        return pinball + (ridge * change) @ change, gradient

    # More enrolment must never raise the bar.
    bounds = [({SHORT_PRINT: 0, _WIDTH: 0.1}.get(column), None) for column in range(_OFFSET + 1)] * 2
    found: Array = minimize(loss, centre, jac=True, method="L-BFGS-B", bounds=bounds).x
    return found.reshape(2, -1)


def _loneliness(speakers: int) -> float:
    """The share of the variance of a shift in all scores that a gallery of this size leaves unexplained."""
    return uncertainty(speakers) ** 2


def _own_share(speakers: int) -> float:
    return _OWN_SHARE * max(speakers - 2 * _RANK, 0) / (speakers + _HALF_SPEAKERS)


def _rival(standard: Array) -> Array:
    """(tests, 1): the score at `_RANK`."""
    return np.partition(standard, -_RANK)[:, -_RANK, None]


def _strangers(
    trials: Trials, impostors: Array, lone_caution: float, rng: np.random.Generator
) -> Iterator[tuple[Array, ...]]:
    """Each test's best impostor in galleries of each size: the regression's terms, aim, rate and weight."""
    for size in (size for size in _GALLERY_SIZES if size <= 2 * trials.scores.shape[1]):
        parts = list(trials.in_galleries_of(size, rng))[:_GALLERIES]
        for part in parts:
            standard, _ = standardised(part.scores, impostors, part.voiceprints, normalise=True)
            standard[part.target] = -np.inf
            speakers, share = standard.shape[1], _own_share(standard.shape[1])
            lone = _loneliness(speakers)
            # In a gallery of any size, a member is as good as a stranger once their own score is set aside.
            rows = np.flatnonzero(~part.target.any(axis=1) | (speakers >= _RANK))
            best = standard.max(axis=1) - (share * _rival(standard)[:, 0] if share else 0)
            quality = weighted(np.eye(MEASURES), part.tests, part.voiceprints, unknown=0, pooled=True)
            quality = (1 - share) * quality[:, rows, standard.argmax(axis=1)[rows]].T
            weight = np.full(len(rows), 1 / (len(parts) * (len(rows) + 200) ** 0.5))
            for rate in _RATES:
                width = decision_threshold(rate / speakers) - share * np.log(speakers / _RANK)
                terms = np.hstack([quality, np.tile([width, share], (len(rows), 1))])
                aim = np.full(len(rows), rate * lone_caution**lone)
                yield np.hstack([(1 - lone) * terms, lone * terms]), best[rows], aim, weight
