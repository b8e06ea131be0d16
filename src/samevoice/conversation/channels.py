"""Calls with a party on each channel: the speech of each, less what leaks into it from the others."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from samevoice.arrays import Array
from samevoice.audio import Audio, Speech, decode, stream_speech
from samevoice.audio.balance import ChannelBalance
from samevoice.audio.speech import FRAME, FRAMES_PER_SECOND
from samevoice.conversation.segmentation import smoothed
from samevoice.errors import AudioError

_REACH = 30  # frames on each side
_APART = 0.2  # of the loud frames, that must be on one channel alone
_LEAK = 0.08  # a channel that is heard less than this, beside the others, carries only their sound


def by_channel(audio: Audio) -> dict[int | None, Iterator[Speech]]:
    """The stretches of speech on each channel. Channels that all carry the same talk are mixed, as None."""
    if audio.channel is not None:
        raise AudioError(audio.name, "choose either one channel or all of them")
    balance, channels = ChannelBalance(), 1

    def watch(samples: Array, rate: int) -> None:
        nonlocal channels
        channels = max(channels, samples[0].size)
        balance.watch(samples, rate)

    blocks = (np.abs(block[::FRAME]) for block in decode(audio, watch))
    sizes = smoothed(np.concatenate(list(blocks)), _REACH // 3)
    loudest = balance.take(round(len(sizes)))
    if np.mean(loudest[sizes >= sizes.mean()] > 0) < _APART:
        return {None: (stretch for _, stretch in stream_speech(audio))}
    return {number: _own(replace(audio, channel=number), loudest) for number in range(1, channels + 1)}


def _own(audio: Audio, loudest: Array) -> Iterator[Speech]:
    for _, stretch in stream_speech(audio):
        frames = np.rint((stretch.marks["time"] - audio.start) * FRAMES_PER_SECOND).astype(int)
        heard = loudest[frames.clip(0, len(loudest) - 1)][stretch.active]
        if not len(heard):
            continue
        # Where two people talk at once, often neither channel is much the louder.
        own = stretch.active.copy()
        own[stretch.active] = smoothed((heard == 0) | (heard == audio.channel), _REACH) > 2 * _LEAK
        if own.any():
            yield replace(stretch, active=own)
