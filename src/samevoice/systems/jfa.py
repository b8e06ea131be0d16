"""Joint factor analysis with eigenvoices, a diagonal residual and eigenchannels: M = m + V·y + D·z + U·x."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from samevoice.arrays import Array, Arrays, nest, unnest
from samevoice.audio import Speech
from samevoice.corpus.recording import Recording
from samevoice.features.cepstra import extract
from samevoice.learning.background import background_mixture, in_languages
from samevoice.learning.factor_training import augmented, speaker_batches
from samevoice.learning.factors import Items
from samevoice.learning.joint_factors import JointFactors, Ranks
from samevoice.learning.mixture import Mixture
from samevoice.systems.base import Enrolled, Options, Settings, System

_FEATURES = "mfcc+deltas"
_COMPONENTS = 256
_TESTS_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Jfa(System[Array]):
    name = "jfa"
    ranks: ClassVar[Ranks] = Ranks(voices=100, channels=50, languages=0)

    features: str
    ubm: Mixture
    factors: JointFactors

    @classmethod
    def train(cls, background: Sequence[Recording], options: Options) -> Self:
        features = options.features or _FEATURES
        chosen = in_languages(background, options.languages)
        recordings = augmented(chosen)
        ubm = background_mixture(recordings, features, options.components or _COMPONENTS, options.seed)
        # A few speakers show only a few directions.
        speakers = len({one.speaker or one for one in chosen})
        ranks = Ranks(*(min(rank, speakers) for rank in cls.ranks))
        batches = speaker_batches(recordings, ubm, features)
        return cls(features, ubm, JointFactors.train(batches, ubm.means.shape, ranks, options.seed))

    def represent(self, speech: Speech) -> Arrays:
        items = Items.of(self.ubm, [extract(speech, self.features)])
        return {"counts": items.counts[0], "sums": items.sums[0]}

    def voiceprint(self, recordings: Sequence[Enrolled]) -> Arrays:
        return {"offsets": self.factors.speaker(_items([one.arrays for one in recordings]))}

    def stack(self, voiceprints: Sequence[Arrays]) -> Array:
        return np.array([one["offsets"] for one in voiceprints])

    def score(self, tests: Sequence[Arrays], voiceprints: Array) -> Array:
        blocks = (_items(tests[at : at + _TESTS_AT_ONCE]) for at in range(0, len(tests), _TESTS_AT_ONCE))
        return np.concatenate([self.factors.scores(block, voiceprints) for block in blocks])

    def state(self) -> tuple[Settings, Arrays]:
        return {"features": self.features}, nest("ubm", self.ubm.arrays()) | self.factors.arrays()

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> Self:
        return cls(settings["features"], Mixture(**unnest("ubm", arrays)), JointFactors.from_arrays(arrays))


def _items(recordings: Sequence[Arrays]) -> Items:
    return Items(
        np.array([one["counts"] for one in recordings]), np.array([one["sums"] for one in recordings])
    )
