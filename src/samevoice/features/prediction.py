"""Linear prediction, and the views of the voice's source that it gives. Every row is a frame.

A predictor is the polynomial A(z) = 1 + a₁z⁻¹ + … + aₚz⁻ᵖ. Filtering is done on the spectra of windowed
frames: their padding is longer than any predictor, so nothing wraps round.
"""

from functools import cache

import numpy as np

from samevoice.arrays import Array
from samevoice.audio.spectrum import FFT_SIZE, power_of
from samevoice.audio.speech import RATE

TRACT_ORDER = 20
_GLOTTIS_ORDER = 8
_NOISE_FLOOR = 1e-6  # of a frame's power: keeps the predictor stable where a band is empty
_ENVELOPE_FLOOR = 1e-2  # of a frame's mean envelope

_ANGLES = 2 * np.pi * np.fft.rfftfreq(FFT_SIZE)
_HIGH_PASS = (1 + (60 / (np.fft.rfftfreq(FFT_SIZE, 1 / RATE) + 1)) ** 8) ** -0.5  # rumble swamps an integral
_INTEGRATOR = (_HIGH_PASS / (1 - 0.99 * np.exp(-1j * _ANGLES))).astype(np.complex64)


def predictors(power: Array, order: int) -> Array:
    """(frames, order + 1) predictors, by the autocorrelation method and Levinson's recursion."""
    # In single precision, rounding can make the predictor of a narrow band unstable.
    lags = _lag_weights(order) @ power.astype(np.float64).T  # (order + 1, frames)
    error = lags[0] * (1 + _NOISE_FLOOR) + 1e-30
    polynomial = np.zeros_like(lags)
    polynomial[0] = 1
    for step in range(1, order + 1):
        reflection = -np.einsum("ij,ij->j", polynomial[:step], lags[step:0:-1]) / error
        polynomial[1 : step + 1] += reflection * polynomial[step - 1 :: -1]
        error *= 1 - reflection**2
    return polynomial.T.astype(np.float32)


def all_pole_cepstra(polynomials: Array, count: int) -> Array:
    """c₁ … c_count of 1 / A(z), for count up to the order:  n·cₙ = −n·aₙ − Σₖ k·cₖ·aₙ₋ₖ."""
    taps = polynomials.T
    weighted = np.zeros((count + 1, len(polynomials)), np.float32)
    for n in range(1, count + 1):
        weighted[n] = -n * taps[n] - np.einsum("ij,ij->j", weighted[:n], taps[n:0:-1])
    cepstra: Array = weighted[1:].T / np.arange(1, count + 1, dtype=np.float32)
    return cepstra


def residual_phase(transforms: Array) -> Array:
    """(frames, FFT_SIZE) cosines of phase: the prediction residual over its Hilbert envelope."""
    residual = transforms * _inverse_filter(power_of(transforms), TRACT_ORDER)
    residual[:, [0, -1]] /= 2
    analytic = np.fft.ifft(residual, FFT_SIZE, norm="ortho")
    envelope = np.abs(analytic)
    floor = _ENVELOPE_FLOOR * envelope.mean(axis=1, keepdims=True) + np.float32(1e-20)
    phase: Array = analytic.real / np.maximum(envelope, floor)
    return phase


def glottal_flow(transforms: Array) -> Array:
    """Spectra of the glottal flow, from those of speech without pre-emphasis.

    Iterative adaptive inverse filtering (Alku, 1992): cancel the glottis to estimate the vocal tract, cancel
    the tract and the lips to estimate the glottis, and do both once more.
    """
    power, integrated = power_of(transforms), power_of(_INTEGRATOR)
    tract = _inverse_filter(power * power_of(_inverse_filter(power, 1)), TRACT_ORDER)
    glottis = _inverse_filter(power * power_of(tract) * integrated, _GLOTTIS_ORDER)
    tract = _inverse_filter(power * power_of(glottis) * integrated, TRACT_ORDER)
    flow: Array = transforms * tract * _INTEGRATOR
    return flow


def _inverse_filter(power: Array, order: int) -> Array:
    """The frequency response of A(z), for the predictor of each power spectrum."""
    response: Array = (predictors(power, order) @ _delays(order).view(np.float32)).view(np.complex64)
    return response


@cache
def _delays(order: int) -> Array:
    delays: Array = np.exp(-1j * np.outer(np.arange(order + 1), _ANGLES)).astype(np.complex64)
    return delays


@cache
def _lag_weights(order: int) -> Array:
    """The first rows of the inverse transform, from half a power spectrum to the autocorrelation."""
    weights: Array = 2 * np.cos(np.outer(np.arange(order + 1), _ANGLES))
    weights[:, [0, -1]] /= 2
    return weights
