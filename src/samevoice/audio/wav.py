"""Finds all the samples of a WAV file that was written piece by piece.

Recorders and speech synthesisers leave a header that covers only the first piece, or a header on each.
"""

import re
from collections.abc import Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import NamedTuple

from samevoice.audio.opening import BLOCK, Window
from samevoice.audio.source import Readable

_RIFF = re.compile(rb"RIFF....WAVE", re.DOTALL)
_CHUNK_NAME = re.compile(rb"[ -~]{4}")
_TAG = re.compile(rb"\0?(LIST|id3 |ID3|TAG|APETAGEX)")
_UNKNOWN_SIZE = b"\xff" * 4
_MAX_CHUNKS = 100  # before the samples
_SCRAP = 1024  # fewer bytes than this after the samples are padding


class _Header(NamedTuple):
    fmt: bytes  # the body of the format chunk
    start: int  # of the samples
    stop: int  # as the header states it


def is_wav(head: bytes) -> bool:
    return bool(_RIFF.match(head))


def wav_parts(file: Window) -> Iterator[Readable]:
    """The file itself if its header covers it, or else a WAV stream for each run of pieces in one format."""
    header = _header(file, 0)
    if header is None or (header.stop <= file.size and _is_whole(file, header)):
        yield file
        return
    for fmt, blocks in groupby(_blocks(file, header), key=itemgetter(0)):
        chunk = b"fmt " + len(fmt).to_bytes(4, "little") + fmt + bytes(len(fmt) % 2)
        head = b"RIFF" + _UNKNOWN_SIZE + b"WAVE" + chunk + b"data" + _UNKNOWN_SIZE
        yield _Stream(chain([head], map(itemgetter(1), blocks)))


def _header(file: Window, offset: int) -> _Header | None:
    fmt, offset = b"", offset + 12
    for _ in range(_MAX_CHUNKS):
        name, size = _chunk(file, offset)
        if name == b"data":
            return _Header(fmt, offset + 8, offset + 8 + size) if fmt else None
        if name == b"fmt ":
            fmt = file.at(offset + 8, min(size, BLOCK))
        offset += 8 + size + size % 2
    return None


def _chunk(file: Window, offset: int) -> tuple[bytes, int]:
    head = file.at(offset, 8)
    return head[:4], int.from_bytes(head[4:], "little")


def _is_whole(file: Window, header: _Header) -> bool:
    return _ends_as_stated(file, header) and file.find(_RIFF, header.stop, file.size) == file.size


def _ends_as_stated(file: Window, header: _Header) -> bool:
    """Whether what follows the stated end is something other than more samples."""
    if file.size - header.stop < _SCRAP or _TAG.match(file.at(header.stop, 9)):
        return True
    # A chunk of odd size should be followed by a byte of padding, which some writers forget.
    for offset in {header.stop, header.stop + (header.stop - header.start) % 2}:
        name, size = _chunk(file, offset)
        if name == b"RIFF" or (_CHUNK_NAME.fullmatch(name) and offset + 8 + size <= file.size):
            return True
    return False


def _blocks(file: Window, header: _Header | None) -> Iterator[tuple[bytes, bytes]]:
    """The format and the samples of each piece, which the next header may cut short."""
    while header:
        offset, limit = (
            header.start,
            min(header.stop, file.size) if _ends_as_stated(file, header) else file.size,
        )
        align = int.from_bytes(header.fmt[12:14], "little") or 1
        step = align * (2**16 // align)
        while offset < limit:
            stop = file.find(_RIFF, offset, min(offset + step, limit))
            # Half a sample would turn all the later pieces into noise.
            yield header.fmt, file.at(offset, (stop - offset) // align * align)
            offset, limit = stop, limit if stop == offset + step else stop
        following = file.find(_RIFF, offset, file.size)
        header = _header(file, following) if following < file.size else None


class _Stream:
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._held = b""

    def read(self, count: int) -> bytes:
        held = self._held or next(self._blocks, b"")
        self._held = held[count:]
        return held[:count]
