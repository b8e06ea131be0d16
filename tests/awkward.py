"""Recordings as people really make them, built from the example voices. Noise and music are synthetic."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy import signal

from samevoice import Audio, decode

RATE = 16000
EXAMPLES = Path(__file__).parent.parent / "examples"


@cache
def clip(name):
    return np.concatenate(list(decode(Audio(EXAMPLES / f"{name}.opus"))))


def joined(*parts, label="made.wav"):
    """Parts are samples, or names of example clips."""
    return Audio(
        np.concatenate([clip(one) if isinstance(one, str) else one for one in parts]), RATE, label=label
    )


def silence(seconds):
    return np.zeros(int(seconds * RATE), np.float32)


def room_tone(seconds, seed=0):
    """Faint rumble and hiss, each swelling and fading by itself."""
    rng, count = np.random.default_rng(seed), int(seconds * RATE)
    sound = np.zeros(count)
    for band, gain in ((60, 300), 1), ((300, 1500), 0.4), ((1500, 7000), 0.1):
        noise = signal.sosfilt(
            signal.butter(2, band, "bandpass", fs=RATE, output="sos"), rng.normal(size=count)
        )
        sound += gain * noise * np.exp(0.5 * signal.resample(rng.normal(size=int(4 * seconds) + 2), count))
    return (0.005 * sound / sound.std()).astype(np.float32)


def hold_music(seconds, seed=0):
    """Plucked notes of a pentatonic scale, over a bass."""
    rng, time = np.random.default_rng(seed), np.arange(RATE // 3) / RATE

    def note(pitch):
        return signal.sawtooth(2 * np.pi * pitch * time, 0.8) * np.exp(-5 * time)

    bars = [note(rng.choice([196, 220, 247, 294, 330])) + note(98) / 2 for _ in range(3 * seconds)]
    return (np.concatenate(bars) / 5).astype(np.float32)


def ringing(seconds):
    time = np.arange(seconds * RATE) / RATE
    return (0.2 * np.cos(2 * np.pi * 20 * time) * np.sin(2 * np.pi * 460 * time)).astype(np.float32)


def distant(samples, seed=0):
    """As heard across a room that echoes for half a second."""
    time = np.arange(RATE // 2) / RATE
    echoes = np.random.default_rng(seed).normal(size=len(time)) * 10 ** (-6 * time)
    echoes /= np.linalg.norm(echoes)
    echoes[0] = 1
    return (0.3 * signal.fftconvolve(samples, echoes)[: len(samples)]).astype(np.float32)
