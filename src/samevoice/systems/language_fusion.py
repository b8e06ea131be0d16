"""The paper's baseline B2: a speaker's language-dependent log-likelihoods, averaged with fixed weights.

LID-norm and PR-norm build on it by scaling those weights for each test or segment; `learning.weighting`
has the formula.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.learning.weighting import Evidence, fit_weights, weighted_scores
from samevoice.systems.base import Settings
from samevoice.systems.flat import FlatSystem, Speakers

_MIN_SPEAKERS = 5  # fewer show their own quirks, and not those of a language


@dataclass(frozen=True, eq=False)
class LanguageFusion(FlatSystem):
    name = "fusion"

    biases: dict[str, float] = field(default_factory=dict)  # the log weight of a language; 0 if not here
    strengths: dict[str, float] = field(default_factory=dict)  # of each kind of distance

    def tuned(self, tests: Sequence[Arrays], voiceprints: Sequence[Arrays], truth: Array) -> Self:
        speakers = self.stack(voiceprints)
        spoken = speakers.traits["language"]
        # Only a speaker with several mixtures shows how to weigh them.
        fused = Counter(
            str(one) for own in np.split(spoken, speakers.firsts[1:]) if len(own) > 1 for one in own
        )
        languages = sorted(one for one, count in fused.items() if one and count >= _MIN_SPEAKERS)
        evidence = [self._evidence(test, speakers) for test in tests]
        groups = spoken[:, None] == np.array(languages, str)
        biases, strengths = fit_weights(evidence, truth, speakers.firsts, groups, self._strengths)
        return replace(
            self,
            biases=self.biases | dict(zip(languages, biases.tolist(), strict=True)),
            strengths=dict(zip(self.strengths, strengths.tolist(), strict=True)),
        )

    def state(self) -> tuple[Settings, Arrays]:
        settings, arrays = super().state()
        return settings | {"biases": self.biases, "strengths": self.strengths}, arrays

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> Self:
        flat = super().from_state(settings, arrays)
        return replace(flat, biases=settings["biases"], strengths=settings["strengths"])

    @property
    def _strengths(self) -> Array:
        return np.array(list(self.strengths.values()))

    def _score(self, speakers: Speakers, test: Arrays) -> Array:
        biases = np.array([self.biases.get(language, 0) for language in speakers.traits["language"]])
        return weighted_scores(self._evidence(test, speakers), speakers.firsts, biases, self._strengths)

    def _evidence(self, test: Arrays, speakers: Speakers) -> Evidence:
        ratios, named = self._ratios(test, speakers), self._distances(test, speakers.traits)
        distances = np.empty((len(self.strengths), *ratios.shape), np.float32)
        for row, kind in zip(distances, self.strengths, strict=True):
            row[...] = named[kind]
        return Evidence(ratios, test["lengths"], distances)

    def _distances(self, test: Arrays, traits: Arrays) -> Arrays:
        """For each strength, the distance of spans from mixtures; it broadcasts to (spans, mixtures)."""
        return {}


def language_profile(language: str, known: Sequence[str], posteriors: Array) -> Array:
    """(1, known): the language of a mixture, or with no known label, what its speech sounded like."""
    labelled = np.array([one == language for one in known], np.float32)
    return (labelled if labelled.any() else posteriors.mean(axis=0, dtype=np.float32))[None]
