"""Sorts recordings by speaker, when nobody is known.

Average linkage on the embeddings proposes which two groups to merge, and the calibrated model decides. So
only those pairs are scored, and memory holds one vector for each recording.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from samevoice.arrays import Array
from samevoice.audio import AudioLike, expand
from samevoice.bulk import Failure, each
from samevoice.errors import ModelError, SamevoiceError
from samevoice.learning.linkage import average_linkage
from samevoice.models.loading import ModelLike, load_model
from samevoice.models.model import Model, Representation
from samevoice.models.voice_check import one_voice
from samevoice.systems.neural import NeuralSystem

MAX_RECORDINGS = 100_000
_WITNESSES = 8  # recordings of each group that are scored
# The log-likelihood ratio that merges two groups. A larger collection holds more chance likenesses.
_EVIDENCE, _FOR_EACH_TENFOLD, _USUAL_RECORDINGS = 3.0, 0.7, 1_000


@dataclass(frozen=True, slots=True)
class Grouped:
    path: str
    group: int  # counted from 1, in order of appearance
    warning: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {"path": self.path, "group": self.group} | ({"warning": self.warning} if self.warning else {})


def group(recordings: AudioLike | Iterable[AudioLike], model: ModelLike = None) -> list[Grouped | Failure]:
    """An outcome for each recording, in order. One that holds several voices is a `Failure`."""
    loaded, given = load_model(model), list(islice(expand(recordings), MAX_RECORDINGS + 1))
    if len(given) > MAX_RECORDINGS:
        raise SamevoiceError(f"more recordings were given than the limit of {MAX_RECORDINGS:,}")
    if not can_group(loaded):
        raise ModelError(f"{loaded.name}: grouping needs a calibrated neural model, such as a ready one")
    heard = list(each(partial(_heard, loaded), given, "Listening"))
    usable = [one[1] for one in heard if not isinstance(one, Failure)]
    groups = iter(groups_of(loaded, usable).tolist() if usable else [])
    return [one if isinstance(one, Failure) else Grouped(one[0], 1 + next(groups), one[2]) for one in heard]


def can_group(model: Model) -> bool:
    return isinstance(model.system, NeuralSystem) and model.calibration is not None


def groups_of(model: Model, recordings: Sequence[Representation]) -> Array:
    """(recordings,) groups, numbered from 0."""
    assert isinstance(model.system, NeuralSystem)
    needed = _EVIDENCE + _FOR_EACH_TENFOLD * math.log10(max(len(recordings), 10) / _USUAL_RECORDINGS)

    def agree(*groups: list[int]) -> bool:
        smaller, larger = (
            [recordings[row] for row in rows[:: -(-len(rows) // _WITNESSES)]]
            for rows in sorted(groups, key=len)
        )
        voiceprint = model.voiceprint([(one, None) for one in larger])
        return bool(model.score(smaller, model.batch([voiceprint]), normalise=False).mean() > needed)

    return average_linkage(model.system.whitened([one.arrays for one in recordings]), agree)


def _heard(model: Model, audio: AudioLike) -> tuple[str, Representation, str | None]:
    speech, recording, warning = one_voice(model, audio)
    # The summary is many times the embedding's size, and has told the language already.
    arrays = {name: array for name, array in recording.arrays.items() if name != "summary"}
    return speech.name, replace(recording, arrays=arrays), warning
