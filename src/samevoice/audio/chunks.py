"""Turns decoded frames into large arrays of samples."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import av
import numpy as np

from samevoice.arrays import Array
from samevoice.audio.source import Audio, check_layout, check_length
from samevoice.audio.speech import RATE
from samevoice.audio.timing import Piece

Chunk = tuple[Array, int]  # (samples, channels), or (samples,) for silence; and their rate

CHUNK_SAMPLES = 2**20  # over all channels
_LONG_SILENCE_SECONDS = 5  # made at 16 kHz, to spare the resampler
_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


def as_float(samples: Array) -> Array:
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    scaled: Array = samples.astype(np.float32) * 2.0 ** (1 - 8 * samples.itemsize)
    return scaled - 1 if samples.dtype.kind == "u" else scaled


def chunks_of(audio: Audio, pieces: Iterable[Piece]) -> Iterator[Chunk]:
    rate, position = RATE, 0.0
    for kind, run in groupby(pieces, key=_kind):
        if kind is None:
            seconds = sum(piece for piece in run if isinstance(piece, float))
            check_length(audio, position + seconds)  # now, and not after hours of zeros
            chunks = _silence(seconds, rate if seconds < _LONG_SILENCE_SECONDS else RATE)
        else:
            rate, channels, _ = kind
            check_layout(audio, rate, channels)
            chunks = _gathered(run, CHUNK_SAMPLES // channels)  # type: ignore[arg-type]
        for samples, chunk_rate in chunks:
            position += len(samples) / chunk_rate
            yield samples, chunk_rate


def _kind(piece: Piece) -> tuple[int, int, str] | None:
    return (
        None if isinstance(piece, float) else (piece.sample_rate, piece.layout.nb_channels, piece.format.name)
    )


def _silence(seconds: float, rate: int) -> Iterator[Chunk]:
    for left in range(round(seconds * rate), 0, -CHUNK_SAMPLES):
        yield np.zeros(min(left, CHUNK_SAMPLES), np.float32), rate


def _gathered(frames: Iterable[av.AudioFrame], room: int) -> Iterator[Chunk]:
    """Convert frames of one kind in large chunks, because each call costs more than its samples do."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= room:
            yield from _drained(queue)
    yield from _drained(queue)


def _drained(queue: av.AudioFifo) -> Iterator[Chunk]:
    # Not FFmpeg's resampler: it starts threads for every file, and they hang a forked child.
    # Nor `to_ndarray`, which lacks 64-bit integers.
    if frame := queue.read():
        planar, dtype = frame.format.is_planar, _TYPES[frame.format.packed.name]
        count = frame.samples * (1 if planar else frame.layout.nb_channels)
        planes = [np.frombuffer(plane, dtype, count) for plane in frame.planes]  # type: ignore[call-overload]
        samples = np.stack(planes).T if planar else planes[0].reshape(frame.samples, -1)
        yield as_float(samples), frame.sample_rate
