"""Synthetic voices: real speakers at another speed, and with their formants moved.

A few thousand speakers are too few to learn from, but the teacher can say who any altered voice sounds like.
"""

import numpy as np
import soxr
from scipy.fft import irfft, rfft

from samevoice.audio import RATE

_SPEEDS = 0.84, 1.19
_WARPED_SHARE = 0.6
_SIZE, _HOP = 512, 256
_BINS = np.arange(_SIZE // 2 + 1)
_KNOTS = (0, 16, 40, 72, 128, 256)  # the bins at which a warp is drawn
_QUEFRENCIES = 30  # that make the envelope: fewer than the samples in any pitch period
_MOST_GAIN = 2.3  # in nepers
_WINDOW = np.sin(np.pi * np.arange(_SIZE) / _SIZE).astype(np.float32)
_LIFTER = np.cos(np.pi / 2 * np.minimum(np.abs(np.fft.fftfreq(_SIZE, 1 / _SIZE)) / _QUEFRENCIES, 1))
_SMOOTHING = rfft(irfft(np.eye(len(_BINS))) * _LIFTER).real.astype(np.float32)


def altered(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same words in the voice of somebody who does not exist."""
    log_speed = rng.uniform(*np.log(_SPEEDS))
    samples = soxr.resample(samples, round(RATE * np.exp(log_speed), -1), RATE)
    if rng.random() > _WARPED_SHARE:
        return samples
    # Undoing part of the speed's effect on the formants leaves a change of pitch alone.
    overall = rng.normal(0, 0.04) - rng.uniform(0, 0.7) * log_speed
    return warped(samples, np.exp(np.interp(_BINS, _KNOTS, rng.normal(overall, 0.045, len(_KNOTS)))))


def warped(samples: np.ndarray, factors: np.ndarray | float) -> np.ndarray:
    """Multiply the frequencies of the spectral envelope by a factor for each bin, and keep the pitch."""
    hops = np.pad(samples, (_HOP, _HOP + -len(samples) % _HOP)).reshape(-1, _HOP)
    spectra = rfft(np.hstack([hops[:-1], hops[1:]]) * _WINDOW)
    sources = np.minimum(_BINS / factors, _BINS[-1])
    interpolation = np.maximum(1 - np.abs(sources - _BINS[:, None]), 0).astype(np.float32)
    change = np.log(np.abs(spectra) + 0.01 * samples.std()) @ (_SMOOTHING @ interpolation - _SMOOTHING)
    frames = irfft(spectra * np.exp(change.clip(-_MOST_GAIN, _MOST_GAIN))) * _WINDOW
    return (frames[:-1, _HOP:] + frames[1:, :_HOP]).ravel()[: len(samples)]
