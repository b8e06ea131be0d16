"""The paper's baseline B1: one mixture for each speaker, trained on all their languages together."""

from collections.abc import Sequence

from samevoice.arrays import Arrays
from samevoice.systems.base import Enrolled
from samevoice.systems.gmm import Gmm


class Multistyle(Gmm):
    name = "multistyle"

    def voiceprint(self, recordings: Sequence[Enrolled]) -> Arrays:
        return super().voiceprint([Enrolled(one.arrays, None) for one in recordings])
