"""Keeps track of the voices in one recording, and asks the gallery whose they are.

Samples of speech are grouped by average linkage (UPGMA) on likelihood ratios. Each voice keeps only its
longest few samples, so the work and memory for a passage do not depend on how many came before it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.audio import Speech
from samevoice.gallery import Lineup
from samevoice.models.decision import NOBODY, named
from samevoice.models.model import Representation

_SAME_VOICE = 3.0  # the mean log-likelihood ratio above which two groups are one voice
# Divided by a group's seconds and added to that mean: a few odd seconds are seldom a new person.
_DOUBT_SECONDS = 14.0
# Two groups also stay apart if that mean is under this share of the mean within each of them.
_COHERENCE = 0.6
_LEAST_SECONDS = 1.5  # less speech than this does not make a voice, unless the gallery knows it
_SAMPLES = 6  # kept for each voice
_NAMING_SECONDS = 20
_MAX_VOICES = 48  # followed at once; those who have said least make room
_CANDIDATES = 10


class GalleryMatch(NamedTuple):
    """What the gallery says of some speech."""

    name: str | None  # None for a stranger
    ratios: dict[str, float]  # of the likeliest few speakers, best first


class Sample(NamedTuple):
    speech: Speech
    representation: Representation
    match: GalleryMatch


@dataclass(eq=False)
class SpeakerCluster:
    samples: list[Sample]  # longest first
    seconds: float
    merged_into: "SpeakerCluster | None" = None
    name: str | None = None  # known once the voice is closed, as is the evidence for it
    llr: float | None = None

    def final(self) -> "SpeakerCluster":
        voice = self
        while voice.merged_into:
            voice = voice.merged_into
        return voice

    def absorb(self, other: "SpeakerCluster") -> None:
        self.samples = sorted(self.samples + other.samples, key=lambda one: -one.speech.seconds)[:_SAMPLES]
        self.seconds += other.seconds
        other.samples, other.merged_into = [], self


class SpeakerClustering:
    def __init__(self, lineup: Lineup, false_accept: float) -> None:
        self._lineup = lineup
        self._model = lineup.model
        self._false_accept = false_accept
        self.open: list[SpeakerCluster] = []

    def add(
        self, speeches: Sequence[Speech], representations: Sequence[Representation]
    ) -> list[SpeakerCluster]:
        """The voice of each sample. One that is too slight to count as a voice is not among `open`."""
        self._close(sorted(self.open, key=lambda voice: -voice.seconds)[_MAX_VOICES:])
        samples = map(Sample, speeches, representations, self._matches(representations))
        new = [SpeakerCluster([sample], sample.speech.seconds) for sample in samples]
        grouped = self._grouped(self.open + new)
        self.open = [
            voice for voice in grouped if voice.seconds >= _LEAST_SECONDS or voice.samples[0].match.name
        ] or [max(grouped, key=lambda voice: voice.seconds)]
        return [voice.final() for voice in new]

    def score(self, tests: Sequence[Representation]) -> Array:
        """(tests, open voices) log-likelihood ratios."""
        spoken = ([(sample.representation, None) for sample in voice.samples] for voice in self.open)
        batch = self._model.batch([self._model.voiceprint(recordings) for recordings in spoken])
        return self._model.score(tests, batch, normalise=False)

    def close(self) -> None:
        self._close(self.open)

    def _close(self, voices: list[SpeakerCluster]) -> None:
        """Name voices. Each is one query, so a stranger who speaks often gets no more chances to match."""
        if not voices:
            return
        matches = self._matches(list(parallel.run(self._model.represent, map(_best_speech, voices))))
        for voice, (name, ratios) in zip(voices, matches, strict=True):
            voice.samples = []
            if name is not None:
                voice.name, voice.llr = name, round(ratios[name], 4)
        self.open = [voice for voice in self.open if voice not in voices]

    def _matches(self, representations: Sequence[Representation]) -> Iterator[GalleryMatch]:
        names, scores, threshold = self._lineup.match(representations, false_accept=self._false_accept)
        for row, column in zip(scores, named(scores, threshold), strict=True):
            best = np.argsort(-row, kind="stable")[:_CANDIDATES]
            name = None if column == NOBODY else names[column]
            yield GalleryMatch(name, {names[index]: float(row[index]) for index in best})

    def _grouped(self, voices: list[SpeakerCluster]) -> list[SpeakerCluster]:
        samples = [sample for voice in voices for sample in voice.samples]
        ratios = self._model.pair_scores([sample.representation for sample in samples])
        ratios += self._gallery_opinion([sample.match for sample in samples])
        seconds = np.array([sample.speech.seconds for sample in samples])
        weights = np.eye(len(voices)).repeat([len(voice.samples) for voice in voices], axis=1) * seconds
        others = 1 - np.eye(len(samples))
        while True:
            pairs = weights @ others @ weights.T
            means = weights @ (ratios * others) @ weights.T / np.maximum(pairs, 1e-9)
            sizes, within = weights.sum(axis=1), means.diagonal()
            needed = np.maximum(_SAME_VOICE, _COHERENCE * np.minimum.outer(within, within))
            allowed = np.triu(means + _DOUBT_SECONDS / np.minimum.outer(sizes, sizes) > needed, 1)
            if not allowed.any():
                return voices
            kept, gone = divmod(int(np.where(allowed, means, -np.inf).argmax()), len(voices))
            voices[kept].absorb(voices.pop(gone))
            weights[kept] += weights[gone]
            weights = np.delete(weights, gone, axis=0)

    def _gallery_opinion(self, matches: Sequence[GalleryMatch]) -> Array:
        """(n, n) evidence that two samples have one speaker: if one is probably Ana, is the other Ana too?

        A shared room or line makes everybody in a recording sound alike, and the gallery does not share it.
        """
        speakers = len(self._lineup.speakers)
        opinion = np.zeros((len(matches), len(matches)))
        for row, (_, own) in zip(opinion, matches, strict=True):
            name, sure = next(iter(own.items()), ("", 0.0))
            if sure > np.log(max(speakers, 2)):
                row[:] = np.clip([_odds_of(name, other.ratios) for other in matches], -sure, sure)
        # A likeness too faint to earn the name must not earn it by way of another sample.
        opinion -= opinion.clip(0, self._model.threshold(speakers, self._false_accept))
        symmetric: Array = (opinion + opinion.T) / 2
        return symmetric


def _odds_of(name: str, ratios: dict[str, float]) -> float:
    """The log odds of one speaker against the best alternative, a stranger included."""
    rivals = [ratio for other, ratio in ratios.items() if other != name]
    return ratios.get(name, min(ratios.values())) - max([0.0, *rivals])


def _best_speech(voice: SpeakerCluster) -> Speech:
    before = np.cumsum([0, *(sample.speech.seconds for sample in voice.samples[:-1])])
    return Speech.join([sample.speech for sample in voice.samples[: int(np.sum(before < _NAMING_SECONDS))]])
