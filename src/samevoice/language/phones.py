"""The phones in a recording, and how near each lies to each language. PR-norm's weights come from these.

Every recogniser is adapted to the recording and decodes it. fit[i, L] is the score per frame of language L's
path within segment i, and q[i, L, p] the share of the segment that it spends in phone p. The language S that
fits the whole best names the phones. Then

    acoustic[i, L]   = (the largest of fit[i]) - fit[i, L]
    linguistic[i, L] = sum_p q[i, S, p] * d / (1 + d)
    pause[i]         = q[i, S, pause]

where d is the number of articulatory features that part p from the nearest phone of L: 0 if L shares it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from samevoice.arrays import Array, Arrays, nest, unnest
from samevoice.audio import FRAME, RATE, Speech
from samevoice.audio.masks import runs
from samevoice.errors import ModelError
from samevoice.language.recogniser import STATIC, Recogniser, phone_frames, shipped, shipped_languages
from samevoice.language.segments import PhoneSegment, segment
from samevoice.learning.hmm import STATES

# How strongly each distance lowers a weight before any tuning; `systems.pr_norm` has the formula.
STRENGTHS = {"acoustic": 0.5, "linguistic": 1.0, "pause": 1.0, "unseen": 1.0}

_BLOCK_FRAMES = 3000  # a long recording is normalised and adapted to in parts
_MIN_PAUSE_FRAMES = 15  # a shorter silence is part of a word


class Analysis(NamedTuple):
    """Each array has a row for each segment."""

    starts: Array  # frames
    ends: Array
    spoken: Array  # the index of the recogniser that names the segment
    phones: Array  # (segments, languages) the model that each recogniser hears
    acoustic: Array  # (segments, languages)
    linguistic: Array  # (segments, languages)
    pause: Array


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

    def analyse(self, speech: Speech, language: str | None = None) -> Analysis:
        """With a `language`, its recogniser names the phones."""
        if language is not None and language not in self.recognisers:
            known = ", ".join(self.languages)
            raise ModelError(
                f"no phone recogniser for {language!r}, only for {known}; train pr-norm to make one"
            )
        parts = [
            self._analyse(block, first, language) for first, block in _blocks(speech) if block.active.any()
        ]
        return Analysis(*map(np.concatenate, zip(*parts, strict=True)))

    def segments(
        self, speech: Speech, strengths: Mapping[str, float] = STRENGTHS, language: str | None = None
    ) -> list[PhoneSegment]:
        """The segments other than pauses, with phones and weights. Times are those of `speech.pcm`."""
        found = self.analyse(speech, language)
        distances = strengths["acoustic"] * found.acoustic + strengths["linguistic"] * found.linguistic
        weights = np.exp(-distances - strengths["pause"] * found.pause[:, None]).tolist()
        recognisers, segments = list(self.recognisers.values()), []
        for row, spoken in enumerate(found.spoken):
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
            votes = [one.recognise(frames).path // STATES != one.pause for one in self.recognisers.values()]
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

    def _analyse(self, speech: Speech, first: int, language: str | None) -> Analysis:
        frames = phone_frames(speech)
        starts, ends = segment(frames[:, :STATIC], speech.active)
        fits, shares = [], []
        for recogniser in self.recognisers.values():
            path, scores = recogniser.recognise(frames)
            fits.append(_segment_means(scores[:, None], starts, ends))
            shares.append(_segment_means(np.eye(1 + recogniser.pause)[path // STATES], starts, ends))
        fit = np.hstack(fits)
        spoken = self.languages.index(language) if language else int(((ends - starts) @ fit).argmax())
        return Analysis(
            first + starts,
            first + ends,
            np.full(len(starts), spoken),
            np.column_stack([share.argmax(axis=1) for share in shares]),
            fit.max(axis=1, keepdims=True) - fit,
            shares[spoken][:, :-1] @ self._foreignness[spoken],
            shares[spoken][:, -1],
        )


def _segment_means(values: Array, starts: Array, ends: Array) -> Array:
    sums = np.pad(values, ((1, 0), (0, 0))).cumsum(axis=0, dtype=np.float64)
    means: Array = ((sums[ends] - sums[starts]) / (ends - starts)[:, None]).astype(np.float32)
    return means


def _blocks(speech: Speech) -> list[tuple[int, Speech]]:
    frames = len(speech.active)
    edges = np.linspace(0, frames, 2 + frames // _BLOCK_FRAMES).astype(int).tolist()
    return [(first, speech.cut(first * FRAME / RATE, last * FRAME / RATE)) for first, last in pairwise(edges)]
