"""The language of each part of a turn."""

import numpy as np

from samevoice.arrays import Array
from samevoice.conversation.embedding import Embedder, Track
from samevoice.conversation.segmentation import Segmentation
from samevoice.conversation.settings import CELL, CELLS_PER_SECOND
from samevoice.learning.viterbi import best_labels, spans_of
from samevoice.models.spoken_language import own_language, spoken_languages, uses_whisper

_OWN_SHARE = 0.7  # of a chunk, that a voice must hold for the chunk's language to be its own
_UNSURE_VOTE, _SWITCH_SECONDS = 0.3, 1.0


def frame_languages(main: Array, cells: Segmentation, track: Track, embedder: Embedder) -> Array:
    """(frames,) the language of the main speaker, or "" where there is no telling."""
    speakers, languages = main.argmax(axis=1), np.zeros(len(cells), "U12")
    if uses_whisper(embedder.model):
        return spoken_languages(embedder.model, [cells.cut(*turn) for turn in spans_of(speakers)])
    if embedder.model.identifier:
        votes = _votes(speakers, cells, track, embedder)
        for first, last in spans_of(speakers):
            codes = np.unique(["", *votes[first:last]])
            scores = (votes[first:last, None] == codes).astype(float)
            scores[:, 0] = _UNSURE_VOTE
            costs = np.full(last - first, _SWITCH_SECONDS * CELLS_PER_SECOND)
            languages[first:last] = codes[best_labels(scores, costs)]
    return languages.repeat(CELL)


def _votes(speakers: Array, cells: Segmentation, track: Track, embedder: Embedder) -> Array:
    """(cells,) what the model's own identifier makes of the encoder's pass over each chunk."""
    votes = np.zeros(len(cells), "U12")
    for span, encoding in track.chunks.items():
        speech, own = cells.cut(*span), speakers[slice(*span)]
        arrays = embedder.system.packed(
            encoding.embedding, speech.seconds, speech.bandwidth, encoding.summary
        )
        language = own_language(embedder.model, embedder.model.completed(arrays, speech))
        votes[slice(*span)][np.bincount(own)[own] >= _OWN_SHARE * len(own)] = language or ""
    return votes
