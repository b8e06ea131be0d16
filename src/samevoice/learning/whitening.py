"""Within-speaker covariance normalisation (Hatch, Kajarekar and Stolcke, 2006).

Directions in which one speaker's vectors move, with language, channel or words, are scaled down, so that
a cosine depends on what is left. The covariance is shrunk toward the identity: few speakers show only
some of the ways in which a voice varies.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from samevoice.arrays import Array, Arrays

_PRIOR_SPEAKERS = 15
_MAX_ADAPTATION = 0.8


@dataclass(frozen=True, eq=False)
class Whitening:
    mean: Array  # (dimensions,)
    transform: Array  # (dimensions, dimensions)

    @classmethod
    def fit(cls, vectors: Array, speakers: Sequence[Hashable], shrinkage: float = 0.5) -> Self:
        vectors = unit_length(vectors)
        return cls.from_covariance(vectors.mean(axis=0), within_covariance(vectors, speakers), shrinkage)

    @classmethod
    def from_covariance(cls, mean: Array, covariance: Array, shrinkage: float) -> Self:
        """`shrinkage` is the identity's share, from 0 (full whitening) to 1 (none)."""
        variances, directions = np.linalg.eigh(covariance)
        variances = (1 - shrinkage) * variances / max(variances.mean(), 1e-12) + shrinkage
        return cls(mean.astype(np.float32), (directions * variances**-0.5 @ directions.T).astype(np.float32))

    @classmethod
    def identity(cls, dimensions: int) -> Self:
        return cls(np.zeros(dimensions, np.float32), np.eye(dimensions, dtype=np.float32))

    def adapted(self, vectors: Array, speakers: Sequence[Hashable]) -> Self:
        """Move toward new speakers' mean and covariance, the further the more of them there are."""
        vectors, count = unit_length(vectors), len(set(speakers))
        share = _MAX_ADAPTATION * count / (count + _PRIOR_SPEAKERS)
        own, new = np.linalg.inv(self.transform @ self.transform), within_covariance(vectors, speakers)
        covariance = (1 - share) * own / own.trace() + share * new / new.trace()
        return self.from_covariance((1 - share) * self.mean + share * vectors.mean(axis=0), covariance, 0)

    def apply(self, vectors: Array) -> Array:
        """Unit-length whitened vectors, whose dot products are scores."""
        return unit_length((unit_length(vectors) - self.mean) @ self.transform)

    def arrays(self) -> Arrays:
        return {"mean": self.mean, "transform": self.transform}


def within_covariance(vectors: Array, groups: Sequence[Hashable]) -> Array:
    """The unbiased covariance of vectors about the means of their own groups."""
    numbers: dict[Hashable, int] = {}
    rows = np.array([numbers.setdefault(group, len(numbers)) for group in groups])
    counts = np.bincount(rows)
    sums = np.add.reduceat(vectors[np.argsort(rows)], counts.cumsum() - counts, dtype=float)
    residuals = vectors - (sums / counts[:, None]).astype(vectors.dtype)[rows]
    covariance: Array = residuals.T @ residuals / max(len(vectors) - len(numbers), 1)
    return covariance


def unit_length(vectors: Array) -> Array:
    scaled: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled
