"""Infers speakers for recordings that have none."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from samevoice import parallel
from samevoice.arrays import Arrays
from samevoice.audio import RATE
from samevoice.corpus.recording import Recording
from samevoice.errors import AudioError, ModelError
from samevoice.models.model import Model
from samevoice.progress import track
from samevoice.systems.base import Enrolled

MAX_RECORDINGS = 3_000  # every pair is scored; more are sampled down to this
_HALF_SECONDS = 10


def with_speakers(model: Model, recordings: Sequence[Recording]) -> list[Recording]:
    """Group recordings, each of one voice, by average linkage.

    The two halves of a recording show what one voice scores, and most other pairs what two voices score.
    Groups merge while their score is nearer the first.
    """
    chosen = recordings[:: -(-len(recordings) // MAX_RECORDINGS)]
    done = track(parallel.run(partial(_halves, model), chosen), "Grouping by voice", len(chosen))
    usable = [(one, halves) for one, halves in zip(chosen, done, strict=True) if halves]
    if len(usable) < 2:
        raise ModelError("the list has fewer than two recordings with speech")
    voiceprints = model.system.stack([first for _, (first, _) in usable])
    scores = model.system.score([second for _, (_, second) in usable], voiceprints)
    scores = (scores + scores.T) / 2
    threshold = (np.median(scores.diagonal()) + np.median(squareform(scores, checks=False))) / 2
    tree = linkage(squareform(scores.max() - scores, checks=False), "average")
    groups = fcluster(tree, scores.max() - threshold, "distance")
    return [replace(one, speaker=f"voice {group}") for (one, _), group in zip(usable, groups, strict=True)]


def _halves(model: Model, recording: Recording) -> tuple[Arrays, Arrays] | None:
    """A voiceprint from the first half, and the second half as a test."""
    try:
        speech = recording.speech()
    except AudioError:
        return None
    half = min(len(speech.pcm) / RATE / 2, _HALF_SECONDS)
    first, second = (model.system.represent(speech.cut(start, start + half)) for start in (0, half))
    return model.system.voiceprint([Enrolled(first, recording.language)]), second
