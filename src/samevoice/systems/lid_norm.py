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
from samevoice.systems.base import Options, Settings
from samevoice.systems.language_fusion import LanguageFusion, language_profile


@dataclass(frozen=True, eq=False, kw_only=True)
class LidNorm(LanguageFusion):
    name = "lid-norm"

    identifier: LanguageIdentifier

    @classmethod
    def train(cls, background: Sequence[Recording], options: Options) -> Self:
        fields = vars(replace(LanguageFusion.train(background, options), strengths={"language": 1.0}))
        return cls(**fields, identifier=LanguageIdentifier.train(background, options.languages, options.seed))

    def represent(self, speech: Speech) -> Arrays:
        return super().represent(speech) | {"posteriors": self.identifier.posteriors(speech)}

    def language(self, test: Arrays) -> str | None:
        return self.identifier.decide(test["posteriors"])

    def state(self) -> tuple[Settings, Arrays]:
        settings, arrays = super().state()
        return settings, arrays | nest("identifier", self.identifier.arrays())

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> Self:
        identifier = LanguageIdentifier.from_arrays(unnest("identifier", arrays))
        return cls(**vars(LanguageFusion.from_state(settings, arrays)), identifier=identifier)

    def _traits(self, language: str, recordings: Sequence[Arrays]) -> Arrays:
        posteriors: Array = np.array([one["posteriors"] for one in recordings])
        profile = language_profile(language, self.identifier.languages, posteriors)
        return super()._traits(language, recordings) | {"profile": profile}

    def _distances(self, test: Arrays, traits: Arrays) -> Arrays:
        return {"language": -np.log(traits["profile"] @ test["posteriors"])}
