"""A universal background model for a corpus: trained in flat memory, and only once."""

import operator
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array, Arrays
from samevoice.background.features import batches, features_of
from samevoice.cache import digest, remember
from samevoice.corpus.recording import Recording
from samevoice.errors import ModelError
from samevoice.features.cepstra import kinds_of
from samevoice.learning.mixture import Mixture, Statistics
from samevoice.learning.mixture_training import fit_mixture, maximised
from samevoice.learning.stepwise_em import fit_ubm
from samevoice.progress import track

_SAMPLE_PER_COMPONENT = 200  # frames
_LEAST_PER_COMPONENT = 20
_PASSES_AFTER_BATCH_EM = 2


def background_mixture(
    recordings: Sequence[Recording], spec: str, components: int, seed: int = 0, *, stepwise: bool = True
) -> Mixture:
    """A UBM over the features `spec`; it has fewer components if there is too little speech for them all.

    Stepwise EM runs on a sample of fixed size. If that leaves frames out, one step of EM on all follows.
    Without `stepwise`, batch EM takes its place: it is slower, and leaves some components nearly unused.
    """
    kinds_of(spec)
    if not recordings:
        raise ModelError("there are no background recordings to train on")
    key = digest(spec, components, seed, stepwise, *(recording.digest for recording in recordings))
    return Mixture(**remember("ubm", key, partial(_train, recordings, spec, components, seed, stepwise)))


def in_languages(recordings: Sequence[Recording], languages: Sequence[str]) -> Sequence[Recording]:
    """The recordings in any of `languages`; all of them if none is named."""
    if missing := set(languages) - {recording.language for recording in recordings}:
        raise ModelError(f"the background has no recordings labelled {', '.join(sorted(map(str, missing)))}")
    return [one for one in recordings if one.language in languages] if languages else recordings


def _train(recordings: Sequence[Recording], spec: str, components: int, seed: int, stepwise: bool) -> Arrays:
    work = batches(recordings)
    share = -(-_SAMPLE_PER_COMPONENT * max(components, 256) // len(work))
    samples = list(track(parallel.run(partial(_sample, spec, share, seed), work), "Features", len(work)))
    frames = np.concatenate(samples)
    if len(frames) < _LEAST_PER_COMPONENT:
        raise ModelError("the background recordings hold no usable speech")

    components = min(components, len(frames) // _LEAST_PER_COMPONENT)
    if stepwise:
        mixture, passes = fit_ubm(frames, components, seed), int(share in map(len, samples))
    else:
        mixture, passes = fit_mixture(frames, components, seed=seed), _PASSES_AFTER_BATCH_EM
    for _ in range(passes):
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
