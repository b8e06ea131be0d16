"""Training of a large mixture by stepwise EM (Cappé and Moulines, 2009; Liang and Klein, 2009).

Each step takes the statistics s of one mini-batch, and maximises the running mean μ ← (1 − η)·μ + η·s. So the
mixture improves several times in one pass over the frames. The rate η falls, which averages the noise away.

Two things keep components that see few frames useful. One that is starved gives its place to half of a
crowded one, and every variance is drawn a little toward the typical variance, as a prior would draw it.
"""

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.learning.mixture import Mixture, Statistics
from samevoice.learning.mixture_training import expected, maximised

_RATES = np.linspace(1, 0.1, 32)
_SPLITTING_STEPS = 22  # the rest let the halves settle
_BATCHES_PER_PASS = 8
_LEAST_PER_COMPONENT = 16  # frames in a batch
_STARVED = 0.3  # of the mean count
_SPLIT_DEVIATIONS = 0.2
_PRIOR_FRAMES = 16
_TASK = 1 << 21  # frames × components


def fit_ubm(frames: Array, components: int, seed: int = 0) -> Mixture:
    """Train on (frames, D) in memory. There must be at least as many frames as components."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(frames))
    size = min(len(frames), max(len(frames) // _BATCHES_PER_PASS, _LEAST_PER_COMPONENT * components))
    weights = np.full(components, 1 / components, np.float32)
    spread = frames[order[:size]].var(axis=0) + np.float32(1e-6)
    mixture = Mixture(weights, frames[order[-components:]], np.tile(spread, (components, 1)))
    running = Statistics(
        np.zeros(components), np.zeros(mixture.means.shape), np.zeros(mixture.means.shape), 0
    )
    # Splitting would magnify any rounding that depends on the number of threads.
    with parallel.one_blas_thread:
        for step, rate in enumerate(_RATES):
            batch = frames[order.take(range(step * size, (step + 1) * size), mode="wrap")]
            fresh = expected(mixture, batch, max(_TASK // components, 1))
            running = running * (1 - rate) + fresh * (rate * len(frames) / size)
            if step < _SPLITTING_STEPS:
                running = _rebalanced(running, rng)
            mixture = _with_prior(maximised(running), running.counts)
    return mixture


def _rebalanced(statistics: Statistics, rng: np.random.Generator) -> Statistics:
    """Put half of each of the most crowded components in the place of a starved one."""
    counts, sums, squares = statistics.counts.copy(), statistics.sums.copy(), statistics.squares.copy()
    ranked = counts.argsort(kind="stable")
    moves = min(np.count_nonzero(counts < _STARVED * counts.mean()), np.count_nonzero(counts > counts.mean()))
    starved, crowded = ranked[:moves], ranked[::-1][:moves]
    halves = counts[crowded, None] / 2
    means = sums[crowded] / (2 * halves)
    variances = np.maximum(squares[crowded] / (2 * halves) - means**2, 0)
    offsets = _SPLIT_DEVIATIONS * np.sqrt(variances) * rng.standard_normal(means.shape)
    for places, moved in ((starved, means + offsets), (crowded, means - offsets)):
        counts[places], sums[places] = halves[:, 0], halves * moved
        squares[places] = halves * (variances + moved**2)
    return Statistics(counts, sums, squares, statistics.log_likelihood)


def _with_prior(mixture: Mixture, counts: Array) -> Mixture:
    typical = np.exp(mixture.weights @ np.log(mixture.variances))
    trust = (counts / (counts + _PRIOR_FRAMES)).astype(np.float32)[:, None]
    return Mixture(mixture.weights, mixture.means, trust * mixture.variances + (1 - trust) * typical)
