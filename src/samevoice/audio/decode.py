"""Turns any source of audio into blocks of 16 kHz mono samples."""

import io
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby, repeat
from pathlib import Path
from typing import Any, BinaryIO, cast

import av
import numpy as np
import soxr

from samevoice.arrays import Array
from samevoice.audio.source import MAX_BYTES, Audio, check_layout, check_length
from samevoice.audio.speech import RATE
from samevoice.errors import AudioError

_CHUNK_SAMPLES = 2**20  # over all channels
# Only containers that hold their own sound: playlists and concat lists open other files and addresses.
_CONTAINERS = (
    "aac,ac3,aiff,alaw,amr,amrnb,amrwb,ape,asf,au,avi,caf,dss,eac3,flac,flv,g722,gsm,ircam,matroska,mov,"
    "mp3,mpeg,mpegts,mulaw,nistsphere,ogg,qcp,rm,shn,sln,sox,tta,voc,w64,wav,wv"
)


def decode(audio: Audio) -> Iterator[Array]:
    """Yield float32 blocks at 16 kHz. Memory does not depend on the recording's length."""
    if not 0 <= audio.start < (math.inf if audio.end is None else audio.end):
        raise AudioError(audio.name, f"the time range {audio.start} to {audio.end} s is not valid")
    chunks = (
        _array_chunks(audio, audio.source) if isinstance(audio.source, np.ndarray) else _file_chunks(audio)
    )
    for rate, same_rate in groupby(_in_range(audio, chunks), key=lambda chunk: chunk[1]):
        mono = (_to_mono(audio, samples) for samples, _ in same_rate)
        yield from mono if rate == RATE else _resampled(mono, rate)


def _resampled(blocks: Iterable[Array], rate: int) -> Iterator[Array]:
    resampler = soxr.ResampleStream(rate, RATE, 1)
    yield from map(resampler.resample_chunk, blocks)
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def _in_range(audio: Audio, chunks: Iterable[tuple[Array, int]]) -> Iterator[tuple[Array, int]]:
    position = 0.0
    for samples, rate in chunks:
        first = max(0, round((audio.start - position) * rate))
        reach = len(samples) / rate if audio.end is None else min(len(samples) / rate, audio.end - position)
        check_length(audio, position + reach)
        if len(part := samples[first : round(reach * rate)]):
            yield part, rate
        position += len(samples) / rate
        if audio.end is not None and position >= audio.end:
            return
    if position <= audio.start:
        raise AudioError(
            audio.name, f"ends at {position:.1f} s, before the start" if position else "is empty"
        )


def _to_mono(audio: Audio, samples: Array) -> Array:
    """Mix (samples, channels) down, turning over any channel that would cancel the loudest one."""
    channels = samples.shape[1]
    if audio.channel is not None:
        if not 1 <= audio.channel <= channels:
            raise AudioError(audio.name, f"has no channel {audio.channel}: it has {channels}, counted from 1")
        samples = samples[:, audio.channel - 1, None]
    if not np.abs(samples).max() < 1e12:
        raise AudioError(audio.name, "holds NaN or infinite samples")
    if samples.shape[1] == 1:
        return np.ascontiguousarray(samples[:, 0])
    centred = samples - samples.mean(axis=0)
    covariance = centred.T @ centred
    power = covariance.diagonal()
    opposed = covariance[power.argmax()] < -0.3 * np.sqrt(power) * np.sqrt(power.max())
    mixed: Array = samples @ (np.where(opposed, -1, 1) / channels).astype(np.float32)
    return mixed


def _array_chunks(audio: Audio, array: Array) -> Iterator[tuple[Array, int]]:
    if audio.rate is None:
        raise AudioError(audio.name, "an array needs its sample rate: pass Audio(samples, rate=...)")
    if array.ndim not in (1, 2) or array.dtype.kind not in "fiu":
        raise AudioError(audio.name, f"expected real samples in 1 or 2 axes, not {array.dtype}{array.shape}")
    array = array[:, None] if array.ndim == 1 else array.T if array.shape[0] < array.shape[1] else array
    check_layout(audio, audio.rate, array.shape[1])
    check_length(audio, min(len(array) / audio.rate, audio.end or math.inf))
    for first in range(0, len(array), _CHUNK_SAMPLES):
        yield _as_float(array[first : first + _CHUNK_SAMPLES]), audio.rate


