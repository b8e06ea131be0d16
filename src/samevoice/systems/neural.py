"""A neural encoder, scored by the cosine of whitened embeddings.

The whitening plays the part of the survey's language and channel factors: it scales down the directions in
which one speaker's embeddings move. A voiceprint is the mean of a speaker's recordings in all languages.
Enrolments are also embedded as a telephone would carry them, for scoring tests that came through one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.audio import RATE, Speech
from samevoice.audio.bandwidth import is_narrow
from samevoice.audio.channels import telephone_band
from samevoice.bulk import Failure, each
from samevoice.cache import digest, source_digest
from samevoice.corpus.recording import Recording
from samevoice.encoders.base import Encoder
from samevoice.encoders.plugin import ExternalEncoder
from samevoice.encoders.pretrained import BEST, open_encoder
from samevoice.errors import ModelError
from samevoice.learning.whitening import Whitening, unit_length
from samevoice.systems.base import FULL_WEIGHT_SECONDS, Enrolled, Options, Settings
from samevoice.systems.embedding import EmbeddingSystem

_TELEPHONE_COPY_SECONDS = 20  # more would add nothing but time


@dataclass(frozen=True, eq=False)
class NeuralSystem(EmbeddingSystem[Array]):
    name = "embedding"
    trained_encoder: ClassVar[str] = BEST  # the one that `train` fits a whitening to

    encoder: Encoder
    whitening: Whitening | None = None

    @classmethod
    def plain(cls, reference: str) -> Self:
        """Bare cosine scoring."""
        return cls(open_encoder(reference))

    @classmethod
    def train(cls, background: Sequence[Recording], options: Options) -> Self:
        plain = cls.plain(cls.trained_encoder)
        done = zip(each(partial(_embed, plain), background, "Embedding"), background, strict=True)
        usable = [(vector, one.speaker) for vector, one in done if not isinstance(vector, Failure)]
        if not usable:
            raise ModelError("no recording in the list holds speech")
        vectors, speakers = zip(*usable, strict=True)
        return replace(plain, whitening=Whitening.fit(np.stack(vectors), speakers))

    @classmethod
    def training_digest(cls) -> str:
        plain = cls.plain(cls.trained_encoder)
        return digest(plain.identity, *map(source_digest, plain.modules()))

    @cached_property
    def dimensions(self) -> int:
        if self.whitening:
            return len(self.whitening.mean)
        return len(self.encoder.encode(np.random.default_rng(0).normal(0, 0.1, RATE)).embedding)

    @property
    def identity(self) -> str:
        return self.encoder.identity

    def adapted(self, recordings: Sequence[Arrays], speakers: Sequence[str]) -> Self:
        vectors = np.array([self.embedding(one) for one in recordings])
        start = self.whitening or Whitening.identity(vectors.shape[1])
        return replace(self, whitening=start.adapted(vectors, speakers))

    def modules(self) -> list[str]:
        external = [self.encoder.plugin_class] if isinstance(self.encoder, ExternalEncoder) else []
        return [*super().modules(), *(one.__module__ for one in [type(self.encoder), *external])]

    def running_on(self, device: str | None, precision: str | None) -> Self:
        moved = self.encoder.running_on(device, precision)
        return self if moved is self.encoder else replace(self, encoder=moved)

    def represent(self, speech: Speech) -> Arrays:
        return self._represented(speech, enrolling=False, track=False)[0]

    def represent_enrolment(self, speech: Speech) -> Arrays:
        return self._represented(speech, enrolling=True, track=False)[0]

    def represent_tracked(self, speech: Speech, enrolling: bool) -> tuple[Arrays, Array | None]:
        return self._represented(speech, enrolling, track=True)

    def _represented(self, speech: Speech, enrolling: bool, track: bool) -> tuple[Arrays, Array | None]:
        encoding = self.encoder.encode(speech.samples, track=track)
        arrays = self.packed(encoding.embedding, speech.seconds, speech.bandwidth, encoding.summary)
        if enrolling and self.whitening and not is_narrow(speech.bandwidth):
            telephone = telephone_band(speech.cut(0, _TELEPHONE_COPY_SECONDS))
            arrays["telephone"] = self.encoder.encode(telephone.samples).embedding
        return arrays, encoding.track

    def voiceprint(self, recordings: Sequence[Enrolled]) -> Arrays:
        arrays = [one.arrays for one in recordings]
        weights = np.array([one["seconds"] for one in arrays], np.float32).clip(max=FULL_WEIGHT_SECONDS)
        wide = unit_length(weights @ self.whitened(arrays))
        telephone = [{"embedding": one.get("telephone", one["embedding"])} for one in arrays]
        narrow = unit_length(weights @ self.whitened(telephone))
        return {"vectors": np.stack([wide, unit_length(wide + narrow)])}

    def stack(self, voiceprints: Sequence[Arrays]) -> Array:
        """(2, speakers, dimensions): for wide-band tests, and for narrow ones."""
        return np.stack([one["vectors"] for one in voiceprints], axis=1)

    def score(self, tests: Sequence[Arrays], voiceprints: Array) -> Array:
        vectors, bands = self.whitened(tests), self.bands(tests)
        scores: Array = vectors @ voiceprints[bands[0]].T
        if (others := bands != bands[0]).any():
            scores[others] = vectors[others] @ voiceprints[1 - bands[0]].T
        return scores

    def pair_scorer(self, tests: Sequence[Arrays], voiceprints: Array) -> Callable[[Array, Array], Array]:
        vectors, bands = self.whitened(tests), self.bands(tests)
        return lambda test, speaker: np.einsum("ij,ij->i", voiceprints[bands[test], speaker], vectors[test])

    def bands(self, tests: Sequence[Arrays]) -> Array:
        """Which of a voiceprint's two vectors each test is scored against."""
        return np.array([is_narrow(test["bandwidth"]) for test in tests], int)

    def state(self) -> tuple[Settings, Arrays]:
        settings = {"encoder": self.encoder.reference, "identity": self.encoder.identity}
        return settings, self.whitening.arrays() if self.whitening else {}

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> Self:
        encoder = open_encoder(settings["encoder"])
        if encoder.identity != settings["identity"]:
            raise ModelError(f"{settings['encoder']}: not the encoder that this model was fitted to")
        return cls(encoder, Whitening(**arrays) if arrays else None)

    def whitened(self, recordings: Sequence[Arrays]) -> Array:
        vectors = np.array([one["embedding"] for one in recordings], np.float32)
        return self.whitening.apply(vectors) if self.whitening else unit_length(vectors)


def system_around(reference: str) -> type[NeuralSystem]:
    """The system that users call by the name of an encoder."""
    # These stay bound to `NeuralSystem`, so what they make pickles.
    makers = {"plain": NeuralSystem.plain, "from_state": NeuralSystem.from_state}
    return type("Chosen", (NeuralSystem,), {"trained_encoder": reference, "__module__": __name__, **makers})


def _embed(system: NeuralSystem, recording: Recording) -> Array:
    return system.encoder.encode(recording.speech().samples).embedding
