"""Factor analysis of a mixture's means: the core of joint factor analysis and of i-vectors.

The frames of one item (a recording, a speaker or a language) come from the UBM with its means moved by W·w,
where w ~ N(0, I) has R factors (Kenny, Boulianne and Dumouchel, 2005). Everything is measured from the UBM's
means in units of its standard deviations, and frames keep the alignment that the UBM gave them. With an
item's counts N and sums F, the posterior of w has

    precision L = I + Wᵀ N W        mean L⁻¹ Wᵀ F

and the item's log-likelihood, relative to the UBM's, is (Fᵀ W L⁻¹ Wᵀ F − log|L|) / 2.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samevoice.arrays import Array
from samevoice.learning.mixture import Mixture

_RIDGE = 1e-3  # frames; keeps the M step defined for a component that nothing chose


@dataclass(frozen=True, eq=False)
class BaumWelchStats:
    """Zeroth- and first-order statistics of n recordings or speakers, centred and scaled by the UBM."""

    counts: Array  # (n, C) Σ γ
    sums: Array  # (n, C, D) Σ γ·(x − m) / σ

    @staticmethod
    def of(ubm: Mixture, recordings: Sequence[Array]) -> "BaumWelchStats":
        """One item for each array of frames."""
        statistics = [ubm.statistics(frames) for frames in recordings]
        counts = np.array([one.counts for one in statistics])
        centred = np.array([one.sums for one in statistics]) - counts[:, :, None] * ubm.means
        return BaumWelchStats(
            counts.astype(np.float32), (centred / np.sqrt(ubm.variances)).astype(np.float32)
        )

    def without(self, offsets: Array) -> "BaumWelchStats":
        """The statistics that the frames would have had without these (n, C, D) or (C, D) offsets."""
        return BaumWelchStats(self.counts, self.sums - self.counts[:, :, None] * offsets)

    def pooled(self, groups: Array, count: int) -> "BaumWelchStats":
        """`count` rows, each the sum of those whose entry in `groups` is its index."""
        members = (np.arange(count)[:, None] == groups).astype(np.float32)
        return BaumWelchStats(members @ self.counts, np.tensordot(members, self.sums, 1))


@dataclass(frozen=True, eq=False)
class Moments:
    """The E step's sums over statistics. Those of two sets add."""

    weighted: Array  # (C, R, R) Σ N·E[w wᵀ]
    cross: Array  # (R, C, D) Σ E[w]·F
    second: Array  # (R, R) Σ E[w wᵀ]
    count: int
    log_likelihood: float

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )


@dataclass(frozen=True, eq=False)
class Subspace:
    loadings: Array  # (R, C, D) float32: Wᵀ

    @staticmethod
    def random(rank: int, shape: tuple[int, ...], seed: int) -> "Subspace":
        loadings = np.random.default_rng(seed).standard_normal((rank, *shape), np.float32)
        return Subspace(loadings / np.float32(10 * np.sqrt(rank + 1)))

    def __add__(self, other: "Subspace") -> "Subspace":
        """The subspace of both sets of factors, which are then estimated jointly."""
        return Subspace(np.concatenate([self.loadings, other.loadings]))

    def factors(self, stats: BaumWelchStats) -> Array:
        """(n, R) posterior means."""
        means = np.linalg.solve(self._precisions(stats), self._projections(stats)[:, :, None])
        return means[:, :, 0].astype(np.float32)

    def offsets(self, stats: BaumWelchStats) -> Array:
        """(n, C, D) W·w at the posterior means."""
        return np.tensordot(self.factors(stats), self.loadings, 1)

    def moments(self, stats: BaumWelchStats) -> Moments:
        from scipy.linalg.lapack import spotrf, strtri

        projections, seconds = self._projections(stats), self._precisions(stats)
        means, log_determinants = np.empty_like(projections), 0.0
        for second, mean, projection in zip(seconds, means, projections, strict=True):
            # NumPy's own inverse works in double precision and ignores the symmetry: five times the cost.
            root = strtri(spotrf(second.T)[0], overwrite_c=True)[0]
            log_determinants -= 2 * float(np.log(root.diagonal()).sum())
            mean[:] = root @ (projection @ root)
            np.add(root @ root.T, np.outer(mean, mean), out=second)
        return Moments(
            np.tensordot(stats.counts.T, seconds, 1),
            np.tensordot(means.T, stats.sums, 1),
            seconds.sum(axis=0),
            len(means),
            (float((means * projections).sum(dtype=np.float64)) - log_determinants) / 2,
        )

    @staticmethod
    def maximised(moments: Moments) -> "Subspace":
        """The M step, then the minimum-divergence step that brings the factors' prior back to N(0, I)."""
        weighted = moments.weighted + _RIDGE * np.eye(len(moments.second), dtype=np.float32)
        loadings = np.linalg.solve(weighted, moments.cross.transpose(1, 0, 2)).transpose(1, 0, 2)
        root = np.linalg.cholesky(moments.second / moments.count)
        return Subspace(np.tensordot(root.T, loadings, 1).astype(np.float32))

    @cached_property
    def _grams(self) -> Array:
        """(C, R, R) Wᵀ W of each component."""
        by_component = self.loadings.transpose(1, 0, 2)
        grams: Array = by_component @ by_component.transpose(0, 2, 1)
        return grams

    def _precisions(self, stats: BaumWelchStats) -> Array:
        precisions = np.tensordot(stats.counts, self._grams, 1)
        precisions += np.eye(len(self.loadings), dtype=np.float32)
        return precisions

    def _projections(self, stats: BaumWelchStats) -> Array:
        return np.tensordot(stats.sums, self.loadings, ((1, 2), (1, 2)))


@dataclass(frozen=True, eq=False)
class Diagonal:
    """One factor for every element of the means. The formulas above hold element by element."""

    loadings: Array  # (C, D)

    def offsets(self, stats: BaumWelchStats) -> Array:
        offsets: Array = self.loadings**2 * stats.sums / self._precisions(stats)
        return offsets

    def moments(self, stats: BaumWelchStats) -> Moments:
        precisions = self._precisions(stats)
        means = self.loadings * stats.sums / precisions
        seconds = means**2 + 1 / precisions
        return Moments(
            (stats.counts[:, :, None] * seconds).sum(axis=0),
            (means * stats.sums).sum(axis=0),
            seconds.sum(axis=0),
            len(means),
            float((means**2 * precisions - np.log(precisions)).sum(dtype=np.float64)) / 2,
        )

    @staticmethod
    def maximised(moments: Moments) -> "Diagonal":
        return Diagonal(moments.cross / (moments.weighted + _RIDGE) * np.sqrt(moments.second / moments.count))

    def _precisions(self, stats: BaumWelchStats) -> Array:
        precisions: Array = 1 + stats.counts[:, :, None] * self.loadings**2
        return precisions
