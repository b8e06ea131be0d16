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
_SCORING_BLOCK = 1 << 19  # scoring makes fewer passes over a block, and gains more from fewer calls
_NEGLIGIBLE = -50.0  # a log posterior; lower ones would give denormal numbers, which are slow
_RANGE = 86.0  # float32 holds the exponential of this and of its negative
_REMOTE = -62.0  # the terms clipped at -_RANGE can matter to a sum whose log is lower
_ROWS = 1024  # components of several mixtures in one product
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

    def __mul__(self, scale: float) -> "Statistics":
        return Statistics(
            scale * self.counts, scale * self.sums, scale * self.squares, scale * self.log_likelihood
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
        components, mixtures, _ = self.coefficients.shape
        shifts, groups = self._scaled
        logs, at = np.empty((len(frames), mixtures), np.float32), 0
        for powers in _blocks(frames, len(groups[0]), _SCORING_BLOCK):
            columns, room = powers.T.copy(), np.empty((len(groups[0]), len(powers)), np.float32)
            block = np.concatenate([_log_sums(group, components, columns, room) for group in groups])
            np.subtract(block.T, shifts, out=logs[at : at + len(powers)])
            at += len(powers)
        return logs

    @cached_property
    def _scaled(self) -> tuple[Array, list[Array]]:
        """The log scale that takes each mixture's peak to the top of the range, and groups so scaled."""
        components, mixtures, width = self.coefficients.shape
        linear, quadratic = np.split(self.coefficients[:, :, 1:], 2, axis=2)
        peaks = self.coefficients[:, :, 0] - (linear**2 / np.minimum(4 * quadratic, -1e-30)).sum(axis=2)
        shifts = _RANGE - 1 - np.logaddexp.reduce(peaks)
        scaled = self.coefficients.copy()
        scaled[:, :, 0] += shifts
        size = max(1, _ROWS // components)
        return shifts, [scaled[:, at : at + size].reshape(-1, width) for at in range(0, mixtures, size)]


def _log_sums(scaled: Array, components: int, powers: Array, room: Array) -> Array:
    """(mixtures, frames) log Σ w·N(x), for mixtures that are scaled so that no density overflows.

    That saves the usual search for the largest term, except in frames whose sum comes close to underflow.
    """
    joint = np.matmul(scaled, powers, out=room[: len(scaled)])
    np.exp(joint.clip(-_RANGE, _RANGE, out=joint), out=joint)
    sums = np.ones(components, np.float32) @ joint.reshape(components, -1)
    logs: Array = np.log(sums).reshape(-1, powers.shape[1])
    if len(remote := np.flatnonzero(logs.min(axis=0) < _REMOTE)):
        joint = (scaled @ powers[:, remote]).reshape(components, -1)
        logs[:, remote] = exponentiate(joint)[1].reshape(-1, len(remote))
    return logs


def _blocks(frames: Array, components: int, block_size: int = _BLOCK) -> Iterator[Array]:
    """Yield [1, x, x²] for blocks of frames."""
    size = min(max(block_size // components, 128), 2048)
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
