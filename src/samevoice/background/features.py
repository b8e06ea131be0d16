"""Features of a corpus, computed once and kept on disk, for training that passes over it many times."""

import logging
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array, Arrays
from samevoice.audio.speech import FRAME, Speech
from samevoice.cache import digest, remember
from samevoice.corpus.recording import Recording
from samevoice.errors import AudioError
from samevoice.features.cepstra import finish, kinds_of, static
from samevoice.progress import track

_BATCH = 32
_NO_SPEECH = Speech(np.zeros(FRAME, np.int16), np.zeros(1, bool), 0)


def features_of(recording: Recording, spec: str, *, pauses: bool = False) -> Array:
    """What `extract` gives for the recording's speech.

    One unusable recording should not stop hours of training, so it has no active frames, and a warning says
    why. A file that cannot be opened is still an error.
    """

    @cache
    def speech() -> Speech:
        try:
            return recording.speech()
        except AudioError as error:
            logging.getLogger(__name__).warning("left out of training: %a", str(error))
            return _NO_SPEECH

    def compute(kind: str) -> Arrays:
        return {"static": static(speech(), kind), "active": speech().active}

    stored = [
        remember("cepstra", digest(recording.digest, kind), partial(compute, kind)) for kind in kinds_of(spec)
    ]
    return finish([one["static"] for one in stored], stored[0]["active"], spec, pauses=pauses)


def batches(recordings: Sequence[Recording]) -> list[Sequence[Recording]]:
    """Work for `parallel.run`, cut in the same way whatever runs it, so that sums come out the same."""
    return [recordings[at : at + _BATCH] for at in range(0, len(recordings), _BATCH)]


def prepare(recordings: Sequence[Recording], specs: Sequence[str]) -> None:
    """Cache the features of several specifications, decoding each recording only once."""
    kinds = "+".join(sorted({kind for spec in specs for kind in kinds_of(spec)}))
    work = batches(recordings)
    for _ in track(parallel.run(partial(_prepare, kinds), work), "Features", len(work)):
        pass


def _prepare(spec: str, batch: Sequence[Recording]) -> None:
    for recording in batch:
        features_of(recording, spec)
