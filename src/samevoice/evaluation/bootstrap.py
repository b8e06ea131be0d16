"""Confidence intervals by resampling speakers, whose trials are not independent of each other.

A resample draws the speakers with replacement, and gives speaker s the weight w[s], the number of times it
was drawn. A test then counts w[s] times, and an impostor trial between s and t counts w[s] · w[t] times.
Every figure in an experiment uses the same resamples, so that any two of them can be subtracted.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from samevoice.arrays import Array
from samevoice.evaluation.metrics import ErrorCurve, bayes_threshold, detection_cost, surprise

CONFIDENCE = 0.95
_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Figure:
    """A measurement. `a - b` is the paired difference of two from the same experiment."""

    draws: Array  # (1 + resamples,) the measurement itself, then in each resample; NaN where it has no trials

    @property
    def value(self) -> float:
        return float(self.draws[0])

    @property
    def interval(self) -> tuple[float, float] | None:
        """None if only one speaker was tested."""
        defined = self.draws[~np.isnan(self.draws)]
        if len(defined) < 2:
            return None
        low, high = np.quantile(defined, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
        return float(low), float(high)

    def __sub__(self, other: "Figure") -> "Figure":
        return Figure(self.draws - other.draws)

    def __format__(self, spec: str) -> str:
        value, *ends = (format(number, spec or "z.1f") for number in (self.value, *(self.interval or ())))
        return f"{value} [{', '.join(ends)}]" if ends else value


class TrialSet(NamedTuple):
    """Trials that are all targets or all impostors."""

    scores: Array  # (trials,)
    tested: Array  # (trials,) speaker numbers
    enrolled: Array  # (trials,) speaker numbers


class Bootstrap:
    def __init__(self, speakers: int, resamples: int, seed: int) -> None:
        drawn = np.random.default_rng(seed).multinomial(speakers, np.full(speakers, 1 / speakers), resamples)
        self.weights = np.column_stack([np.ones(speakers), drawn.T])  # (speakers, 1 + resamples)

    def percentage(self, outcomes: Array, speakers: Array) -> Figure:
        """How many of the tests have a true outcome."""
        hits, tests = (np.bincount(speakers, counted, len(self.weights)) for counted in (outcomes, None))
        with np.errstate(invalid="ignore"):
            return _figure(100 * (hits @ self.weights) / (tests @ self.weights), speakers)

    def verification(self, targets: TrialSet, impostors: TrialSet, prior: float) -> dict[str, Figure]:
        """`eer` in percent, `min_dcf`, `actual_dcf` and `cllr`."""
        levels, threshold = np.unique(targets.scores), bayes_threshold(prior)
        sides = [
            self._tally(trials, levels, threshold, sign) for trials, sign in [(targets, 1), (impostors, -1)]
        ]
        step = max(1, _CELLS_AT_ONCE // max(max(table.shape) for table, _ in sides))
        parts = []
        with np.errstate(invalid="ignore"):
            for first in range(0, self.weights.shape[1], step):
                weights = self.weights[:, first : first + step]
                target, impostor = (_shares(table, pairs, weights) for table, pairs in sides)
                curve = ErrorCurve(target.rejected, 1 - impostor.rejected)
                actual = detection_cost(target.below_threshold, 1 - impostor.below_threshold, prior)
                parts.append(
                    [100 * curve.eer(), curve.min_dcf(prior), actual, (target.bits + impostor.bits) / 2]
                )
        names = ["eer", "min_dcf", "actual_dcf", "cllr"]
        draws = zip(names, np.concatenate(parts, axis=1), strict=True)
        return {name: _figure(each, targets.tested) for name, each in draws}

    def _tally(self, trials: TrialSet, levels: Array, threshold: float, sign: int) -> tuple[csr_array, Array]:
        """Sums over the trials of each pair of speakers, so that a resample is one matrix product.

        Rows: trials below the threshold; bits of surprise; an empty row for the curve's first corner; and
        then the trials that are first rejected at each further corner.
        """
        scores = trials.scores.astype(np.float64)
        codes, pair = np.unique(trials.tested * len(self.weights) + trials.enrolled, return_inverse=True)
        corner = np.searchsorted(levels, scores, "left") + np.searchsorted(levels, scores, "right")
        sums = [np.bincount(pair, scores < threshold), np.bincount(pair, surprise(sign * scores))]
        values = np.concatenate([*sums, np.ones(len(scores))])
        rows = np.concatenate([np.repeat([0, 1], len(codes)), 3 + corner])
        columns = np.concatenate([np.tile(np.arange(len(codes)), 2), pair])
        table = csr_array((values, (rows, columns)), shape=(4 + 2 * len(levels), len(codes)))
        return table, np.array(np.divmod(codes, len(self.weights)))


def _figure(draws: Array, tested: Array) -> Figure:
    """Resamples of a single speaker all agree, which would pass for certainty."""
    if tested.min() == tested.max():
        draws[1:] = np.nan
    return Figure(draws)


class _Shares(NamedTuple):
    below_threshold: Array  # (resamples,)
    bits: Array  # (resamples,)
    rejected: Array  # (resamples, corners)


def _shares(table: csr_array, pairs: Array, weights: Array) -> _Shares:
    tested, enrolled = pairs
    sums = table @ (weights[tested] * np.where((tested == enrolled)[:, None], 1, weights[enrolled]))
    rejected = sums[2:].cumsum(axis=0)
    return _Shares(sums[0] / rejected[-1], sums[1] / rejected[-1], (rejected / rejected[-1]).T)
