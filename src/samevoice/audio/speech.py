"""The speech in a recording: what every system works from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from samevoice.arrays import Array

RATE = 16_000
FRAME = 160  # samples in the 10 ms step of `Speech.active` and of every feature
FULL_SCALE = 32_768
NARROW_HERTZ = 4_500  # a bandwidth below this is a telephone's


@dataclass(frozen=True, eq=False)
class Speech:
    """A recording at 16 kHz, less its long pauses and whatever is not a voice."""

    pcm: Array  # (samples,) int16, so that a gallery stores it exactly
    active: Array  # (samples // FRAME,) bool: false in the short pauses that remain
    duration: float  # seconds in the recording before anything was cut
    name: str = "<speech>"

    @property
    def samples(self) -> Array:
        """The sound as float32 in [-1, 1]."""
        return self.pcm * np.float32(1 / FULL_SCALE)

    @property
    def seconds(self) -> float:
        """Seconds of actual speech."""
        return int(np.count_nonzero(self.active)) * FRAME / RATE

    @cached_property
    def bandwidth(self) -> float:
        """The frequency in hertz above which there is next to no sound: about 3,800 for a telephone."""
        size = 256
        frames = self.pcm[: len(self.pcm) // size * size].reshape(-1, size)
        frames = frames[:: 1 + len(frames) // 200] * np.hanning(size).astype(np.float32)
        power = (np.abs(np.fft.rfft(frames, norm="ortho")) ** 2).mean(axis=0)
        voice_level = power[5:48].mean()  # 300 to 3,000 Hz
        return float(np.flatnonzero(power >= voice_level * 10**-4.5)[-1] * RATE / size)

    def cut(self, start: float, end: float) -> "Speech":
        """The part between two times, in seconds of `pcm`."""
        first, last = round(start * RATE / FRAME), round(end * RATE / FRAME)
        pcm = self.pcm[first * FRAME : last * FRAME]
        return replace(self, pcm=pcm, active=self.active[first:last], duration=len(pcm) / RATE)

    @staticmethod
    def join(parts: Sequence["Speech"]) -> "Speech":
        whole_frames = [part.pcm[: len(part.active) * FRAME] for part in parts[:-1]]
        return Speech(
            np.concatenate([*whole_frames, parts[-1].pcm]),
            np.concatenate([part.active for part in parts]),
            sum(part.duration for part in parts),
            parts[0].name,
        )


def to_pcm(samples: Array) -> Array:
    """Quantise to 16 bits. A level that would clip, or drown in the rounding, is changed first."""
    peak = float(np.abs(samples).max(initial=0))
    gain = 1.0 if peak == 0 or 0.1 <= peak <= 1 else 0.5 / peak
    return np.rint(samples * (gain * FULL_SCALE)).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
