"""Simulated channels: for training that holds up on other equipment, and for testing that it does."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import soxr
from numpy.random import Generator

from samevoice.arrays import Array
from samevoice.audio.speech import RATE, Speech, to_pcm
from samevoice.errors import SamevoiceError

_SHORT_SECONDS = (1, 3)
_NARROW_RATE = 8_000
_LINE_NOISE = 10 ** (-25 / 20)
_NARROW_CODECS = [
    ("pcm_mulaw", 64_000),
    ("g726", 16_000),
    ("g726", 32_000),
    ("libopus", 8_000),
    ("g723_1", 6_300),
]
_WIDE_CODECS = [("libopus", 8_000), ("libopus", 12_000), ("libmp3lame", 16_000), ("aac", 16_000)]


def degrade(speech: Speech, condition: str, seed: int = 0) -> Speech:
    """Pass speech through a channel of the named kind, drawn at random but the same for the same speech.

    "short" is no channel: it keeps only the first seconds.
    """
    if condition == "clean":
        return speech
    if condition not in CONDITIONS and condition != "short":
        known = ", ".join(["clean", *CONDITIONS, "short"])
        raise SamevoiceError(f"no condition called {condition!r}; choose from {known}")
    rng = np.random.default_rng([seed, zlib.crc32(speech.pcm.tobytes()), zlib.crc32(condition.encode())])
    if condition == "short":
        return speech.cut(0, rng.uniform(*_SHORT_SECONDS))
    samples = CONDITIONS[condition](speech.samples, rng)
    samples = np.pad(samples, (0, max(0, len(speech.pcm) - len(samples))))[: len(speech.pcm)]
    return replace(speech, pcm=to_pcm(_at_level(samples, rng.uniform(0.2, 0.9))))


def telephone_band(speech: Speech) -> Speech:
    """The same speech on one fixed, good telephone line."""

    def band(hertz: Array) -> Array:
        gain: Array = _band_pass(hertz, 250, 3500, 4) * (hertz < 3900)
        return gain

    voice = _filtered(speech.samples, RATE, band)
    hiss = np.random.default_rng(0).standard_normal(len(voice), np.float32)
    hiss = _filtered(hiss, RATE, lambda hertz: hertz < 3900)
    return replace(
        speech, pcm=to_pcm(_at_level(voice + hiss * (voice.std() / hiss.std() * _LINE_NOISE), 0.5))
    )


def _telephone(samples: Array, rng: Generator) -> Array:
    narrow = soxr.resample(samples, RATE, _NARROW_RATE)
    low, high, order = rng.uniform(150, 380), rng.uniform(3100, 3800), int(rng.integers(2, 7))
    narrow = _filtered(narrow, _NARROW_RATE, lambda hertz: _band_pass(hertz, low, high, order))
    narrow = _with_noise(narrow, rng, snr_db=rng.uniform(12, 35), slope=rng.uniform(0, 1))
    narrow = _coded(narrow, _NARROW_RATE, *_NARROW_CODECS[rng.integers(len(_NARROW_CODECS))])
    wide: Array = soxr.resample(narrow, _NARROW_RATE, RATE)
    return wide


def _microphone(samples: Array, rng: Generator) -> Array:
    """A device with an uneven response and band limits of its own, which may overload."""
    knots, gains_db = np.geomspace(80, 8000, 10), rng.normal(0, 5, 10)
    low, high = rng.uniform(50, 400), rng.uniform(3500, 9000)

    def response(hertz: Array) -> Array:
        gain: Array = 10 ** (np.interp(hertz, knots, gains_db) / 20) * _band_pass(hertz, low, high, 4)
        return gain

    driven: Array = np.tanh(_at_level(_filtered(samples, RATE, response), rng.uniform(0.2, 2.5)))
    return _with_noise(driven, rng, snr_db=rng.uniform(25, 50), slope=1)


def _room(samples: Array, rng: Generator) -> Array:
    reverberation_seconds, direct_db = rng.uniform(0.2, 0.8), rng.uniform(-4, 10)
    time = np.arange(int(reverberation_seconds * RATE)) / RATE
    echoes = rng.standard_normal(len(time)) * 10 ** (-3 * time / reverberation_seconds) * (time > 0.003)
    echoes *= 10 ** (-direct_db / 20) / np.linalg.norm(echoes)
    echoes[0] = 1
    received = _filtered(samples, RATE, lambda hertz: np.fft.rfft(echoes, 2 * len(hertz) - 2))
    return _with_noise(received, rng, snr_db=rng.uniform(18, 40), slope=rng.uniform(0.5, 2))


def _noise(samples: Array, rng: Generator) -> Array:
    return _with_noise(samples, rng, snr_db=rng.uniform(3, 18), slope=rng.uniform(0, 2))


def _codec(samples: Array, rng: Generator) -> Array:
    return _coded(samples, RATE, *_WIDE_CODECS[rng.integers(len(_WIDE_CODECS))])


CONDITIONS: dict[str, Callable[[Array, Generator], Array]] = {
    "telephone": _telephone,
    "microphone": _microphone,
    "room": _room,
    "noise": _noise,
    "codec": _codec,
}


def _band_pass(hertz: Array, low: float, high: float, order: int) -> Array:
    gain: Array = ((1 + (low / (hertz + 1)) ** (2 * order)) * (1 + (hertz / high) ** (4 * order))) ** -0.5
    return gain


def _filtered(samples: Array, rate: int, response: Callable[[Array], Array]) -> Array:
    size = -(-(len(samples) + rate) // 8192) * 8192  # room for a second of echo, at a size that is quick
    spectrum = np.fft.rfft(samples, size) * response(np.fft.rfftfreq(size, 1 / rate))
    return np.fft.irfft(spectrum)[: len(samples)].astype(np.float32)


def _with_noise(samples: Array, rng: Generator, snr_db: float, slope: float) -> Array:
    """Add noise whose power falls as frequency to the power `slope`: 0 is white, 1 pink, 2 brown."""
    noise = _filtered(rng.standard_normal(len(samples)), RATE, lambda hertz: (hertz + 100) ** (-slope / 2))
    noisy: Array = samples + noise * np.float32(samples.std() / noise.std() * 10 ** (-snr_db / 20))
    return noisy


def _at_level(samples: Array, peak: float) -> Array:
    scaled: Array = samples * np.float32(peak / (np.abs(samples).max() + 1e-12))
    return scaled


def _coded(samples: Array, rate: int, codec: str, bit_rate: int) -> Array:
    encoder = av.Codec(codec, "w").create("audio")
    encoder.sample_rate, encoder.layout, encoder.bit_rate = rate, "mono", bit_rate
    encoder.format, encoder.time_base = next(iter(encoder.codec.audio_formats or ())), Fraction(1, rate)
    if codec == "libopus":
        encoder.options = {"compression_level": "2"}
    frame = av.AudioFrame.from_ndarray(_at_level(samples, 0.7)[None], format="flt", layout="mono")
    frame.sample_rate = rate
    packets = [*encoder.encode(frame), *encoder.encode(None)]

    decoder = av.Codec(encoder.codec.canonical_name, "r").create("audio")
    decoder.sample_rate, decoder.layout, decoder.extradata = rate, "mono", encoder.extradata
    if codec == "g726":
        decoder.options = {"bits_per_coded_sample": str(bit_rate // rate)}
    frames = [frame for packet in packets for frame in decoder.decode(packet)]
    decoded = np.concatenate([frame.to_ndarray()[0] for frame in frames]).astype(np.float32)
    received: Array = soxr.resample(decoded, frames[0].sample_rate, rate)
    return received
