"""What a recording may be, which part of it to use, and the limits on it."""

import math
import os
from dataclasses import dataclass
from typing import Any, Protocol

from samevoice.errors import AudioError

MAX_SECONDS = 6 * 3600
MAX_BYTES = 16 * 2**30
MAX_CHANNELS = 32
MAX_PARTS = 10_000  # links of a chained Ogg, or changes of format among joined WAVs
MIN_RATE, MAX_RATE = 4_000, 384_000


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Samples(Protocol):
    def __array__(self) -> Any: ...


Source = str | os.PathLike[str] | bytes | bytearray | memoryview | Readable | Samples


@dataclass(frozen=True, eq=False)
class Audio:
    """A source of sound, and the part of it to use."""

    source: Source
    rate: int | None = None  # of an array or of raw samples, which cannot say so themselves
    start: float = 0.0
    end: float | None = None
    channel: int | None = None  # counted from 1; all are mixed if None
    label: str | None = None  # what to call it in messages, if not its path
    max_seconds: float = MAX_SECONDS
    track: int | None = None  # among the audio tracks, counted from 1; the file's default if None
    coding: str | None = None  # of raw samples, such as "mulaw" or "s16le"

    @property
    def name(self) -> str:
        if self.label is not None:
            return self.label
        if isinstance(self.source, str | os.PathLike):
            return os.fspath(self.source)
        return str(getattr(self.source, "name", None) or f"<{type(self.source).__name__}>")


def holds_samples(source: object) -> bool:
    """Whether a source is an array of samples, and not the bytes of a file."""
    return source.itemsize > 1 if isinstance(source, memoryview) else hasattr(source, "__array__")


def check_layout(audio: Audio, rate: int, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise AudioError(audio.name, f"its sample rate, {rate} Hz, is outside {MIN_RATE} to {MAX_RATE} Hz")
    if channels > MAX_CHANNELS:
        raise AudioError(audio.name, f"has {channels} channels; the limit is {MAX_CHANNELS}")


def check_length(audio: Audio, seconds: float) -> None:
    """Refuse a recording of this length, unless the part that is wanted ends within the limit."""
    if min(seconds, audio.end or math.inf) > audio.max_seconds:
        raise AudioError(audio.name, f"is longer than the limit of {audio.max_seconds / 60:g} minutes")
