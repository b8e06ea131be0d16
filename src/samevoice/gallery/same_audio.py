"""Tells whether some audio has been enrolled before, whichever detector kept its speech."""

import hashlib
import os
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from samevoice.arrays import Array
from samevoice.audio import FRAME, Audio, Speech, read_speech
from samevoice.audio.opening import BLOCK, Window, opened
from samevoice.audio.source import holds_samples
from samevoice.errors import AudioError
from samevoice.gallery.exporting import WAV_HEADER, wav_header

_PROBES = 32  # frames to look for
_SAME_SHAPE = 0.999  # the correlation of two frames that differ only in level and rounding
_SAME_SECONDS = 0.1


class Source(NamedTuple):
    digest: str  # SHA-256 of the file, joined with the options that chose a part of it, if any did
    samples: str | None = None  # of a WAV that an export may have written: the digest that its speech had


def read_with_source(audio: Audio) -> tuple[Speech, Source]:
    try:
        speech, whole = _read(audio)
    except OSError as error:
        raise AudioError(audio.name, (error.strerror or str(error)).lower()) from None
    options = audio.start or None, audio.end, audio.channel, audio.track, audio.rate
    if all(one is None for one in (*options, audio.coding)):
        return speech, whole
    part = [whole.digest, audio.coding, *(one and float(one) for one in options)]
    return speech, Source(hashlib.sha256(" ".join(map(str, part)).encode()).hexdigest())


def same_sound(new: Speech, stored: Speech) -> bool:
    """For speech that has no source on record: two detectors keep many of the same frames of one file."""
    if abs(new.duration - stored.duration) > _SAME_SECONDS:
        return False
    spoken = _frames(new)[new.active]
    probes = _shapes(spoken[:: 1 + len(spoken) // _PROBES])
    found = (probes @ _shapes(_frames(stored)).T).max(axis=1, initial=0) > _SAME_SHAPE
    return bool(found.mean() > 0.5)


def _read(audio: Audio) -> tuple[Speech, Source]:
    if holds_samples(audio.source):
        return read_speech(audio), Source(hashlib.sha256(np.ascontiguousarray(audio.source).data).hexdigest())
    if isinstance(audio.source, str | os.PathLike) and (path := Path(audio.source)).is_file():
        status = path.stat()
        return read_speech(audio), _of_path(path, status.st_ino, status.st_size, status.st_ctime_ns)
    with opened(audio) as window:  # once, as it may be a pipe
        window.name = Audio(audio.source).name
        return read_speech(replace(audio, source=window, label=audio.name)), _of_file(window)


@lru_cache(maxsize=64)
def _of_path(path: Path, *state: int) -> Source:
    """A list may enrol a thousand parts of one long file. `state` is only part of the key."""
    with opened(Audio(path)) as window:
        return _of_file(window)


def _of_file(window: Window) -> Source:
    size = window.size - WAV_HEADER.size
    exported = 0 < size < 2**31 and window.at(0, WAV_HEADER.size) == wav_header(size)
    return Source(_hashed(window, 0), _hashed(window, WAV_HEADER.size) if exported else None)


def _hashed(window: Window, start: int) -> str:
    digest = hashlib.sha256()
    for offset in range(start, window.size, BLOCK):
        digest.update(window.at(offset, BLOCK))
    return digest.hexdigest()


def _frames(speech: Speech) -> Array:
    return speech.pcm[: len(speech.active) * FRAME].reshape(-1, FRAME)


def _shapes(frames: Array) -> Array:
    centred = frames - frames.mean(axis=1, keepdims=True, dtype=np.float32)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9
    shapes: Array = centred
    return shapes
