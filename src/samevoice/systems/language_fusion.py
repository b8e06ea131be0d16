"""The paper's baseline B2: a speaker's language-dependent likelihoods, summed with fixed weights.

LID-norm and PR-norm build on it by scaling those weights for each test or segment; `learning.weighting`
has the formulas.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array, Arrays
from samevoice.audio import Speech
from samevoice.corpus.recording import Recording
from samevoice.errors import ModelError
from samevoice.features.cepstra import extract
from samevoice.language.recogniser import STATIC, phone_frames
from samevoice.language.segments import segment
from samevoice.learning.weighting import READINGS, Evidence, fit_weights, weighted_scores
from samevoice.systems.base import Options, Settings
from samevoice.systems.flat import FlatSystem, Speakers

_MIN_SPEAKERS = 5  # fewer show their own quirks, and not those of a language
_MAX_TUNING_TESTS = 500  # as in the paper
_UNSTATED_READING = "logs"  # that of a stored model which names none


@dataclass(frozen=True, eq=False)
class LanguageFusion(FlatSystem):
    name = "fusion"
    weighs_segments: ClassVar[bool] = False

    biases: dict[str, float] = field(default_factory=dict)  # the log weight of a language; 0 if not here
    strengths: dict[str, float] = field(default_factory=dict)  # of each kind of distance
    reading: str = "segment"

    @classmethod
    def train(cls, background: Sequence[Recording], options: Options) -> Self:
        if options.reading not in (None, *READINGS):
            raise ModelError(f"no reading called {options.reading!r}; choose from {', '.join(READINGS)}")
        return replace(super().train(background, options), reading=options.reading or cls.reading)

    def represent(self, speech: Speech) -> Arrays:
        if self.reading != "segment":
            return super().represent(speech)
        return self._segmented(speech, *segment(phone_frames(speech)[:, :STATIC], speech.active))

    def labelled(self, test: Arrays, languages: Sequence[str], seconds: Sequence[float]) -> Arrays:
        """A test with the true language of each of its consecutive parts, to be used in place of a guess."""
        return test | {"true_languages": np.array(languages), "true_shares": np.array(seconds) / sum(seconds)}

    def tuned(self, tests: Sequence[Arrays], voiceprints: Sequence[Arrays], truth: Array) -> Self:
        speakers = self.stack(voiceprints)
        spoken = speakers.traits["language"]
        # Only a speaker with several mixtures shows how to weigh them.
        fused = Counter(
            str(one) for own in np.split(spoken, speakers.firsts[1:]) if len(own) > 1 for one in own
        )
        languages = sorted(one for one, count in fused.items() if one and count >= _MIN_SPEAKERS)
        if not languages and not (self.strengths and (fused or self.weighs_segments)):
            return self
        chosen = np.random.default_rng(self.seed).permutation(len(tests))[:_MAX_TUNING_TESTS]
        evidence = list(parallel.run(partial(self._evidence, speakers), (tests[index] for index in chosen)))
        groups = spoken[:, None] == np.array(languages, str)
        with parallel.one_blas_thread:  # the products are so small that other threads would only spin
            biases, strengths = fit_weights(
                self.reading, evidence, truth[chosen], speakers.firsts, groups, self._strengths
            )
        return replace(
            self,
            biases=self.biases | dict(zip(languages, biases.tolist(), strict=True)),
            strengths=dict(zip(self.strengths, strengths.tolist(), strict=True)),
        )

    def for_enrolling(self) -> Self:
        reading = "segment" if self.weighs_segments or self.reading == "segment" else "written"
        return replace(self, biases={}, strengths={}, reading=reading)

    def state(self) -> tuple[Settings, Arrays]:
        settings, arrays = super().state()
        # A gallery knows its model by a hash of the settings, so those of a stored model may not grow.
        reading = {} if self.reading == _UNSTATED_READING else {"reading": self.reading}
        return settings | {"biases": self.biases, "strengths": self.strengths} | reading, arrays

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> Self:
        flat, reading = super().from_state(settings, arrays), settings.get("reading", _UNSTATED_READING)
        if reading not in READINGS:
            raise ValueError(f"no reading called {reading!r}")
        return replace(flat, biases=settings["biases"], strengths=settings["strengths"], reading=reading)

    @property
    def _strengths(self) -> Array:
        return np.array(list(self.strengths.values()))

    def _segmented(self, speech: Speech, starts: Array, ends: Array) -> Arrays:
        frames = extract(speech, self.features, pauses=True)
        spans = [frames[start:end] for start, end in zip(starts, ends, strict=True)]
        return self._spanned(np.concatenate(spans), ends - starts)

    def _score(self, speakers: Speakers, test: Arrays) -> Array:
        biases = np.array([self.biases.get(language, 0) for language in speakers.traits["language"]])
        evidence = self._evidence(speakers, test)
        return weighted_scores(self.reading, evidence, speakers.firsts, biases, self._strengths)

    def _evidence(self, speakers: Speakers, test: Arrays) -> Evidence:
        ratios, background, lengths = self._ratios(test, speakers), test["background"], test["lengths"]
        if not self.weighs_segments and self.reading != "segment":
            ratios, background, lengths = (one.sum(0, keepdims=True) for one in (ratios, background, lengths))
        named = self._distances(test, speakers)
        distances = np.empty((len(self.strengths), *ratios.shape), np.float32)
        for row, kind in zip(distances, self.strengths, strict=True):
            row[...] = named[kind]
        return Evidence(ratios, background, lengths, distances)

    def _distances(self, test: Arrays, speakers: Speakers) -> Arrays:
        """For each strength, the distance of spans from mixtures; it broadcasts to (spans, mixtures)."""
        return {}


def language_profile(language: str, known: Sequence[str], posteriors: Array) -> Array:
    """(1, known): the language of a mixture, or with no known label, what its speech sounded like."""
    labelled = np.array([one == language for one in known], np.float32)
    return (labelled if labelled.any() else posteriors.mean(axis=0, dtype=np.float32))[None]
