"""Recordings → vectors, for use elsewhere and for `score`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array, Arrays
from samevoice.audio import AudioLike, expand, read_speech
from samevoice.errors import AudioError, ListError, ModelError
from samevoice.models.model import Model
from samevoice.models.ready import ModelLike, load_model
from samevoice.outputs import EMBEDDINGS, writing
from samevoice.progress import track
from samevoice.systems.base import System
from samevoice.systems.embedding import Embedding


@dataclass(frozen=True, eq=False)
class Embeddings:
    """A row for each recording that could be used, in the order given, and an error for each other one."""

    arrays: Arrays  # what `save` writes
    errors: list[AudioError]

    @property
    def paths(self) -> list[str]:
        return [str(path) for path in self.arrays["paths"]]

    @property
    def vectors(self) -> Array:
        """(recordings, dimensions), as the model gives them: neither whitened nor of unit length."""
        return self.arrays["embeddings"]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an npz file that only its owner can read, since a voice's vector is biometric data."""
        with writing(path, EMBEDDINGS) as draft, draft.open("wb") as file:
            draft.chmod(0o600)
            np.savez(file, allow_pickle=False, **self.arrays)


def embed(
    recordings: AudioLike | Iterable[AudioLike], model: ModelLike = None, *, ids: Sequence[str] | None = None
) -> Embeddings:
    """Embed recordings on all cores. `ids` are names for them besides their paths, as in a trial list."""
    each = list(expand(recordings))
    if ids and len(ids) != len(each):
        raise ListError(f"{len(ids)} ids were given for {len(each)} recordings; a folder cannot have one id")
    model = load_model(model)
    rows: list[Arrays] = []
    errors: list[AudioError] = []
    results = track(parallel.run(partial(_row, model.system), each), "Embedding", len(each))
    for index, result in enumerate(results):
        if isinstance(result, AudioError):
            errors.append(result)
        else:
            rows.append(result | ({"ids": np.array(ids[index])} if ids else {}))
    columns = {name: np.stack([row[name] for row in rows]) for name in rows[0]} if rows else {}
    empty = {"paths": np.zeros(0, str), "embeddings": np.zeros((0, 0), np.float32)}
    return Embeddings(empty | columns | _origin(model), errors)


def _row(system: System[Any], audio: AudioLike) -> Arrays | AudioError:
    try:
        speech = read_speech(audio)
        arrays = system.represent(speech)
    except AudioError as error:
        return error.with_traceback(None)  # which would keep the recording in memory
    if "embedding" not in arrays:
        raise ModelError(
            f"the system {system.name} has no vector of fixed length; use campplus or an ivector model"
        )
    return {
        "paths": np.array(speech.name),
        "embeddings": arrays["embedding"],
        "summaries": arrays.get("summary", np.zeros(0, np.float32)),
        "seconds": np.array(speech.seconds),
        "bandwidths": np.array(speech.bandwidth),
    }


def _origin(model: Model) -> Arrays:
    """Lets `score` refuse vectors that another model made."""
    origin = {"model": model.name, "fingerprint": model.fingerprint}
    if isinstance(model.system, Embedding):
        origin["identity"] = model.system.encoder.identity
    return {name: np.array(text) for name, text in origin.items()}
