"""EM for factor models over a corpus, a batch of speakers at a time, so that memory stays flat."""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple, Protocol, TypeVar

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.learning.factors import BaumWelchStats, Diagonal, Moments, Subspace
from samevoice.progress import track

Factors = TypeVar("Factors", Subspace, Diagonal)


class Labelled(NamedTuple):
    """The statistics of some recordings, with who spoke them and in what language."""

    stats: BaumWelchStats
    speakers: Array  # (n,) numbered from 0 within the batch
    languages: Array  # (n,) codes, or "" where unknown

    def by_speaker(self, stats: BaumWelchStats) -> BaumWelchStats:
        return stats.pooled(self.speakers, int(self.speakers.max()) + 1)


class Batch(Protocol):
    """Holds all the recordings of each of its speakers."""

    def load(self) -> Labelled: ...


def trained(
    model: Factors,
    view: Callable[[Labelled], BaumWelchStats],
    batches: Sequence[Batch],
    iterations: int,
    label: str,
) -> Factors:
    """Run EM from `model` on the statistics that `view` makes of each batch."""
    for _ in track(range(iterations), label, iterations):
        moments = parallel.run(partial(_moments, model, view), batches)
        model = model.maximised(reduce(operator.add, moments))
    return model


def _moments(model: Subspace | Diagonal, view: Callable[[Labelled], BaumWelchStats], batch: Batch) -> Moments:
    return model.moments(view(batch.load()))
