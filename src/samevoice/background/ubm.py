"""A universal background model for a corpus: trained in flat memory, and only once."""

import operator
from collections.abc import Sequence
from functools import partial, reduce
from itertools import islice

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array, Arrays
from samevoice.background.features import batches, features_of
from samevoice.cache import digest, remember
from samevoice.corpus.recording import Recording
from samevoice.errors import ModelError
from samevoice.features.cepstra import kinds_of
from samevoice.learning.mixture import Mixture, Statistics
from samevoice.learning.mixture_training import improving, maximised, seeded
from samevoice.progress import track

_SAMPLE_PER_COMPONENT = 200  # frames
_LEAST_PER_COMPONENT = 20
_SAMPLE_ITERATIONS = 20
_CORPUS_ITERATIONS = 2


def background_mixture(recordings: Sequence[Recording], spec: str, components: int, seed: int = 0) -> Mixture:
    """A UBM over the features `spec`; it has fewer components if there is too little speech for them all.

    Most steps of EM run on a sample of fixed size, and the last ones on every frame.
    """
    kinds_of(spec)
    if not recordings:
        raise ModelError("there are no background recordings to train on")
    key = digest(spec, components, seed, *(recording.digest for recording in recordings))
    return Mixture(**remember("ubm", key, partial(_train, recordings, spec, components, seed)))


def in_languages(recordings: Sequence[Recording], languages: Sequence[str]) -> Sequence[Recording]:
    """The recordings in any of `languages`; all of them if none is named."""
    if missing := set(languages) - {recording.language for recording in recordings}:
        raise ModelError(f"the background has no recordings labelled {', '.join(sorted(map(str, missing)))}")
    return [one for one in recordings if one.language in languages] if languages else recordings


def _train(recordings: Sequence[Recording], spec: str, components: int, seed: int) -> Arrays:
    work = batches(recordings)
    share = -(-_SAMPLE_PER_COMPONENT * max(components, 256) // len(work))
    samples = parallel.run(partial(_sample, spec, share, seed), work)
    frames = np.concatenate(list(track(samples, "Features", len(work))))
    if len(frames) < _LEAST_PER_COMPONENT:
        raise ModelError("the background recordings hold no usable speech")

    start = seeded(frames, min(components, len(frames) // _LEAST_PER_COMPONENT), seed)
    steps = islice(improving(start, frames), 1, 1 + _SAMPLE_ITERATIONS)
    *_, mixture = track(steps, "Background model", _SAMPLE_ITERATIONS)
    for _ in range(_CORPUS_ITERATIONS):
        statistics = parallel.run(partial(_statistics, mixture, spec), work)
        mixture = maximised(reduce(operator.add, track(statistics, "Background model", len(work))))
    return mixture.arrays()


def _frames(spec: str, batch: Sequence[Recording]) -> Array:
    return np.concatenate([features_of(recording, spec) for recording in batch])


def _sample(spec: str, count: int, seed: int, batch: Sequence[Recording]) -> Array:
    frames = _frames(spec, batch)
    return frames[np.random.default_rng(seed).permutation(len(frames))[:count]]


def _statistics(mixture: Mixture, spec: str, batch: Sequence[Recording]) -> Statistics:
    return mixture.statistics(_frames(spec, batch))
