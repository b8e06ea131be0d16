"""Synthetic sounds that are not speech: tones, melodies, sirens, hum, clicks, breath and drifting noise."""

from itertools import pairwise

import numpy as np
from scipy.fft import irfft, rfft, rfftfreq

from recipes.material.acoustics import unit_power
from samevoice.audio import RATE

Generator = np.random.Generator


def synthetic(length: int, rng: Generator) -> np.ndarray:
    make = rng.choice([_tones, _melody, _melody, _siren, _hum, _clicks, _gusts, drifting_noise])
    return unit_power(make(length, rng).astype(np.float32))


def drifting_noise(length: int, rng: Generator) -> np.ndarray:
    """Bands of noise, each with a level that wanders."""
    spectrum, hertz = rfft(rng.standard_normal(length, np.float32)), rfftfreq(length, 1 / RATE)
    spectrum *= (hertz + 30) ** -rng.uniform(0, 1)
    edges = [0, *np.sort(np.exp(rng.uniform(np.log(150), np.log(6000), rng.integers(5)))), RATE]
    pace, depth = np.exp(rng.uniform(np.log(0.08), np.log(2))), rng.uniform(0.5, 7)
    bands = (irfft(spectrum * ((hertz >= low) & (hertz < high)), length) for low, high in pairwise(edges))
    return unit_power(sum(band * np.exp(_wander(length, pace, rng) * (depth / 8.7)) for band in bands))


def _wander(length: int, pace: float, rng: Generator) -> np.ndarray:
    knots = rng.standard_normal(2 + int(length / RATE / pace))
    return np.interp(np.linspace(0, len(knots) - 1, length), np.arange(len(knots)), knots).astype(np.float32)


def _harmonic(pitch: np.ndarray, rng: Generator) -> np.ndarray:
    """A random waveform, played at this pitch."""
    count = int(np.clip(rng.choice([1, 3, 8, 20, 60]), 1, max(1, 7800 // pitch.max())))
    weights = rng.uniform(0.1, 1, count) * np.arange(1, count + 1) ** -rng.uniform(0, 2)
    table = irfft(np.r_[0, weights] * 1j, 4096).astype(np.float32)
    return unit_power(table[(np.cumsum(pitch * (4096 / RATE)).astype(np.int64)) % 4096])


def _notes(length: int, seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each sample, the number of its note, and the seconds since that began."""
    sizes = np.resize((seconds * RATE).astype(int), 1 + length // int(seconds.min() * RATE))
    sizes = sizes[: 1 + np.searchsorted(sizes.cumsum(), length)]
    number = np.arange(len(sizes)).repeat(sizes)[:length]
    return number, (np.arange(length) - (sizes.cumsum() - sizes)[number]) / RATE


def _tones(length: int, rng: Generator) -> np.ndarray:
    """Dial, ring, busy and keypad tones, and alarms."""
    number, _ = _notes(length, np.exp(rng.uniform(np.log(0.05), np.log(5), rng.choice([2, 2, 4, 20]))))
    pitches = np.exp(rng.uniform(np.log(300), np.log(2500), (rng.integers(1, 3), rng.choice([1, 1, 15]))))
    phases = np.cumsum(pitches[:, number % pitches.shape[1]], axis=1) / RATE % 1
    return np.sin(2 * np.pi * phases.astype(np.float32)).sum(axis=0) * (number % 2 == 0)


def _melody(length: int, rng: Generator) -> np.ndarray:
    beat, sound = rng.uniform(0.08, 0.4), 0
    for _ in range(rng.integers(1, 4)):
        number, age = _notes(length, beat * rng.choice([1, 1, 2, 4][: rng.integers(1, 5)], 40))
        pitch = (rng.uniform(70, 600) * 2 ** (rng.integers(0, 13, number[-1] + 1) / 12))[number]
        pitch *= 1 + rng.choice([0, 0, 0.01, 0.03]) * np.sin(age * rng.uniform(25, 45))
        envelope = np.exp(-rng.choice([0, 2, 6, 15]) * age) * np.minimum(age / rng.uniform(0.001, 0.06), 1)
        strike = rng.standard_normal(length, np.float32) * np.exp(-40 * age) * rng.choice([0, 0, 0.3, 1])
        sound = sound + _harmonic(pitch, rng) * envelope + strike
    return sound


def _siren(length: int, rng: Generator) -> np.ndarray:
    cycle = np.arange(length) / RATE * np.exp(rng.uniform(np.log(0.1), np.log(8))) % 1
    sweep = cycle if rng.random() < 0.4 else np.sin(np.pi * cycle)
    return _harmonic(rng.uniform(150, 1200) * 2 ** (sweep * rng.uniform(-1, 1.5)), rng)


def _hum(length: int, rng: Generator) -> np.ndarray:
    """Mains, motors and insects."""
    pitch = rng.choice([50, 60, 100, 120, rng.uniform(25, 400), rng.uniform(80, 300)])
    pitch = pitch * np.exp(_wander(length, rng.uniform(0.3, 3), rng) * rng.choice([0, 0.01, 0.1]))
    level = np.exp(_wander(length, rng.uniform(0.2, 2), rng) * rng.choice([0, 0.2, 0.7]))
    return _harmonic(pitch, rng) * level + drifting_noise(length, rng) * rng.uniform(0, 0.7)


def _resonant(samples: np.ndarray, rng: Generator) -> np.ndarray:
    hertz = rfftfreq(len(samples), 1 / RATE).astype(np.float32)
    centres = np.exp(rng.uniform(np.log(80), np.log(6000), rng.integers(1, 6))).tolist()
    shape = sum(1 / (1 + ((hertz / centre - 1) / rng.uniform(0.02, 0.5)) ** 2) for centre in centres)
    return irfft(rfft(samples.astype(np.float32)) * shape, len(samples))


def _clicks(length: int, rng: Generator) -> np.ndarray:
    """Keys, steps, knocks and a handled microphone."""
    number, age = _notes(length, 0.03 + rng.exponential(rng.uniform(0.05, 1), rng.choice([1, 50, 50])))
    envelope = (
        np.exp(-age * np.exp(rng.uniform(np.log(15), np.log(400)))) * rng.random(number[-1] + 1)[number]
    )
    return _resonant(rng.standard_normal(length) * envelope, rng)


def _gusts(length: int, rng: Generator) -> np.ndarray:
    """Breath, wind and rustling."""
    envelope = np.maximum(_wander(length, rng.uniform(0.15, 0.9), rng) - rng.uniform(-0.5, 0.5), 0.003)
    return _resonant(rng.standard_normal(length) * envelope, rng)
