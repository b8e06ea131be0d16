"""The speakers of a gallery at one moment, ready for scoring, and the decisions about a recording."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samevoice.arrays import Array
from samevoice.audio import AudioLike
from samevoice.errors import GalleryError
from samevoice.gallery.errors import UnknownSpeaker
from samevoice.gallery.names import speaker_name
from samevoice.gallery.results import Candidate, Identification, Verification
from samevoice.models.decision import FALSE_ACCEPT, TOP, accepted
from samevoice.models.model import Model, Representation, VoiceprintBatch
from samevoice.models.spoken_language import spoken_language
from samevoice.models.voice_check import one_voice


class Match(NamedTuple):
    speakers: list[str]
    scores: Array  # (recordings, speakers)
    threshold: float  # a recording's best score must exceed it, or its speaker is a stranger


@dataclass(frozen=True, eq=False)
class Lineup:
    """It never changes, so a long job that keeps one is not disturbed by enrolments or a rebuild."""

    model: Model
    speakers: list[str]  # sorted
    batch: VoiceprintBatch | None  # None if there is nobody
    without_speech: Collection[str] = ()  # enrolled, but never matched

    def match(self, recordings: Sequence[Representation], *, false_accept: float = FALSE_ACCEPT) -> Match:
        threshold = self.model.threshold(len(self.speakers), false_accept)
        if self.batch is None or not recordings:
            return Match(self.speakers, np.zeros((len(recordings), len(self.speakers))), threshold)
        return Match(self.speakers, self.model.score(recordings, self.batch), threshold)

    def rank(self, recording: Representation, top: int | None = TOP) -> list[Candidate]:
        if top is not None and top < 1:
            raise GalleryError(f"the number of candidates must be at least 1, not {top}")
        (scores,) = self.match([recording]).scores
        return [self._candidate(index, scores) for index in _best(scores, top).tolist()]

    def identify(
        self, audio: AudioLike, *, top: int | None = TOP, false_accept: float = FALSE_ACCEPT
    ) -> Identification:
        speech, recording, warning = one_voice(self.model, audio)
        candidates, threshold = (
            self.rank(recording, top),
            self.model.threshold(len(self.speakers), false_accept),
        )
        speaker = candidates[0].speaker if candidates and accepted(candidates[0].score, threshold) else None
        language = spoken_language(self.model, speech, recording)
        return Identification(speech.name, speaker, language, speech.seconds, candidates, threshold, warning)

    def verify(self, speaker: str, audio: AudioLike, *, false_accept: float = FALSE_ACCEPT) -> Verification:
        """Everybody is scored, since the others show what an impostor scores on this recording."""
        index, threshold = self._index(speaker), self.model.threshold(1, false_accept)
        speech, recording, warning = one_voice(self.model, audio)
        claim = self._candidate(index, self.match([recording]).scores[0])
        language = spoken_language(self.model, speech, recording)
        return Verification(speech.name, claim, language, speech.seconds, threshold, warning)

    def _index(self, speaker: str) -> int:
        name = speaker_name(speaker)
        if name in self.without_speech:
            raise UnknownSpeaker(f"the recordings of {name!r} hold no speech; enrol them again")
        index = bisect_left(self.speakers, name)
        if self.speakers[index : index + 1] != [name]:
            raise UnknownSpeaker(f"nobody called {name!r} is enrolled")
        return index

    def _candidate(self, index: int, scores: Array) -> Candidate:
        return Candidate(self.speakers[index], float(scores[index]), self.model.calibration is not None)


def _best(scores: Array, top: int | None) -> Array:
    """Indices of the highest scores, best first; of equal scores, the first name comes first."""
    if top is None or top >= len(scores):
        return np.argsort(-scores, kind="stable")
    # The best of a sample bound the best of all from below, which leaves few to sort.
    sample = scores[:: max(1, len(scores) // (top * 1000))]
    contenders = np.flatnonzero(scores >= np.partition(sample, -top)[-top])
    return contenders[np.argsort(-scores[contenders], kind="stable")[:top]]
