"""Clustering: merges the drafts of each passage with each other, and with the voices heard before.

The likeliest pair merges first, while a logistic model says that it is one person. A voice keeps only sums
and a little speech, so the work and memory for a passage do not depend on how many came before it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.audio import Speech
from samevoice.conversation.embedding import Embedder, Track
from samevoice.conversation.logistic import log_odds
from samevoice.conversation.segmentation import Segmentation
from samevoice.conversation.settings import Settings
from samevoice.conversation.voices import Voice, VoiceStats, clean_runs, same_speaker_cues


class SpeakerCount(NamedTuple):
    fewest: int = 1
    most: float = np.inf


def draft_stats(drafts: Array, cells: Segmentation, track: Track, embedder: Embedder) -> list[VoiceStats]:
    """A draft with no clean speech is heard as it is; the share of overlap then tells against it."""
    seconds = embedder.settings.fresh_seconds
    runs = (
        clean_runs(own, cells, embedder, seconds) or cells.longest_runs(own, seconds) or [cells.speech]
        for own in drafts.T
    )
    alone = parallel.run(embedder.alone, map(Speech.join, runs))
    return [VoiceStats.of(own, cells, track, vector) for own, vector in zip(drafts.T, alone, strict=True)]


def touches_of(drafts: Array, cells: Segmentation) -> Array:
    """(drafts, drafts) how often one follows the other without a break."""
    following = drafts[:-1].T * (1 - cells.breaks[1:]) @ drafts[1:]
    return np.asarray(following + following.T)


def merged_rows(touches: Array, kept: int, gone: int) -> Array:
    joining = np.eye(len(touches))
    joining[kept, gone] = 1
    joining = np.delete(joining, gone, axis=0)
    return np.asarray(joining @ touches @ joining.T)


def merged(voices: Sequence[Voice], touches: Array, count: SpeakerCount, settings: Settings) -> list[Voice]:
    """Those that remain. `touches` is of the last voices, which are the drafts."""
    voices, touches = list(voices), np.pad(touches, (len(voices) - len(touches), 0))
    while len(voices) > count.fewest:
        odds = log_odds(same_speaker_cues([one.stats for one in voices], touches), settings.same_speaker)
        seconds = np.array([one.stats.seconds for one in voices])
        shorter, allowed = np.minimum.outer(seconds, seconds), ~np.tri(len(voices), dtype=bool)
        if len(voices) <= count.most:
            allowed &= (odds > settings.merge_above) | (shorter < settings.least_seconds)
        if not allowed.any():
            break
        # To reach a given number, an odd second must give way before two people who sound alike do.
        loss = -odds if count == SpeakerCount() else shorter * np.logaddexp(0, -odds)
        kept, gone = divmod(int(np.where(allowed, loss, np.inf).argmin()), len(voices))
        voices[kept].absorb(voices.pop(gone), settings.naming_seconds)
        touches = merged_rows(touches, kept, gone)
    return voices
