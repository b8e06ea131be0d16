"""The voices of a live stream, which grow turn by turn.

A voice is named from its own best speech, and asked about only a few times. So a stranger who talks on does
not get a new chance with every turn.
"""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from samevoice.conversation.clustering import SpeakerCount, merged
from samevoice.conversation.logistic import log_odds
from samevoice.conversation.naming import Naming, stranger_labels
from samevoice.conversation.settings import Settings
from samevoice.conversation.voices import Voice, same_speaker_cues
from samevoice.models.model import Representation

_MOST_VOICES, _NAMING_SECONDS = 24, 12
_ASK_AGAIN, _LAST_ASKED_SECONDS = 1.4, 30  # whenever a voice has grown this many times, until it is this long
_KNOWN_SECONDS = 4  # from which a voice is compared with the others, and speaks against a turn's own name
_MOST_EVIDENCE = 6  # of the gallery, for or against a named voice
_GLIMPSE = 1.5  # the extra evidence for a name from one turn alone, which is asked about at every tick


class LiveClustering:
    def __init__(self, naming: Naming, settings: Settings) -> None:
        self.model = naming.lineup.model
        self._naming = naming
        self._settings = replace(settings, naming_seconds=_NAMING_SECONDS)
        self._voices: dict[Voice, float] = {}  # how long each was when the gallery was last asked
        self._labels: dict[Voice, str] = {}
        self._unused_labels = stranger_labels(naming.lineup.speakers)

    def label(self, voice: Voice) -> str:
        """Its name, or else the label that it was given when it was first shown."""
        if voice.name is None and voice not in self._labels:
            self._labels[voice] = next(self._unused_labels)
        return voice.name or self._labels[voice]

    def likeliest(self, turn: Voice, heard: Representation) -> Voice | None:
        """A voice heard before; or the turn itself, with a name, if it is a member's first; or None."""
        voices, (names, (scores,), _) = list(self._voices), self._naming.lineup.match([heard])
        cues = same_speaker_cues([one.stats for one in (turn, *voices)])
        odds = log_odds(cues, self._settings.same_turn)[0, 1:]
        for row, voice in enumerate(voices):
            if voice.name:
                evidence = scores[bisect_left(names, voice.name)] - self._naming.threshold / 2
                odds[row] += self._settings.gallery_weight * np.clip(
                    evidence, -_MOST_EVIDENCE, _MOST_EVIDENCE
                )
        known = voices[int(odds.argmax())] if odds.max(initial=0) > 0 else None
        if not names or (known and known.name == names[scores.argmax()]):
            return known
        against = odds.max() * min(1, known.stats.seconds / _KNOWN_SECONDS) if known else 0
        if scores.max() - against <= self._naming.threshold + _GLIMPSE:
            return known
        turn.name, turn.llr = names[scores.argmax()], round(float(scores.max()), 4)
        return turn

    def add(self, turn: Voice, heard: Representation) -> Voice:
        """The voice that a finished turn has joined, or started."""
        voice = self.likeliest(turn, heard) or turn
        if voice is turn:
            voice = next((one for one in self._voices if turn.name and one.name == turn.name), turn)
        if voice is not turn:
            voice.absorb(turn, _NAMING_SECONDS)
        elif len(self._voices) >= _MOST_VOICES:
            del self._voices[min(self._voices, key=lambda one: one.stats.seconds)]
        self._voices.setdefault(voice, 0)

        known = [one for one in self._voices if one.stats.seconds >= _KNOWN_SECONDS]
        merged(known, np.zeros((0, 0)), SpeakerCount(), self._settings)
        self._voices = {one: asked for one, asked in self._voices.items() if not one.merged_into}
        self._labels = {one: label for one, label in self._labels.items() if one in self._voices}
        voice = voice.final()
        if self._voices[voice] < min(voice.stats.seconds / _ASK_AGAIN, _LAST_ASKED_SECONDS):
            self._voices[voice] = voice.stats.seconds
            self._naming.ask([voice])
        self._naming.decide(list(self._voices), self._settings)
        return voice
