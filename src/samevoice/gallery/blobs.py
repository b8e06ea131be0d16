"""Arrays as the bytes of one column. NumPy's .npz takes too long to open 100,000 times.

    CRC-32 of all that follows, two numbers, the length of the index     little-endian: I d d I
    the index: JSON [label, [[name, dtype, shape], ...]]                 padded with spaces
    each array in C order                                                padded with zeros

Each part is padded to a multiple of 8 bytes, so the arrays are used where they lie.
"""

import hashlib
import json
import math
import struct
import zlib
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from samevoice.arrays import Arrays
from samevoice.audio import RATE, Audio, Speech, read_speech
from samevoice.audio.detection import REVISION
from samevoice.errors import AudioError
from samevoice.models.model import Representation, Voiceprint

_CHECKSUM = struct.Struct("<I")
_HEAD = struct.Struct("<ddI")
_INDEX_START = _CHECKSUM.size + _HEAD.size
_DETECTOR = f"detector {REVISION}"  # the label of speech; the first release left it empty
_LANGUAGES = ":languages"  # this and the next are stored among a system's own arrays
_CLIPPING = ":clipping"  # only if there is any

_Layout = list[tuple[str, tuple[int, ...], np.dtype[Any], int]]


class Damaged(Exception):
    """Stored bytes are not those that were written. An argument says what is left to do about it."""


def speech_digest(speech: Speech) -> str:
    return hashlib.sha256(speech.pcm.astype("<i2", copy=False).tobytes()).hexdigest()


def pack_speech(speech: Speech) -> bytes:
    return _pack({"pcm": speech.pcm, "active": speech.active}, speech.duration, RATE, _DETECTOR)


def unpack_speech(blob: bytes, name: str, digest: str, *, as_stored: bool = False) -> Speech:
    """Unless `as_stored`, what an older detector kept passes through today's, and may come out empty."""
    arrays, duration, _, detector = _unpack(blob)
    speech = Speech(arrays["pcm"], arrays["active"], duration, name)
    if speech_digest(speech) != digest:
        raise Damaged
    if as_stored or detector == _DETECTOR:
        return speech
    try:
        return replace(read_speech(Audio(speech.pcm, RATE, label=name)), duration=duration)
    except AudioError:
        return speech.cut(0, 0)


def pack_representation(one: Representation) -> bytes:
    return _pack(_with_quality(one), one.seconds, one.bandwidth)


def unpack_representation(blob: bytes) -> Representation:
    arrays, seconds, bandwidth, _ = _unpack(blob)
    return Representation(arrays, seconds, bandwidth, arrays.pop(_LANGUAGES), float(arrays.pop(_CLIPPING, 0)))


def pack_voiceprint(one: Voiceprint) -> bytes:
    return _pack(_with_quality(one), one.seconds, one.bandwidth, one.cohort)


def unpack_voiceprint(blob: bytes) -> Voiceprint:
    arrays, seconds, bandwidth, cohort = _unpack(blob)
    return Voiceprint(
        arrays, seconds, bandwidth, arrays.pop(_LANGUAGES), cohort, float(arrays.pop(_CLIPPING, 0))
    )


def check(blob: object) -> None:
    if not isinstance(blob, bytes) or len(blob) < _INDEX_START:
        raise Damaged
    if _CHECKSUM.unpack_from(blob)[0] != zlib.crc32(memoryview(blob)[_CHECKSUM.size :]):
        raise Damaged


def _with_quality(one: Representation | Voiceprint) -> Arrays:
    clipping = {_CLIPPING: np.array(one.clipping)} if one.clipping else {}
    return {**one.arrays, _LANGUAGES: one.languages, **clipping}


def _pack(arrays: Arrays, first: float, second: float, label: str = "") -> bytes:
    entries = [[name, array.dtype.str, array.shape] for name, array in arrays.items()]
    index = _padded(json.dumps([label, entries]).encode(), b" ")
    contents = (_padded(array.tobytes(), b"\0") for array in arrays.values())
    body = b"".join([_HEAD.pack(first, second, len(index)), index, *contents])
    return _CHECKSUM.pack(zlib.crc32(body)) + body


def _unpack(blob: bytes) -> tuple[Arrays, float, float, str]:
    check(blob)
    first, second, length = _HEAD.unpack_from(blob, _CHECKSUM.size)
    label, layout = _read_index(blob[_INDEX_START : _INDEX_START + length])
    arrays: Arrays = {name: np.ndarray(shape, dtype, blob, offset) for name, shape, dtype, offset in layout}
    return arrays, first, second, label


@lru_cache(maxsize=256)
def _read_index(index: bytes) -> tuple[str, _Layout]:
    label, entries = json.loads(index)
    layout, offset = [], _INDEX_START + len(index)
    for name, code, shape in entries:
        dtype = np.dtype(code)
        if dtype.hasobject:
            raise Damaged
        layout.append((name, tuple(shape), dtype, offset))
        offset += -(-math.prod(shape) * dtype.itemsize // 8) * 8
    return label, layout


def _padded(part: bytes, filler: bytes) -> bytes:
    return part + filler * (-len(part) % 8)
