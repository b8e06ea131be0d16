"""Divides one passage between voices and languages. The model hears each second twice.

1. The passage is cut at pauses into pieces of about a second, and the model represents each.
2. Neighbouring pieces that sound alike are joined into samples, and the model represents those.
3. The samples are grouped into voices, together with those of earlier passages.
4. Each cell goes to a voice, by its piece's score and its own cepstra, along the best path.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.conversation.cepstral_gaussians import CepstralGaussians
from samevoice.conversation.clustering import SpeakerCluster, SpeakerClustering
from samevoice.conversation.passages import CELLS_PER_SECOND, Passage
from samevoice.learning.viterbi import Span, best_labels, best_spans, spans_of
from samevoice.models.model import Model, Representation

_PIECE_CELLS = 16, 34
_SAMPLE_PIECES = 7
_CEPSTRAL_WEIGHT = 0.1  # frames are far from independent, and what is said also shapes them
_SWITCH_AT_BREAK, _SWITCH_IN_WORD = 5.0, 8.0
_ROUNDS = 2
# A language is weighed in seconds of pieces that vote for it.
_SAMPLE_VOTE, _UNSURE_VOTE, _LANGUAGE_SWITCH = 0.7, 0.4, 1.0


class SpeakerSegment(NamedTuple):
    span: Span
    voice: SpeakerCluster
    language: str | None


class _RepresentedSpans(NamedTuple):
    """Spans that tile a passage, and what the model made of each."""

    spans: list[Span]
    representations: list[Representation]

    @property
    def lengths(self) -> Array:
        return np.diff(self.spans)[:, 0]

    def votes(self, model: Model) -> Array:
        """(cells,) the language of each cell's span, or "" if the model is unsure."""
        return np.repeat([model.language(one) or "" for one in self.representations], self.lengths)


def segments(passage: Passage, model: Model, voices: SpeakerClustering) -> Iterator[SpeakerSegment]:
    def represent_spans(spans: list[Span]) -> _RepresentedSpans:
        return _RepresentedSpans(spans, list(parallel.run(model.represent, map(passage.cut, spans))))

    gaussians = CepstralGaussians(passage)
    pieces = represent_spans(_pieces(gaussians.breaks))
    samples = represent_spans(_samples(pieces.spans, model.pair_scores(pieces.representations)))
    speakers = voices.add([passage.cut(span) for span in samples.spans], samples.representations)
    draft = np.repeat(
        [voices.open.index(one) if one in voices.open else -1 for one in speakers], samples.lengths
    )
    ratios = (voices.score(pieces.representations) / pieces.lengths[:, None]).repeat(pieces.lengths, axis=0)
    labels = _relabelled(draft, ratios, gaussians)

    # A sample's language says nothing of the cells that have since gone to another voice.
    votes = pieces.votes(model), np.where(labels == draft, samples.votes(model), "")
    for first, last in spans_of(labels):
        languages = _languages(votes[0][first:last], votes[1][first:last], gaussians.breaks[first:last])
        for start, end in spans_of(languages):
            yield SpeakerSegment(
                (first + start, first + end), voices.open[labels[first]], str(languages[start]) or None
            )


def _pieces(breaks: Array) -> list[Span]:
    worth = np.r_[breaks - 0.9, 0]
    return best_spans(len(breaks), *_PIECE_CELLS, lambda starts, end: worth[end])


def _samples(pieces: Sequence[Span], ratios: Array) -> list[Span]:
    """Join pieces so as to make the most of each one's mean ratio with the others in its sample."""
    ratios = ratios - np.diag(ratios.diagonal())

    def worth(starts: Array, end: int) -> Array:
        return np.array([ratios[start:end, start:end].sum() / (end - start) for start in starts])

    return [
        (pieces[first][0], pieces[last - 1][1])
        for first, last in best_spans(len(pieces), 1, _SAMPLE_PIECES, worth)
    ]


def _relabelled(labels: Array, ratios: Array, gaussians: CepstralGaussians) -> Array:
    """(cells,) the index of each cell's voice, from a draft and from (cells, voices) ratios."""
    costs = _SWITCH_IN_WORD + (_SWITCH_AT_BREAK - _SWITCH_IN_WORD) * gaussians.breaks
    for _ in range(_ROUNDS):
        members = labels == np.arange(ratios.shape[1])[:, None]
        labels = best_labels(ratios + _CEPSTRAL_WEIGHT * gaussians.likelihoods(members), costs)
    return labels


def _languages(of_pieces: Array, of_samples: Array, breaks: Array) -> Array:
    """(cells,) the language of each cell of one turn, or "" where there is no telling."""
    codes = np.unique(["", *of_pieces, *of_samples])
    votes = (of_pieces[:, None] == codes) + _SAMPLE_VOTE * (of_samples[:, None] == codes)
    votes[:, 0] = _UNSURE_VOTE
    languages: Array = codes[best_labels(votes / CELLS_PER_SECOND, _LANGUAGE_SWITCH * (1.2 - 0.2 * breaks))]
    return languages
