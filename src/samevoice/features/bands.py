"""Mel cepstra of a chosen band, finer than the classic 19: they also resolve the harmonics of the pitch."""

from typing import NamedTuple

import numpy as np

from samevoice.arrays import Array
from samevoice.audio.mel import mel_energies
from samevoice.audio.spectrum import EMPHASIS, FFT_SIZE, cosines, mel_filters

_WHITE = np.abs(np.fft.rfft([1, -EMPHASIS], FFT_SIZE)).astype(np.float32) ** 2  # white noise, pre-emphasised
_NOISE_LEFT = 0.3  # of noise that is louder than the mask


class Band(NamedTuple):
    low: float  # hertz
    high: float
    filters: int
    coefficients: int
    mask_db: float | None = None  # how far below the speech a floor of white noise is laid

    def cepstra(self, samples: Array, active: Array) -> Array:
        """(frames, coefficients + 1): the cepstrum, then the level relative to that of the active frames."""
        filters = mel_filters(self.filters, self.low, self.high)
        densities = mel_energies(samples, "hamming", self.filters, self.low, self.high).T
        densities /= (_WHITE @ filters) / FFT_SIZE**2
        active = active if active.any() else ~active
        if self.mask_db is not None:
            densities = _masked(densities, filters.sum(axis=0), active, self.mask_db)
        logs = np.log(densities + np.float32(1e-3))
        level = logs.mean(axis=1)
        return np.column_stack(
            [logs @ cosines(self.filters, self.coefficients), level - level[active].mean()]
        )


BANDS = {
    "mfcc-wide": Band(20, 7600, filters=64, coefficients=40),
    "mfcc-narrow": Band(200, 3600, filters=48, coefficients=30),
    "mfcc-masked": Band(250, 3500, filters=32, coefficients=24, mask_db=15),
}


def _masked(densities: Array, widths: Array, active: Array, mask_db: float) -> Array:
    """Swap the recording's own noise for a standard one, so that clean and noisy speech look alike."""
    levels = densities @ (widths / widths.sum())
    noise = densities[levels <= np.quantile(levels, 0.1)].mean(axis=0)
    mask = levels[active].mean() * 10 ** (-mask_db / 10)
    masked: Array = np.maximum(densities - noise, 0) + np.maximum(mask, _NOISE_LEFT * noise)
    return masked
