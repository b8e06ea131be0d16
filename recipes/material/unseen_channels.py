"""Channels for testing, at 16 kHz, of kinds that no shipped model was trained or fitted on."""

import io
from functools import cache

import numpy as np
import soundfile
import soxr
from scipy import signal

from samevoice.audio import RATE, Audio, decode

_ROOMS = 24


def telephone(samples, rng):
    """300 to 3,400 Hz, white noise 20 dB below the speech, and GSM."""
    rate, file = RATE // 2, io.BytesIO()
    line = signal.lfilter(
        *signal.butter(4, (300, 3400), "bandpass", fs=rate), soxr.resample(samples, RATE, rate)
    )
    line = with_noise(line, rng.standard_normal(len(line)), snr_db=20)
    soundfile.write(file, line * (0.7 / np.abs(line).max()), rate, "GSM610", format="WAV")
    return np.concatenate(list(decode(Audio(file.getvalue()))))[: len(samples)]


def room(samples, rng):
    """A talker and a microphone anywhere in a shoebox room, by the image-source method."""
    echoed = signal.fftconvolve(samples, _impulse_response(int(rng.integers(_ROOMS))))[: len(samples)]
    return (0.7 * echoed / np.abs(echoed).max()).astype(np.float32)


def with_noise(samples, noise, snr_db):
    noise = np.resize(noise, len(samples))
    return samples + noise * np.float32(samples.std() / noise.std() * 10 ** (-snr_db / 20))


@cache
def _impulse_response(number):
    import pyroomacoustics

    rng = np.random.default_rng([7, number])
    size = rng.uniform([3, 3, 2.4], [8, 6, 3.2])
    absorption, order = pyroomacoustics.inverse_sabine(rng.uniform(0.3, 0.7), size)
    box = pyroomacoustics.ShoeBox(
        size, RATE, materials=pyroomacoustics.Material(absorption), max_order=min(order, 35)
    )
    box.add_source(rng.uniform(0.4, size - 0.4))
    box.add_microphone(rng.uniform(0.4, size - 0.4))
    box.compute_rir()
    return box.rir[0][0]


CHANNELS = {
    "clean": lambda samples, rng: samples,
    "2 s": lambda samples, rng: samples[: 2 * RATE],
    "telephone": telephone,
    "room": room,
}
