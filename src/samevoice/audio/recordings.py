"""Which recordings are meant where several may be given."""

import os
from collections.abc import Iterable, Iterator, Sized
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import cast, overload

import numpy as np

from samevoice.audio.formats import is_recording
from samevoice.audio.gateway import AudioLike
from samevoice.audio.source import Audio
from samevoice.errors import AudioError


@overload
def expand(given: Iterable[Audio]) -> Iterable[Audio]: ...
@overload
def expand(given: AudioLike | Iterable[AudioLike]) -> Iterable[AudioLike]: ...
def expand(given: AudioLike | Iterable[AudioLike]) -> Iterable[AudioLike]:
    """One recording or many, with each folder replaced by the recordings in and below it.

    A collection gives a list, and an iterator stays lazy. A folder with no recordings stays, to be refused.
    """
    many = cast(Iterable[AudioLike], [given] if _is_one(given) else given)
    recordings = chain.from_iterable(map(_contents, many))
    return list(recordings) if isinstance(many, Sized) else recordings


def audio_files(root: Path, coding: str | None = None) -> Iterator[Path]:
    """The recordings in and below a folder, relative to it, by name. Hidden ones are left out."""
    seen = set()
    for folder, folders, names in os.walk(root, followlinks=True, onerror=_fail):
        # Corpora are often assembled from links, and a link may lead back up.
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and is_recording(name, coding):
                yield Path(folder, name).relative_to(root)


def _is_one(given: object) -> bool:
    if hasattr(given, "__array__"):
        return np.asarray(given).dtype.kind in "fiu"  # samples, unlike a column of paths
    return (
        isinstance(given, str | bytes | bytearray | memoryview)
        or hasattr(given, "read")
        or not (isinstance(given, Iterable) or hasattr(given, "__getitem__"))
    )


def _contents(given: AudioLike) -> list[AudioLike]:
    source = given.source if isinstance(given, Audio) else given
    # Not Path.is_dir: it takes an empty name for the current folder.
    if not isinstance(source, str | os.PathLike) or not os.path.isdir(source):  # noqa: PTH112
        return [given]
    folder = given if isinstance(given, Audio) else Audio(source)
    return [
        replace(folder, source=Path(source, file), label=os.path.join(folder.name, file))  # noqa: PTH118
        for file in audio_files(Path(source), folder.coding)
    ] or [given]


def _fail(error: OSError) -> None:
    raise AudioError(str(error.filename), str(error.strerror).lower())
