"""Turns any source of audio into blocks of 16 kHz mono samples."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

import numpy as np
import soxr

from samevoice.arrays import Array
from samevoice.audio.chunks import CHUNK_SAMPLES, Chunk, as_float
from samevoice.audio.containers import file_chunks
from samevoice.audio.source import Audio, check_layout, check_length, holds_samples
from samevoice.audio.speech import RATE
from samevoice.errors import AudioError


def decode(audio: Audio, watch: Callable[[Array, int], None] | None = None) -> Iterator[Array]:
    """Yield float32 blocks at 16 kHz. Memory does not depend on the recording's length.

    `watch` is shown the samples, with their rate, before their channels are mixed.
    """
    if not 0 <= audio.start < (math.inf if audio.end is None else audio.end):
        raise AudioError(audio.name, f"the time range {audio.start} to {audio.end} s is not valid")
    chunks = _array_chunks(audio) if holds_samples(audio.source) else file_chunks(audio)

    def mixed(chunk: Chunk) -> Array:
        mono = _to_mono(audio, chunk[0])
        if watch:
            watch(*chunk)
        return mono

    for rate, same_rate in groupby(_in_range(audio, chunks), key=lambda chunk: chunk[1]):
        mono = map(mixed, same_rate)
        yield from mono if rate == RATE else _resampled(mono, rate)


def _resampled(blocks: Iterable[Array], rate: int) -> Iterator[Array]:
    resampler = soxr.ResampleStream(rate, RATE, 1)
    yield from map(resampler.resample_chunk, blocks)
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def _in_range(audio: Audio, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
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
    if samples.ndim == 1:
        return samples
    channels = samples.shape[1]
    if audio.channel is not None:
        if not 1 <= audio.channel <= channels:
            raise AudioError(audio.name, f"has no channel {audio.channel}: it has {channels}, counted from 1")
        samples = samples[:, audio.channel - 1, None]
    if not -1e12 < samples.min() <= samples.max() < 1e12:
        raise AudioError(audio.name, "holds NaN or infinite samples")
    if samples.shape[1] == 1:
        return np.ascontiguousarray(samples[:, 0])
    centred = samples - samples.mean(axis=0)
    power = np.vecdot(centred.T, centred.T)
    covariance = centred[:, power.argmax()] @ centred
    opposed = covariance < -0.3 * np.sqrt(power) * np.sqrt(power.max())
    mixed: Array = samples @ (np.where(opposed, -1, 1) / channels).astype(np.float32)
    return mixed


def _array_chunks(audio: Audio) -> Iterator[Chunk]:
    if audio.rate is None:
        raise AudioError(audio.name, "an array needs its sample rate: pass Audio(samples, rate=...)")
    if audio.track not in (None, 1):
        raise AudioError(audio.name, f"has no audio track {audio.track}: an array is one track")
    try:
        array = np.asarray(audio.source)
    except (TypeError, RuntimeError) as error:  # as from a tensor that is on a GPU or tracks gradients
        raise AudioError(audio.name, f"cannot be turned into an array ({error})") from None
    if array.ndim not in (1, 2) or array.dtype.kind not in "fiu":
        raise AudioError(audio.name, f"expected real samples in 1 or 2 axes, not {array.dtype}{array.shape}")
    array = array[:, None] if array.ndim == 1 else array.T if array.shape[0] < array.shape[1] else array
    check_layout(audio, audio.rate, array.shape[1])
    check_length(audio, len(array) / audio.rate)
    for first in range(0, len(array), CHUNK_SAMPLES):
        yield as_float(array[first : first + CHUNK_SAMPLES]), audio.rate
