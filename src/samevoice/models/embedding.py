"""Recordings → vectors, for use elsewhere and for `score`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.audio import AudioLike, expand, read_speech
from samevoice.bulk import Failure, each
from samevoice.errors import ListError
from samevoice.models.loading import ModelLike, load_model
from samevoice.outputs import EMBEDDINGS, writing
from samevoice.systems.embedding import EmbeddingSystem, embedding_system


@dataclass(frozen=True, eq=False)
class Embeddings:
    """A row for each recording that could be used, in the order given, and a `Failure` for each other one."""

    arrays: Arrays  # what `save` writes
    errors: list[Failure]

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
    recordings: AudioLike | Iterable[AudioLike],
    model: ModelLike = None,
    *,
    ids: Sequence[str] | None = None,
    speakers: Sequence[str] | None = None,
) -> Embeddings:
    """Embed recordings on all cores. `ids` are names for them besides their paths, as in a trial list.

    `speakers` says whose each one is, which `score` needs to train PLDA.
    """
    given = list(expand(recordings))
    labels = {name: values for name, values in [("ids", ids), ("speakers", speakers)] if values}
    for name, values in labels.items():
        if len(values) != len(given):
            raise ListError(
                f"{len(values)} {name} were given for {len(given)} recordings; a folder cannot have just one"
            )
    model = load_model(model)
    system = embedding_system(model.system)
    results = list(each(partial(_row, system), given, "Embedding"))
    errors = [one for one in results if isinstance(one, Failure)]
    rows = [
        row | {name: np.array(values[index]) for name, values in labels.items()}
        for index, row in enumerate(results)
        if not isinstance(row, Failure)
    ]
    columns = {name: np.stack([row[name] for row in rows]) for name in rows[0]} if rows else {}
    empty = {"paths": np.zeros(0, str), "embeddings": np.zeros((0, 0), np.float32)}
    # These let `score` refuse vectors that another model made.
    origin = {"model": model.name, "fingerprint": model.fingerprint, "identity": system.identity}
    return Embeddings(empty | columns | {key: np.array(text) for key, text in origin.items() if text}, errors)


def _row(system: EmbeddingSystem[Any], audio: AudioLike) -> Arrays:
    speech = read_speech(audio)
    arrays = system.represent(speech)
    return {
        "paths": np.array(speech.name),
        "embeddings": system.embedding(arrays),
        "summaries": system.summary(arrays),
        "seconds": np.array(speech.seconds),
        "bandwidths": np.array(speech.bandwidth),
        "clipping": np.array(speech.clipping),
    }
