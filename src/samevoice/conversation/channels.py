"""Calls with a party on each channel: the speech of each, less what leaks into it from the others."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from samevoice.arrays import Array
from samevoice.audio import Audio, Speech, decode, stream_speech
from samevoice.audio.balance import ChannelBalance
from samevoice.audio.masks import dilated
from samevoice.audio.speech import FRAME, FRAMES_PER_SECOND
from samevoice.conversation.segmentation import smoothed
from samevoice.errors import AudioError

_REACH = 30  # frames on each side
_APART = 0.4  # of the sound, that must be on one channel at a time
_LEAK = 0.9  # where so much of the sound is far louder on other channels, this one carries only their echo


def by_channel(audio: Audio) -> dict[int | None, Iterator[Speech]]:
    """The stretches of speech on each channel. Channels that all carry the same talk are mixed, as None."""
    if audio.channel is not None:
        raise AudioError(audio.name, "choose either one channel or all of them")
    balance, channels = ChannelBalance(), 1

    def watch(samples: Array, rate: int) -> None:
        nonlocal channels
        channels = max(channels, samples[0].size)
        balance.watch(samples, rate)

    power = _frame_powers(decode(audio, watch))
    loudest = balance.take(len(power))
    if power @ (loudest > 0) <= _APART * power.sum():
        return {None: (stretch for _, stretch in stream_speech(audio))}
    return {number: _own(replace(audio, channel=number), loudest, power) for number in range(1, channels + 1)}


def _frame_powers(blocks: Iterable[Array]) -> Array:
    powers, rest = [], np.zeros(0, np.float32)
    for block in blocks:
        samples = np.concatenate([rest, block])
        whole, rest = np.split(samples, [len(samples) // FRAME * FRAME])
        powers.append(whole.reshape(-1, FRAME).var(axis=1))
    return np.concatenate(powers)


def _own(audio: Audio, loudest: Array, power: Array) -> Iterator[Speech]:
    for _, stretch in stream_speech(audio):
        frames = np.rint((stretch.marks["time"] - audio.start) * FRAMES_PER_SECOND).astype(int)
        heard, weights = (values.take(frames, mode="clip") for values in (loudest, power))
        # Where two people talk at once, often neither channel is much the louder.
        elsewhere = (heard != 0) & (heard != audio.channel)
        own = stretch.active & (smoothed(weights * elsewhere, _REACH) < _LEAK * smoothed(weights, _REACH))
        if own.any():
            yield replace(stretch, active=own).only(dilated(own, _REACH // 2, _REACH // 2))
