"""The paper's language-dependent models: a speaker scores as the best of their mixtures does."""

from collections.abc import Sequence

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.systems.base import Enrolled
from samevoice.systems.flat import FlatSystem, Speakers


class Gmm(FlatSystem):
    name = "gmm"

    def _score(self, speakers: Speakers, test: Arrays) -> Array:
        ratios = self._ratios(test, speakers).sum(axis=0) / len(test["frames"])
        best: Array = np.maximum.reduceat(ratios, speakers.firsts)
        return best


class Multistyle(Gmm):
    """The paper's baseline B1: one mixture for each speaker, trained on all their languages together."""

    name = "multistyle"

    def voiceprint(self, recordings: Sequence[Enrolled]) -> Arrays:
        return super().voiceprint([Enrolled(one.arrays, None) for one in recordings])
