"""Resegmentation: with the voices known, says which of them speak in each cell."""

from collections.abc import Sequence

import numpy as np

from samevoice.arrays import Array
from samevoice.conversation.embedding import Track
from samevoice.conversation.logistic import Cues, log_odds
from samevoice.conversation.segmentation import Segmentation, smoothed
from samevoice.conversation.settings import Settings
from samevoice.conversation.voices import VoiceStats
from samevoice.learning.viterbi import best_labels
from samevoice.learning.whitening import unit_length

_REACH = 5  # cells on each side, for cues that are steadier over a second


def main_speakers(
    cells: Segmentation, track: Track, voices: Sequence[VoiceStats], settings: Settings
) -> Array:
    """(cells, voices) activity with one voice in each cell, along the best path through the cosines."""
    scores = track.vectors @ unit_length(np.array([one.pooled for one in voices])).T
    path = best_labels(scores * cells.spoken[:, None], settings.switch_cost * (1 - 0.8 * cells.breaks))
    return np.asarray(path[:, None] == np.arange(len(voices)))


def with_second_speakers(main: Array, cells: Segmentation, track: Track, settings: Settings) -> Array:
    """The same activity, with the likeliest other voice wherever it probably speaks too."""
    odds = np.where(main, -np.inf, log_odds(second_speaker_cues(main, cells, track), settings.second_speaker))
    activity: Array = main | ((odds == odds.max(axis=1, keepdims=True)) & (odds > settings.overlap_above))
    return activity


def second_speaker_cues(main: Array, cells: Segmentation, track: Track) -> Cues:
    """(cells, voices) signs that a voice speaks beside the main one. Each must be the main one somewhere."""
    own, others = (side * cells.clean[:, None] + 1e-6 for side in (main, ~main))

    def means(weights: Array, values: Array) -> Array:
        return np.asarray((weights * values).sum(axis=0) / weights.sum(axis=0))

    def unusual(values: Array) -> Array:
        """Against the main voice's own mean."""
        return np.asarray(values - main @ means(own, values[:, None]))[:, None]

    cosines = track.vectors @ unit_length(own.T @ track.vectors).T
    fits = cosines / np.maximum(means(own, cosines), 0.1)
    overlap, times = cells.overlap_odds[:, None].clip(-6, 4), cells.times[:, None]
    heard = main & (cells.spoken > 0.5)[:, None]
    since = times - np.maximum.accumulate(np.where(heard, times, -np.inf))
    until = np.minimum.accumulate(np.where(heard, times, np.inf)[::-1])[::-1] - times
    return {
        "overlap": overlap,
        "overlap in the passage": float(np.average(overlap[:, 0], weights=cells.spoken + 1e-6)),
        "likeness": fits - means(others, fits),
        "likeness nearby": smoothed(fits, _REACH) - means(others, fits),
        "likeness of the main voice": fits[main][:, None],
        "speaks on both sides": np.exp(-(since + until) / 1.5),
        "speaks nearby": np.exp(-np.minimum(since, until) / 3),
        "strength": unusual(track.strengths),
        "level": unusual(cells.levels),
        "share of the passage": np.log(main.mean(axis=0)),
    }
