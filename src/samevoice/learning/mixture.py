"""Gaussian mixtures with diagonal covariances: likelihoods, sufficient statistics and MAP adaptation.

With C components over D dimensions, log(w·N(x)) is linear in [1, x, x²], and the sufficient statistics are
posterior-weighted sums of the same vector. Both are therefore one float32 matrix product, taken over blocks
of frames small enough to stay in the processor's cache.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from samevoice.arrays import Array, Arrays

RELEVANCE = 16.0
_BLOCK = 1 << 17  # frames × components
_NEGLIGIBLE = -50.0  # a log posterior; lower ones would give denormal numbers, which are slow
_ABSENT = -1e30  # the log weight of padding


@dataclass(frozen=True, eq=False)
class Statistics:
    """What EM and adaptation need of some frames. Those of two sets of frames add."""

    counts: Array  # (C,) Σ γ
    sums: Array  # (C, D) Σ γ·x
    squares: Array  # (C, D) Σ γ·x²
    log_likelihood: float  # of all the frames

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.counts + other.counts,
            self.sums + other.sums,
            self.squares + other.squares,
            self.log_likelihood + other.log_likelihood,
        )


@dataclass(frozen=True, eq=False)
class Mixture:
    weights: Array  # (C,)
    means: Array  # (C, D)
    variances: Array  # (C, D)

    def arrays(self) -> Arrays:
        """For storage; `Mixture(**arrays)` is the inverse."""
        return {"weights": self.weights, "means": self.means, "variances": self.variances}

    @cached_property
    def coefficients(self) -> Array:
        """(C, 1 + 2D), such that log(w·N(x)) = coefficients @ [1, x, x²]."""
        means, precisions = self.means.astype(np.float64), 1 / self.variances.astype(np.float64)
        constants = (np.log(precisions / (2 * np.pi)) - means**2 * precisions).sum(axis=1) / 2
        constants += np.log(np.maximum(self.weights.astype(np.float64), 1e-300))
        return np.column_stack([constants, means * precisions, -precisions / 2]).astype(np.float32)

    def log_likelihoods(self, frames: Array) -> Array:
        """(frames,) log p(x)."""
        return Bank(self.coefficients[:, None]).log_likelihoods(frames)[:, 0]

    def posteriors(self, frames: Array) -> Iterator[Array]:
        """Yield (block, C) posteriors of the components, for one block of frames after another."""
        for powers in _blocks(frames, len(self.weights)):
            joint = self.coefficients @ powers.T
            totals, _ = exponentiate(joint)
            joint /= totals
            yield joint.T

    def statistics(self, frames: Array) -> Statistics:
        moments, log_likelihood = np.zeros(self.coefficients.shape), 0.0
        for powers in _blocks(frames, len(self.weights)):
            joint = self.coefficients @ powers.T
            totals, logs = exponentiate(joint)
            moments += joint @ (powers / totals[:, None])
            log_likelihood += float(logs.sum(dtype=np.float64))
        sums, squares = np.hsplit(moments[:, 1:], 2)
        return Statistics(moments[:, 0], sums, squares, log_likelihood)

    def adapted(self, statistics: Statistics, relevance: float = RELEVANCE) -> "Mixture":
        """The means moved toward the data by MAP (Reynolds, Quatieri and Dunn, 2000)."""
        means = (statistics.sums + relevance * self.means) / (statistics.counts[:, None] + relevance)
        return replace(self, means=means.astype(np.float32))


@dataclass(frozen=True, eq=False)
class Bank:
    """Many mixtures over the same features, arranged to be scored at once."""

    coefficients: Array  # (C, mixtures, 1 + 2D)

    @staticmethod
    def of(mixtures: Sequence[Mixture]) -> "Bank":
        """The mixtures may differ in their number of components."""
        sizes = [len(mixture.weights) for mixture in mixtures]
        coefficients = np.zeros((max(sizes), len(sizes), mixtures[0].coefficients.shape[1]), np.float32)
        coefficients[:, :, 0] = _ABSENT
        for index, mixture in enumerate(mixtures):
            coefficients[: sizes[index], index] = mixture.coefficients
        return Bank(coefficients)

    def log_likelihoods(self, frames: Array) -> Array:
        """(frames, mixtures) log p(x)."""
        components, mixtures, width = self.coefficients.shape
        logs = np.empty((len(frames), mixtures), np.float32)
        group = max(1, 1024 // components)  # mixtures at a time
        for first in range(0, mixtures, group):
            coefficients = self.coefficients[:, first : first + group].reshape(-1, width)
            at = 0
            for powers in _blocks(frames, len(coefficients)):
                joint = (coefficients @ powers.T).reshape(components, -1)
                block = exponentiate(joint)[1].reshape(-1, len(powers))
                logs[at : at + len(powers), first : first + group] = block.T
                at += len(powers)
        return logs


def _blocks(frames: Array, components: int) -> Iterator[Array]:
    """Yield [1, x, x²] for blocks of frames."""
    size = min(max(_BLOCK // components, 128), 2048)
    dimensions = frames.shape[1]
    for at in range(0, len(frames), size):
        block = frames[at : at + size]
        powers = np.ones((len(block), 1 + 2 * dimensions), np.float32)
        powers[:, 1 : 1 + dimensions] = block
        np.square(block, out=powers[:, 1 + dimensions :])
        yield powers


def exponentiate(joint: Array) -> tuple[Array, Array]:
    """Turn (C, frames) log(w·N) into unnormalised posteriors, in place. Return their sums and log p(x)."""
    peaks = joint.max(axis=0)
    joint -= peaks
    np.clip(joint, _NEGLIGIBLE, 0, out=joint)
    np.exp(joint, out=joint)
    totals = np.ones(len(joint), np.float32) @ joint
    return totals, peaks + np.log(totals)
