"""Mixes training scenes: people who take turns and interrupt, in a room, over other sound, on some device."""

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, rfft, rfftfreq
from scipy.ndimage import binary_closing, uniform_filter1d

from recipes.material.acoustics import Acoustics, decibels, unit_power
from recipes.material.pools import Pool
from recipes.speech_detector.synthetic import drifting_noise, synthetic
from samevoice.audio import FRAME, RATE
from samevoice.audio.activity import STEP, filterbank
from samevoice.audio.channels import CONDITIONS
from samevoice.audio.spectrum import OVERHANG

STEPS = 256
LENGTH = STEPS * STEP * FRAME
_KINDS = {
    "music": 0.26,
    "instruments": 0.11,
    "effects": 0.2,
    "everyday": 0.17,
    "pauses": 0.12,
    "synthetic": 0.14,
}
_PAUSE_FRAMES = 15  # twice this is the longest pause that still counts as speech

Generator = np.random.Generator


class Scenes:
    def __init__(self, pools: dict[str, Pool], seed: int) -> None:
        self._pools, self._acoustics = pools, Acoustics(LENGTH, seed)

    def draw(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """(frames, bins) log energies, and (STEPS, 2): how much of each step is speech, and overlap."""
        if rng.random() < 0.3:
            samples, talkers = self._other_sound(rng), np.zeros(LENGTH // FRAME)
            if rng.random() < 0.3:
                samples = samples + self._other_sound(rng) * decibels(-rng.uniform(0, 20))
        else:
            samples, talkers = self._talk(rng)
            samples = samples + self._accompaniment(talkers > 0, rng)
        if rng.random() < 0.12:
            samples = samples + self._murmur(rng) * decibels(-rng.uniform(14 if talkers.any() else -10, 35))
        if rng.random() < 0.8:
            floor = drifting_noise(LENGTH, rng) if rng.random() < 0.25 else self._acoustics.noise(rng)
            samples = samples + floor * decibels(
                -rng.uniform(0, 45) if rng.random() < 0.5 else -rng.uniform(20, 55)
            )
        labels = np.stack([talkers > 0, talkers > 1], axis=1).reshape(STEPS, STEP, 2).mean(axis=1)
        return filterbank(np.pad(self._recorded(samples, rng), OVERHANG, mode="edge")), labels

    def _talk(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """The sound, and how many people speak in each frame."""
        frames = LENGTH // FRAME
        people = rng.choice([1, 2, 3], p=[0.4, 0.45, 0.15])
        tracks, speaking = np.zeros((people, frames, FRAME), np.float32), np.zeros((people, frames), bool)
        words, pause, overlap = (
            rng.choice([0.1, 0.25, 0.9]),
            rng.choice([15, 60, 150, 400]),
            rng.choice([0.25, 0.75]),
        )
        at, free = int(rng.uniform(-150, 2 * pause)), np.full(people, -1000)
        while at < frames:
            person = rng.choice(np.flatnonzero(free == free.min()))
            samples, speech = self._utterance(rng, word=rng.random() < words)
            lead, end = np.flatnonzero(speech)[[0, -1]]
            start = max(at, free[person]) - lead
            first, last = max(0, start), min(frames, start + len(speech))
            if first < last:
                tracks[person, first:last] += samples.reshape(-1, FRAME)[first - start : last - start]
                speaking[person, first:last] |= speech[first - start : last - start]
            free[person] = start + end
            interrupted = people > 1 and rng.random() < overlap
            at = (
                start + int(rng.uniform(lead, end))
                if interrupted
                else free.max() + int(rng.exponential(pause))
            )
        room, spread, sound = rng.random() < 0.55, rng.choice([2, 5, 8]), 0
        for track in tracks.reshape(people, -1):
            level = decibels(np.clip(rng.normal(0, spread), -14, 6) if people > 1 else 0)
            sound = sound + self._acoustics.filtered(track, rng, room=room, microphone=False) * level
        padded = np.pad(speaking, ((0, 0), (_PAUSE_FRAMES,) * 2))
        closed = binary_closing(padded, np.ones((1, 2 * _PAUSE_FRAMES + 1)))[:, _PAUSE_FRAMES:-_PAUSE_FRAMES]
        return sound, closed.sum(axis=0)

    def _utterance(self, rng: Generator, word: bool) -> tuple[np.ndarray, np.ndarray]:
        samples, speech = self._pools["words" if word else "sentences"].draw(rng)
        if not word and rng.random() < 0.35:  # a remark, or a few words
            dips = np.abs(samples).reshape(-1, FRAME).max(axis=1)
            middle, reach = rng.choice(np.flatnonzero(speech)), rng.integers(12, 90)
            first, last = (_quietest(dips, middle + side * reach) for side in (-1, 1))
            if speech[first:last].sum() >= 12:
                samples, speech = samples[first * FRAME : last * FRAME], speech[first:last]
        if rng.random() < 0.35:  # much quicker is a child, as near as we can come
            speed = rng.choice([0.8, 0.9, 1.1, 1.25, 1.4])
            samples = soxr.resample(samples, RATE * speed, RATE, "QQ")
            samples = samples[: len(samples) // FRAME * FRAME]
            speech = speech[(np.arange(len(samples) // FRAME) * speed).astype(int).clip(max=len(speech) - 1)]
            speech[len(speech) // 2] |= not speech.any()
        if not word and rng.random() < 0.04:
            samples = _whispered(samples, rng)
        loudness = samples.reshape(-1, FRAME)[speech].std() + 1e-9
        return samples * (decibels(rng.normal(0, 2)) / loudness), speech

    def _accompaniment(self, speech: np.ndarray, rng: Generator) -> np.ndarray | int:
        """Other sound under the speech, or at any level beside it."""
        chance = rng.random()
        if chance < 0.3:
            return 0
        if chance < 0.7:
            return self._other_sound(rng) * decibels(-rng.uniform(-3, 25))
        apart = uniform_filter1d(speech.astype(np.float32), 2 * rng.integers(2, 30) + 1) < 1e-4
        gain = np.maximum(uniform_filter1d(apart.astype(np.float32), 3), rng.choice([0, 0, 0.1]))
        return self._other_sound(rng) * gain.repeat(FRAME).astype(np.float32) * decibels(rng.uniform(-15, 10))

    def _murmur(self, rng: Generator) -> np.ndarray:
        """Talk behind a wall, which is no use for telling who speaks: muffled, echoing and faint."""
        talk = self._acoustics.filled(self._pools["sentences"], rng, gap_seconds=3)
        wall = (1 + (rfftfreq(LENGTH, 1 / RATE) / rng.uniform(250, 800)) ** 6).astype(np.float32) ** -0.5
        muffled = self._acoustics.filtered(irfft(rfft(talk) * wall), rng, room=True, microphone=False)
        noise = self._acoustics.noise(rng)
        return unit_power(unit_power(muffled) + noise * decibels(-rng.uniform(-6, 8)))

    def _other_sound(self, rng: Generator) -> np.ndarray:
        kind = rng.choice(list(_KINDS), p=list(_KINDS.values()))
        if kind == "synthetic":
            samples = synthetic(LENGTH, rng)
        else:
            gap = rng.choice([0, 1, 3]) if kind in ("effects", "everyday") else 0
            samples = self._acoustics.filled(self._pools[kind], rng, gap)
            if rng.random() < 0.6:
                speed = np.exp(rng.uniform(-0.4, 0.3))
                samples = np.resize(soxr.resample(samples, RATE * speed, RATE, "QQ"), LENGTH)
        return unit_power(self._acoustics.filtered(samples, rng, room=rng.random() < 0.3, microphone=False))

    def _recorded(self, samples: np.ndarray, rng: Generator) -> np.ndarray:
        samples = self._acoustics.filtered(samples, rng, room=False, microphone=rng.random() < 0.65)
        if rng.random() < 0.12:  # automatic gain, or a noise gate
            level = (
                uniform_filter1d(samples.reshape(-1, FRAME).std(axis=1), rng.integers(5, 80)).clip(0) + 1e-6
            )
            gain = (
                (level + 0.02 * level.max()) ** -0.7
                if rng.random() < 0.6
                else level > np.quantile(level, 0.1)
            )
            samples = samples * uniform_filter1d(gain.astype(np.float32).repeat(FRAME), FRAME)
        samples = samples / (np.abs(samples).max() + np.float32(1e-9))
        if rng.random() < 0.07:
            samples = (samples * decibels(rng.uniform(6, 36))).clip(-1, 1)
        if (chance := rng.random()) < 0.14 and samples.any():
            samples = np.resize(CONDITIONS["telephone" if chance < 0.11 else "codec"](samples, rng), LENGTH)
            samples /= np.abs(samples).max() + np.float32(1e-9)
        if rng.random() < 0.3:  # a faint recording in 16 bits
            samples = np.rint(samples * decibels(rng.uniform(36, 80))) / 2**15
        return samples.astype(np.float32)


def _quietest(levels: np.ndarray, near: int) -> int:
    first = int(np.clip(near - 6, 0, len(levels) - 1))
    return first + int(levels[first : first + 12].argmin())


def _whispered(samples: np.ndarray, rng: Generator) -> np.ndarray:
    """Noise shaped by the speech's spectral envelope, less its lowest frequencies."""
    size, window = 2 * FRAME, np.hanning(2 * FRAME).astype(np.float32) ** 0.5
    frames = sliding_window_view(np.pad(samples, FRAME // 2), size)[::FRAME] * window
    envelope = uniform_filter1d(np.abs(rfft(frames)) ** 2, 7, axis=1).clip(0) ** 0.42
    envelope *= np.minimum(np.arange(FRAME + 1) / rng.uniform(12, 30), 1) ** 2
    noise = irfft(envelope * rfft(rng.standard_normal(frames.shape, np.float32))) * window
    return np.roll((noise[:, :FRAME] + np.roll(noise[:, FRAME:], 1, axis=0)).ravel(), -FRAME // 2)
