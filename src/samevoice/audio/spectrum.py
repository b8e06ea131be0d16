"""The framing and spectrum that every feature shares: 25 ms frames every 10 ms, as Kaldi makes them."""

from collections.abc import Callable
from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import as_strided

from samevoice.arrays import Array
from samevoice.audio.speech import FRAME, RATE

WIDTH = 400  # samples in a frame
OVERHANG = (WIDTH - FRAME) // 2  # padding on each side that centres a frame on each step of 10 ms
FFT_SIZE = 512
EMPHASIS = 0.97
_FLOOR = np.finfo(np.float32).eps
_BLOCK = 256  # frames at a time: enough to hide the cost of a call, few enough to stay in the cache

Window = Literal["povey", "hamming"]
_COSINE = np.cos(2 * np.pi * np.arange(WIDTH) / (WIDTH - 1))
WINDOWS = {
    "povey": ((0.5 - 0.5 * _COSINE) ** 0.85).astype(np.float32),
    "hamming": (0.54 - 0.46 * _COSINE).astype(np.float32),
}


def framed(samples: Array) -> Array:
    """A (frames, WIDTH) view of every whole frame."""
    step = samples.strides[0]
    count = max(0, 1 + (len(samples) - WIDTH) // FRAME)
    return as_strided(samples, (count, WIDTH), (FRAME * step, step), writeable=False)


def in_blocks(transform: Callable[[Array], Array], samples: Array) -> Array:
    """Apply `transform`, from samples to a row for each of their frames, a few seconds at a time."""
    samples = np.asarray(samples, np.float32)
    starts = range(0, max(1, len(samples) - WIDTH + 1), _BLOCK * FRAME)
    return np.concatenate([transform(samples[at : at + (_BLOCK - 1) * FRAME + WIDTH]) for at in starts])


def windowed(samples: Array, window: Window, emphasis: float = EMPHASIS) -> Array:
    """(frames, FFT_SIZE): each frame less its mean, pre-emphasised, windowed and padded with zeros."""
    frames = framed(samples)
    means = np.einsum("ij->i", frames) / np.float32(WIDTH)
    # Frames overlap, so it is cheaper to pre-emphasise the signal and mend each frame's first sample.
    emphasised = samples.copy()
    emphasised[1:] -= emphasis * samples[:-1]
    padded = np.zeros((len(frames), FFT_SIZE), np.float32)
    padded[:, :WIDTH] = framed(emphasised)
    padded[:, 0] = (1 - emphasis) * frames[:, 0]
    padded -= (1 - emphasis) * means[:, None]
    padded *= _padded_window(window)
    return padded


def spectra(frames: Array) -> Array:
    """(frames, FFT_SIZE / 2 + 1) Fourier transforms, divided by FFT_SIZE."""
    # Without a `norm`, NumPy transforms float32 in double precision, several times more slowly.
    return np.fft.rfft(frames, FFT_SIZE, norm="forward")


def power_of(transforms: Array) -> Array:
    power: Array = np.abs(transforms)
    power *= power
    return power


def to_logs(energies: Array) -> Array:
    """In place, with Kaldi's floor."""
    logs: Array = np.log(np.maximum(energies, _FLOOR, out=energies), out=energies)
    return logs


@cache
def _padded_window(window: Window) -> Array:
    return np.pad(WINDOWS[window], (0, FFT_SIZE - WIDTH))


@cache
def mel_filters(bins: int, low: float = 20, high: float = RATE / 2) -> Array:
    """Triangles, evenly spaced and straight-sided on the mel scale. They undo the scale of `spectra`."""
    mels = np.log1p(np.fft.rfftfreq(FFT_SIZE, 1 / RATE) / 700)
    edges, step = np.linspace(np.log1p(low / 700), np.log1p(high / 700), bins + 2, retstep=True)
    triangles: Array = np.maximum(1 - np.abs(mels[:, None] - edges[1:-1]) / step, 0)
    return (triangles * FFT_SIZE**2).astype(np.float32)


@cache
def cosines(bands: int, count: int) -> Array:
    """(bands, count): the orthonormal DCT-II, without the constant term that holds only the level."""
    angles = np.outer(np.arange(bands) + 0.5, np.arange(1, count + 1)) * np.pi / bands
    basis: Array = (np.sqrt(2 / bands) * np.cos(angles)).astype(np.float32)
    return basis
