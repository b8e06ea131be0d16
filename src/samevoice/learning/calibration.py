"""Turns a system's scores into log-likelihood ratios.

    llr = exp(a . q) (z - b . q)

z is the score in units of the impostors' spread, less the shift that the gallery shows (`cohort`), and q
measures the trial's quality (`trials`). So b . q is the score that favours neither side, and exp(a . q) is
what each unit beyond it is worth. a and b minimise the logistic loss (Cllr), with a ridge that keeps them
small when there are few trials. That loss is blind to the rare impostor who decides a search of thousands, so
the ratio may also be held under a ceiling (`tail`).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.learning import tail
from samevoice.learning.trials import MEASURES, Quality, Trials, standardised, weighted, weighted_pairs

_GALLERY_SIZES = (1, 2, 5, 15, 50)
_IMPOSTORS_PER_GROUP = 4_000
_RIDGE = 1e-4
_CLIPPED_DISCOUNT = 0.85  # of the evidence, at the heaviest clipping


@dataclass(frozen=True, eq=False)
class Calibration:
    impostors: Array  # (2,) their mean and standard deviation
    weights: Array  # (2, MEASURES) a and b
    tail: Array | None = None  # the weights of the ceiling

    def apply(self, scores: Array, tests: Quality, voiceprints: Quality, *, normalise: bool) -> Array:
        standard, unknown = standardised(scores, self.impostors, voiceprints, normalise)
        pooled = normalise and self.tail is not None
        weigh = partial(weighted, tests=tests, voiceprints=voiceprints, unknown=unknown, pooled=pooled)
        ratios = self._ratios(standard, weigh, scores.shape[1] if normalise else 1)
        return _discounted(ratios, tests.clipping[:, None], voiceprints.clipping)

    def apply_pairs(self, scores: Array, tests: Quality, voiceprints: Quality) -> Array:
        """Score i sets test i against voiceprint i, with no gallery."""
        standard, _ = standardised(scores, self.impostors, voiceprints, normalise=False)
        ratios = self._ratios(standard, partial(weighted_pairs, tests=tests, voiceprints=voiceprints), 1)
        return _discounted(ratios, tests.clipping, voiceprints.clipping)

    def _ratios(self, standard: Array, weigh: Callable[[Array], Array], speakers: int) -> Array:
        """It works in place, since a new array of 100,000 costs as much as the arithmetic."""
        limits = None if self.tail is None else tail.for_gallery(self.tail, speakers)
        sums = weigh(self.weights if limits is None else np.vstack([self.weights, limits[:MEASURES]]))
        ratios: Array = np.subtract(standard, sums[1], out=sums[1])
        ratios *= np.exp(sums[0], out=sums[0])
        if limits is not None:
            np.minimum(ratios, tail.ceiling(limits, speakers, standard, sums[2]), out=ratios)
        return ratios

    @classmethod
    def fit(cls, galleries: Sequence[Trials], seed: int = 0, prior: "Calibration | None" = None) -> Self:
        """What the trials do not show stays as in `prior`, whose ceiling, if it has one, is moved to suit."""
        from scipy.optimize import minimize
        from scipy.special import expit

        others = [trials.scores[~trials.target] for trials in galleries]
        spread = prior.impostors[1] if prior else np.concatenate(others).std() + 1e-9
        impostors = np.array([np.concatenate(others).mean(), spread])
        standard, quality, target, weight = _balanced(galleries, impostors, np.random.default_rng(seed))
        # Platt's soft labels: separable trials do not make the slope infinite.
        doubt = 1 / (2 + sum(trials.target.sum() for trials in galleries))
        label = np.where(target, 1 - doubt, doubt)
        # Centred measures let the ridge shrink each effect without moving the overall level.
        centre = np.r_[0, (weight @ quality)[1:]]
        quality = quality - centre
        ridge = np.full(MEASURES, _RIDGE + doubt) * np.array([[4], [0.25]])
        # The overall slope keeps a little, since the loss has no gradient once it nears zero.
        ridge[:, 0] = ridge[0, 0] / (1 if prior else 20), 0
        start = np.zeros((2, MEASURES)) if prior is None else prior.weights.copy()
        start[:, 0] += start @ centre

        def loss(flat: Array) -> tuple[float, Array]:
            weights = flat.reshape(2, -1)
            slope = np.exp(quality @ weights[0])
            llr = slope * (standard - quality @ weights[1])
            error = weight * (expit(llr) - label)
            gradient = np.stack([(error * llr) @ quality, -(error * slope) @ quality])
            change = weights - start
            logistic = weight @ (np.logaddexp(0, llr) - label * llr)
            return logistic + (ridge * change**2).sum(), (gradient + 2 * ridge * change).ravel()

        start[1, 0] = standard[target].mean() / 2
        weights = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B").x.reshape(2, -1)
        weights[:, 0] -= weights @ centre
        if prior is None or prior.tail is None:
            return cls(impostors, weights)
        return cls(impostors, weights, tail.fit(galleries, impostors, prior.tail, seed))

    def arrays(self) -> Arrays:
        return {name: array for name, array in vars(self).items() if array is not None}


def _discounted(ratios: Array, tests: Array, voiceprints: Array) -> Array:
    """Clipping on either side makes one voice unlike itself, and on both sides it makes two voices alike."""
    if not (tests.any() or voiceprints.any()):
        return ratios
    clipping = np.where(ratios < 0, np.maximum(tests, voiceprints), np.minimum(tests, voiceprints))
    discounted: Array = ratios * (1 - _CLIPPED_DISCOUNT * clipping)
    return discounted


def _balanced(
    galleries: Sequence[Trials], impostors: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """Trials to fit on, with weights that give targets and impostors equal shares of every kind.

    Otherwise the kind itself, speaking another language say, would become evidence about identity.
    """
    parts = []
    for size in _GALLERY_SIZES:
        pieces = [
            _flat(part, impostors) for trials in galleries for part in trials.in_galleries_of(size, rng)
        ]
        standard, quality, target, kind = map(np.concatenate, zip(*pieces, strict=True))
        if not np.intersect1d(kind[target], kind[~target]).size:
            kind[:] = 0  # as when no two speakers share a language: there is nothing to balance
        for label in np.unique(kind):
            sides = [np.flatnonzero((kind == label) & (target == side)) for side in (True, False)]
            # A kind with a handful of targets counts for little, and one with none for nothing.
            share = len(sides[0]) / (len(sides[0]) + 50) * bool(len(sides[1]))
            for rows in sides if share else ():
                rows = rng.permutation(rows)[:_IMPOSTORS_PER_GROUP]
                parts.append(
                    (standard[rows], quality[rows], target[rows], np.full(len(rows), share / len(rows)))
                )
    standard, quality, target, weight = map(np.concatenate, zip(*parts, strict=True))
    return standard.astype(float), quality.astype(float), target, weight / weight.sum()


def _flat(trials: Trials, impostors: Array) -> tuple[Array, Array, Array, Array]:
    standard, unknown = standardised(trials.scores, impostors, trials.voiceprints, normalise=True)
    quality = weighted(np.eye(MEASURES), trials.tests, trials.voiceprints, unknown)
    return standard.ravel(), quality.reshape(MEASURES, -1).T, trials.target.ravel(), trials.kind.ravel()
