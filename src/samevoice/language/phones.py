"""The phones in a recording, and how near each lies to each language. PR-norm's weights come from these.

Every recogniser is adapted to the recording and decodes it. fit[i, L] is the score per frame of language L's
path within segment i, and q[i, L, p] the share of the segment that it spends in phone p. The language S that
fits best around the segment names its phone. Then

    acoustic[i, L]   = max(0, fit[i, S] - fit[i, L]) * sum_p q[i, S, p] * (d > 0)
    linguistic[i, L] = sum_p q[i, S, p] * d / (1 + d)
    pause[i]         = q[i, S, pause]

where d is the number of articulatory features that part p from the nearest phone of L. It is 0 if L shares
the phone, which therefore has full and even weight in both languages.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from samevoice.arrays import Array, Arrays, nest, unnest
from samevoice.audio import FRAME, RATE, Speech
from samevoice.audio.masks import runs
from samevoice.errors import ModelError
from samevoice.language.recogniser import (
    STATIC,
    Recognised,
    Recogniser,
    phone_frames,
    recognise,
    shipped,
    shipped_languages,
)
from samevoice.language.segments import PhoneSegment, segment
from samevoice.learning.hmm import STATES
from samevoice.learning.viterbi import best_labels

# How strongly each distance lowers a weight before any tuning; `systems.pr_norm` has the formula.
STRENGTHS = {"acoustic": 0.5, "linguistic": 1.0, "pause": 1.0, "unseen": 1.0}

_BLOCK_FRAMES = 3000  # a long recording is normalised and adapted to in parts
_MIN_PAUSE_FRAMES = 15  # a shorter silence is part of a word
_SWITCH = 50.0  # nats that a change of language must gain


class Analysis(NamedTuple):
    """Each array has a row for each segment. Languages are numbered as the recognisers are."""

    starts: Array  # frames
    ends: Array
    spoken: Array  # the language that fits best over the whole of the segment's block
    phones: Array  # (segments, languages) the model that each recogniser hears
    acoustic: Array  # (segments, languages) how far each fit falls short of the best
    unshared: Array  # (segments, S, L) the share of what S hears that L lacks
    linguistic: Array  # (segments, S, L)
    pause: Array  # (segments, S)

    def naming(self, enrolled: Array) -> Array:
        """(segments,) the language that names each, out of those in a mask.

        One language alone cannot show which sounds are foreign to it, so the best of the others joins it.
        """
        fits, chosen = -self.acoustic * (self.ends - self.starts)[:, None], np.flatnonzero(enrolled)
        if len(chosen) == 1:
            chosen = np.union1d(chosen, np.where(enrolled, -np.inf, fits.sum(axis=0)).argmax())
        return chosen[best_labels(fits[:, chosen], np.full(len(fits), _SWITCH))]

    def distances(self, naming: Array) -> Arrays:
        """The acoustic, linguistic and pause distances: each (segments, languages)."""
        named = np.arange(len(naming)), naming
        shortfall = (self.acoustic - self.acoustic[named][:, None]).clip(min=0)
        return {
            "acoustic": shortfall * self.unshared[named],
            "linguistic": self.linguistic[named],
            "pause": np.broadcast_to(self.pause[named][:, None], shortfall.shape),
        }


@dataclass(frozen=True, eq=False)
class PhoneAnalyser:
    recognisers: dict[str, Recogniser]  # by language

    @classmethod
    def shipped(cls) -> Self:
        """With the recognisers that come in the package."""
        return cls({language: shipped(language) for language in shipped_languages()})

    @property
    def languages(self) -> list[str]:
        return list(self.recognisers)

    def limited_to(self, languages: Collection[str]) -> Self:
        """With the recognisers of these languages alone, if it has any."""
        kept = {language: one for language, one in self.recognisers.items() if language in languages}
        return replace(self, recognisers=kept) if kept else self

    def index_of(self, language: str) -> int:
        if language not in self.recognisers:
            known = ", ".join(self.languages)
            raise ModelError(
                f"no phone recogniser for {language!r}, only for {known}; train pr-norm to make one"
            )
        return self.languages.index(language)

    def analyse(self, speech: Speech) -> Analysis:
        parts = [self._analyse(block, first) for first, block in _blocks(speech) if block.active.any()]
        return Analysis(*map(np.concatenate, zip(*parts, strict=True)))

    def segments(
        self, speech: Speech, strengths: Mapping[str, float] = STRENGTHS, language: str | None = None
    ) -> list[PhoneSegment]:
        """The segments other than pauses, with phones and weights. Times are those of `speech.pcm`.

        With a `language`, its recogniser names the phones.
        """
        told = None if language is None else self.index_of(language)
        found, everyone = self.analyse(speech), np.ones(len(self.recognisers), bool)
        naming = found.naming(everyone) if told is None else np.full(len(found.starts), told)
        exponents = (strengths.get(kind, 0) * one for kind, one in found.distances(naming).items())
        weights = np.exp(-sum(exponents, np.zeros(1))).tolist()
        recognisers, segments = list(self.recognisers.values()), []
        for row, spoken in enumerate(naming):
            if (phone := found.phones[row, spoken]) != recognisers[spoken].pause:
                start, end = (int(frames[row]) * FRAME / RATE for frames in (found.starts, found.ends))
                by_language = dict(zip(self.languages, weights[row], strict=True))
                symbol = recognisers[spoken].inventory.phones[phone]
                segments.append(PhoneSegment(start, end, symbol, by_language, self.languages[spoken]))
        return segments

    def detect_speech(self, speech: Speech) -> Speech:
        """The same sound, active only where most recognisers hear phones: the paper's speech detection."""
        active = np.zeros(len(speech.active), bool)
        for first, block in _blocks(speech):
            frames = phone_frames(block)
            votes = [found.path // STATES != one.pause for one, found in self._recognised(frames)]
            active[first : first + len(frames)] = np.mean(votes, axis=0) >= 0.5
        for (_, end), (start, _) in pairwise(runs(active)):
            active[end:start] = start - end < _MIN_PAUSE_FRAMES
        return replace(speech, active=active)

    def arrays(self) -> Arrays:
        arrays = {"languages": np.array(self.languages)}
        for language, recogniser in self.recognisers.items():
            arrays |= nest(language, recogniser.arrays())
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls({one: Recogniser.from_arrays(unnest(one, arrays)) for one in arrays["languages"].tolist()})

    @cached_property
    def _foreignness(self) -> list[Array]:
        """For each recogniser, d / (1 + d) from each of its phones to each language."""
        inventories = [recogniser.inventory for recogniser in self.recognisers.values()]
        nearest = [
            np.array([one.distances(other).min(axis=1) for other in inventories]).T for one in inventories
        ]
        return [(distances / (1 + distances)).astype(np.float32) for distances in nearest]

    def _recognised(self, frames: Array) -> Iterator[tuple[Recogniser, Recognised]]:
        return zip(self.recognisers.values(), recognise(self.recognisers.values(), frames), strict=True)

    def _analyse(self, speech: Speech, first: int) -> Analysis:
        frames = phone_frames(speech)
        starts, ends = segment(frames[:, :STATIC], speech.active)
        fits, shares = [], []
        for recogniser, (path, scores) in self._recognised(frames):
            fits.append(_segment_means(scores[:, None], starts, ends))
            shares.append(_segment_means(np.eye(1 + recogniser.pause)[path // STATES], starts, ends))
        fit, heard = np.hstack(fits), list(zip(shares, self._foreignness, strict=True))
        return Analysis(
            first + starts,
            first + ends,
            np.full(len(starts), ((ends - starts) @ fit).argmax()),
            np.column_stack([share.argmax(axis=1) for share in shares]),
            fit.max(axis=1, keepdims=True) - fit,
            np.stack([share[:, :-1] @ np.sign(foreign) for share, foreign in heard], axis=1),
            np.stack([share[:, :-1] @ foreign for share, foreign in heard], axis=1),
            np.column_stack([share[:, -1] for share in shares]),
        )


def _segment_means(values: Array, starts: Array, ends: Array) -> Array:
    sums = np.pad(values, ((1, 0), (0, 0))).cumsum(axis=0, dtype=np.float64)
    means: Array = ((sums[ends] - sums[starts]) / (ends - starts)[:, None]).astype(np.float32)
    return means


def _blocks(speech: Speech) -> list[tuple[int, Speech]]:
    frames = len(speech.active)
    edges = np.linspace(0, frames, 2 + frames // _BLOCK_FRAMES).astype(int).tolist()
    return [(first, speech.cut(first * FRAME / RATE, last * FRAME / RATE)) for first, last in pairwise(edges)]
