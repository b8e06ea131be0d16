"""Scores a trial list. As the rules of such lists demand, each score depends on its own pair alone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.corpus.trials import Segment, TrialList
from samevoice.errors import ListError
from samevoice.evaluation import metrics
from samevoice.learning.whitening import unit_length
from samevoice.models.model import Model, Representation, Voiceprint, quality_of
from samevoice.systems.embedding import Embedding

_PAIRS_AT_ONCE = 2048  # their vectors stay in the processor's cache
_DENSE_BLOCK = 64  # enrolments scored together, when most of their pairs with the tests are wanted

# Given whether each recording is to be enrolled, or only tested.
Represent = Callable[[Mapping[Segment, bool]], Sequence[Representation]]


def score_trials(
    trials: TrialList,
    represent: Represent,
    model: Model | None,
    enrolments: Mapping[str, Sequence[Segment]] | None = None,
) -> Array:
    """(trials,) scores by `model`; with none, the cosines of the embeddings.

    `enrolments` gives the recordings of each enrolled name. Without it, each name is one recording.
    """
    if enrolments is None:
        enrolments = {name: [Segment(name)] for name in trials.enrolments}
    if unknown := next((name for name in trials.enrolments if not enrolments.get(name)), None):
        raise ListError(f"the list of enrolments has no recordings for {unknown!r}")
    groups = [list(dict.fromkeys(enrolments[name])) for name in trials.enrolments]
    segments = dict.fromkeys(trials.tests, False) | {one: True for group in groups for one in group}
    seen = dict(zip(segments, represent(segments), strict=True))
    tests = [seen[one] for one in trials.tests]
    if model is None:
        means = np.array([_directions([seen[one] for one in group]).mean(axis=0) for group in groups])
        return _products(unit_length(means)[None], _directions(tests), np.zeros(len(tests), int), trials)
    voiceprints = [model.voiceprint([(seen[one], None) for one in group]) for group in groups]
    if isinstance(model.system, Embedding):
        return _by_pairs(model, model.system, voiceprints, tests, trials)
    return _by_blocks(model, voiceprints, tests, trials)


def trial_metrics(scores: Array, target: Array, prior: float, *, calibrated: bool) -> dict[str, float | None]:
    """The counts, `eer` in percent, `min_dcf`, `actual_dcf` and `cllr`; None for what cannot be measured."""
    targets, impostors = scores[target], scores[~target]
    curve = metrics.error_curve(targets, impostors) if len(targets) and len(impostors) else None
    return {
        "targets": len(targets),
        "impostors": len(impostors),
        "eer": 100 * float(curve.eer()) if curve else None,
        "min_dcf": float(curve.min_dcf(prior)) if curve else None,
        "actual_dcf": metrics.actual_dcf(targets, impostors, prior) if curve and calibrated else None,
        "cllr": metrics.cllr(targets, impostors) if curve and calibrated else None,
    }


def _directions(recordings: Sequence[Representation]) -> Array:
    return unit_length(np.array([one.arrays["embedding"] for one in recordings], np.float32))


def _chunks(trials: TrialList) -> Iterator[tuple[slice, Array, Array]]:
    for first in range(0, len(trials.test_of), _PAIRS_AT_ONCE):
        rows = slice(first, first + _PAIRS_AT_ONCE)
        yield rows, trials.enrolment_of[rows], trials.test_of[rows]


def _products(enrolled: Array, tests: Array, bands: Array, trials: TrialList) -> Array:
    """`enrolled` is (bands, enrolments, dimensions), and each test meets the vectors of its own band."""
    scores = np.empty(len(trials.test_of), np.float32)
    for rows, enrolment, test in _chunks(trials):
        scores[rows] = np.einsum("ij,ij->i", enrolled[bands[test], enrolment], tests[test])
    return scores


def _by_pairs(
    model: Model,
    system: Embedding,
    voiceprints: Sequence[Voiceprint],
    tests: Sequence[Representation],
    trials: TrialList,
) -> Array:
    """A long list names a tiny share of all pairs, so only those are computed."""
    roster, quality = model.roster(voiceprints), replace(quality_of(tests), cohort=np.zeros(len(tests), str))
    arrays = [one.arrays for one in tests]
    scores = _products(roster.stack, system.whitened(arrays), system.bands(arrays), trials)
    if model.calibration is not None:
        for rows, enrolment, test in _chunks(trials):
            scores[rows] = model.calibration.apply_pairs(
                scores[rows], quality[test], roster.quality[enrolment]
            )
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
    scores: Array = model.score(tests, model.roster(voiceprints), normalise=False)[rows, columns]
    return scores
