"""What the encoder learns from: pieces of speech, and what CAM++ hears in every step of each.

One embedding for a whole clip says too little for so few speakers. The teacher's last layer says what each
sound contributes to it.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import correlate

from recipes.encoder.speakers import speech_of
from recipes.encoder.teacher import heard_by_teacher
from recipes.encoder.voices import altered
from recipes.material.acoustics import unit_power
from samevoice import parallel
from samevoice.audio import FRAME, RATE
from samevoice.audio.channels import CONDITIONS
from samevoice.audio.speech import FULL_SCALE, to_pcm
from samevoice.encoders.base import equal_windows
from samevoice.encoders.builtin import STEP_FRAMES
from samevoice.files import atomic

STEP = STEP_FRAMES * FRAME  # samples
_SHORTEST, _LONGEST = int(1.2 * RATE), 7 * RATE  # of a piece
_CODED_SHARES = {"telephone": 0.15, "codec": 0.04, "": 0.81}  # of a synthetic voice's pieces
_MOST_DELAY = 1600  # samples, of a codec


class Lesson(NamedTuple):
    pcm: np.ndarray  # (steps * STEP,) int16
    activations: np.ndarray  # (steps, channels) float16, of the teacher's last layer
    embedding: np.ndarray  # the teacher's, of the whole
    voice: int
    real: bool
    coded: bool  # the teacher heard it before the codec


def lessons(folder: Path, speakers: list[list[Path]], casts: int) -> list[Lesson]:
    """The first cast is the speakers themselves, and in each other one they all have a synthetic voice."""
    folder.mkdir(parents=True, exist_ok=True)
    heard = cache(lambda: list(parallel.run(speech_of, speakers)))
    return [one for cast in range(casts) for one in _stored(folder / f"cast-{cast}.npz", cast, heard)]


def _stored(path: Path, cast: int, heard: Callable[[], list[np.ndarray]]) -> Iterator[Lesson]:
    if not path.exists():
        voices = enumerate(heard(), cast * len(heard()))
        made = [one for own in parallel.run(partial(_lessons_of, real=not cast), voices) for one in own]
        pcm, activations, *labels = zip(*made, strict=True)
        edges = np.cumsum([len(one) for one in activations])[:-1]
        with atomic(path) as draft, draft.open("wb") as file:
            np.savez(file, edges, np.concatenate(pcm), np.concatenate(activations), *labels)
        print(f"{path.stem}: {len(made)} pieces, {sum(map(len, pcm)) / RATE / 3600:.1f} hours", flush=True)
    edges, pcm, activations, *labels = np.load(path).values()
    return map(Lesson, np.split(pcm, edges * STEP), np.split(activations, edges), *labels)


def _lessons_of(numbered: tuple[int, np.ndarray], real: bool) -> list[Lesson]:
    (voice, samples), rng, made = numbered, np.random.default_rng(numbered[0]), []
    if len(samples) < _SHORTEST:
        return []
    for piece in equal_windows(samples if real else altered(samples, rng), _LONGEST):
        piece = unit_power(piece[: len(piece) // STEP * STEP]) * np.float32(2000 / FULL_SCALE)
        embedding, activations = heard_by_teacher(piece)
        if kind := "" if real else rng.choice(list(_CODED_SHARES), p=list(_CODED_SHARES.values())):
            piece = in_step(CONDITIONS[kind](piece, rng), piece)
        pcm = to_pcm(piece / np.abs(piece).max())
        made.append(Lesson(pcm, activations.astype(np.float16), embedding, voice, real, bool(kind)))
    return made


def in_step(coded: np.ndarray, original: np.ndarray) -> np.ndarray:
    """Take away a codec's delay, so that each step still lies where the teacher heard it."""
    coded, start = np.pad(coded, (0, len(original))), original[:RATE]
    delay = np.abs(correlate(coded[: len(start) + _MOST_DELAY], start, "valid", "fft")).argmax()
    return coded[delay : delay + len(original)]
