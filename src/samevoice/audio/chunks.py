"""Turns decoded frames into large arrays of samples."""

from collections.abc import Iterable, Iterator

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
    """Each channel comes out in one run of memory: sums over interleaved ones are ten times as slow."""
    if samples.dtype.kind == "f":
        return np.asfortranarray(samples, np.float32)
    scaled = samples.astype(np.float32, order="F")
    scaled *= 2.0 ** (1 - 8 * samples.itemsize)
    return scaled - 1 if samples.dtype.kind == "u" else scaled


def chunks_of(audio: Audio, pieces: Iterable[Piece]) -> Iterator[Chunk]:
    rate, position = RATE, 0.0
    for run in _gathered(audio, pieces):
        if isinstance(run, float):
            check_length(audio, position + run)  # now, and not after hours of zeros
            yield from _silence(run, rate if run < _LONG_SILENCE_SECONDS else RATE)
            position += run
        elif run:
            rate = run.sample_rate
            yield _samples(run), rate
            position += run.samples / rate


def _gathered(audio: Audio, pieces: Iterable[Piece]) -> Iterator[Piece | None]:
    """Join frames of one kind into large ones, because each conversion costs more than its samples do."""
    queue, room = av.AudioFifo(), 0
    for piece in pieces:
        if isinstance(piece, float):
            yield queue.read()
            yield piece
            continue
        piece.pts = None
        try:
            queue.write(piece)
        except ValueError:  # the rate, the layout or the format has changed
            yield queue.read()
            queue, room = av.AudioFifo(), 0
            queue.write(piece)
        if not room:
            check_layout(audio, piece.sample_rate, piece.layout.nb_channels)
            room = CHUNK_SAMPLES // piece.layout.nb_channels
        if queue.samples >= room:
            yield queue.read()
    yield queue.read()


def _silence(seconds: float, rate: int) -> Iterator[Chunk]:
    for left in range(round(seconds * rate), 0, -CHUNK_SAMPLES):
        yield np.zeros(min(left, CHUNK_SAMPLES), np.float32), rate


def _samples(frame: av.AudioFrame) -> Array:
    # Not FFmpeg's resampler: it starts threads for every file, and they hang a forked child.
    # Nor `to_ndarray`, which lacks 64-bit integers.
    planar, dtype = frame.format.is_planar, _TYPES[frame.format.packed.name]
    count = frame.samples * (1 if planar else frame.layout.nb_channels)
    planes = [np.frombuffer(plane, dtype, count) for plane in frame.planes]  # type: ignore[call-overload]
    return as_float(np.stack(planes).T if planar else planes[0].reshape(frame.samples, -1))
