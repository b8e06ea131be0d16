"""The Baum-Welch statistics of a corpus, cached in batches of whole speakers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from samevoice.background.features import features_of
from samevoice.cache import digest, remember
from samevoice.corpus.recording import Recording
from samevoice.learning.factor_training import Labelled
from samevoice.learning.factors import BaumWelchStats
from samevoice.learning.mixture import Mixture

_BATCH = 128  # recordings, and at most this many more to keep a speaker whole
WIDE_CHANNELS = ("microphone", "microphone", "room", "noise")
_CHANNELS = ("telephone",) * 3 + WIDE_CHANNELS


@dataclass(frozen=True, eq=False)
class CachedBatch:
    ubm: Mixture
    features: str
    speakers: list[list[Recording]]

    @property
    def recordings(self) -> list[Recording]:
        return [recording for speaker in self.speakers for recording in speaker]

    def load(self) -> Labelled:
        key = digest(self.features, *self.ubm.arrays().values(), *(one.digest for one in self.recordings))
        stored = remember(
            "statistics",
            key,
            lambda: vars(
                BaumWelchStats.of(self.ubm, [features_of(one, self.features) for one in self.recordings])
            ),
        )
        return Labelled(
            BaumWelchStats(**stored),
            np.repeat(np.arange(len(self.speakers)), [len(speaker) for speaker in self.speakers]),
            np.array([one.language or "" for one in self.recordings]),
        )


def speaker_batches(recordings: Sequence[Recording], ubm: Mixture, features: str) -> list[CachedBatch]:
    """A speaker with very many recordings counts as several, and a recording with no speaker as its own."""
    speakers: dict[object, list[Recording]] = {}
    for one in recordings:
        speakers.setdefault(one.speaker or replace(one, condition="clean"), []).append(one)
    groups: list[list[list[Recording]]] = []
    for spoken in speakers.values():
        for at in range(0, len(spoken), _BATCH):
            if not groups or sum(map(len, groups[-1])) >= _BATCH:
                groups.append([])
            groups[-1].append(spoken[at : at + _BATCH])
    return [CachedBatch(ubm, features, group) for group in groups]


def augmented(recordings: Sequence[Recording], channels: Sequence[str] = _CHANNELS) -> Sequence[Recording]:
    """Each recording, and a copy through a simulated channel; a list that has such copies is left alone.

    Most corpora hold one device for each speaker. Without the copies, the device would pass for the voice.
    """
    if any(one.condition != "clean" for one in recordings):
        return recordings
    return [
        replace(one, condition=condition)
        for one in recordings
        for condition in ("clean", channels[int(one.digest, 16) % len(channels)])
    ]
