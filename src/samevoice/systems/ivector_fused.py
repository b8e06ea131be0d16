"""Three i-vector systems, fused: the system of the `builtin` model.

The first hears the whole band, and is trained against other microphones and rooms. The others hear only what
a telephone carries, and are trained against telephones; the last of them also masks the noise.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.audio import Speech
from samevoice.corpus.recording import Recording
from samevoice.features.cached import prepare
from samevoice.learning.background import in_languages
from samevoice.learning.factor_training import WIDE_CHANNELS, augmented
from samevoice.systems.base import Enrolled, Options
from samevoice.systems.fused import Fused, Stacks, narrowness
from samevoice.systems.ivector import FEATURES, Ivector

_NARROW_FEATURES = ("mfcc-narrow+deltas", "mfcc-masked+deltas")
_FIRST_SHARES = ((0.6, 0.3, 0.1), (0, 0.45, 0.55))
_KNEE = 1  # standard deviations above the mean impostor
_SLOPE_BELOW_KNEE = 0.3


class IvectorFused(Fused):
    """A recording is one embedding: the three i-vectors, end to end."""

    name = "ivector-fused"
    parts: Sequence[Ivector]

    @classmethod
    def train(cls, background: Sequence[Recording], options: Options) -> Self:
        """`options.features` are those of the wide-band part."""
        background = in_languages(background, options.languages)
        wide, on_a_line = augmented(background, WIDE_CHANNELS), augmented(background, ["telephone"])
        prepare(background, [options.features or FEATURES, *_NARROW_FEATURES])
        prepare(on_a_line, _NARROW_FEATURES)
        parts = [Ivector.train(wide, options)]
        parts += [Ivector.train(on_a_line, replace(options, features=one)) for one in _NARROW_FEATURES]
        return cls(parts, np.array(_FIRST_SHARES))

    def represent(self, speech: Speech) -> Arrays:
        embedding = np.concatenate([part.represent(speech)["embedding"] for part in self.parts])
        return {
            "embedding": embedding,
            "seconds": np.array(speech.seconds),
            "bandwidth": np.array(speech.bandwidth),
        }

    def represent_enrolment(self, speech: Speech) -> Arrays:
        return self.represent(speech)

    def score(self, tests: Sequence[Arrays], voiceprints: Stacks) -> Array:
        """Impostors have a long low tail, along which the evidence grows only slowly.

        Flattening it keeps the order of the scores, and lets a linear calibration fit both ends.
        """
        scores = super().score(tests, voiceprints)
        bent: Array = np.logaddexp(0, scores - _KNEE) + _SLOPE_BELOW_KNEE * scores
        return bent

    @cached_property
    def _edges(self) -> Array:
        return np.cumsum([0] + [len(part.plda.between) for part in self.parts])

    def _heard(self, index: int, recordings: Sequence[Arrays]) -> list[Arrays]:
        own = slice(*self._edges[index : index + 2])
        return [one | {"embedding": one["embedding"][own]} for one in recordings]

    def _voiceprint(self, index: int, recordings: Sequence[Enrolled]) -> Arrays:
        return super()._voiceprint(index, recordings if index else _widest(recordings))

    def _bandwidth(self, recordings: Sequence[Enrolled]) -> float:
        return super()._bandwidth(_widest(recordings))


def _widest(recordings: Sequence[Enrolled]) -> Sequence[Enrolled]:
    """Enrolling a telephone call must not spoil the wide-band part of a voiceprint."""
    narrow = narrowness([one.arrays for one in recordings])
    return [one for one, wide in zip(recordings, narrow < 0.5, strict=True) if wide] or recordings
