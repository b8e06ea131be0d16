"""The voices of a live stream, which grow turn by turn.

A voice is named from its own best speech, and asked about only a few times. So a stranger who talks on does
not get a new chance with every turn.
"""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from samevoice.conversation.clustering import SpeakerCount, best_ratios, merged
from samevoice.conversation.logistic import log_odds
from samevoice.conversation.naming import Naming, stranger_labels
from samevoice.conversation.settings import Settings
from samevoice.conversation.voices import Voice, same_speaker_cues
from samevoice.models.model import Representation

_MOST_VOICES, _NAMING_SECONDS = 24, 12
_ASK_AGAIN, _LAST_ASKED_SECONDS = 1.4, 30  # whenever a voice has grown this many times, until it is this long
_NEW_VOICE_SECONDS = 1.5
_KNOWN_SECONDS = 3  # from which a voice is compared with the others, and speaks against a turn's own name
_LEAST_RATIO, _MOST_EVIDENCE = 1, 6
_GLIMPSE = 0.5  # the extra evidence for a name from one turn alone, which is asked about at every tick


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
        odds += [self._evidence(scores[bisect_left(names, one.name)]) if one.name else 0 for one in voices]
        known = voices[int(odds.argmax())] if odds.max(initial=0) > 0 else None
        if not names:
            return known
        turn.likeliest, turn.llr = names[scores.argmax()], round(float(scores.max()), 4)
        # Sounding like a voice that is not that member's counts against the name.
        rival = known if known and known.likeliest != turn.likeliest else None
        against = odds.max() * min(1, rival.stats.seconds / _KNOWN_SECONDS) if rival else 0
        if turn.llr - against <= self._naming.threshold + _GLIMPSE:
            return known
        turn.ratios = best_ratios(names, scores)  # these keep two members who sound alike from merging
        if member := next((voice for voice in voices if voice.name == turn.likeliest), None):
            return member
        voice = known if known and not rival else turn
        if voice.stats.seconds < _NAMING_SECONDS:  # after that, one lucky turn cannot name a stranger
            voice.name, voice.llr = turn.likeliest, turn.llr
        return voice

    def _evidence(self, ratio: float) -> float:
        """What the gallery adds to the odds that a turn is a named voice's. It stops drift."""
        beyond = min(ratio - self._naming.threshold / 2, _MOST_EVIDENCE)
        return self._settings.gallery_weight * beyond if ratio >= _LEAST_RATIO else -np.inf

    def add(self, turn: Voice, heard: Representation) -> Voice | None:
        """The voice that a finished turn has joined or started. A few unknown words start none."""
        voice = self.likeliest(turn, heard) or (turn if turn.stats.spoken >= _NEW_VOICE_SECONDS else None)
        if voice is None:
            return None
        if voice is not turn:
            voice.absorb(turn, _NAMING_SECONDS)
        elif len(self._voices) >= _MOST_VOICES:
            del self._voices[min(self._voices, key=lambda one: one.stats.seconds)]
        self._voices.setdefault(voice, voice.stats.seconds)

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
