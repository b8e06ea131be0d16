"""Rooms, microphones and noise for training, applied to waveforms of one fixed length.

Convolutions are circular, which spares padding: an echo that wraps around is just more echo.
"""

import numpy as np
from scipy.fft import irfft, rfft, rfftfreq

from recipes.material.pools import Pool
from samevoice.audio import RATE

_ROOMS, _RESPONSES = 500, 500


class Acoustics:
    def __init__(self, length: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.length = length
        self._hertz = rfftfreq(length, 1 / RATE).astype(np.float32)
        self._rooms = [rfft(_impulse_response(rng), length) for _ in range(_ROOMS)]
        self._responses = [self._response(rng) for _ in range(_RESPONSES)]
        self._noises = [self._coloured(rng) for _ in range(_RESPONSES)]

    def filtered(self, samples: np.ndarray, rng: np.random.Generator, *, room: bool, microphone: bool):
        if not (room or microphone):
            return samples
        spectrum = rfft(samples)
        if room:
            spectrum *= self._rooms[rng.integers(_ROOMS)]
        if microphone:
            spectrum *= self._responses[rng.integers(_RESPONSES)]
        return irfft(spectrum, self.length)

    def noise(self, rng: np.random.Generator) -> np.ndarray:
        """Steady noise of any colour."""
        return np.roll(self._noises[rng.integers(_RESPONSES)], rng.integers(self.length))

    def filled(self, pool: Pool, rng: np.random.Generator, gap_seconds: float = 0) -> np.ndarray:
        """Clips of a pool one after another, from a random point in the first."""
        parts = [pool.draw(rng)[0]]
        parts[0] = parts[0][rng.integers(max(1, len(parts[0]) - self.length // 2)) :]
        while sum(map(len, parts)) < self.length:
            gap = np.zeros(int(rng.uniform(0, gap_seconds) * RATE), np.float32)
            parts += [gap, pool.draw(rng)[0] * np.float32(rng.uniform(0.4, 1))]
        return np.concatenate(parts)[: self.length]

    def _response(self, rng: np.random.Generator) -> np.ndarray:
        """A smooth curve with a few resonances, between limits of its own."""
        knots = np.geomspace(60, 8000, rng.integers(4, 14))
        gain_db = np.interp(self._hertz, knots, rng.normal(0, rng.uniform(1, 7), len(knots)))
        for centre in np.exp(rng.uniform(np.log(200), np.log(7000), rng.integers(4))):
            gain_db += rng.normal(0, 7) / (
                1 + ((self._hertz - centre) / (centre * rng.uniform(0.03, 0.2))) ** 2
            )
        low = rng.choice([rng.uniform(20, 120), rng.uniform(100, 450)], p=[0.65, 0.35])
        high = rng.choice([9000, rng.uniform(4000, 8000), rng.uniform(2900, 3900)], p=[0.5, 0.28, 0.22])
        order = rng.integers(2, 7)
        hertz = self._hertz.astype(float) + 1
        band = ((1 + (low / hertz) ** (2 * order)) * (1 + (hertz / high) ** (8 * order))) ** -0.5
        return (10 ** (gain_db / 20) * band).astype(np.float32)

    def _coloured(self, rng: np.random.Generator) -> np.ndarray:
        shape = (self._hertz + 50) ** np.float32(-rng.uniform(-0.2, 1.1))
        if rng.random() < 0.5:
            shape *= self._response(rng)
        return unit_power(irfft(rfft(rng.standard_normal(self.length, np.float32)) * shape, self.length))


def unit_power(samples: np.ndarray) -> np.ndarray:
    return samples * np.float32(1 / (np.sqrt(samples @ samples / len(samples)) + 1e-12))


def decibels(gain: float) -> np.float32:
    return np.float32(10 ** (gain / 20))


def _impulse_response(rng: np.random.Generator) -> np.ndarray:
    """The direct sound, early reflections, and a tail that dies away sooner at high frequencies."""
    seconds = np.exp(rng.uniform(np.log(0.12), np.log(1.2)))
    time = np.arange(int(min(seconds, 1) * RATE)) / RATE
    hertz, noise = rfftfreq(len(time), 1 / RATE), rfft(rng.standard_normal(len(time)))
    echoes = np.zeros(len(time))
    for low, high, share in (0, 400, 1.1), (400, 1500, 1), (1500, 4000, 0.8), (4000, RATE, 0.55):
        band = irfft(noise * ((hertz >= low) & (hertz < high)), len(time))
        echoes += (
            band * 10 ** (-3 * time / (seconds * share * rng.uniform(0.75, 1.25))) * rng.uniform(0.6, 1.3)
        )
    echoes *= np.clip((time - 0.002) / rng.uniform(0.002, 0.04), 0, 1)
    echoes /= np.linalg.norm(echoes)
    early = rng.integers(8, 640, rng.integers(2, 14))
    echoes[early] += rng.normal(0, rng.uniform(0.1, 0.4), len(early)) * np.exp(-early / 500)
    echoes *= decibels(-rng.uniform(-9, 12)) / np.linalg.norm(echoes)
    echoes[0] = 1
    return (echoes / np.linalg.norm(echoes)).astype(np.float32)
