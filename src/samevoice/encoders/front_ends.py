"""The input that each family of encoders was trained on: samples → (frames, bins)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.audio import RATE
from samevoice.audio.fbank import fbank
from samevoice.audio.spectrum import FFT_SIZE, WIDTH, Window, framed, power_of, spectra


def features_of(windows: Array, front_end: Callable[[Array], Array]) -> Array:
    """(windows, frames, bins)."""
    return np.stack([front_end(window) for window in windows])


@dataclass(frozen=True)
class KaldiFrontEnd:
    """As it stands, that of 3D-Speaker."""

    bins: int = 80
    window: Window = "povey"
    scale: float = 1  # of the samples
    centred: bool = True  # whether each bin's mean is subtracted

    def __call__(self, samples: Array) -> Array:
        features = fbank(samples if self.scale == 1 else samples * self.scale, self.bins, self.window)
        if self.centred:
            features -= features.mean(axis=0)
        return features


@dataclass(frozen=True)
class NemoFrontEnd:
    """A Hann window and Slaney's mel filters; each bin is standardised."""

    bins: int
    width: int  # of the window, in samples: at most WIDTH

    def __call__(self, samples: Array) -> Array:
        emphasised = np.append(samples[:1], samples[1:] - 0.97 * samples[:-1])
        window = np.pad(np.hanning(self.width), (0, WIDTH - self.width))
        power = power_of(spectra(framed(emphasised) * window)) * FFT_SIZE**2
        with parallel.one_blas_thread:  # its threads would spin, and take their cores from the network
            logs = np.log(power @ slaney_filters(self.bins) + 2**-24)
        features: Array = (logs - logs.mean(axis=0)) / (logs.std(axis=0, ddof=1) + 1e-5)
        return features.astype(np.float32)


@cache
def slaney_filters(bins: int, size: int = FFT_SIZE) -> Array:
    """Triangles of equal area, on a scale that is linear up to 1 kHz (15 mels) and logarithmic above."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / log_step, bins + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * log_step))
    hertz = np.fft.rfftfreq(size, 1 / RATE)
    corners = zip(edges, edges[1:], edges[2:], strict=False)
    return np.column_stack([np.interp(hertz, at, [0, 2 / (at[2] - at[0]), 0]) for at in corners])
