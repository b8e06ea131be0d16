"""Which recordings are meant where several may be given."""

import os
from collections.abc import Iterable, Sized
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import cast, overload

from samevoice.audio.formats import audio_files
from samevoice.audio.gateway import AudioLike
from samevoice.audio.source import Audio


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


def _is_one(given: object) -> bool:
    if hasattr(given, "__array__"):
        return getattr(getattr(given, "dtype", None), "kind", "f") in "fiu"  # samples, not a column of paths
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
