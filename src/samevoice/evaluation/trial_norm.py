"""Adaptive symmetric score normalisation, or AS-norm (Matějka et al., 2017).

    s' = ((s − μₑ) / σₑ + (s − μₜ) / σₜ) / 2

μₑ and σₑ are the mean and standard deviation of the enrolment's highest scores against a cohort of other
people's recordings, and μₜ and σₜ those of the test. Only a block of those scores is held at a time.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.corpus.trials import TrialList
from samevoice.errors import ListError
from samevoice.evaluation.trial_back_ends import Groups, ModelBackEnd, VectorBackEnd
from samevoice.models.model import Representation
from samevoice.progress import track

Item = TypeVar("Item")

TOP = 300
_SIDES_AT_ONCE = 1024
_COHORT_AT_ONCE = 4096
_TRIALS_AT_ONCE = 1 << 16


def as_norm(
    scores: Array,
    trials: TrialList,
    groups: Groups,
    tests: Sequence[Representation],
    back_end: VectorBackEnd | ModelBackEnd,
    cohort: Sequence[Representation],
    top: int,
) -> Array:
    """Normalise, in place, the `scores` that `back_end` gave to the trials."""
    parts = _blocks(cohort, _COHORT_AT_ONCE)
    as_tests = [back_end.tested(part) for part in parts]
    of_enrolments = _moments(partial(_of_enrolments, back_end, as_tests, top), groups)
    as_enrolments = [back_end.enrolled([[one] for one in part]) for part in parts]
    of_tests = _moments(partial(_of_tests, back_end, as_enrolments, top), tests)
    for first in range(0, len(scores), _TRIALS_AT_ONCE):
        rows = slice(first, first + _TRIALS_AT_ONCE)
        sides = of_enrolments[:, trials.enrolment_of[rows]], of_tests[:, trials.test_of[rows]]
        scores[rows] = sum((scores[rows] - mean) / deviation for mean, deviation in sides) / 2
    return scores


def _moments(of_block: Callable[[Sequence[Item]], Array], sides: Sequence[Item]) -> Array:
    """(2, sides) means and standard deviations."""
    blocks = _blocks(sides, _SIDES_AT_ONCE)
    moments = np.hstack(list(track(parallel.run(of_block, blocks), "Scoring the cohort", len(blocks))))
    if (moments[1] <= 1e-6 * np.abs(moments[0])).any():
        raise ListError("the cohort's closest recordings all score the same; remove copies, or raise --top")
    return moments


def _of_enrolments(back_end: Any, cohort: Sequence[Any], top: int, groups: Groups) -> Array:
    enrolled = back_end.enrolled(groups)
    return _of_highest((back_end.scores(part, enrolled).T for part in cohort), top)


def _of_tests(back_end: Any, cohort: Sequence[Any], top: int, tests: Sequence[Representation]) -> Array:
    tested = back_end.tested(tests)
    return _of_highest((back_end.scores(tested, part) for part in cohort), top)


def _of_highest(blocks: Iterable[Array], top: int) -> Array:
    """The mean and deviation of each row's `top` scores, from one block of columns after another."""
    kept: list[Array] = []
    for block in blocks:
        joined = np.ascontiguousarray(np.hstack([*kept, block]))
        joined.partition(first := max(joined.shape[1] - top, 0))
        kept = [joined[:, first:].astype(np.float32)]
    return np.array([kept[0].mean(axis=1, dtype=float), kept[0].std(axis=1, dtype=float)])


def _blocks(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[at : at + size] for at in range(0, len(items), size)]
