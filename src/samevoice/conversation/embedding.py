"""Embedding: the encoder's frame layers hear each second once, and a window around every cell is pooled."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.audio import Speech
from samevoice.conversation.segmentation import Segmentation
from samevoice.conversation.settings import Settings, settings_for
from samevoice.encoders.base import Encoding
from samevoice.encoders.pretrained import PRETRAINED, best_installed
from samevoice.files import PARAMETERS
from samevoice.learning.viterbi import Span, best_spans
from samevoice.models.model import Model, Representation
from samevoice.models.store import read_model
from samevoice.systems.neural import NeuralSystem

_LAGS = 7, 10  # in cells: windows this far apart share no sound, but mostly share a speaker
_USUAL_RELIABILITY, _PRIOR_CELLS = 0.3, 20


@dataclass(frozen=True, eq=False)
class Track:
    vectors: Array  # (cells, dimensions) whitened, and of unit length
    strengths: Array  # (cells,) the log of each embedding's length, which overlap and noise shorten
    reliability: float  # the cosine between two windows of one voice, in this passage
    chunks: dict[Span, Encoding]  # each pass of the encoder, without its track


@dataclass(frozen=True, eq=False)
class Embedder:
    """The model that tells the voices of a recording apart."""

    model: Model
    system: NeuralSystem
    settings: Settings

    @classmethod
    def of(cls, model: Model) -> Self:
        """The model itself if its encoder can pool windows, or else the best installed one that can."""
        if not (isinstance(model.system, NeuralSystem) and model.system.encoder.reference in PRETRAINED):
            name = best_installed()
            model = replace(read_model(PARAMETERS / name, name), expected_languages=model.expected_languages)
        assert isinstance(model.system, NeuralSystem)
        return cls(model, model.system, settings_for(model.system.encoder.reference))

    def track(self, cells: Segmentation) -> Track:
        worth = np.r_[cells.breaks - 1.2, 0]
        spans = best_spans(len(cells), *self.settings.chunk_cells, lambda _, end: worth[end])
        inputs = ((cells.cut(*span), self._windows(cells, span)) for span in spans)
        encodings = list(parallel.run(partial(_pooled, self.system), inputs))
        embeddings = np.concatenate([one.track for one in encodings if one.track is not None])
        vectors = self._whitened(embeddings)
        return Track(
            vectors,
            np.log(np.linalg.norm(embeddings, axis=1) + 1e-9),
            reliability_of(cells, vectors),
            {span: one._replace(track=None) for span, one in zip(spans, encodings, strict=True)},
        )

    def vectors(self, cells: Segmentation, span: Span) -> Array:
        """The rows of a track for one chunk."""
        embeddings = _pooled(self.system, (cells.cut(*span), self._windows(cells, span))).track
        assert embeddings is not None
        return self._whitened(embeddings)

    def whitened(self, recording: Representation) -> Array:
        vector: Array = self.system.whitened([recording.arrays])[0]
        return vector

    def _whitened(self, embeddings: Array) -> Array:
        return self.system.whitened([{"embedding": one} for one in embeddings])

    def _windows(self, cells: Segmentation, span: Span) -> Array:
        """(cells, cells) masks, each of the speech around a cell as far as the nearest pauses."""
        own = slice(*span)
        distances = np.abs(np.subtract.outer(*[np.arange(*span)] * 2))
        phrases = cells.phrases[own]
        near = (distances <= self.settings.window_cells // 2) & (phrases[:, None] == phrases)
        masks: Array = (near & (cells.spoken[own] > 0)) | (distances == 0)
        return masks


def _pooled(system: NeuralSystem, chunk: tuple[Speech, Array]) -> Encoding:
    return system.encoder.pool(chunk[0].samples, chunk[1])


def reliability_of(cells: Segmentation, vectors: Array) -> float:
    phrases, total, count = cells.phrases, _USUAL_RELIABILITY * _PRIOR_CELLS, float(_PRIOR_CELLS)
    for lag in _LAGS:
        weights = cells.clean[lag:] * cells.clean[:-lag] * (phrases[lag:] == phrases[:-lag])
        total += float(weights @ np.einsum("ij,ij->i", vectors[lag:], vectors[:-lag]))
        count += float(weights.sum())
    return float(np.clip(total / count, 0.05, 0.9))
