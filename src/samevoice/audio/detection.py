"""Finds the speech in a block of samples.

Sound that rises above the block's noise floor is gathered into stretches. A stretch is a voice if its
spectrum keeps changing shape, which hum and hiss do not, and is neither a few pure tones nor held notes.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from samevoice.arrays import Array
from samevoice.audio.speech import FRAME

_STEP = 2 * FRAME
_WINDOW = np.hanning(512).astype(np.float32)
_BINS = slice(3, 123)  # 90 to 3,840 Hz: what a telephone also carries
_BAND_STARTS = np.array([0, 5, 10, 16, 22, 30, 39, 49, 60, 73, 87, 103])

_RISE_DB = 4.5  # mean rise over the noise floor, across bands
_RANGE_DB = 45  # below the loudest sound
_SILENCE = 1e-12
_HANGOVER_STEPS = 3
_MARGIN_STEPS = 15  # kept on both sides of speech, so pauses of up to twice this stay whole
_MIN_SHAPE_CHANGE_DB = 1.5
_MAX_TONAL_SHARE = 0.7
_MAX_HELD_SHARE = 0.3


def find_speech(samples: Array) -> tuple[Array, Array]:
    """Two masks over 10 ms frames: those that are speech, and those to keep (speech with its margins)."""
    frames = len(samples) // FRAME
    if len(samples) < len(_WINDOW):
        return np.zeros(frames, bool), np.zeros(frames, bool)
    power = _power_spectra(samples)
    bands = 10 * np.log10(np.add.reduceat(power, _BAND_STARTS, axis=1) + _SILENCE)
    loud = _above_noise(bands, power.sum(axis=1))
    for first, last in runs(_widen(loud, _MARGIN_STEPS)):
        steps = first + np.flatnonzero(loud[first:last])
        if not _is_voice(power[steps], bands[steps]):
            loud[steps] = False
    speech, kept = (_widen(loud, steps).repeat(2)[:frames] for steps in (_HANGOVER_STEPS, _MARGIN_STEPS))
    return speech, kept


def runs(mask: Array) -> list[tuple[int, int]]:
    """The start and end of each run of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _power_spectra(samples: Array) -> Array:
    padded = np.pad(samples, ((len(_WINDOW) - _STEP) // 2, len(_WINDOW)), mode="reflect")
    padded -= samples.mean()
    windows = sliding_window_view(padded, len(_WINDOW))[: len(samples) : _STEP]
    # NumPy stays in single precision, which is several times quicker, only when it scales the result.
    spectra = np.fft.rfft(windows * _WINDOW, norm="ortho")[:, _BINS]
    power: Array = spectra.real**2 + spectra.imag**2
    return power


def _above_noise(bands: Array, energy: Array) -> Array:
    ranked = np.sort(energy)
    audible = energy > max(ranked[-1 - len(ranked) // 200] * 10 ** (-_RANGE_DB / 10), _SILENCE * 1e4)
    floor = np.sort(bands, axis=0)[len(bands) // 10]
    loud: Array = audible & (np.maximum(bands - floor, 0).mean(axis=1) > _RISE_DB)
    return loud


def _is_voice(power: Array, bands: Array) -> bool:
    if len(power) < 5:
        return False
    # Bands far below the strongest hold only leakage and rounding noise.
    shape = np.maximum(bands - bands.max(axis=1, keepdims=True), -50)
    shape = (shape[:-2] + shape[1:-1] + shape[2:]) / 3
    shape -= shape.mean(axis=1, keepdims=True)
    change = np.abs(shape - np.median(shape, axis=0)).mean()

    share = power / power.sum(axis=1, keepdims=True)
    tonal = np.sort(share, axis=1)[:, -8:].sum(axis=1) > 0.995
    held = np.sqrt(share[1:] * share[:-1]).sum(axis=1) > 0.997
    return bool(
        change > _MIN_SHAPE_CHANGE_DB and tonal.mean() < _MAX_TONAL_SHARE and held.mean() < _MAX_HELD_SHARE
    )


def _widen(mask: Array, steps: int) -> Array:
    wide: Array = np.convolve(mask, np.ones(2 * steps + 1))[steps:-steps] > 0
    return wide
