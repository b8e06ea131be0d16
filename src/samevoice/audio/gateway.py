"""The one way in for all audio."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from samevoice.arrays import Array
from samevoice.audio.balance import ChannelBalance
from samevoice.audio.decode import decode
from samevoice.audio.detection import SpeechDetector
from samevoice.audio.masks import dilated, runs
from samevoice.audio.source import Audio, Source
from samevoice.audio.speech import FRAME, FRAME_MARKS, FRAMES_PER_SECOND, RATE, Speech, to_pcm
from samevoice.errors import AudioError

MIN_SECONDS = 0.5
_BLOCK = 30 * RATE
_MARGIN = 15  # frames kept on both sides of speech, so pauses of up to twice this stay whole

AudioLike = Source | Audio | Speech


def read_speech(audio: AudioLike) -> Speech:
    """Decode a recording and keep its speech. Raises `AudioError` if there is under half a second."""
    if isinstance(audio, Speech):
        return audio
    audio = as_audio(audio)
    parts, duration = [], 0.0
    for block, kept in _detected(audio):
        duration += block.duration
        if kept.any():
            parts.append(block.only(kept))
    if not parts:
        raise AudioError(audio.name, "no speech found")
    speech = replace(Speech.join(parts), duration=duration)
    if speech.seconds < MIN_SECONDS:
        raise AudioError(audio.name, f"only {speech.seconds:.2f} s of speech; {MIN_SECONDS} s is the least")
    return speech


def stream_speech(audio: Source | Audio) -> Iterator[tuple[float, Speech]]:
    """Yield each unbroken stretch of speech with its start in the recording, in flat memory."""
    for block, kept in _detected(as_audio(audio)):
        for first, last in runs(kept):
            # `only` copies: the views that `cut` gives would keep the whole block in memory.
            part = block.cut(first / FRAMES_PER_SECOND, last / FRAMES_PER_SECOND).only(kept[first:last])
            yield float(part.marks["time"][0]), part


def as_audio(audio: Source | Audio) -> Audio:
    return audio if isinstance(audio, Audio) else Audio(audio)


def _detected(audio: Audio) -> Iterator[tuple[Speech, Array]]:
    """The whole recording in blocks, each with a mask of the frames to keep."""
    detector, balance = SpeechDetector(), ChannelBalance()
    samples, overlap = np.zeros(0, np.float32), np.zeros(0, bool)
    speech, position = np.zeros(_MARGIN, bool), 0  # it starts a margin before the samples
    for block, last in _blocks(decode(audio, None if audio.channel else balance.watch)):
        found = detector.feed(block, last=last)
        samples = np.concatenate([samples, block])
        speech, overlap = np.concatenate([speech, found.speech]), np.concatenate([overlap, found.overlap])
        count = len(overlap) - (0 if last else _MARGIN)
        marks = np.empty(count, FRAME_MARKS)
        marks["time"] = audio.start + (position + np.arange(count)) / FRAMES_PER_SECOND
        marks["overlap"], marks["channel"] = overlap[:count], balance.take(count)
        active, kept = (mask[_MARGIN:][:count] for mask in (speech, dilated(speech, _MARGIN, _MARGIN)))
        seconds = (len(samples) if last else count * FRAME) / RATE
        yield Speech(_quantised(samples[: count * FRAME], kept), active, seconds, audio.name, marks), kept
        samples, speech, overlap = samples[count * FRAME :], speech[count:], overlap[count:]
        position += count


def _quantised(samples: Array, kept: Array) -> Array:
    """The kept frames in 16 bits and the others silent, so that a loud sound elsewhere costs no precision."""
    pcm = np.zeros((len(kept), FRAME), np.int16)
    if kept.any():
        wanted = samples.reshape(-1, FRAME)[kept]
        # A DC offset large enough to hide how quiet the sound is must go. A small one does no harm.
        offset = wanted.mean()
        pcm[kept] = to_pcm(wanted - offset if abs(offset) > 0.01 else wanted)
    return pcm.ravel()


def _blocks(chunks: Iterable[Array]) -> Iterator[tuple[Array, bool]]:
    """Blocks that do not depend on the decoder's chunks, each with whether it is the last."""
    held = np.zeros(0, np.float32)
    for chunk in chunks:
        held = np.concatenate([held, chunk])
        while len(held) >= _BLOCK * 3 // 2:
            yield held[:_BLOCK], False
            held = held[_BLOCK:]
    yield held, True
