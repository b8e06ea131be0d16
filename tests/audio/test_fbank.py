import kaldi_native_fbank as knf
import numpy as np
import pytest

from samevoice.audio.fbank import fbank
from samevoice.audio.mel import mel_energies
from samevoice.audio.spectrum import mel_filters, power_of, spectra, windowed


def kaldi_fbank(samples, bins, window):
    options = knf.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = 0, window, bins
    computer = knf.OnlineFbank(options)
    computer.accept_waveform(16_000, samples)
    computer.input_finished()
    return np.reshape([computer.get_frame(i) for i in range(computer.num_frames_ready)], (-1, bins))


@pytest.mark.parametrize(("bins", "window", "scale"), [(80, "povey", 1), (40, "hamming", 32_768)])
@pytest.mark.parametrize("length", [0, 399, 400, 559, 560, 82_159, 82_160, 200_001])
def test_equals_kaldi(bins, window, scale, length):
    noise = np.random.default_rng(length).normal(0.05, 0.1, length)
    samples = (scale * (noise + 0.3 * np.sin(np.arange(length) / 7))).astype(np.float32)
    ours = fbank(samples, bins, window)
    assert ours.dtype == np.float32
    np.testing.assert_allclose(ours, kaldi_fbank(samples, bins, window), atol=5e-3)


def test_digital_silence_meets_kaldis_floor():
    silence = np.zeros(1000, np.float32)
    np.testing.assert_allclose(fbank(silence), kaldi_fbank(silence, 80, "povey"), atol=1e-5)


@pytest.mark.parametrize("band", [(1, 20, 8000), (48, 200, 3600), (30, 0, 8000), (200, 20, 7600)])
@pytest.mark.parametrize("window", ["povey", "hamming"])
def test_the_matrix_products_equal_a_fourier_transform(band, window):
    samples = np.random.default_rng(0).normal(0.5, 1, 9000)[::-2]
    expected = power_of(spectra(windowed(samples, window).astype(float))) @ mel_filters(*band)
    np.testing.assert_allclose(mel_energies(samples, window, *band).T, expected, rtol=2e-3, atol=1e-5)
