"""Two-covariance PLDA (Ioffe, 2006) on length-normalised vectors (Garcia-Romero and Espy-Wilson, 2011).

One projection makes the within-speaker covariance the identity and the between-speaker one diagonal, b.
After k enrolment vectors with mean e, a test from the same speaker is then, in each dimension,

    N(k·b·e / (k·b + 1), 1 + b / (k·b + 1))        against N(0, 1 + b) for a stranger.

The covariances are plain sample ones, shrunk: voices vary in more ways than a background corpus shows.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.learning.whitening import unit_length, within_covariance

_ENROLLED = 2  # k. A speaker's recordings share a device, so more of them are not more independent witnesses.
_WHITENING_FLOOR = 0.05  # of the mean variance
_SHRINKAGE = 0.2  # of the within-speaker covariance, toward the total one
_LEAST_BETWEEN = 0.2
_SPHERE_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Plda:
    mean: Array  # (R,)
    whitening: Array  # (R, R), before the length is normalised
    projection: Array  # (R, R), after it
    between: Array  # (R,) b

    @classmethod
    def fit(cls, vectors: Array, speakers: Sequence[Hashable]) -> Self:
        mean = vectors.mean(axis=0)
        centred = (vectors - mean).astype(np.float64)
        whitening = _inverse_root(centred.T @ centred / len(centred), _WHITENING_FLOOR)
        unit = unit_length(centred @ whitening)
        total = unit.T @ unit / len(unit)
        within = _inverse_root(
            (1 - _SHRINKAGE) * within_covariance(unit, speakers) + _SHRINKAGE * total, 1e-4
        )
        variances, directions = np.linalg.eigh(within.T @ total @ within)
        between = np.maximum(variances - 1, 0) + _LEAST_BETWEEN
        return cls(*(part.astype(np.float32) for part in (mean, whitening, within @ directions, between)))

    def project(self, vectors: Array) -> Array:
        projected: Array = unit_length((vectors - self.mean) @ self.whitening) @ self.projection
        return projected

    def speakers(self, means: Array) -> Array:
        """(speakers, R + 1) weights of [test, 1], from the means of projected enrolment vectors."""
        expected, variances = self._rescaled(means) * (_ENROLLED * (self._variances - 1)), self._variances
        return np.column_stack([expected / variances, -(expected**2 / variances).sum(axis=1) / 2])

    def scores(self, tests: Array, speakers: Array) -> Array:
        """(tests, speakers) log-likelihood ratios of projected tests."""
        tests, same, stranger = self._rescaled(tests), self._variances, 1 + self.between
        own = (tests**2 @ (1 / stranger - 1 / same) + np.log(stranger / same).sum()) / 2
        ratios: Array = np.insert(tests, tests.shape[1], 1, axis=1) @ speakers.T
        ratios += own[:, None]
        return ratios

    def arrays(self) -> Arrays:
        return dict(vars(self))

    def _rescaled(self, vectors: Array) -> Array:
        """At the length that the model expects, so that how much speech there was does not show in it."""
        spread = np.sqrt(1 + self.between)
        rescaled: Array = unit_length(vectors / spread) * spread * len(spread) ** 0.5
        return rescaled

    @property
    def _variances(self) -> Array:
        variances: Array = 1 + self.between / (_ENROLLED * self.between + 1)
        return variances


@dataclass(frozen=True, eq=False)
class EmbeddingPlda:
    """The same model for neural embeddings, with k = 1, so that a score is symmetric in its two vectors.

    Training has already spread such vectors evenly, so both covariances are shrunk toward spheres. With few
    speakers the score then stays near the cosine.
    """

    mean: Array  # (R,)
    projection: Array  # (R, R)
    between: Array  # (R,) b

    @classmethod
    def fit(cls, vectors: Array, speakers: Sequence[Hashable]) -> Self:
        mean = vectors.mean(axis=0)
        unit = unit_length(vectors - mean)
        scatter = within_covariance(unit, speakers).astype(np.float64)
        total = unit.T @ unit / len(unit) - np.outer(unit.mean(axis=0), unit.mean(axis=0))
        within = _inverse_root(_toward_sphere(scatter), 0)
        variances, directions = np.linalg.eigh(within.T @ _toward_sphere(total - scatter) @ within)
        return cls(*(part.astype(np.float32) for part in (mean, within @ directions, variances.clip(0))))

    def enrolled(self, vectors: Array) -> Array:
        """(n, R + 2) rows, whose products with those of `tested` are log-likelihood ratios."""
        shared, own = self._terms(vectors)
        return np.column_stack([shared, own, np.ones_like(own)])

    def tested(self, vectors: Array) -> Array:
        shared, own = self._terms(vectors)
        return np.column_stack([shared, np.ones_like(own), own])

    def _terms(self, vectors: Array) -> tuple[Array, Array]:
        """The ratio is Σ c·e·t + f(e) + f(t), where c = b / (2b + 1). These are √c·x and f(x)."""
        b, projected = self.between, unit_length(vectors - self.mean) @ self.projection
        shared = projected * np.sqrt(b / (2 * b + 1))
        return shared, np.log((b + 1) ** 2 / (2 * b + 1)).sum() / 4 - shared**2 @ (b / (b + 1)) / 2


def _toward_sphere(covariance: Array) -> Array:
    sphere = np.eye(len(covariance)) * covariance.diagonal().mean()
    shrunk: Array = (1 - _SPHERE_SHARE) * covariance + _SPHERE_SHARE * sphere
    return shrunk


def _inverse_root(covariance: Array, floor: float) -> Array:
    variances, directions = np.linalg.eigh(covariance)
    root: Array = directions / np.sqrt(variances + floor * variances.mean() + 1e-12)
    return root
