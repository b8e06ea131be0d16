"""I-vectors (Dehak et al., 2011), scored by PLDA.

One subspace holds all that varies between recordings, and a recording is its factors there. PLDA then learns
which directions belong to the speaker, and which to the words, the language and the channel.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Self

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array, Arrays, nest, unnest
from samevoice.audio import Speech
from samevoice.background.statistics import CachedBatch, augmented, speaker_batches
from samevoice.background.ubm import background_mixture, in_languages
from samevoice.corpus.recording import Recording
from samevoice.features.cepstra import extract
from samevoice.learning.factor_training import trained
from samevoice.learning.factors import BaumWelchStats, Subspace
from samevoice.learning.mixture import Mixture
from samevoice.learning.plda import Plda
from samevoice.progress import track
from samevoice.systems.base import FULL_WEIGHT_SECONDS, Enrolled, Options, Settings
from samevoice.systems.embedding import EmbeddingSystem

FEATURES = "mfcc-wide+deltas"
_COMPONENTS = 64
_RANK = 200
_RECORDINGS_PER_FACTOR = 4  # at the least
_ITERATIONS = 6


@dataclass(frozen=True, eq=False)
class Ivector(EmbeddingSystem[Array]):
    name = "ivector"

    features: str
    ubm: Mixture
    subspace: Subspace
    plda: Plda

    @classmethod
    def train(cls, background: Sequence[Recording], options: Options) -> Self:
        features = options.features or FEATURES
        recordings = augmented(in_languages(background, options.languages))
        ubm = background_mixture(recordings, features, options.components or _COMPONENTS, options.seed)
        batches = speaker_batches(recordings, ubm, features)
        rank = min(_RANK, ubm.means.size, 2 + len(recordings) // _RECORDINGS_PER_FACTOR)
        start = Subspace.random(rank, ubm.means.shape, options.seed)
        loadings = trained(start, attrgetter("stats"), batches, _ITERATIONS, "I-vector subspace").loadings
        # Rounded now as it will be stored, so that a saved model is this very one.
        subspace = Subspace(loadings.astype(np.float16).astype(np.float32))

        done = list(track(parallel.run(partial(_ivectors, subspace), batches), "I-vectors", len(batches)))
        speakers = [(number, speaker) for number, (_, local) in enumerate(done) for speaker in local.tolist()]
        return cls(
            features, ubm, subspace, Plda.fit(np.concatenate([vectors for vectors, _ in done]), speakers)
        )

    @property
    def dimensions(self) -> int:
        return len(self.plda.between)

    def represent(self, speech: Speech) -> Arrays:
        stats = BaumWelchStats.of(self.ubm, [extract(speech, self.features)])
        return self.packed(
            self.plda.project(self.subspace.factors(stats))[0], speech.seconds, speech.bandwidth
        )

    def voiceprint(self, recordings: Sequence[Enrolled]) -> Arrays:
        weights = np.array([one.arrays["seconds"] for one in recordings]).clip(0.01, FULL_WEIGHT_SECONDS)
        mean = np.average([one.arrays["embedding"] for one in recordings], axis=0, weights=weights)
        return {"mean": mean.astype(np.float32)}

    def stack(self, voiceprints: Sequence[Arrays]) -> Array:
        return self.plda.speakers(np.array([one["mean"] for one in voiceprints]))

    def score(self, tests: Sequence[Arrays], voiceprints: Array) -> Array:
        return self.plda.scores(np.array([one["embedding"] for one in tests]), voiceprints)

    def state(self) -> tuple[Settings, Arrays]:
        arrays = nest("ubm", self.ubm.arrays()) | nest("plda", self.plda.arrays())
        return {"features": self.features}, arrays | {"T": self.subspace.loadings.astype(np.float16)}

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> Self:
        ubm, plda = Mixture(**unnest("ubm", arrays)), Plda(**unnest("plda", arrays))
        return cls(settings["features"], ubm, Subspace(arrays["T"].astype(np.float32)), plda)


def _ivectors(subspace: Subspace, batch: CachedBatch) -> tuple[Array, Array]:
    """Those of the recordings that hold speech, with their speakers."""
    stats, speakers, _ = batch.load()
    spoken = stats.counts.any(axis=1)
    return subspace.factors(stats)[spoken], speakers[spoken]
