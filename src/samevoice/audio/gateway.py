"""The one way in for all audio."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from samevoice.arrays import Array
from samevoice.audio.decode import decode
from samevoice.audio.detection import find_speech, runs
from samevoice.audio.source import Audio, Source
from samevoice.audio.speech import FRAME, RATE, Speech, to_pcm
from samevoice.errors import AudioError

MIN_SECONDS = 0.5
_BLOCK = 30 * RATE

AudioLike = Source | Audio | Speech


def read_speech(audio: AudioLike) -> Speech:
    """Decode a recording and keep its speech. Raises `AudioError` if there is under half a second."""
    if isinstance(audio, Speech):
        return audio
    audio = as_audio(audio)
    parts: list[Speech] = []
    samples = 0
    for block in _blocks(decode(audio)):
        parts += [part for _, part in _stretches(block, audio.name)]
        samples += len(block)
    if not parts:
        raise AudioError(audio.name, "no speech found")
    speech = replace(Speech.join(parts), duration=samples / RATE)
    if speech.seconds < MIN_SECONDS:
        raise AudioError(audio.name, f"only {speech.seconds:.2f} s of speech; {MIN_SECONDS} s is the least")
    return speech


def stream_speech(audio: Source | Audio) -> Iterator[tuple[float, Speech]]:
    """Yield each unbroken stretch of speech with its start in the recording, in flat memory."""
    audio = as_audio(audio)
    position = audio.start
    for block in _blocks(decode(audio)):
        for start, part in _stretches(block, audio.name):
            yield position + start, part
        position += len(block) / RATE


def as_audio(audio: Source | Audio) -> Audio:
    return audio if isinstance(audio, Audio) else Audio(audio)


def _stretches(block: Array, name: str) -> Iterator[tuple[float, Speech]]:
    pcm = to_pcm(_without_offset(block))
    whole = Speech(pcm, np.zeros(0, bool), len(pcm) / RATE, name)
    active, kept = find_speech(whole.samples)
    for first, last in runs(kept):
        part = pcm[first * FRAME : last * FRAME if last < len(kept) else None]
        yield first * FRAME / RATE, Speech(part.copy(), active[first:last], len(part) / RATE, name)


def _without_offset(block: Array) -> Array:
    """Remove a DC offset large enough to hide how quiet the sound is. A small one does no harm."""
    offset = block.mean()
    return block - offset if abs(offset) > 0.01 else block


def _blocks(chunks: Iterable[Array]) -> Iterator[Array]:
    """Regroup samples so that results do not depend on the decoder's chunks, and no block is a scrap."""
    held = np.zeros(0, np.float32)
    for chunk in chunks:
        held = np.concatenate([held, chunk])
        while len(held) >= _BLOCK * 3 // 2:
            yield held[:_BLOCK]
            held = held[_BLOCK:]
    if len(held):
        yield held
