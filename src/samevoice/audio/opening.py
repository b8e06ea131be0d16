"""Opens a path, bytes or a file object as bytes that can be read at any offset, by any thread."""

import io
import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any
from weakref import WeakKeyDictionary, WeakValueDictionary, finalize

from samevoice.audio.formats import audio_files
from samevoice.audio.source import MAX_BYTES, Audio
from samevoice.errors import AudioError

BLOCK = 2**20
_COPY_IN_MEMORY = 2**25  # bytes; a longer pipe goes to a temporary file


@dataclass
class Window:
    """A stretch of a file, with a position of its own."""

    fetch: Callable[[int, int], bytes]  # takes an offset in the whole file, and a count
    offset: int
    size: int
    name: str  # FFmpeg takes the suffix as a hint
    position: int = 0

    def at(self, offset: int, count: int) -> bytes:
        count = min(count, self.size - offset)
        return self.fetch(self.offset + offset, count) if count > 0 else b""

    def part(self, start: int, stop: int) -> "Window":
        return Window(self.fetch, self.offset + start, stop - start, self.name)

    def find(self, marker: re.Pattern[bytes], start: int, stop: int) -> int:
        """The offset of the first marker, of at most 16 bytes, that begins before `stop`; or else `stop`."""
        count = 2**12
        while start < stop:
            if found := marker.search(self.at(start, min(count, stop - start) + 16)):
                return min(start + found.start(), stop)
            start, count = start + count, min(2 * count, BLOCK)
        return stop

    def read(self, count: int) -> bytes:
        data = self.at(self.position, count)
        self.position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = offset + (0, self.position, self.size)[whence]
        if target < 0:
            return -1  # FFmpeg's sign of failure
        self.position = target
        return target

    def tell(self) -> int:
        return self.position


@dataclass(eq=False)
class _Shared:
    """A file object. Ranges of one are decoded in parallel, so each read seeks first, under a lock."""

    file: IO[bytes]
    lock: threading.Lock = field(default_factory=threading.Lock)

    def fetch(self, offset: int, count: int) -> bytes:
        with self.lock:
            self.file.seek(offset)
            data = bytes(self.file.read(count))
            while len(data) < count and (more := self.file.read(count - len(data))):
                data += more
            return data

    def window(self, name: str) -> Window:
        with self.lock:
            self.file.seek(0, os.SEEK_END)
            return Window(self.fetch, 0, self.file.tell(), name)


_in_use: WeakValueDictionary[int, _Shared] = WeakValueDictionary()  # by the file's id
_in_use_lock = threading.Lock()
_copies: WeakKeyDictionary[Any, _Shared] = WeakKeyDictionary()  # of streams, which can be read only once


@contextmanager
def opened(audio: Audio) -> Iterator[Window]:
    """Open the source ourselves: given a name, FFmpeg would treat it as an address."""
    with ExitStack() as stack:
        file: Any = audio.source
        if isinstance(file, str | os.PathLike):
            if not file:
                raise AudioError(audio.name, "the file name is empty")  # Path would take it for "."
            _refuse_folder(audio, Path(file))
            file = stack.enter_context(Path(file).open("rb"))
        elif isinstance(file, bytes | bytearray | memoryview):
            file = io.BytesIO(bytes(file))
        if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
            raise AudioError(audio.name, "is not a path, bytes, a binary file or an array")
        if getattr(file, "closed", False):
            raise AudioError(audio.name, "is closed")
        with _in_use_lock:
            shared = _in_use.setdefault(id(file), _Shared(file))
        window = (shared if _can_seek(file) else _copy(audio, shared)).window(audio.name)
        if window.size == 0:
            raise AudioError(audio.name, "is empty")
        _check_size(audio, window.size)
        yield window


def _refuse_folder(audio: Audio, path: Path) -> None:
    if path.is_dir():
        advice = "; name one of its recordings" if any(audio_files(path)) else " that holds no recordings"
        raise AudioError(audio.name, f"is a directory{advice}")


def _can_seek(file: Any) -> bool:
    return hasattr(file, "seek") and hasattr(file, "tell") and getattr(file, "seekable", lambda: True)()


def _copy(audio: Audio, stream: _Shared) -> _Shared:
    """Read a stream to its end: M4A keeps its index there. The copy lasts as long as the stream does."""
    copy = _Shared(tempfile.SpooledTemporaryFile(_COPY_IN_MEMORY))  # noqa: SIM115
    finalize(copy, copy.file.close)
    with stream.lock:
        for block in iter(partial(stream.file.read, BLOCK), b""):
            if not isinstance(block, bytes | bytearray | memoryview):
                raise AudioError(audio.name, f"gives {type(block).__name__} when it is read, not bytes")
            copy.file.write(block)
            _check_size(audio, copy.file.tell())
        with suppress(TypeError):  # not every object can be a weak key
            if not copy.file.tell():
                return _copies.get(stream.file, copy)
            _copies[stream.file] = copy
    return copy


def _check_size(audio: Audio, size: int) -> None:
    if size > MAX_BYTES:
        raise AudioError(audio.name, f"is larger than the limit of {MAX_BYTES // 2**30} GB")
