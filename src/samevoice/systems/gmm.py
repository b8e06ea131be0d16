"""The paper's language-dependent models: a speaker scores as the best of their mixtures does."""

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.systems.flat import FlatSystem, Speakers


class Gmm(FlatSystem):
    name = "gmm"

    def _score(self, speakers: Speakers, test: Arrays) -> Array:
        ratios = self._ratios(test, speakers).sum(axis=0) / len(test["frames"])
        best: Array = np.maximum.reduceat(ratios, speakers.firsts)
        return best
