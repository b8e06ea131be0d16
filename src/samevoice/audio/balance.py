"""Which channel each frame came from, for recordings such as calls that have a party on each."""

import numpy as np

from samevoice.arrays import Array
from samevoice.audio.speech import FRAMES_PER_SECOND

_LOUDER = 10 ** (10 / 10)  # in power, than all other channels together


class ChannelBalance:
    """Watches samples before they are mixed, and gives out what it saw frame by frame."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._loudest = np.zeros(0, np.int8)

    def watch(self, samples: Array, rate: int) -> None:
        start, self._seconds = self._seconds, self._seconds + len(samples) / rate
        frames = np.arange(int(start * FRAMES_PER_SECOND), int(self._seconds * FRAMES_PER_SECOND))
        loudest = np.zeros(len(frames), np.int8)
        if samples.ndim == 2 and samples.shape[1] > 1 and len(frames):
            firsts = ((frames / FRAMES_PER_SECOND - start) * rate).astype(int).clip(0, len(samples) - 1)
            power = np.array([np.add.reduceat(_squared_differences(one), firsts) for one in samples.T])
            alone = power.max(axis=0) * (1 + 1 / _LOUDER) > power.sum(axis=0)
            loudest[alone] = 1 + power.argmax(axis=0)[alone]
        self._loudest = np.concatenate([self._loudest, loudest])

    def take(self, frames: int) -> Array:
        """For each of the next frames, the channel that is much the loudest, counted from 1, or else 0."""
        taken, self._loudest = self._loudest[:frames], self._loudest[frames:]
        return np.concatenate([taken, np.zeros(frames - len(taken), np.int8)])


def _squared_differences(samples: Array) -> Array:
    """Differences leave out an offset and mains hum."""
    differences = np.zeros_like(samples)
    np.subtract(samples[1:], samples[:-1], out=differences[1:])
    differences *= differences
    return differences
