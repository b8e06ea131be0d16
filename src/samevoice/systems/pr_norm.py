"""PR-norm: each phone-sized segment of the test has its own weight for each of a speaker's mixtures.

    weight[i, k] = exp(bias[k] - sum over the four distances of strength * distance[i, k])

`language.phones` defines the acoustic, linguistic and pause distances, to the language of mixture k. Only the
recognisers of the speaker's languages name the phones. The fourth distance is from the paper's future work:
unseen = 10 / (10 + n), for n frames of the segment's phone in the enrolment behind k.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from samevoice.arrays import Array, Arrays, nest, unnest
from samevoice.audio import Speech
from samevoice.corpus.recording import Recording
from samevoice.errors import ModelError
from samevoice.language.phones import STRENGTHS, Analysis, PhoneAnalyser
from samevoice.language.segments import PhoneSegment
from samevoice.systems.base import Options, Settings
from samevoice.systems.flat import Speakers
from samevoice.systems.language_fusion import LanguageFusion, language_profile

_HALF_SEEN_FRAMES = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class PrNorm(LanguageFusion):
    name = "pr-norm"
    weighs_segments = True

    analyser: PhoneAnalyser
    # False in a stored model that does not state it. There every recogniser competes, whatever the speaker's
    # languages, and the acoustic distance holds for shared phones too.
    enrolled_recognisers: bool = True

    @classmethod
    def train(cls, background: Sequence[Recording], options: Options) -> Self:
        from samevoice.language.phone_training import recognisers_for

        if unknown := set(options.distances) - STRENGTHS.keys():
            raise ModelError(f"no distance called {min(unknown)!r}; choose from {', '.join(STRENGTHS)}")
        strengths = {kind: STRENGTHS[kind] for kind in STRENGTHS if kind in (options.distances or STRENGTHS)}
        # A shipped recogniser needs no speech in its language.
        present = tuple(sorted({str(one.language) for one in background}.intersection(options.languages)))
        fusion = replace(
            LanguageFusion.train(background, replace(options, languages=present)), strengths=strengths
        )
        return cls(**vars(fusion), analyser=PhoneAnalyser(recognisers_for(background, options.languages)))

    def limited_to(self, languages: Collection[str]) -> Self:
        """Without the recognisers of other languages, unless that would leave none."""
        return replace(self, analyser=self.analyser.limited_to(languages))

    def represent(self, speech: Speech) -> Arrays:
        found = self.analyser.analyse(speech)
        arrays = self._segmented(speech, found.starts, found.ends) | found._asdict()
        if self.enrolled_recognisers:
            return arrays
        named = np.arange(len(found.spoken)), found.spoken
        return arrays | {"linguistic": found.linguistic[named], "pause": found.pause[named]}

    def explain(self, speech: Speech, language: str | None = None) -> list[PhoneSegment]:
        """The paper's Figure 2: the phones of a recording, each with its weight for each language."""
        return self.analyser.segments(speech, self.strengths, language)

    def state(self) -> tuple[Settings, Arrays]:
        settings, arrays = super().state()
        stated = {"enrolled_recognisers": True} if self.enrolled_recognisers else {}
        return settings | stated, arrays | nest("phones", self.analyser.arrays())

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> Self:
        return cls(
            **vars(LanguageFusion.from_state(settings, arrays)),
            analyser=PhoneAnalyser.from_arrays(unnest("phones", arrays)),
            enrolled_recognisers="enrolled_recognisers" in settings,
        )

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

    def _distances(self, test: Arrays, speakers: Speakers) -> Arrays:
        profiles = speakers.traits["profile"]  # (mixtures, recognisers)
        seen = speakers.traits["seen"][:, np.arange(profiles.shape[1]), test["phones"]]
        unseen = _HALF_SEEN_FRAMES / (_HALF_SEEN_FRAMES + seen)  # (mixtures, segments, recognisers)
        if not self.enrolled_recognisers:
            return {
                "acoustic": test["acoustic"] @ profiles.T,
                "linguistic": test["linguistic"] @ profiles.T,
                "pause": test["pause"][:, None],
                "unseen": unseen.mean(axis=2).T,
            }

        found = Analysis(*(test[name] for name in Analysis._fields))
        enrolled = np.logical_or.reduceat(profiles > 0, speakers.firsts)
        choices, choice_of = np.unique(enrolled, axis=0, return_inverse=True)
        choice_of = choice_of.repeat(np.diff(speakers.firsts, append=len(profiles)))
        distances = {"unseen": np.einsum("mir,mr->im", unseen, profiles)}
        for number, choice in enumerate(choices):
            own = choice_of == number
            for kind, by_language in found.distances(self._naming(test, found, choice)).items():
                filled = distances.setdefault(kind, np.empty_like(distances["unseen"]))
                filled[:, own] = by_language @ profiles[own].T
        return distances

    def _naming(self, test: Arrays, found: Analysis, enrolled: Array) -> Array:
        """(segments,) the recogniser that names each: that of its true language, if the test has labels."""
        heard = found.naming(enrolled)
        if "true_languages" not in test:
            return heard
        known = self.analyser.languages
        truth = np.array([known.index(one) if one in known else -1 for one in test["true_languages"]])
        middles = (test["lengths"].cumsum() - test["lengths"] / 2) / test["lengths"].sum()
        told = truth[np.searchsorted(test["true_shares"].cumsum(), middles)]
        return np.where(told < 0, heard, told)
