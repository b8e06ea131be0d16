"""PR-norm: each phone-sized segment of the test has its own weight for each of a speaker's mixtures.

    weight[i, k] = exp(bias[k] - sum over the four distances of strength * distance[i, k])

`language.phones` defines the acoustic, linguistic and pause distances, to the language of mixture k. The
fourth is from the paper's future work: unseen = 10 / (10 + n), for n frames of the segment's phone in the
enrolment behind k, averaged over the recognisers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from samevoice.arrays import Arrays, nest, unnest
from samevoice.audio import Speech
from samevoice.corpus.recording import Recording
from samevoice.features.cepstra import extract
from samevoice.language.phones import STRENGTHS, PhoneAnalyser
from samevoice.language.segments import PhoneSegment
from samevoice.systems.base import Options, Settings
from samevoice.systems.language_fusion import LanguageFusion, language_profile

_HALF_SEEN_FRAMES = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class PrNorm(LanguageFusion):
    name = "pr-norm"

    analyser: PhoneAnalyser

    @classmethod
    def train(cls, background: Sequence[Recording], options: Options) -> Self:
        from samevoice.language.phone_training import recognisers_for

        analyser = PhoneAnalyser(recognisers_for(background, options.languages))
        # A shipped recogniser needs no speech in its language.
        present = tuple(sorted({str(one.language) for one in background}.intersection(options.languages)))
        fusion = LanguageFusion.train(background, replace(options, languages=present))
        return cls(**vars(replace(fusion, strengths=STRENGTHS)), analyser=analyser)

    def represent(self, speech: Speech) -> Arrays:
        found = self.analyser.analyse(speech)
        frames = extract(speech, self.features, pauses=True)
        spans = np.concatenate(
            [frames[start:end] for start, end in zip(found.starts, found.ends, strict=True)]
        )
        return self._spanned(spans, found.ends - found.starts) | {
            name: getattr(found, name) for name in ("spoken", "phones", "acoustic", "linguistic", "pause")
        }

    def explain(self, speech: Speech) -> list[PhoneSegment]:
        """The paper's Figure 2: the phones of a recording, each with its weight for each language."""
        return self.analyser.segments(speech, self.strengths)

    def state(self) -> tuple[Settings, Arrays]:
        settings, arrays = super().state()
        return settings, arrays | nest("phones", self.analyser.arrays())

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> Self:
        analyser = PhoneAnalyser.from_arrays(unnest("phones", arrays))
        return cls(**vars(LanguageFusion.from_state(settings, arrays)), analyser=analyser)

    def _traits(self, language: str, recordings: Sequence[Arrays]) -> Arrays:
        spoken, phones, lengths = (
            np.concatenate([one[name] for one in recordings]) for name in ("spoken", "phones", "lengths")
        )
        languages = self.analyser.languages
        models = 1 + max(recogniser.pause for recogniser in self.analyser.recognisers.values())
        return super()._traits(language, recordings) | {
            "profile": language_profile(language, languages, np.eye(len(languages))[spoken]),
            "seen": np.array([[np.bincount(labels, lengths, models) for labels in phones.T]], np.float32),
        }

    def _distances(self, test: Arrays, traits: Arrays) -> Arrays:
        seen = traits["seen"][:, np.arange(len(self.analyser.languages)), test["phones"]]
        return {
            "acoustic": test["acoustic"] @ traits["profile"].T,
            "linguistic": test["linguistic"] @ traits["profile"].T,
            "pause": test["pause"][:, None],
            "unseen": (_HALF_SEEN_FRAMES / (_HALF_SEEN_FRAMES + seen)).mean(axis=2).T,
        }
