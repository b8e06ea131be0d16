"""What is known of a trial besides its score: the quality of each side, and the rest of the gallery.

q measures how short each side is, how narrow its band, whether the languages differ, and how little the
gallery says. Weighted sums of q are all that a calibration needs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from samevoice.arrays import Array
from samevoice.audio.bandwidth import CALIBRATION_NARROW_TO_WIDE, narrowness
from samevoice.learning.cohort import Cohorts, impostor_shift, uncertainty
from samevoice.learning.whitening import unit_length

MEASURES = 8  # in q; `_forms` names them
SHORT_PRINT = 2  # its place in q


@dataclass(frozen=True, eq=False)
class Quality:
    """One side of many trials: either the tests or the voiceprints."""

    seconds: Array  # (n,)
    bandwidth: Array  # (n,) hertz
    languages: Array  # (n, languages) posteriors; no columns if the model cannot tell
    clipping: Array  # (n,) from 0 to 1
    cohort: Array = field(default_factory=lambda: np.zeros(0, str))  # (n,) labels, of voiceprints only

    def __getitem__(self, rows: Array) -> "Quality":
        return Quality(
            self.seconds[rows],
            self.bandwidth[rows],
            self.languages[rows],
            self.clipping[rows],
            self.cohort[rows],
        )

    @cached_property
    def measures(self) -> Array:
        """(3 + languages, n): one, shortness, narrowness, and the language posteriors at unit length."""
        short = np.clip(self.seconds, 0.5, 30) ** -0.5
        narrow = narrowness(self.bandwidth, CALIBRATION_NARROW_TO_WIDE)
        return np.vstack(
            [np.ones(len(short)), short, narrow, unit_length(self.languages).T], dtype=np.float32
        )

    @cached_property
    def language_mix(self) -> Array:
        mix: Array = self.measures[3:].mean(axis=1)
        return mix

    @cached_property
    def cohorts(self) -> Cohorts:
        labels = np.unique(self.cohort, return_inverse=True)[1] * 2 + (self.measures[2] > 0.5)
        return Cohorts.of(labels)


class Trials(NamedTuple):
    """Every test against every voiceprint of one development gallery."""

    scores: Array  # (tests, voiceprints)
    tests: Quality
    voiceprints: Quality
    target: Array  # bool, like scores
    kind: Array  # like scores: labels such as "cross-language telephone"; each is balanced on its own

    def in_galleries_of(self, size: int, rng: np.random.Generator) -> Iterator["Trials"]:
        """The same tests against random parts of the gallery."""
        speakers = self.scores.shape[1]
        for columns in np.array_split(rng.permutation(speakers), max(1, speakers // size)):
            scores, target, kind = (one[:, columns] for one in (self.scores, self.target, self.kind))
            yield Trials(scores, self.tests, self.voiceprints[columns], target, kind)


def standardised(
    scores: Array, impostors: Array, voiceprints: Quality, normalise: bool
) -> tuple[Array, float]:
    """Scores in units of the impostors' spread, less the gallery's shift; and how much of that is unknown."""
    standard = (scores - float(impostors[0])) / float(impostors[1])
    if not normalise or scores.shape[1] < 2:
        return standard, 1.0
    standard -= impostor_shift(standard, voiceprints.cohorts)
    return standard, uncertainty(scores.shape[1])


def weighted(
    weights: Array, tests: Quality, voiceprints: Quality, unknown: float, pooled: bool = False
) -> Array:
    """(rows, tests, voiceprints) values of w . q, without ever making an array of every q.

    A change of language lowers a speaker's score, so less will do. But if that favours some voiceprints over
    others, a stranger matches whoever enrolled in another language. So if `pooled`, every voiceprint is taken
    to speak the gallery's whole mix of languages.
    """
    size, measures = len(tests.measures), voiceprints.measures
    sums = (tests.measures.T @ _forms(weights, size, unknown)).reshape(-1, size)
    if pooled:
        sums[:, 0] += sums[:, 3:] @ voiceprints.language_mix
        sums, measures = sums[:, :3], measures[:3]
    products: Array = sums @ measures
    return products.reshape(len(weights), len(tests.seconds), len(voiceprints.seconds))


def weighted_pairs(weights: Array, tests: Quality, voiceprints: Quality) -> Array:
    """(rows, trials) values of w . q, where trial i sets test i against voiceprint i."""
    forms = _forms(weights, len(tests.measures), unknown=1)
    sums: Array = (forms @ voiceprints.measures * tests.measures).sum(axis=1)
    return sums


def _forms(weights: Array, size: int, unknown: float) -> Array:
    """For each row w of `weights`, the matrix F with w . q = test's measures . F . voiceprint's measures."""
    forms = np.zeros((len(weights), size, size), np.float32)
    for form, row in zip(forms, weights, strict=True):
        one, short_test, short_print, narrow_test, narrow_print, both_narrow, same_language, lone = row
        form[:3, :3] = [
            [one + lone * unknown, short_print, narrow_print],
            [short_test, 0, 0],
            [narrow_test, 0, both_narrow],
        ]
        np.fill_diagonal(form[3:, 3:], same_language)
    return forms
