"""Three i-vector systems, fused.

The first uses the whole band, and is trained against other microphones and rooms. The others use only what
a telephone carries, and are trained against telephones; the last of them also masks the noise.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.background.features import prepare
from samevoice.background.statistics import WIDE_CHANNELS, augmented
from samevoice.background.ubm import in_languages
from samevoice.corpus.recording import Recording
from samevoice.systems.base import Enrolled, Options
from samevoice.systems.ivector import FEATURES, Ivector
from samevoice.systems.score_fusion import EmbeddingFusion, FusionStack, narrowness_of

_NARROW_FEATURES = ("mfcc-narrow+deltas", "mfcc-masked+deltas")
_FIRST_SHARES = ((0.6, 0.3, 0.1), (0, 0.45, 0.55))
_KNEE = 1  # standard deviations above the mean impostor
_SLOPE_BELOW_KNEE = 0.3


class IvectorFused(EmbeddingFusion):
    name = "ivector-fused"

    @classmethod
    def train(cls, background: Sequence[Recording], options: Options) -> Self:
        """`options.features` are those of the wide-band part."""
        background = in_languages(background, options.languages)
        wide, telephone = augmented(background, WIDE_CHANNELS), augmented(background, ["telephone"])
        prepare(background, [options.features or FEATURES, *_NARROW_FEATURES])
        prepare(telephone, _NARROW_FEATURES)
        parts = [Ivector.train(wide, options)]
        parts += [Ivector.train(telephone, replace(options, features=one)) for one in _NARROW_FEATURES]
        return cls(parts, np.array(_FIRST_SHARES))

    def score(self, tests: Sequence[Arrays], voiceprints: FusionStack) -> Array:
        """Impostors have a long low tail, along which the evidence grows only slowly.

        Flattening it keeps the order of the scores, and lets a linear calibration fit both ends.
        """
        scores = super().score(tests, voiceprints)
        bent: Array = np.logaddexp(0, scores - _KNEE) + _SLOPE_BELOW_KNEE * scores
        return bent

    def _voiceprint(self, index: int, recordings: Sequence[Enrolled]) -> Arrays:
        return super()._voiceprint(index, recordings if index else _widest(recordings))

    def _bandwidth(self, recordings: Sequence[Enrolled]) -> float:
        return super()._bandwidth(_widest(recordings))


def _widest(recordings: Sequence[Enrolled]) -> Sequence[Enrolled]:
    """Enrolling a telephone call must not spoil the wide-band part of a voiceprint."""
    narrow = narrowness_of([one.arrays for one in recordings])
    return [one for one, wide in zip(recordings, narrow < 0.5, strict=True) if wide] or recordings
