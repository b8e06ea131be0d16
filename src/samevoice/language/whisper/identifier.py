"""Language identification with whisper-tiny."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from samevoice.arrays import Array, Arrays, nest, unnest
from samevoice.audio import Speech
from samevoice.audio.speech import FRAMES_PER_SECOND
from samevoice.language.whisper.features import network_inputs
from samevoice.language.whisper.head import Head, log_softmax
from samevoice.language.whisper.store import installed_graph
from samevoice.runtime import run_graph

SURE = 0.75  # the posterior at which a language is named
LEAST_SECONDS = 0.7  # of speech
WINDOW_SECONDS = 10
_MOST_WINDOWS = 3
_LEVEL = 0.05  # the root mean square at which all speech is heard
_UNEXPECTED = 0.05  # the prior of all other languages together, where some are expected


def hear(speech: Speech) -> tuple[Array, Array]:
    """Whisper's logits and the cues of its inner layers, for the first window of some speech."""
    samples = speech.cut(0, WINDOW_SECONDS).samples
    inputs = network_inputs(samples * (_LEVEL / (samples.std() + 1e-9)))
    logits, cues = run_graph(installed_graph(), "cpu", inputs)
    return logits[0], cues


@dataclass(frozen=True, eq=False)
class WhisperIdentifier:
    expected: tuple[str, ...] = ()  # the only languages to name; if empty, any
    head: Head = field(default_factory=Head.shipped)

    @cached_property
    def languages(self) -> list[str]:
        return list(map(str, self.head.languages))

    @cached_property
    def nameable(self) -> Array:
        """(languages,) bool. Those that Whisper lacks were learnt from minutes, and must be expected."""
        return np.isin(self.languages, self.expected) if self.expected else self.head.tokens >= 0

    @cached_property
    def log_priors(self) -> Array:
        """Other languages keep a share, with that of any expected one which the head does not know."""
        if not self.expected:
            return self.head.log_priors
        each = (1 - _UNEXPECTED) / len(self.expected)
        others = log_softmax(np.where(self.nameable, -np.inf, self.head.log_priors))
        priors: Array = np.where(self.nameable, np.log(each), others + np.log1p(-each * self.nameable.sum()))
        return priors

    def can_name(self, language: str) -> bool:
        return language in self.head.languages[self.nameable]

    def language(self, speech: Speech) -> str | None:
        """The language spoken, or None if unsure."""
        return self.decide(self.posteriors(speech)) if speech.seconds >= LEAST_SECONDS else None

    def posteriors(self, speech: Speech) -> Array:
        """(languages,) P(language | speech). Long speech is sampled at its start, middle and end."""
        scores = np.array([self.log_likelihoods(window) for window in _windows(speech)])
        # A mean of posteriors leaves a recording in two languages undecided.
        posteriors: Array = self.posteriors_of(scores).mean(axis=0)
        return posteriors

    def log_likelihoods(self, window: Speech) -> Array:
        return self.head.log_likelihoods(*hear(window), window.seconds)

    def posteriors_of(self, log_likelihoods: Array) -> Array:
        posteriors: Array = np.exp(log_softmax(log_likelihoods + self.log_priors)).astype(np.float32)
        return posteriors

    def decide(self, posteriors: Array) -> str | None:
        best = posteriors.argmax()
        return self.languages[best] if posteriors[best] >= SURE and self.nameable[best] else None

    def arrays(self) -> Arrays:
        return {"expected": np.array(self.expected, str)} | nest("head", self.head.arrays())

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(tuple(arrays["expected"].tolist()), Head(**unnest("head", arrays)))


def _windows(speech: Speech) -> list[Speech]:
    length = len(speech.active) / FRAMES_PER_SECOND
    if length <= _MOST_WINDOWS * WINDOW_SECONDS:
        edges = np.linspace(0, length, 1 + max(1, int(np.ceil(length / WINDOW_SECONDS))))
        return [speech.cut(start, end) for start, end in pairwise(edges)]
    starts = np.linspace(0, length - WINDOW_SECONDS, _MOST_WINDOWS)
    return [speech.cut(start, start + WINDOW_SECONDS) for start in starts]
