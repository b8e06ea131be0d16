"""Follows the language through one person's turn, in which it may change."""

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.audio import Speech
from samevoice.audio.speech import FRAME, FRAMES_PER_SECOND
from samevoice.language.whisper.identifier import LEAST_SECONDS, WhisperIdentifier
from samevoice.learning.viterbi import Span, best_labels, best_spans, spans_of

_CELL = 10  # frames
_PIECE_CELLS = 15, 50
_CUT = 0.15  # seconds of pause that make a cut worth while
_SWITCH = 1.5  # the cost of a change of language, in log-likelihood


def frame_languages(identifier: WhisperIdentifier, speech: Speech) -> Array:
    """(frames,) the language of each frame, or "" where there is no telling."""
    if speech.seconds < LEAST_SECONDS:
        return np.full(len(speech.active), "")
    pieces = _pieces(speech)
    parts = (speech.cut(first / FRAMES_PER_SECOND, last / FRAMES_PER_SECOND) for first, last in pieces)
    scores = np.array(list(parallel.run(identifier.log_likelihoods, parts)))
    path = best_labels(scores + identifier.log_priors, np.full(len(scores), _SWITCH))
    names: list[str] = []
    for first, last in spans_of(path):
        # Pieces share a voice and a channel, so n of them count as the root of n.
        evidence = scores[first:last].sum(axis=0) / (last - first) ** 0.5
        names += [identifier.decide(identifier.posteriors_of(evidence)) or ""] * (last - first)
    return np.repeat(names, np.diff(pieces)[:, 0])


def _pieces(speech: Speech) -> list[Span]:
    """Spans of frames, of a few seconds each, that end at the longest pauses."""
    frames, cells = len(speech.active), len(speech.active) // _CELL
    if cells < 2 * _PIECE_CELLS[0]:
        return [(0, frames)]
    power = np.square(speech.samples[: cells * _CELL * FRAME]).reshape(cells, -1).mean(axis=1)
    quiet = 1 / (1 + 100 * power / (power.mean() + 1e-12)) * _CELL / FRAMES_PER_SECOND
    dropped = np.diff(speech.marks["time"][: cells * _CELL : _CELL], prepend=0) - _CELL / FRAMES_PER_SECOND
    worth = np.r_[np.convolve(quiet, [0.5, 1, 1, 1, 1, 0.5], "same") + dropped.clip(0, 1) - _CUT, 0]
    spans = best_spans(cells, *_PIECE_CELLS, lambda starts, end: worth[end])
    return [(first * _CELL, frames if last == cells else last * _CELL) for first, last in spans]
