"""Verification metrics, from the scores of target and impostor trials. Rates are fractions.

A trial is accepted when its score reaches the threshold. For a prior P that a trial is a target, and equal
costs for the two errors, the normalised detection cost is

    DCF = (P · miss + (1 − P) · false accept) / min(P, 1 − P)

Unequal costs come to the same as another prior: NIST's 2008 setting (P = 0.01, a miss costing ten false
accepts) is P = 0.0917. Cllr is Brümmer and du Preez's cost of log-likelihood ratios, in bits.
"""

import math
from typing import NamedTuple

import numpy as np

from samevoice.arrays import Array
from samevoice.errors import SamevoiceError

PRIOR = 0.01


class ErrorCurve(NamedTuple):
    """The corners of the ROC, as the threshold rises. Leading axes hold separate curves."""

    miss: Array  # (..., points), from 0 to 1
    false_accept: Array  # (..., points), from 1 to 0

    def eer(self) -> Array:
        """Where the straight lines between the corners have equal errors."""
        gap = self.false_accept - self.miss
        after = np.argmax(gap <= 0, axis=-1)[..., None]
        gap0, gap1, miss0, miss1 = (
            np.take_along_axis(values, index, axis=-1)[..., 0]
            for values in (gap, self.miss)
            for index in (after - 1, after)
        )
        rate: Array = miss0 + (miss1 - miss0) * gap0 / (gap0 - gap1)
        return rate

    def min_dcf(self, prior: float = PRIOR) -> Array:
        least: Array = detection_cost(self.miss, self.false_accept, prior).min(axis=-1)
        return least


def corner_counts(levels: Array, scores: Array) -> Array:
    """How many of the sorted `scores` are rejected at each corner: none, around each level, and all.

    With the distinct target scores as levels no corner is lost, since between two of them only false
    accepts change.
    """
    around = np.column_stack([np.searchsorted(scores, levels, side) for side in ("left", "right")])
    return np.concatenate([[0], around.ravel(), [len(scores)]])


def error_curve(targets: Array, impostors: Array) -> ErrorCurve:
    targets, impostors = map(np.sort, _checked(targets, impostors))
    levels = np.unique(targets)
    return ErrorCurve(
        corner_counts(levels, targets) / len(targets), 1 - corner_counts(levels, impostors) / len(impostors)
    )


def eer(targets: Array, impostors: Array) -> float:
    """The equal error rate."""
    return float(error_curve(targets, impostors).eer())


def min_dcf(targets: Array, impostors: Array, prior: float = PRIOR) -> float:
    """The detection cost at the best threshold, found in hindsight."""
    return float(error_curve(targets, impostors).min_dcf(prior))


def actual_dcf(targets: Array, impostors: Array, prior: float = PRIOR) -> float:
    """The detection cost when the scores are trusted as natural-log likelihood ratios."""
    targets, impostors = _checked(targets, impostors)
    threshold = bayes_threshold(prior)
    return float(detection_cost((targets < threshold).mean(), (impostors >= threshold).mean(), prior))


def cllr(targets: Array, impostors: Array) -> float:
    """The cost of natural-log likelihood ratios: 0 is perfect, and 1 is no better than saying nothing."""
    targets, impostors = _checked(targets, impostors)
    return float(surprise(targets).mean() + surprise(-impostors).mean()) / 2


def surprise(log_odds: Array) -> Array:
    """The bits of surprise at an outcome that was given these odds."""
    bits: Array = np.logaddexp(0, -log_odds) / math.log(2)
    return bits


def detection_cost(miss: Array, false_accept: Array, prior: float) -> Array:
    odds = math.exp(bayes_threshold(prior))
    cost: Array = (miss + odds * false_accept) / min(1, odds)
    return cost


def bayes_threshold(prior: float) -> float:
    if not 0 < prior < 1:
        raise SamevoiceError(f"the prior of a target must lie between 0 and 1, not {prior}")
    return math.log((1 - prior) / prior)


def _checked(targets: Array, impostors: Array) -> tuple[Array, Array]:
    targets, impostors = (np.asarray(scores, np.float64).ravel() for scores in (targets, impostors))
    if not (len(targets) and len(impostors)):
        raise SamevoiceError("metrics need at least one target trial and one impostor trial")
    if np.isnan(targets).any() or np.isnan(impostors).any():
        raise SamevoiceError("a score is NaN")
    return targets, impostors
