"""LID-norm: the posterior of each language, given the test, scales the weight of that language's mixture.

    weight[k] = exp(bias[k]) * P(language of k | test) ** strength

The paper's formula has no biases and a strength of 1, which is where tuning starts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from samevoice.arrays import Array, Arrays, nest, unnest
from samevoice.audio import Speech
from samevoice.corpus.recording import Recording
from samevoice.language.identification import LanguageIdentifier
from samevoice.language.whisper.identifier import WhisperIdentifier
from samevoice.language.whisper.store import installed_graph
from samevoice.systems.base import Options, Settings
from samevoice.systems.flat import Speakers
from samevoice.systems.language_fusion import LanguageFusion, language_profile

Identifier = LanguageIdentifier | WhisperIdentifier
# Added to each of Whisper's posteriors, so that a mistake silences none of a speaker's mixtures.
_DOUBT = 0.01
_NOT_SPOKEN = 1e6  # a distance that no likelihood makes up for


@dataclass(frozen=True, eq=False, kw_only=True)
class LidNorm(LanguageFusion):
    name = "lid-norm"

    identifier: Identifier

    @classmethod
    def train(cls, background: Sequence[Recording], options: Options) -> Self:
        identifier = cls._trained_identifier(background, options)
        fields = vars(replace(LanguageFusion.train(background, options), strengths={"language": 1.0}))
        return cls(**fields, identifier=identifier)

    def represent(self, speech: Speech) -> Arrays:
        return super().represent(speech) | {"posteriors": self.identifier.posteriors(speech)}

    def language(self, test: Arrays) -> str | None:
        return self.identifier.decide(test["posteriors"])

    def state(self) -> tuple[Settings, Arrays]:
        settings, arrays = super().state()
        return settings, arrays | nest("identifier", self.identifier.arrays())

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> Self:
        identifier = cls._stored_identifier(unnest("identifier", arrays))
        return cls(**vars(LanguageFusion.from_state(settings, arrays)), identifier=identifier)

    @staticmethod
    def _trained_identifier(background: Sequence[Recording], options: Options) -> Identifier:
        return LanguageIdentifier.train(background, options.languages, options.seed)

    @staticmethod
    def _stored_identifier(arrays: Arrays) -> Identifier:
        return LanguageIdentifier.from_arrays(arrays)

    def _traits(self, language: str, recordings: Sequence[Arrays]) -> Arrays:
        posteriors: Array = np.array([one["posteriors"] for one in recordings])
        profile = language_profile(language, self.identifier.languages, posteriors)
        return super()._traits(language, recordings) | {"profile": profile}

    def _distances(self, test: Arrays, speakers: Speakers) -> Arrays:
        if "true_languages" not in test:
            return {"language": -np.log(speakers.traits["profile"] @ test["posteriors"])}
        shares = (speakers.traits["language"][:, None] == test["true_languages"]) @ test["true_shares"]
        return {"language": -np.log(shares, out=np.full(len(shares), -_NOT_SPOKEN), where=shares > 0)}


@dataclass(frozen=True, eq=False, kw_only=True)
class WhisperLidNorm(LidNorm):
    """LID-norm with whisper-tiny's posteriors, which need no background speech in the languages."""

    name = "lid-norm-whisper"

    @staticmethod
    def _trained_identifier(background: Sequence[Recording], options: Options) -> Identifier:
        installed_graph()  # a missing download shows before the training, and not after it
        return WhisperIdentifier(options.languages)

    @staticmethod
    def _stored_identifier(arrays: Arrays) -> Identifier:
        return WhisperIdentifier.from_arrays(arrays)

    def _distances(self, test: Arrays, speakers: Speakers) -> Arrays:
        return super()._distances(test | {"posteriors": test["posteriors"] + _DOUBT}, speakers)
