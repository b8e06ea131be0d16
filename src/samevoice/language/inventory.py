"""The phones of a language, and how they map onto those of another.

The linguistic distance between two phones is the number of articulatory features in which they differ
(Mortensen et al., 2016), averaged over the start and the end of the phone so that diphthongs count.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from samevoice.arrays import Array
from samevoice.language.transcription import articulation, sounds

_MIN_COUNT = 5
_MIN_SHARE = 0.001


@dataclass(frozen=True, eq=False)
class Inventory:
    phones: tuple[str, ...]  # IPA
    features: Array  # (phones, features) int8, kept so that only training needs PanPhon

    @classmethod
    def of(cls, phones: Sequence[str]) -> Self:
        return cls(tuple(phones), np.stack([articulation(phone) for phone in phones]))

    def distances(self, other: "Inventory") -> Array:
        """(phones, other's phones)."""
        differing: Array = (self.features[:, None] != other.features).sum(axis=2) / 2
        return differing

    def mapping(self, other: "Inventory") -> Array:
        """For each phone, the index of the nearest in `other`. The same symbol wins a tie."""
        renamed = np.array(self.phones)[:, None] != np.array(other.phones)
        nearest: Array = (self.distances(other) + 0.1 * renamed).argmin(axis=1)
        return nearest

    def spell(self, phone: str) -> list[int]:
        """The index of a phone; for one that is not here, those of the nearest to each of its sounds."""
        if phone in self.phones:
            return [self.phones.index(phone)]
        nearest: list[int] = Inventory.of(sounds(phone)).mapping(self).tolist()
        return nearest


def common_phones(counts: Counter[str]) -> list[str]:
    """The phones that occur often enough to have a model of their own."""
    least = max(_MIN_COUNT, _MIN_SHARE * counts.total())
    return sorted(phone for phone, count in counts.items() if count >= least)
