"""Scores a trial list. As the rules of such lists demand, each score depends on its own pair alone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.corpus.trials import TrialList, TrialSide
from samevoice.errors import ListError
from samevoice.learning.whitening import unit_length
from samevoice.models.model import Model, Representation, Voiceprint, quality_of
from samevoice.systems.embedding import EmbeddingSystem

_PAIRS_AT_ONCE = 2048  # their vectors stay in the processor's cache
_DENSE_BLOCK = 64  # enrolments scored together, when most of their pairs with the tests are wanted

# Given whether each recording is to be enrolled, or only tested.
Represent = Callable[[Mapping[TrialSide, bool]], Sequence[Representation]]


def score_trials(
    trials: TrialList,
    represent: Represent,
    model: Model | None,
    enrolments: Mapping[str, Sequence[TrialSide]] | None = None,
) -> Array:
    """(trials,) scores by `model`; with none, the cosines of the embeddings.

    `enrolments` gives the recordings of each enrolled name. Without it, each name is one recording.
    """
    if enrolments is None:
        enrolments = {name: [TrialSide(name)] for name in trials.enrolments}
    if unknown := next((name for name in trials.enrolments if not enrolments.get(name)), None):
        raise ListError(f"the list of enrolments has no recordings for {unknown!r}")
    groups = [list(dict.fromkeys(enrolments[name])) for name in trials.enrolments]
    segments = dict.fromkeys(trials.tests, False) | {one: True for group in groups for one in group}
    represented = dict(zip(segments, represent(segments), strict=True))
    tests = [represented[one] for one in trials.tests]
    if model is None:
        means = np.array([_directions([represented[one] for one in group]).mean(axis=0) for group in groups])
        enrolled, tested = unit_length(means), _directions(tests)
        return _by_pairs(lambda test, speaker: np.einsum("ij,ij->i", enrolled[speaker], tested[test]), trials)
    voiceprints = [model.voiceprint([(represented[one], None) for one in group]) for group in groups]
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


def _directions(recordings: Sequence[Representation]) -> Array:
    return unit_length(np.array([EmbeddingSystem.embedding(one.arrays) for one in recordings], np.float32))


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
