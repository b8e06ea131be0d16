"""Infers speakers for recordings that have none, as `group` does."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from samevoice.arrays import Array
from samevoice.audio import RATE
from samevoice.bulk import Failure, each
from samevoice.corpus.recording import Recording
from samevoice.errors import ModelError
from samevoice.learning.linkage import average_linkage
from samevoice.models.grouping import MAX_RECORDINGS, can_group, groups_of
from samevoice.models.loading import load_model
from samevoice.models.model import Model, Representation
from samevoice.systems.neural import NeuralSystem

_HALF_SECONDS = 10


def with_speakers(model: Model, recordings: Sequence[Recording]) -> list[Recording]:
    """Group recordings, each of one voice. A classic system leaves that to the best ready model."""
    if not isinstance(model.system, NeuralSystem):
        model = load_model()
    chosen = recordings[:: -(-len(recordings) // MAX_RECORDINGS)]
    done = zip(chosen, each(partial(_parts, model), chosen, "Grouping by voice"), strict=True)
    usable = [(one, parts) for one, parts in done if not isinstance(parts, Failure)]
    if len(usable) < 2:
        raise ModelError("the list has fewer than two recordings with speech")
    heard = [parts for _, parts in usable]
    groups = (
        groups_of(model, [whole for (whole,) in heard]) if can_group(model) else _uncalibrated(model, heard)
    )
    return [
        replace(one, speaker=f"voice {1 + group}") for (one, _), group in zip(usable, groups, strict=True)
    ]


def _parts(model: Model, recording: Recording) -> list[Representation]:
    """The whole recording, or its halves for a model that has no calibration."""
    speech = recording.speech()
    half = min(len(speech.pcm) / RATE / 2, _HALF_SECONDS)
    parts = [speech] if can_group(model) else [speech.cut(start, start + half) for start in (0, half)]
    return [model.represent(part) for part in parts]


def _uncalibrated(model: Model, halves: Sequence[list[Representation]]) -> Array:
    """A recording's halves show what one voice scores, and most other pairs what two voices score.

    Groups merge while their score is nearer the first.
    """
    assert isinstance(model.system, NeuralSystem)
    first, second = (model.system.whitened([one[side].arrays for one in halves]) for side in (0, 1))
    others = np.random.default_rng(0).permutation(len(halves))
    limit = (np.median(np.vecdot(first, second)) + np.median(np.vecdot(first, second[others]))) / 2
    both = (first + second) / 2
    return average_linkage(both, lambda one, other: both[one].mean(axis=0) @ both[other].mean(axis=0) > limit)
