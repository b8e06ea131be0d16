"""Training examples for the encoder: a crop of a lesson, as some other room and device would record it."""

import numpy as np

from recipes.encoder.lessons import STEP, Lesson
from recipes.material.acoustics import Acoustics, decibels, unit_power
from recipes.material.pools import Pool
from samevoice.audio import FRAME
from samevoice.audio.spectrum import OVERHANG, WIDTH
from samevoice.encoders.builtin import STEP_FRAMES, energies_of

_SOUNDS = {"music": 0.3, "effects": 0.15, "everyday": 0.35, "pauses": 0.2}


class Examples:
    def __init__(self, lessons: list[Lesson], pools: dict[str, Pool], length: int, seed: int) -> None:
        self._lessons, self._pools, self._acoustics = lessons, pools, Acoustics(length, seed)
        self.steps = (length - WIDTH + FRAME) // STEP

    def draw(self, lesson: Lesson, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """(frames, bins) log energies, and the teacher's activations at each step of them."""
        samples, first = self._crop(lesson, rng)
        if rng.random() < (0.4 if lesson.coded else 0.8):
            samples = self._recorded(samples, rng)
        activations = lesson.activations.take(np.arange(first, first + self.steps), axis=0, mode="wrap")
        return energies_of(samples)[: self.steps * STEP_FRAMES], activations

    def _recorded(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        acoustics, room, microphone = self._acoustics, rng.random() < 0.5, rng.random() < 0.75
        samples = unit_power(acoustics.filtered(samples, rng, room=room, microphone=microphone))
        if (chance := rng.random()) < 0.35:
            pool = self._pools[rng.choice(list(_SOUNDS), p=list(_SOUNDS.values()))]
            samples += unit_power(acoustics.filled(pool, rng)) * decibels(-rng.uniform(3, 25))
        elif chance < 0.41:  # somebody further off
            other, _ = self._crop(self._lessons[rng.integers(len(self._lessons))], rng)
            samples += other * decibels(-rng.uniform(12, 25))
        if rng.random() < 0.5:
            samples += acoustics.noise(rng) * decibels(-rng.uniform(6, 40))
        if (chance := rng.random()) < 0.04:
            samples = (samples * decibels(rng.uniform(-8, 14))).clip(-1, 1)
        elif chance < 0.12:  # noise that follows the speech's level, as a coarse codec's does
            samples += samples * acoustics.noise(rng) * decibels(-rng.uniform(8, 25))
        return samples

    def _crop(self, lesson: Lesson, rng: np.random.Generator) -> tuple[np.ndarray, int]:
        """From near any step, going round to the start if need be."""
        first, length = rng.integers(len(lesson.activations)), self._acoustics.length
        start = (first * STEP - OVERHANG + rng.integers(-FRAME // 2, FRAME // 2)) % len(lesson.pcm)
        head = lesson.pcm[start : start + length]
        samples = np.concatenate([head, np.resize(lesson.pcm, length - len(head))], dtype=np.float32)
        return unit_power(samples), first
