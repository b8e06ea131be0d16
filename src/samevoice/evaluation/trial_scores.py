"""Scores a trial list. As the rules of such lists demand, each score depends on its own pair alone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.corpus.trials import TrialList, TrialSide
from samevoice.errors import ListError
from samevoice.evaluation.trial_back_ends import Groups, VectorBackEnd, voiceprints_of
from samevoice.models.model import Model, Representation, Voiceprint, quality_of

_PAIRS_AT_ONCE = 2048  # their vectors stay in the processor's cache
_DENSE_BLOCK = 64  # enrolments scored together, when most of their pairs with the tests are wanted

# Given whether each recording is to be enrolled, or only tested.
Represent = Callable[[Mapping[TrialSide, bool]], Sequence[Representation]]


def represented_sides(
    trials: TrialList,
    represent: Represent,
    enrolments: Mapping[str, Sequence[TrialSide]] | None,
    *,
    enrolling: bool,
) -> tuple[Groups, list[Representation]]:
    """The recordings of each enrolment, and the tests.

    `enrolments` gives the recordings of each enrolled name. Without it, each name is one recording.
    Without `enrolling`, they are represented as tests are.
    """
    if enrolments is None:
        enrolments = {name: [TrialSide(name)] for name in trials.enrolments}
    if unknown := next((name for name in trials.enrolments if not enrolments.get(name)), None):
        raise ListError(f"the list of enrolments has no recordings for {unknown!r}")
    groups = [list(dict.fromkeys(enrolments[name])) for name in trials.enrolments]
    segments = dict.fromkeys(trials.tests, False) | {one: enrolling for group in groups for one in group}
    represented = dict(zip(segments, represent(segments), strict=True))
    return [[represented[one] for one in group] for group in groups], [
        represented[one] for one in trials.tests
    ]


def score_trials(
    trials: TrialList, groups: Groups, tests: Sequence[Representation], model: Model | VectorBackEnd
) -> Array:
    """(trials,) scores."""
    if isinstance(model, VectorBackEnd):
        return _by_pairs(model.pair_scorer(tests, groups), trials)
    voiceprints = voiceprints_of(model, groups)
    batch, quality = model.batch(voiceprints), replace(quality_of(tests), cohort=np.zeros(len(tests), str))
    if not (scorer := model.system.pair_scorer([one.arrays for one in tests], batch.stack)):
        return _by_blocks(model, voiceprints, tests, trials)
    if not (calibration := model.calibration):
        return _by_pairs(scorer, trials)
    return _by_pairs(
        lambda test, speaker: calibration.apply_pairs(
            scorer(test, speaker), quality[test], batch.quality[speaker]
        ),
        trials,
    )


def _by_pairs(scorer: Callable[[Array, Array], Array], trials: TrialList) -> Array:
    """A long list names a tiny share of all pairs, so only those are computed."""
    scores = np.empty(len(trials.test_of), np.float32)
    for first in range(0, len(scores), _PAIRS_AT_ONCE):
        rows = slice(first, first + _PAIRS_AT_ONCE)
        scores[rows] = scorer(trials.test_of[rows], trials.enrolment_of[rows])
    return scores


def _by_blocks(
    model: Model, voiceprints: Sequence[Voiceprint], tests: Sequence[Representation], trials: TrialList
) -> Array:
    size = _DENSE_BLOCK if 4 * len(trials.test_of) > len(voiceprints) * len(tests) else 1
    order = np.argsort(trials.enrolment_of, kind="stable")
    blocks = np.split(order, np.searchsorted(trials.enrolment_of[order], range(size, len(voiceprints), size)))

    def work() -> Iterator[tuple[Sequence[Voiceprint], list[Representation], Array, Array]]:
        for number, rows in enumerate(blocks):
            wanted, test = np.unique(trials.test_of[rows], return_inverse=True)
            enrolled = voiceprints[number * size : (number + 1) * size]
            yield enrolled, [tests[index] for index in wanted], test, trials.enrolment_of[rows] % size

    scores = np.empty(len(order), np.float32)
    for rows, block in zip(blocks, parallel.run(partial(_score_block, model), work()), strict=True):
        scores[rows] = block
    return scores


def _score_block(
    model: Model, work: tuple[Sequence[Voiceprint], list[Representation], Array, Array]
) -> Array:
    voiceprints, tests, rows, columns = work
    scores: Array = model.score(tests, model.batch(voiceprints), normalise=False)[rows, columns]
    return scores
