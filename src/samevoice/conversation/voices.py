"""What is kept of a voice, and the signs that two voices are one person's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import add
from typing import NamedTuple

import numpy as np

from samevoice.arrays import Array
from samevoice.audio import RATE, Speech
from samevoice.audio.bandwidth import is_narrow
from samevoice.conversation.embedding import Embedder, Track
from samevoice.conversation.logistic import Cues
from samevoice.conversation.segmentation import Segmentation
from samevoice.conversation.settings import CELLS_PER_SECOND, Settings
from samevoice.learning.whitening import unit_length

_SECONDS = 0.3, 30  # the range that the weights were fitted on
_CROWD = 8  # likewise, in voices
_WHOLE_PHRASES = 0.7


class VoiceStats(NamedTuple):
    """Sums over a voice's clean speech, in seconds. Those of two voices add."""

    seconds: float
    spoken: float  # with the overlap
    apart: float  # less the share of each phrase that is somebody else's
    narrow: float  # through a telephone
    reliability: float
    pooled: Array  # of the track's vectors
    alone: Array  # of the vectors of its speech alone

    @staticmethod
    def of(own: Array, cells: Segmentation, track: Track, alone: Array | None = None) -> "VoiceStats":
        """`own` is a mask over the cells."""
        weights = own * cells.clean / np.float32(CELLS_PER_SECOND) + own * np.float32(1e-4)
        seconds, spoken = float(weights.sum()), float(own @ cells.spoken) / CELLS_PER_SECOND
        pooled = weights @ track.vectors
        alone = pooled if alone is None else seconds * alone
        shares = np.bincount(cells.phrases, own * cells.spoken) / (
            np.bincount(cells.phrases, cells.spoken) + 1e-6
        )
        apart = float(weights @ shares[cells.phrases])
        narrow, reliability = seconds * is_narrow(cells.speech.bandwidth), seconds * track.reliability
        return VoiceStats(seconds, max(spoken, seconds), apart, narrow, reliability, pooled, alone)

    def is_remark(self, settings: Settings) -> bool:
        return self.spoken < settings.remark_seconds and self.apart > _WHOLE_PHRASES * self.seconds

    def plus(self, other: "VoiceStats") -> "VoiceStats":
        return VoiceStats(*map(add, self, other))


@dataclass(eq=False)
class Voice:
    stats: VoiceStats
    speech: list[Speech] = field(default_factory=list)  # its longest clean runs, for naming
    ratios: dict[str, float] = field(default_factory=dict)  # its drafts' mean, for the likeliest members
    merged_into: "Voice | None" = None
    likeliest: str | None = None  # the member whom it is most like
    llr: float = -np.inf  # the evidence for that
    name: str | None = None  # None for a stranger

    def final(self) -> "Voice":
        voice = self
        while voice.merged_into:
            voice = voice.merged_into
        return voice

    def ratio(self, name: str) -> float:
        return self.ratios.get(name, min(self.ratios.values(), default=0.0))

    def odds_of(self, name: str) -> float:
        """The log odds of one member against the best alternative, a stranger included."""
        return self.ratio(name) - max(
            [0.0, *(ratio for other, ratio in self.ratios.items() if other != name)]
        )

    def keep(self, runs: Sequence[Speech], seconds: float) -> None:
        longest = sorted([*self.speech, *runs], key=lambda run: -run.seconds)
        before = np.cumsum([0, *(len(run.pcm) / RATE for run in longest)])
        self.speech = longest[: int(np.searchsorted(before, seconds))]

    def absorb(self, other: "Voice", seconds: float) -> None:
        share = other.stats.seconds / (self.stats.seconds + other.stats.seconds)
        names = self.ratios if share <= 0.5 else other.ratios
        self.ratios = {name: (1 - share) * self.ratio(name) + share * other.ratio(name) for name in names}
        self.stats = self.stats.plus(other.stats)
        self.keep(other.speech, seconds)
        other.speech, other.merged_into = [], self


def clean_runs(own: Array, cells: Segmentation, embedder: Embedder, seconds: float) -> list[Speech]:
    """The longest runs of a mask over the cells in which nobody else speaks."""
    return cells.longest_runs(own & (cells.overlap < embedder.settings.overlapped), seconds)


def same_speaker_cues(voices: Sequence[VoiceStats], touches: Array | float = 0.0) -> Cues:
    """(voices, voices) signs. `touches` counts how often one follows the other without a break."""
    seconds, spoken, _, narrow, reliability, pooled, alone = map(np.array, zip(*voices, strict=True))
    is_shorter = seconds[:, None] <= seconds

    def of_shorter(values: Array) -> Array:
        return np.where(is_shorter, values[:, None], values)

    def of_longer(values: Array) -> Array:
        return np.where(is_shorter, values, values[:, None])

    def cosines(sums: Array) -> Array:
        return np.asarray(unit_length(sums) @ unit_length(sums).T)

    shortness, coherence = seconds.clip(*_SECONDS) ** -0.5, (pooled**2).sum(axis=1) / seconds**2
    return {
        "pooled cosine": cosines(pooled),
        "pooled cosine, if short": cosines(pooled) * of_shorter(shortness),
        # Unlike a cosine, this does not grow as a voice takes in other people.
        "average linkage": alone @ alone.T / np.outer(seconds, seconds),
        "shortness of the shorter": of_shorter(shortness),
        "shortness of the longer": of_longer(shortness),
        "coherence of the shorter": of_shorter(coherence),
        "coherence, if short": of_shorter(coherence * shortness),
        "coherence of the longer": of_longer(coherence),
        "reliability": float(np.log(reliability.sum() / seconds.sum())),
        "telephone": np.minimum.outer(narrow / seconds, narrow / seconds),
        "crowd": float(np.log(min(len(voices), _CROWD))),
        "overlap in the shorter": of_shorter(1 - seconds / spoken),
        "touches a second": np.minimum(touches / of_shorter(seconds + 2), 0.6),
    }
