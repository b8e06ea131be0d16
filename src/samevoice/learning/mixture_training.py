"""Maximum-likelihood training of a mixture by EM (Dempster, Laird and Rubin, 1977)."""

import operator
from collections.abc import Iterator
from functools import reduce
from itertools import islice

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.learning.mixture import Mixture, Statistics

_VARIANCE_FLOOR = 0.01  # of the variance of all the frames
_FRAMES_PER_SEED = 16
_FRAMES_PER_TASK = 16_384


def fit_mixture(frames: Array, components: int, *, iterations: int = 20, seed: int = 0) -> Mixture:
    """Train on (frames, D) in memory. With fewer frames than components, there is one for each frame."""
    return next(islice(improving(seeded(frames, components, seed), frames), iterations, None))


def improving(mixture: Mixture, frames: Array) -> Iterator[Mixture]:
    """Yield the mixture, and then each step of EM from it."""
    while True:
        yield mixture
        mixture = maximised(expected(mixture, frames))


def expected(mixture: Mixture, frames: Array, frames_per_task: int = _FRAMES_PER_TASK) -> Statistics:
    """The E step. Its tasks do not depend on what runs them, so neither does their sum."""
    tasks = (frames[at : at + frames_per_task] for at in range(0, len(frames), frames_per_task))
    return reduce(operator.add, parallel.run(mixture.statistics, tasks))


def maximised(statistics: Statistics) -> Mixture:
    """The M step. A component that no frame chose ends up with next to no weight."""
    counts, total = statistics.counts[:, None] + 1e-30, statistics.counts.sum()
    means = statistics.sums / counts
    spread = statistics.squares.sum(axis=0) / total - (statistics.sums.sum(axis=0) / total) ** 2
    variances = np.maximum(statistics.squares / counts - means**2, _floor(spread))
    return Mixture(*(part.astype(np.float32) for part in (counts[:, 0] / total, means, variances)))


def seeded(frames: Array, components: int, seed: int) -> Mixture:
    """A starting point: means by k-means++ (Arthur and Vassilvitskii, 2007) on a sample of the frames."""
    rng = np.random.default_rng(seed)
    size = min(len(frames), max(_FRAMES_PER_SEED * components, 2048))
    sample = frames[rng.choice(len(frames), size, replace=False)].astype(np.float32)
    spread = sample.var(axis=0)
    spread += _floor(spread)
    points = ((sample - sample.mean(axis=0)) / np.sqrt(spread)).T.copy()
    lengths = (points**2).sum(axis=0)

    chosen, distances = [0], np.full(size, np.inf, np.float32)
    for draw in rng.random(min(components, size) - 1):
        last = chosen[-1]
        distances = distances.clip(0, lengths + lengths[last] - 2 * points[:, last] @ points)
        cumulative = distances.cumsum()
        chosen.append(int(np.searchsorted(cumulative, np.float32(draw) * cumulative[-1])))
    weights = np.full(len(chosen), 1 / len(chosen), np.float32)
    return Mixture(weights, sample[chosen], np.tile(spread / 4, (len(chosen), 1)))


def _floor(spread: Array) -> Array:
    floor: Array = _VARIANCE_FLOOR * np.maximum(spread, 1e-4)
    return floor
