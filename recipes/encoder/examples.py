"""Training examples for the encoder: a crop of one clip, as some other room and device would record it."""

import numpy as np

from recipes.material.acoustics import Acoustics, decibels, unit_power
from recipes.material.pools import Pool
from samevoice.audio.channels import CONDITIONS
from samevoice.audio.fbank import fbank
from samevoice.audio.speech import FULL_SCALE

_SOUNDS = {"music": 0.3, "effects": 0.15, "everyday": 0.35, "pauses": 0.2}


class Examples:
    def __init__(self, clips: dict[str, np.ndarray], pools: dict[str, Pool], length: int, seed: int) -> None:
        self._pcm, self._edges, self._pools = clips["pcm"], clips["edges"], pools
        self._acoustics = Acoustics(length, seed)

    def draw(self, clip: int, rng: np.random.Generator) -> np.ndarray:
        """(frames, bins) log energies."""
        acoustics, samples = self._acoustics, self._crop(clip, rng)
        if rng.random() < 0.82:
            room, microphone = rng.random() < 0.5, rng.random() < 0.75
            samples = unit_power(acoustics.filtered(samples, rng, room=room, microphone=microphone))
            if (chance := rng.random()) < 0.35:
                pool = self._pools[rng.choice(list(_SOUNDS), p=list(_SOUNDS.values()))]
                samples += unit_power(acoustics.filled(pool, rng)) * decibels(-rng.uniform(3, 25))
            elif chance < 0.42:  # somebody further off
                samples += self._crop(rng.integers(len(self._edges) - 1), rng) * decibels(
                    -rng.uniform(12, 25)
                )
            if rng.random() < 0.55:
                samples += acoustics.noise(rng) * decibels(-rng.uniform(6, 40))
            if (chance := rng.random()) < 0.05:
                samples = (samples * decibels(rng.uniform(-8, 14))).clip(-1, 1)
            elif chance < 0.15:
                samples = np.resize(
                    CONDITIONS["telephone" if chance < 0.135 else "codec"](samples, rng), len(samples)
                )
        return fbank(np.rint(unit_power(samples) * 2000) / FULL_SCALE)

    def _crop(self, clip: int, rng: np.random.Generator) -> np.ndarray:
        """From any point, going round to the start if need be."""
        pcm, length = self._pcm[self._edges[clip] : self._edges[clip + 1]], self._acoustics.length
        first = rng.integers(len(pcm))
        head = pcm[first : first + length]
        return unit_power(np.concatenate([head, np.resize(pcm, length - len(head))], dtype=np.float32))
