"""The speech in a recording: what every system works from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samevoice.arrays import Array

RATE = 16_000
FRAME = 160  # samples in the 10 ms step of `Speech.active` and of every feature
FRAMES_PER_SECOND = RATE // FRAME
FULL_SCALE = 32_768
# The root mean square over the 99th percentile: about 0.3 for speech, and 0.39 for noise.
_CLEAN_TO_CLIPPED = (0.43, 0.62)
_HANN = np.hanning(256).astype(np.float32)

# What is known of a frame besides whether it is speech: its time in the recording, in seconds; whether two
# people speak at once; and the channel that is much louder than the others, or 0.
FRAME_MARKS = np.dtype([("time", float), ("overlap", bool), ("channel", np.int8)])


@dataclass(frozen=True, eq=False)
class Speech:
    """A recording at 16 kHz, less its long pauses and whatever is not a voice."""

    pcm: Array  # (samples,) int16, so that a gallery stores it exactly
    active: Array  # (samples // FRAME,) bool: false in the short pauses that remain
    duration: float  # seconds in the recording before anything was cut
    name: str = "<speech>"
    detected_marks: Array | None = None  # (frames,) of FRAME_MARKS; a gallery does not store them

    @property
    def marks(self) -> Array:
        """(frames,) of FRAME_MARKS. Speech that did not come from the detector counts as unbroken."""
        if self.detected_marks is not None:
            return self.detected_marks
        marks = np.zeros(len(self.active), FRAME_MARKS)
        marks["time"] = np.arange(len(marks)) / FRAMES_PER_SECOND
        return marks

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
        size = len(_HANN)
        frames = self.pcm[: len(self.pcm) // size * size].reshape(-1, size)
        spectra = np.fft.rfft(frames[:: 1 + len(frames) // 200] * _HANN, norm="ortho").view(np.float32)
        squares = np.einsum("ij,ij->j", spectra, spectra)
        power = squares[::2] + squares[1::2]
        voice_level = power[5:48].mean()  # 300 to 3,000 Hz
        return float(np.flatnonzero(power >= voice_level * 10**-4.5)[-1] * RATE / size)

    @cached_property
    def clipping(self) -> float:
        """From 0 for ordinary speech to 1 for speech so overloaded that it is nearly a square wave.

        It is judged by the level against the peaks, since a codec or a resampler blurs the flat tops.
        """
        frames = self.pcm[: len(self.active) * FRAME].reshape(-1, FRAME)
        sizes = np.abs(frames[self.active, :: 1 + len(frames) // 60].astype(np.float32)).ravel()
        if not sizes.any():
            return 0.0
        peak = np.partition(sizes, rank := len(sizes) * 99 // 100)[rank] + 1
        return float(np.interp(np.sqrt(np.mean(sizes**2)) / peak, _CLEAN_TO_CLIPPED, (0, 1)))

    def cut(self, start: float, end: float) -> "Speech":
        """The part between two times, in seconds of `pcm`."""
        first, last = round(start * RATE / FRAME), round(end * RATE / FRAME)
        pcm = self.pcm[first * FRAME : last * FRAME]
        return Speech(pcm, self.active[first:last], len(pcm) / RATE, self.name, self.marks[first:last])

    def only(self, frames: Array) -> "Speech":
        """The frames of a (frames,) mask, end to end."""
        pcm = self.pcm[: len(frames) * FRAME].reshape(-1, FRAME)[frames].ravel()
        return Speech(pcm, self.active[frames], self.duration, self.name, self.marks[frames])

    @staticmethod
    def join(parts: Sequence["Speech"]) -> "Speech":
        whole_frames = [part.pcm[: len(part.active) * FRAME] for part in parts[:-1]]
        return Speech(
            np.concatenate([*whole_frames, parts[-1].pcm]),
            np.concatenate([part.active for part in parts]),
            sum(part.duration for part in parts),
            parts[0].name,
            np.concatenate([part.marks for part in parts]),
        )


def to_pcm(samples: Array) -> Array:
    """Quantise to 16 bits. A level that would clip, or drown in the rounding, is changed first."""
    peak = float(max(samples.max(initial=0), -samples.min(initial=0)))
    gain = 1.0 if peak == 0 or 0.1 <= peak <= 1 else 0.5 / peak
    scaled = samples * (gain * FULL_SCALE)
    if peak * gain * FULL_SCALE > FULL_SCALE - 1:
        scaled.clip(max=FULL_SCALE - 1, out=scaled)
    pcm: Array = np.rint(scaled, out=scaled).astype(np.int16)
    return pcm
