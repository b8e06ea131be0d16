"""Joint factor analysis: eigenvoices, a diagonal residual and eigenchannels, M = m + V·y + D·z + U·x.

Lu et al. (2009) add language factors, B·g. Only training needs language labels: a recording's language
factors are estimated from its sound.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from samevoice.arrays import Array, Arrays, nest, unnest
from samevoice.audio import Speech
from samevoice.background.statistics import augmented, speaker_batches
from samevoice.background.ubm import background_mixture, in_languages
from samevoice.corpus.recording import Recording
from samevoice.features.cepstra import extract
from samevoice.learning.factors import BaumWelchStats
from samevoice.learning.joint_factors import JointFactors, Ranks
from samevoice.learning.mixture import Mixture
from samevoice.systems.base import Enrolled, Options, Settings, System
from samevoice.systems.score_fusion import ScoreFusion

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
        # Stepwise EM fits the speech better, but its even components cost JFA two points of accuracy.
        components = options.components or _COMPONENTS
        ubm = background_mixture(recordings, features, components, options.seed, stepwise=False)
        # A few speakers show only a few directions.
        speakers = len({one.speaker or one for one in chosen})
        ranks = Ranks(*(min(rank, speakers) for rank in cls.ranks))
        batches = speaker_batches(recordings, ubm, features)
        return cls(features, ubm, JointFactors.train(batches, ubm.means.shape, ranks, options.seed))

    def represent(self, speech: Speech) -> Arrays:
        stats = BaumWelchStats.of(self.ubm, [extract(speech, self.features)])
        return {"counts": stats.counts[0], "sums": stats.sums[0]}

    def voiceprint(self, recordings: Sequence[Enrolled]) -> Arrays:
        return {"offsets": self.factors.speaker(_stats([one.arrays for one in recordings]))}

    def stack(self, voiceprints: Sequence[Arrays]) -> Array:
        return np.array([one["offsets"] for one in voiceprints])

    def score(self, tests: Sequence[Arrays], voiceprints: Array) -> Array:
        blocks = (_stats(tests[at : at + _TESTS_AT_ONCE]) for at in range(0, len(tests), _TESTS_AT_ONCE))
        return np.concatenate([self.factors.scores(block, voiceprints) for block in blocks])

    def state(self) -> tuple[Settings, Arrays]:
        return {"features": self.features}, nest("ubm", self.ubm.arrays()) | self.factors.arrays()

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> Self:
        return cls(settings["features"], Mixture(**unnest("ubm", arrays)), JointFactors.from_arrays(arrays))


class JfaLanguage(Jfa):
    """Language factors and eigenchannels in one model."""

    name = "jfa-language"
    ranks = Jfa.ranks._replace(languages=10)


class JfaLanguageOnly(Jfa):
    """Language factors with no eigenchannels."""

    name = "jfa-language-only"
    ranks = JfaLanguage.ranks._replace(channels=0)


class JfaFused(ScoreFusion):
    """Lu et al.'s score-level combination: α·llr(eigenchannels) + (1 − α)·llr(language factors)."""

    name = "jfa-fused"
    members = ("jfa", "jfa-language-only")


def _stats(recordings: Sequence[Arrays]) -> BaumWelchStats:
    return BaumWelchStats(
        np.array([one["counts"] for one in recordings]), np.array([one["sums"] for one in recordings])
    )