def _as_float(samples: Array) -> Array:
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    scaled: Array = samples.astype(np.float32) * 2.0 ** (1 - 8 * samples.itemsize)
    return scaled - 1 if samples.dtype.kind == "u" else scaled


def _file_chunks(audio: Audio) -> Iterator[tuple[Array, int]]:
    try:
        with ExitStack() as stack:
            options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
            file = _as_file(audio, stack)
            container = stack.enter_context(av.open(file, "r", options=options, metadata_errors="ignore"))
            if not container.streams.audio:
                raise AudioError(audio.name, "has no audio track")
            stream = container.streams.audio[0]
            # A WAV header written to a pipe claims the greatest length that it can.
            if container.duration and container.format.name != "wav":
                check_length(audio, min(container.duration / av.time_base, audio.end or math.inf))
            for _, frames in groupby(_frames(container.demux(stream)), key=_frame_kind):
                yield from _gathered(audio, frames)
    except av.FFmpegError as error:
        raise AudioError(audio.name, f"cannot be decoded as audio ({error.strerror})") from None
    except OSError as error:
        raise AudioError(audio.name, (error.strerror or str(error)).lower()) from None


def _as_file(audio: Audio, stack: ExitStack) -> BinaryIO:
    """Open the source ourselves: given a name, FFmpeg would treat it as an address."""
    source: Any = audio.source
    if isinstance(source, str | os.PathLike):
        source = stack.enter_context(Path(source).open("rb"))  # noqa: SIM115
    elif isinstance(source, bytes):
        source = io.BytesIO(source)
        source.name = audio.name  # its suffix is all that marks a format with no header, such as GSM
    if isinstance(source, np.ndarray | io.TextIOBase) or not hasattr(source, "read"):
        raise AudioError(audio.name, "is not a path, bytes, a binary file or an array")
    if source.seekable():
        size = source.seek(0, os.SEEK_END)
        source.seek(0)
        if size == 0:
            raise AudioError(audio.name, "is empty")
        if size > MAX_BYTES:
            raise AudioError(audio.name, f"is larger than the limit of {MAX_BYTES // 2**30} GB")
    return cast(BinaryIO, source)


def _frames(packets: Iterable["av.Packet[av.AudioStream]"]) -> Iterator[av.AudioFrame]:
    """Decode as a player does: a bad packet becomes silence, so that later times stay right.

    Interrupted recordings end in one, and FFmpeg cannot decode those with which AMR marks a pause.
    """
    last, failure, owed = None, None, 0
    for packet in packets:
        try:
            frames = packet.decode()
        except (av.error.InvalidDataError, av.error.PatchWelcomeError) as error:
            failure, owed = error, owed + 1
            continue
        for last in frames:
            if owed:
                yield from repeat(_silence_like(last), owed)
                owed = 0
            yield last
    if failure and last is None:
        raise failure


def _silence_like(frame: av.AudioFrame) -> av.AudioFrame:
    silence = av.AudioFrame(frame.format.name, frame.layout.name, frame.samples)
    silence.sample_rate, silence.time_base = frame.sample_rate, frame.time_base
    for plane in silence.planes:
        plane.update(bytes(plane.buffer_size))
    return silence


def _frame_kind(frame: av.AudioFrame) -> tuple[int, int, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.format.name


def _gathered(audio: Audio, frames: Iterable[av.AudioFrame]) -> Iterator[tuple[Array, int]]:
    """Convert frames of one kind in large chunks, because each call costs more than its samples do."""
    queue = av.AudioFifo()

    def drain() -> Iterator[tuple[Array, int]]:
        # Not FFmpeg's resampler: it starts threads for every file, and they hang a forked child.
        if chunk := queue.read():
            array = chunk.to_ndarray()
            samples = array.T if chunk.format.is_planar else array.reshape(chunk.samples, -1)
            yield _as_float(samples), chunk.sample_rate

    room = 0
    for frame in frames:
        if not room:
            check_layout(audio, frame.sample_rate, frame.layout.nb_channels)
            room = _CHUNK_SAMPLES // frame.layout.nb_channels
        frame.pts = None
        queue.write(frame)
        if queue.samples >= room:
            yield from drain()
    yield from drain()
