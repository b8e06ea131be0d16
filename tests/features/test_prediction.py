import numpy as np
import pytest
from scipy import linalg, signal

from samevoice.audio.spectrum import FFT_SIZE, WIDTH, WINDOWS, framed, power_of, spectra, windowed
from samevoice.features import prediction

RATE = 16_000


def rosenberg_flow(pitch, open_quotient, seconds=0.2):
    phase = np.arange(int(seconds * RATE)) * pitch / RATE % 1
    peak = 0.7 * open_quotient
    opening = (1 - np.cos(np.pi * phase / peak)) / 2
    closing = np.cos(np.pi / 2 * (phase - peak) / (open_quotient - peak))
    return np.select([phase < peak, phase < open_quotient], [opening, closing])


def vowel(flow, formants):
    hertz = np.array([*formants, 3500, 4500, 5500, 6500, 7500])
    poles = np.exp((-np.pi * (60 + hertz / 25) + 2j * np.pi * hertz) / RATE)
    return signal.lfilter([1, -0.99], np.poly([*poles, *poles.conj()]).real, flow).astype(np.float32)


def correlation(ours, truth):
    return np.mean([np.corrcoef(one, other)[0, 1] for one, other in zip(ours, truth, strict=True)])


@pytest.fixture
def frames():
    whisper = vowel(np.random.default_rng(0).standard_normal(4000), (700, 1200, 2600))
    return windowed(whisper, "hamming")


@pytest.mark.parametrize("order", [1, 8, 20])
def test_predictors_solve_the_normal_equations(frames, order):
    ours = prediction.predictors(power_of(spectra(frames)), order)
    for frame, polynomial in zip(frames.astype(float), ours, strict=True):
        lags = np.correlate(frame, frame, "full")[FFT_SIZE - 1 :]
        expected = linalg.solve_toeplitz(lags[:order], -lags[1 : order + 1])
        np.testing.assert_allclose(polynomial, [1, *expected], atol=5e-3)


def test_cepstra_are_those_of_the_all_pole_spectrum(frames):
    polynomials = prediction.predictors(power_of(spectra(frames)), 20)
    expected = 2 * np.fft.irfft(-np.log(np.abs(np.fft.rfft(polynomials.astype(float), 8192))))[:, 1:20]
    np.testing.assert_allclose(prediction.all_pole_cepstra(polynomials, 19), expected, atol=1e-3)


def test_residual_phase_is_the_residual_over_its_envelope(frames):
    polynomials = prediction.predictors(power_of(spectra(frames)), 20)
    residuals = [signal.lfilter(a, 1, frame) for a, frame in zip(polynomials, frames, strict=True)]
    expected = np.cos(np.angle(signal.hilbert(residuals)))[:, :WIDTH]
    ours = prediction.residual_phase(spectra(frames))[:, :WIDTH]
    assert np.quantile(np.abs(ours - expected), 0.99) < 1e-3


@pytest.mark.parametrize("formants", [(700, 1200, 2600), (500, 1800, 2500)])
@pytest.mark.parametrize(("pitch", "open_quotient"), [(100, 0.6), (160, 0.75)])
def test_glottal_flow_recovers_a_known_source(formants, pitch, open_quotient):
    flow = rosenberg_flow(pitch, open_quotient)
    speech = windowed(vowel(flow, formants)[800:], "hamming", emphasis=0)
    ours = np.fft.irfft(prediction.glottal_flow(spectra(speech)))[:, :WIDTH]
    truth = framed(flow[800:] - flow.mean()) * WINDOWS["hamming"]
    assert correlation(ours, truth) > 0.95
    # The flow's slope is the harder test: any formant left in it would ring.
    assert (
        correlation(np.diff(ours), np.diff(truth))
        > 0.9
        > abs(correlation(speech[:, 1:WIDTH], np.diff(truth)))
    )


def test_predictors_stay_stable_where_most_of_the_band_is_empty():
    power = np.random.default_rng(0).exponential(size=(500, FFT_SIZE // 2 + 1)).astype(np.float32) ** 4
    power[:, 40:] *= 1e-12
    assert max(np.abs(np.roots(one)).max() for one in prediction.predictors(power, 20)) < 1
