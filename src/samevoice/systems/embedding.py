"""A neural encoder, scored by the cosine of whitened embeddings.

The whitening plays the part of the survey's language and channel factors: it scales down the directions in
which one speaker's embeddings move. A voiceprint is the mean of a speaker's recordings in all languages.
Enrolments are also embedded as a telephone would carry them, for scoring tests that came through one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array, Arrays
from samevoice.audio import Speech
from samevoice.audio.channels import telephone_band
from samevoice.audio.speech import NARROW_HERTZ
from samevoice.corpus.recording import Recording
from samevoice.encoders import Encoder, open_encoder
from samevoice.errors import AudioError, ModelError
from samevoice.learning.whitening import Whitening, unit_length
from samevoice.progress import track
from samevoice.systems.base import FULL_WEIGHT_SECONDS, Enrolled, Options, Settings, System

_TELEPHONE_COPY_SECONDS = 20  # more would add nothing but time


@dataclass(frozen=True, eq=False)
class Embedding(System[Array]):
    name = "embedding"

    encoder: Encoder
    whitening: Whitening | None = None

    @classmethod
    def plain(cls, reference: str) -> Self:
        """Bare cosine scoring."""
        return cls(open_encoder(reference))

    @classmethod
    def train(cls, background: Sequence[Recording], options: Options) -> Self:
        plain = cls.plain("campplus")
        done = track(parallel.run(partial(_embed, plain), background), "Embedding", len(background))
        usable = [
            (vector, one.speaker) for vector, one in zip(done, background, strict=True) if vector is not None
        ]
        if not usable:
            raise ModelError("no recording in the list holds speech")
        vectors, speakers = zip(*usable, strict=True)
        return replace(plain, whitening=Whitening.fit(np.stack(vectors), speakers))

    def running_on(self, device: str | None, precision: str | None) -> Self:
        return replace(self, encoder=self.encoder.running_on(device, precision))

    def represent(self, speech: Speech) -> Arrays:
        embedding, summary = self.encoder.encode(speech.samples)
        quality = {"seconds": np.array(speech.seconds), "bandwidth": np.array(speech.bandwidth)}
        return {"embedding": embedding} | quality | ({"summary": summary} if len(summary) else {})

    def represent_enrolment(self, speech: Speech) -> Arrays:
        arrays = self.represent(speech)
        if self.whitening is None or _is_narrow(arrays):
            return arrays
        on_a_line = telephone_band(speech.cut(0, _TELEPHONE_COPY_SECONDS))
        return arrays | {"telephone": self.encoder.encode(on_a_line.samples).embedding}

    def voiceprint(self, recordings: Sequence[Enrolled]) -> Arrays:
        heard = [one.arrays for one in recordings]
        weights = np.array([one["seconds"] for one in heard], np.float32).clip(max=FULL_WEIGHT_SECONDS)
        wide = unit_length(weights @ self.whitened(heard))
        on_a_line = [{"embedding": one.get("telephone", one["embedding"])} for one in heard]
        narrow = unit_length(weights @ self.whitened(on_a_line))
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

    def bands(self, tests: Sequence[Arrays]) -> Array:
        """Which of a voiceprint's two vectors each test is scored against."""
        return np.array([_is_narrow(test) for test in tests], int)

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


def _is_narrow(recording: Arrays) -> bool:
    return bool(recording["bandwidth"] < NARROW_HERTZ)


def _embed(system: Embedding, recording: Recording) -> Array | None:
    try:
        return system.represent(recording.speech())["embedding"]
    except AudioError:
        return None
