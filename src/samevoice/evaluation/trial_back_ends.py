"""The ways in which `score` compares an enrolment with a test: by a model, by cosine or by PLDA."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from samevoice.arrays import Array
from samevoice.learning.plda import EmbeddingPlda
from samevoice.learning.whitening import unit_length
from samevoice.models.model import Model, Representation, Voiceprint, VoiceprintBatch
from samevoice.systems.embedding import EmbeddingSystem

Groups = Sequence[Sequence[Representation]]  # the recordings of each enrolment


@dataclass(frozen=True, eq=False)
class VectorBackEnd:
    """A score is the product of a row for the enrolment and a row for the test. Without PLDA, a cosine."""

    plda: EmbeddingPlda | None = None

    def enrolled(self, groups: Groups) -> Array:
        means = unit_length(np.array([directions(group).mean(axis=0) for group in groups]))
        return self.plda.enrolled(means) if self.plda else means

    def tested(self, tests: Sequence[Representation]) -> Array:
        return self.plda.tested(directions(tests)) if self.plda else directions(tests)

    def scores(self, tested: Array, enrolled: Array) -> Array:
        """(tests, enrolments)."""
        scores: Array = tested @ enrolled.T
        return scores

    def pair_scorer(self, tests: Sequence[Representation], groups: Groups) -> Callable[[Array, Array], Array]:
        tested, enrolled = self.tested(tests), self.enrolled(groups)
        return lambda test, speaker: np.einsum("ij,ij->i", enrolled[speaker], tested[test])


@dataclass(frozen=True, eq=False)
class ModelBackEnd:
    """A model's own scores, before its calibration."""

    model: Model

    def enrolled(self, groups: Groups) -> VoiceprintBatch:
        return self.model.batch(voiceprints_of(self.model, groups))

    def tested(self, tests: Sequence[Representation]) -> Sequence[Representation]:
        return tests

    def scores(self, tested: Sequence[Representation], enrolled: VoiceprintBatch) -> Array:
        """(tests, enrolments)."""
        return self.model.raw_scores(tested, enrolled)


def voiceprints_of(model: Model, groups: Groups) -> list[Voiceprint]:
    return [model.voiceprint([(one, None) for one in group]) for group in groups]


def directions(recordings: Sequence[Representation]) -> Array:
    return unit_length(np.array([EmbeddingSystem.embedding(one.arrays) for one in recordings], np.float32))
