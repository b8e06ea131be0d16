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
from samevoice.gallery import Lineup

_CANDIDATES = 10


class SpeakerCount(NamedTuple):
    fewest: int = 1
    most: float = np.inf


def draft_voices(
    drafts: Array, cells: Segmentation, track: Track, embedder: Embedder, lineup: Lineup | None = None
) -> list[Voice]:
    """The encoder hears some of each draft again, alone, so that no other voice can colour it.

    A draft with no clean speech is heard as it is, and its share of overlap then tells against it.
    """
    seconds = embedder.settings.fresh_seconds
    runs = (
        clean_runs(own, cells, embedder, seconds) or cells.longest_runs(own, seconds) or [cells.speech]
        for own in drafts.T
    )
    heard = list(parallel.run(embedder.model.represent, map(Speech.join, runs)))
    voices = [
        Voice(VoiceStats.of(own, cells, track, embedder.whitened(one)))
        for own, one in zip(drafts.T, heard, strict=True)
    ]
    if lineup and lineup.speakers and lineup.model is embedder.model:
        names, scores, _ = lineup.match(heard)
        for voice, row in zip(voices, scores, strict=True):
            voice.ratios = best_ratios(names, row)
    return voices


def best_ratios(names: Sequence[str], ratios: Array) -> dict[str, float]:
    return {names[column]: float(ratios[column]) for column in np.argsort(-ratios)[:_CANDIDATES]}


def gallery_doubts(voices: Sequence[Voice], settings: Settings) -> Array:
    """(voices, voices) log odds, of 0 or less: if one is surely Ana, is the other somebody else?

    A shared room or line makes everybody in a recording sound alike, and the gallery does not share it.
    """
    doubts = np.zeros((len(voices), len(voices)))
    for row, voice in zip(doubts, voices, strict=True):
        name, ratio = max(voice.ratios.items(), key=lambda pair: pair[1], default=("", 0.0))
        if (sure := ratio - settings.surely_member) > 0:
            row[:] = np.clip([other.odds_of(name) for other in voices], -sure, 0)
    return np.asarray(settings.gallery_weight * np.minimum(doubts, doubts.T))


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
        odds += gallery_doubts(voices, settings)
        seconds = np.array([one.stats.seconds for one in voices])
        shorter, allowed = np.minimum.outer(seconds, seconds), ~np.tri(len(voices), dtype=bool)
        if len(voices) <= count.most:
            remarks = np.array([one.stats.is_remark(settings) and count == SpeakerCount() for one in voices])
            allowance, length = settings.long_allowance
            needed = settings.merge_above - allowance * np.minimum(shorter / length, 1) ** 2
            needed[shorter < settings.least_seconds] = -np.inf
            allowed &= odds > np.where(remarks[:, None] | remarks, settings.remark_above, needed)
        if not allowed.any():
            break
        # To reach a given number, an odd second must give way before two people who sound alike do.
        loss = -odds if count == SpeakerCount() else shorter * np.logaddexp(0, -odds)
        kept, gone = divmod(int(np.where(allowed, loss, np.inf).argmin()), len(voices))
        voices[kept].absorb(voices.pop(gone), settings.naming_seconds)
        touches = merged_rows(touches, kept, gone)
    return voices
