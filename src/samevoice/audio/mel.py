"""Mel energies of Kaldi's frames, with the Fourier transform as two rounds of small matrix products.

BLAS does these sooner than NumPy windows the frames and transforms them. It is one step
of Cooley and Tukey's factorisation: with samples n = 16 a + b, and frequencies k = r modulo 32,

    partial[r, b] = Σ_a window[n] frame[n] exp(-2πi r a / 32)
    spectrum[k]   = Σ_b partial[r, b] exp(-2πi k b / 512)

A frame is real, so partial[32 - r] is the conjugate of partial[r], and those of 0 and 16 are real. That
leaves 16 pairs of real numbers for each b, and each pair serves 16 frequencies. Frames lie along the last
axis throughout.
"""

from functools import cache

import numpy as np

from samevoice.arrays import Array
from samevoice.audio.spectrum import EMPHASIS, FFT_SIZE, WIDTH, WINDOWS, Window, mel_filters
from samevoice.audio.speech import FRAME, RATE

_SIDE = 16  # the values of b, the pairs, and the frequencies of each pair
_TAPS = WIDTH // _SIDE  # the values of a
_HALF_HOP = FRAME // 2
_HALF_HOPS = np.ones(WIDTH // _HALF_HOP, np.float32)  # those of a frame
# Frames at a time. BLAS does not wake its threads for so few: they would spin, and take their cores from the
# network that follows.
_BLOCK = 511

# (pairs, 16): the frequencies whose remainder is r or 32 - r, rising. The first pair has 0 and 16.
_FREQUENCIES = np.array(
    [[k for k in range(FFT_SIZE // 2) if min(k % 32, -k % 32) % _SIDE == pair] for pair in range(_SIDE)]
)


def mel_energies(samples: Array, window: Window, bins: int, low: float = 20, high: float = RATE / 2) -> Array:
    """(bins, frames) float32, for each whole frame: less its mean, pre-emphasised and windowed."""
    samples = np.asarray(samples, np.float32)
    count = max(0, 1 + (len(samples) - WIDTH) // FRAME)
    energies = np.empty((bins, count), np.float32)
    if not count:
        return energies
    size = -(-count // -(-count // _BLOCK))
    first_round, second_round, bands = _first_round(window), _second_round(), _bands(bins, low, high)
    buffers = np.empty((2, FFT_SIZE * size), np.float32)
    for start in range(0, count, size):
        frames = min(size, count - start)
        one, other = buffers[:, : FFT_SIZE * frames].reshape(2, FFT_SIZE, frames)
        taps = _taps(samples[start * FRAME : (start + frames - 1) * FRAME + WIDTH], one)
        np.matmul(first_round, taps, out=other.reshape(-1, _SIDE, frames).swapaxes(0, 1))
        np.matmul(
            second_round, other.reshape(_SIDE, -1, frames), out=one.reshape(-1, _SIDE, frames).swapaxes(0, 1)
        )
        real, imaginary = np.square(one, out=one).reshape(2, -1, frames)
        power = np.add(real, imaginary, out=real)
        for filters, rows, weights in bands:
            np.matmul(weights, power[rows], out=energies[filters, start : start + frames])
    return energies


def _taps(samples: Array, out: Array) -> Array:
    """(b, a, frames) pre-emphasised samples. One more a holds the sum of each frame's own samples."""
    frames = out.shape[1]
    emphasised = np.empty((frames + 2) * FRAME, np.float32)
    later = np.multiply(samples[:-1], -EMPHASIS, out=emphasised[1 : len(samples)])
    later += samples[1:]
    # Frames overlap, so it is cheaper to transpose the signal and then copy whole rows.
    hops = emphasised.reshape(-1, FRAME).T.copy()
    for hop, first in enumerate(range(0, WIDTH, FRAME)):
        out[first : min(first + FRAME, WIDTH)] = hops[: WIDTH - first, hop : hop + frames]
    out[0] = (1 - EMPHASIS) * samples[: frames * FRAME : FRAME]
    sums = np.einsum("ij->i", samples.reshape(-1, _HALF_HOP))
    out[WIDTH : WIDTH + _SIDE] = np.convolve(sums, _HALF_HOPS, "valid")[::2]
    return out[: WIDTH + _SIDE].reshape(-1, _SIDE, frames).swapaxes(0, 1)


@cache
def _first_round(window: Window) -> Array:
    """(b, pairs x 2, a + 1). The last column takes the frame's mean away."""
    angles = 2 * np.pi * np.outer(np.arange(_SIDE), np.arange(_TAPS)) / 32
    waves = np.stack([np.cos(angles), -np.sin(angles)], axis=1).reshape(-1, _TAPS)
    waves[1] = (-1) ** np.arange(_TAPS)  # r = 16, in the place of the sine of r = 0
    weights = waves * WINDOWS[window].reshape(_TAPS, _SIDE).T[:, None]
    mean = weights.sum(axis=2, keepdims=True) * (EMPHASIS - 1) / WIDTH
    return np.ascontiguousarray(np.concatenate([weights, mean], axis=2), np.float32)


@cache
def _second_round() -> Array:
    """(pairs, 2 x frequencies, 2 x b): to real and imaginary parts, divided by FFT_SIZE as in `spectra`."""
    remainders = _FREQUENCIES[..., None] % 32
    turns = np.exp(-2j * np.pi * _FREQUENCIES[..., None] * np.arange(_SIDE) / FFT_SIZE) / FFT_SIZE
    of_second = np.select([remainders == 0, remainders == 16, remainders < 16], [0, 1, 1j], -1j)
    weights = np.concatenate([turns * (remainders != 16), turns * of_second], axis=2)
    return np.concatenate([weights.real, weights.imag], axis=1).astype(np.float32)


@cache
def _bands(bins: int, low: float, high: float) -> list[tuple[slice, slice, Array]]:
    """The parts of `mel_filters` that are not zero, in the order in which the frequencies come out."""
    bands, ordered = [], mel_filters(bins, low, high)[_FREQUENCIES.T.ravel()].T
    for first in range(0, bins, step := max(1, bins // 8)):
        filters = slice(first, first + step)
        used = np.flatnonzero(ordered[filters].any(axis=0))
        rows = slice(used[0], used[-1] + 1) if len(used) else slice(0)
        bands.append((filters, rows, ordered[filters, rows].copy()))
    return bands
