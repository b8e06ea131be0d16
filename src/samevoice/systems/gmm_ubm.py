"""A universal background model, with its means adapted to each speaker by MAP.

A speaker's recordings are pooled whatever their languages, which is Ma and Meng's bilingual enrolment.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Self

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array, Arrays
from samevoice.audio import Speech
from samevoice.background.ubm import background_mixture, in_languages
from samevoice.corpus.recording import Recording
from samevoice.features.cepstra import DEFAULT, extract
from samevoice.learning.mixture import Mixture
from samevoice.learning.shortlist import Shortlist, exponents, mean_log_ratios, shortlist
from samevoice.systems.base import Enrolled, Options, Settings, System

_COMPONENTS = 256


@dataclass(frozen=True, eq=False)
class GmmUbm(System[Array]):
    name = "gmm-ubm"

    features: str
    ubm: Mixture

    @classmethod
    def train(cls, background: Sequence[Recording], options: Options) -> Self:
        features, components = options.features or DEFAULT, options.components or _COMPONENTS
        chosen = in_languages(background, options.languages)
        return cls(features, background_mixture(chosen, features, components, options.seed))

    def represent(self, speech: Speech) -> Arrays:
        return shortlist(self.ubm, extract(speech, self.features))._asdict()

    def voiceprint(self, recordings: Sequence[Enrolled]) -> Arrays:
        statistics = (self.ubm.statistics(one.arrays["frames"]) for one in recordings)
        return {"means": self.ubm.adapted(reduce(operator.add, statistics)).means}

    def stack(self, voiceprints: Sequence[Arrays]) -> Array:
        return exponents(self.ubm, np.array([one["means"] for one in voiceprints]))

    def score(self, tests: Sequence[Arrays], voiceprints: Array) -> Array:
        ratios = partial(mean_log_ratios, speakers=voiceprints)
        return np.array(list(parallel.run(ratios, (Shortlist(**test) for test in tests))))

    def state(self) -> tuple[Settings, Arrays]:
        return {"features": self.features}, self.ubm.arrays()

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> Self:
        return cls(settings["features"], Mixture(**arrays))
