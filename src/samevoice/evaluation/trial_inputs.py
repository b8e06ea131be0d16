"""Finds what a trial list names: in an archive from `embed`, or as audio."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Self

import numpy as np

from samevoice import npz, parallel
from samevoice.arrays import Array, Arrays
from samevoice.corpus.fields import channel_number, locate
from samevoice.corpus.manifests import read_entries
from samevoice.corpus.names import match_names
from samevoice.corpus.recording import Recording
from samevoice.corpus.trials import TrialSide
from samevoice.errors import ListError, ModelError
from samevoice.models.model import Model, Representation
from samevoice.progress import track
from samevoice.systems.embedding import NO_SUMMARY, EmbeddingSystem

_PER_RECORDING = ("paths", "embeddings", "ids", "speakers", "seconds", "bandwidths", "clipping")
_ORIGIN = ("model", "fingerprint", "identity")


@dataclass(frozen=True, eq=False)
class Archive:
    """An npz file with `paths` and `embeddings`, and whatever else `embed` wrote."""

    path: Path
    arrays: Arrays

    @classmethod
    def read(cls, path: Path) -> Self:
        with _damage_reported(path):
            arrays = npz.read_npz(path, (*_PER_RECORDING, *_ORIGIN))
        if not {"paths", "embeddings"} <= arrays.keys():
            raise ListError(
                f"{path}: needs the arrays 'paths' and 'embeddings', as samevoice embed writes them"
            )
        vectors = arrays["embeddings"]
        lengths = {arrays[name].shape[:1] for name in _PER_RECORDING if name in arrays}
        if vectors.ndim != 2 or vectors.dtype.kind != "f" or arrays["paths"].ndim != 1 or len(lengths) > 1:
            raise ListError(f"{path}: must hold one row of real numbers in 'embeddings' for each of 'paths'")
        if (broken := ~(np.isfinite(vectors).all(axis=1) & vectors.any(axis=1))).any():
            raise ListError(
                f"{path}: the embedding of {arrays['paths'][broken.argmax()]} is zero or not finite"
            )
        return cls(path, arrays)

    @property
    def model_name(self) -> str | None:
        """The model that made it, if that is recorded."""
        return str(self.arrays["model"]) if "model" in self.arrays else None

    @property
    def speakers(self) -> list[str | None]:
        if "speakers" not in self.arrays:
            return [None] * len(self.arrays["paths"])
        return [str(speaker) for speaker in self.arrays["speakers"].tolist()]

    def unnamed(self) -> list[Representation]:
        """Every row, without its language, which only a calibration needs."""
        return [self._representation(row, NO_SUMMARY, None) for row in range(len(self.arrays["paths"]))]

    def check_comparable(self, model: Model | None, other: "Archive | None") -> None:
        """Refuse vectors that `model` did not make or, without one, that cannot be like those of `other`."""
        if model is not None:
            self._check_made_by(model, f", so it cannot be compared with the vectors of {model.name}")
        elif other and (size := self.arrays["embeddings"].shape[1]) != other.arrays["embeddings"].shape[1]:
            raise ListError(f"{self.path}: has vectors of {size} numbers, unlike those of {other.path}")

    def represent(self, segments: Collection[TrialSide], model: Model | None) -> list[Representation]:
        if model is not None:
            self._check_made_by(model, "; leave out --model to score cosines")
        columns = (self.arrays[name].astype(str).tolist() for name in ("ids", "paths") if name in self.arrays)
        rows = match_names((one.name for one in segments), list(zip(*columns, strict=True)), self.path)
        if other := next((one for one in segments if (channel_number(one.side) or 1) > 1), None):
            raise ListError(
                f"{self.path}: has no separate side {other.side} of {other.name}; score the audio"
            )
        wanted = set(rows.values())
        represented = {
            row: self._representation(row, summary, model)
            for row, summary in enumerate(self._summaries())
            if row in wanted
        }
        return [represented[rows[one.name]] for one in segments]

    def _representation(self, row: int, summary: Array, model: Model | None) -> Representation:
        seconds, bandwidth, clipping = (
            float(self.arrays[name][row]) if name in self.arrays else 0.0
            for name in ("seconds", "bandwidths", "clipping")
        )
        packed = partial(EmbeddingSystem.packed, self.arrays["embeddings"][row], seconds, bandwidth)
        whole = Representation(packed(summary), seconds, bandwidth, clipping=clipping)
        return replace(model.identified(whole) if model else whole, arrays=packed())

    def _summaries(self) -> Iterator[Array]:
        """Each row's `summary`, if it has one. They dwarf the embeddings, so they are never all held."""
        count = len(self.arrays["paths"])
        with _damage_reported(self.path), npz.opened(self.path) as archive:
            if "summaries.npy" not in archive.namelist():
                yield from repeat(NO_SUMMARY, count)
                return
            with archive.open("summaries.npy") as file:
                np.lib.format.read_magic(file)
                (rows, size), by_column, dtype = np.lib.format.read_array_header_1_0(file)
                if rows != count or by_column:
                    raise ValueError("'summaries' must hold one row for each of 'paths'")
                for _ in range(count):
                    yield np.frombuffer(file.read(size * dtype.itemsize), dtype, size)
                npz.check_end(file)

    def _check_made_by(self, model: Model, advice: str) -> None:
        if not {"model", "fingerprint", "seconds", "bandwidths"} <= self.arrays.keys():
            raise ModelError(f"{self.path}: was not written by samevoice embed{advice}")
        # Models that were adapted from one encoder share its embeddings.
        identity = model.system.identity
        same_encoder = identity is not None and identity == str(self.arrays.get("identity"))
        if not same_encoder and not model.has_parameters_of(str(self.arrays["fingerprint"])):
            raise ModelError(
                f"{self.path}: was made by another model or version than {model.name}; embed again"
            )


@contextmanager
def _damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except npz.DamagedArchive as error:
        raise ListError(f"{path}: is damaged, or is not an npz archive of plain arrays ({error})") from None


def represent_audio(
    segments: Mapping[TrialSide, bool], model: Model, folders: Sequence[Path], manifest: Path | None = None
) -> list[Representation]:
    """Names are looked up in `manifest` if there is one, and are otherwise paths under one of `folders`."""
    if manifest is None:
        recordings = [Recording(locate(one.name, *folders)) for one in segments]
    else:
        entries = list(dict.fromkeys(read_entries(manifest, need_speaker=False)))
        known = [(name, str(recording.path)) for name, recording in entries]
        rows = match_names((one.name for one in segments), known, manifest)
        recordings = [entries[rows[one.name]][1] for one in segments]
    if missing := [one.path for one in recordings if not one.path.exists()]:
        raise ListError(
            f"{missing[0]}: no such file ({len(missing)} are missing); say where with --root or --manifest"
        )
    sided = [
        replace(recording, channel=channel_number(one.side) or recording.channel)
        for one, recording in zip(segments, recordings, strict=True)
    ]
    done = parallel.run(partial(_represent, model), zip(sided, segments.values(), strict=True))
    return list(track(done, "Representing recordings", len(sided)))


def _represent(model: Model, work: tuple[Recording, bool]) -> Representation:
    recording, enrolling = work
    return model.represent(recording.audio, enrolling=enrolling)
