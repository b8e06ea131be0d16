"""Other people's recordings, as a cohort or for training PLDA: an archive, or a list of audio."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from samevoice.bulk import Failure, each
from samevoice.corpus.manifests import read_manifest
from samevoice.corpus.recording import Recording
from samevoice.errors import ListError, ModelError
from samevoice.evaluation.trial_back_ends import directions
from samevoice.evaluation.trial_inputs import Archive
from samevoice.learning.plda import EmbeddingPlda
from samevoice.models.model import Model, Representation
from samevoice.systems.embedding import EmbeddingSystem

LEAST_COHORT = 2  # recordings, for a standard deviation
_LEAST_SPEAKERS = 2

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Background:
    path: Path
    recordings: Sequence[Representation]
    speakers: Sequence[str | None]

    @classmethod
    def read(
        cls, path: Path, model: Model | None, beside: Archive | None, *, need_speaker: bool, enrolling: bool
    ) -> Self:
        """Represented as the trials are: by `model`, or else as the vectors of the archive `beside`."""
        if path.suffix.lower() == ".npz":
            archive = Archive.read(path)
            if need_speaker and "speakers" not in archive.arrays:
                raise ListError(
                    f"{path}: has no 'speakers'; make it by embed --manifest, from a list of them"
                )
            archive.check_comparable(model, beside)
            return cls(path, archive.unnamed(), archive.speakers)
        if model is None:
            raise ModelError(f"{path}: is audio, and no model is known for the embeddings; give an archive")
        listed = read_manifest(path, need_speaker=need_speaker)
        if missing := [one.path for one in listed if not one.path.exists()]:
            raise ListError(f"{missing[0]}: no such file ({len(missing)} of those in {path} are missing)")
        done = each(partial(_represent, model, enrolling), listed, "Representing the background")
        usable = []
        for one, recording in zip(done, listed, strict=True):
            if isinstance(one, Failure):
                log.warning("left out of the background: %a", str(one))
            else:
                usable.append((one, recording.speaker))
        return cls(path, [one for one, _ in usable], [speaker for _, speaker in usable])

    def cohort(self) -> Sequence[Representation]:
        if len(self.recordings) < LEAST_COHORT:
            raise ListError(f"{self.path}: a cohort needs at least {LEAST_COHORT} recordings with speech")
        return self.recordings

    def plda(self) -> EmbeddingPlda:
        distinct = {
            (speaker, _content(one)) for speaker, one in zip(self.speakers, self.recordings, strict=True)
        }
        if not _LEAST_SPEAKERS <= len(set(self.speakers)) < len(distinct):
            raise ListError(
                f"{self.path}: PLDA needs {_LEAST_SPEAKERS} speakers or more, some with different recordings"
            )
        return EmbeddingPlda.fit(directions(self.recordings), self.speakers)

    def warn_of_leaks(self, tried: Iterable[Representation]) -> None:
        if shared := len(set(map(_content, tried)).intersection(map(_content, self.recordings))):
            log.warning(
                "%s: holds %d of the trials' own recordings, which biases the scores", self.path, shared
            )


def _represent(model: Model, enrolling: bool, recording: Recording) -> Representation:
    whole = model.represent(recording.audio, enrolling=enrolling)
    if not isinstance(model.system, EmbeddingSystem):
        return whole
    # An encoder's summary dwarfs its embedding, and has already given the language.
    return replace(whole, arrays={name: one for name, one in whole.arrays.items() if name != "summary"})


def _content(recording: Representation) -> int:
    """The same for two representations of one sound. Enrolment may add arrays, but not the largest."""
    arrays = recording.arrays
    return hash(
        (arrays["embedding"] if "embedding" in arrays else max(arrays.values(), key=np.size)).tobytes()
    )
