"""The one way in for all audio."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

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
    for block, _ in _detected(audio):
        duration += block.duration
        if len(block.active):
            parts.append(block)
    if not parts:
        raise AudioError(audio.name, "no speech found")
    speech = replace(Speech.join(parts) if parts[1:] else parts[0], duration=duration)
    if speech.seconds < MIN_SECONDS:
        raise AudioError(audio.name, f"only {speech.seconds:.2f} s of speech; {MIN_SECONDS} s is the least")
    return speech


def stream_speech(audio: Source | Audio) -> Iterator[tuple[float, Speech]]:
    """Yield each unbroken stretch of speech with its start in the recording, in flat memory."""
    for block, kept in _detected(as_audio(audio)):
        ends = accumulate((last - first for first, last in runs(kept)), initial=0)
        for first, last in pairwise(ends):
            part = block.cut(first / FRAMES_PER_SECOND, last / FRAMES_PER_SECOND)
            yield float(part.marks["time"][0]), part


def as_audio(audio: Source | Audio) -> Audio:
    return audio if isinstance(audio, Audio) else Audio(audio)


def _detected(audio: Audio) -> Iterator[tuple[Speech, Array]]:
    """What is kept of each block of the recording, with a mask of those frames among all of the block's."""
    detector, balance = SpeechDetector(), ChannelBalance()
    samples, overlap = np.zeros(0, np.float32), np.zeros(0, bool)
    speech, position = np.zeros(_MARGIN, bool), 0  # it starts a margin before the samples
    for block, last in _blocks(decode(audio, None if audio.channel else balance.watch)):
        found = detector.feed(block, last=last)
        samples = _joined(samples, block)
        speech, overlap = np.concatenate([speech, found.speech]), np.concatenate([overlap, found.overlap])
        count = len(overlap) - (0 if last else _MARGIN)
        kept = dilated(speech, _MARGIN, _MARGIN)[_MARGIN:][:count]
        frames = np.flatnonzero(kept)
        marks = np.empty(len(frames), FRAME_MARKS)
        marks["time"] = audio.start + (position + frames) / FRAMES_PER_SECOND
        marks["overlap"], marks["channel"] = overlap[frames], balance.take(count)[frames]
        # Only these frames set the level, so that a loud sound elsewhere costs no precision.
        pcm = _quantised(samples[: count * FRAME].reshape(-1, FRAME).take(frames, axis=0).ravel())
        seconds = (len(samples) if last else count * FRAME) / RATE
        yield Speech(pcm, speech[_MARGIN:][frames], seconds, audio.name, marks), kept
        samples, speech, overlap = samples[count * FRAME :], speech[count:], overlap[count:]
        position += count


def _quantised(samples: Array) -> Array:
    # A DC offset large enough to hide how quiet the sound is must go. A small one does no harm.
    offset = samples.mean() if len(samples) else 0
    return to_pcm(samples - offset if abs(offset) > 0.01 else samples)


def _joined(held: Array, samples: Array) -> Array:
    return np.concatenate([held, samples]) if len(held) else samples


def _blocks(chunks: Iterable[Array]) -> Iterator[tuple[Array, bool]]:
    """Blocks that do not depend on the decoder's chunks, each with whether it is the last."""
    held = np.zeros(0, np.float32)
    for chunk in chunks:
        held = _joined(held, chunk)
        while len(held) >= _BLOCK * 3 // 2:
            yield held[:_BLOCK], False
            held = held[_BLOCK:]
    yield held, True
