"""Turns a system's scores into log-likelihood ratios.

    llr = exp(a . q) (z - b . q)

z is the score in units of the impostors' spread, less the shift that the gallery shows (`cohort`), and q
measures the trial's quality: how short each side is, how narrow its band, whether the languages differ,
and how little the gallery says. So b . q is the score that favours neither side, and exp(a . q) is what
each unit beyond it is worth. a and b minimise the logistic loss (Cllr), with a ridge that keeps them
small when there are few trials.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.audio.bandwidth import CALIBRATION_NARROW_TO_WIDE, narrowness
from samevoice.learning.cohort import Cohorts, impostor_shift, uncertainty
from samevoice.learning.whitening import unit_length

MEASURES = 8  # in q; `_forms` names them
_GALLERY_SIZES = (1, 2, 5, 15, 50)
_IMPOSTORS_PER_GROUP = 4_000
_RIDGE = 1e-4
_CLIPPED_DISCOUNT = 0.85  # of the evidence, at the heaviest clipping


@dataclass(frozen=True, eq=False)
class Quality:
    """One side of many trials: either the tests or the voiceprints."""

    seconds: Array  # (n,)
    bandwidth: Array  # (n,) hertz
    languages: Array  # (n, languages) posteriors; no columns if the model cannot tell
    clipping: Array  # (n,) from 0 to 1
    cohort: Array = field(default_factory=lambda: np.zeros(0, str))  # (n,) labels, of voiceprints only

    def __getitem__(self, rows: Array) -> "Quality":
        return Quality(
            self.seconds[rows],
            self.bandwidth[rows],
            self.languages[rows],
            self.clipping[rows],
            self.cohort[rows],
        )

    @cached_property
    def measures(self) -> Array:
        """(3 + languages, n): one, shortness, narrowness, and the language posteriors at unit length."""
        short = np.clip(self.seconds, 0.5, 30) ** -0.5
        narrow = narrowness(self.bandwidth, CALIBRATION_NARROW_TO_WIDE)
        return np.vstack(
            [np.ones(len(short)), short, narrow, unit_length(self.languages).T], dtype=np.float32
        )

    @cached_property
    def cohorts(self) -> Cohorts:
        labels = np.unique(self.cohort, return_inverse=True)[1] * 2 + (self.measures[2] > 0.5)
        return Cohorts.of(labels)


class Trials(NamedTuple):
    """Every test against every voiceprint of one development gallery."""

    scores: Array  # (tests, voiceprints)
    tests: Quality
    voiceprints: Quality
    target: Array  # bool, like scores
    kind: Array  # like scores: labels such as "cross-language telephone"; each is balanced on its own


@dataclass(frozen=True, eq=False)
class Calibration:
    impostors: Array  # (2,) their mean and standard deviation
    weights: Array  # (2, MEASURES) a and b

    def apply(self, scores: Array, tests: Quality, voiceprints: Quality, *, normalise: bool) -> Array:
        standard, unknown = _standardised(scores, self.impostors, voiceprints, normalise)
        log_slope, neutral = _weighted_quality(self.weights, tests, voiceprints, unknown)
        standard -= neutral
        standard *= np.exp(log_slope)
        return _discounted(standard, tests.clipping[:, None], voiceprints.clipping)

    def apply_pairs(self, scores: Array, tests: Quality, voiceprints: Quality) -> Array:
        """Score i sets test i against voiceprint i, with no gallery."""
        forms = _forms(self.weights, len(tests.measures), unknown=1)
        log_slope, neutral = (forms @ voiceprints.measures * tests.measures).sum(axis=1)
        ratios: Array = np.exp(log_slope) * ((scores - self.impostors[0]) / self.impostors[1] - neutral)
        return _discounted(ratios, tests.clipping, voiceprints.clipping)

    @classmethod
    def fit(cls, galleries: Sequence[Trials], seed: int = 0) -> Self:
        from scipy.optimize import minimize
        from scipy.special import expit

        others = [trials.scores[~trials.target] for trials in galleries]
        impostors = np.array([np.concatenate(others).mean(), np.concatenate(others).std() + 1e-9])
        standard, quality, target, weight = _balanced(galleries, impostors, np.random.default_rng(seed))
        # Platt's soft labels: separable trials do not make the slope infinite.
        doubt = 1 / (2 + sum(trials.target.sum() for trials in galleries))
        label = np.where(target, 1 - doubt, doubt)
        # Centred measures let the ridge shrink each effect without moving the overall level.
        centre = np.r_[0, (weight @ quality)[1:]]
        quality = quality - centre
        ridge = np.full(MEASURES, _RIDGE + doubt) * np.array([[4], [0.25]])
        # The overall slope keeps a little, since the loss has no gradient once it nears zero.
        ridge[:, 0] = ridge[0, 0] / 20, 0

        def loss(flat: Array) -> tuple[float, Array]:
            weights = flat.reshape(2, -1)
            slope = np.exp(quality @ weights[0])
            llr = slope * (standard - quality @ weights[1])
            error = weight * (expit(llr) - label)
            gradient = np.stack([(error * llr) @ quality, -(error * slope) @ quality]) + 2 * ridge * weights
            return weight @ (np.logaddexp(0, llr) - label * llr) + (
                ridge * weights**2
            ).sum(), gradient.ravel()

        start = np.zeros((2, MEASURES))
        start[1, 0] = standard[target].mean() / 2
        weights = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B").x.reshape(2, -1)
        weights[:, 0] -= weights @ centre
        return cls(impostors, weights)

    def arrays(self) -> Arrays:
        return {"impostors": self.impostors, "weights": self.weights}


def decision_threshold(false_accept: float) -> float:
    """The ratio that one impostor exceeds at most this often.

    Calibrated Gaussian scores put impostors at N(-m, 2m). The worst m needs a threshold of z^2 / 2.
    """
    return NormalDist().inv_cdf(min(false_accept, 0.5)) ** 2 / 2


def _discounted(ratios: Array, tests: Array, voiceprints: Array) -> Array:
    """Clipping on either side makes one voice unlike itself, and on both sides it makes two voices alike."""
    if not (tests.any() or voiceprints.any()):
        return ratios
    clipping = np.where(ratios < 0, np.maximum(tests, voiceprints), np.minimum(tests, voiceprints))
    discounted: Array = ratios * (1 - _CLIPPED_DISCOUNT * clipping)
    return discounted


def _forms(weights: Array, size: int, unknown: float) -> Array:
    """For each row w of `weights`, the matrix F with w . q = test's measures . F . voiceprint's measures."""
    forms = np.zeros((len(weights), size, size), np.float32)
    for form, row in zip(forms, weights, strict=True):
        one, short_test, short_print, narrow_test, narrow_print, both_narrow, same_language, lone = row
        form[:3, :3] = [
            [one + lone * unknown, short_print, narrow_print],
            [short_test, 0, 0],
            [narrow_test, 0, both_narrow],
        ]
        np.fill_diagonal(form[3:, 3:], same_language)
    return forms


def _weighted_quality(weights: Array, tests: Quality, voiceprints: Quality, unknown: float) -> Array:
    """(rows, tests, voiceprints) values of w . q, without ever making an array of every q."""
    size = len(tests.measures)
    products: Array = (tests.measures.T @ _forms(weights, size, unknown)).reshape(
        -1, size
    ) @ voiceprints.measures
    return products.reshape(len(weights), len(tests.seconds), len(voiceprints.seconds))


def _standardised(
    scores: Array, impostors: Array, voiceprints: Quality, normalise: bool
) -> tuple[Array, float]:
    standard = (scores - float(impostors[0])) / float(impostors[1])
    if not normalise or scores.shape[1] < 2:
        return standard, 1.0
    return standard - impostor_shift(standard, voiceprints.cohorts), uncertainty(scores.shape[1])


def _balanced(
    galleries: Sequence[Trials], impostors: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """Trials to fit on, with weights that give targets and impostors equal shares of every kind.

    Otherwise the kind itself, speaking another language say, would become evidence about identity.
    """
    parts = []
    for size in _GALLERY_SIZES:
        pieces = [piece for trials in galleries for piece in _in_galleries_of(size, trials, impostors, rng)]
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


def _in_galleries_of(
    size: int, trials: Trials, impostors: Array, rng: np.random.Generator
) -> Iterator[tuple[Array, Array, Array, Array]]:
    speakers = trials.scores.shape[1]
    for columns in np.array_split(rng.permutation(speakers), max(1, speakers // size)):
        voiceprints = trials.voiceprints[columns]
        standard, unknown = _standardised(trials.scores[:, columns], impostors, voiceprints, normalise=True)
        quality = _weighted_quality(np.eye(MEASURES), trials.tests, voiceprints, unknown)
        target, kind = trials.target[:, columns], trials.kind[:, columns]
        yield standard.ravel(), quality.reshape(MEASURES, -1).T, target.ravel(), kind.ravel()
