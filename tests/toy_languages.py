"""Synthetic whispered speech in two made-up languages, with known phones and a planted language shift.

A phone is noise through three resonances, which each speaker moves in a way of their own. The shift is the
one that Akbacak and Hansen assume: the languages share four phones, which a speaker says nearly alike in
both, and have four more each, which tell nothing of the speaker in the other language.
"""

import wave
import zlib
from functools import cache

import numpy as np

from samevoice.audio import FRAME, RATE, Speech
from samevoice.audio.speech import to_pcm
from samevoice.corpus.recording import Recording
from samevoice.language.inventory import Inventory
from samevoice.language.phone_training import Utterance, fit_recogniser, spell

RESONANCES = {
    "a": (800, 1300, 2600),
    "i": (280, 2300, 3200),
    "u": (320, 750, 2300),
    "s": (4500, 5800, 7000),
    "e": (480, 1950, 2700),
    "o": (500, 900, 2900),
    "ʃ": (2400, 3400, 4600),
    "m": (250, 1150, 3600),
    "y": (300, 1700, 2100),
    "æ": (700, 1800, 3500),
    "x": (1200, 1650, 4000),
    "l": (400, 1400, 5000),
}
PHONES = {"eo": tuple("aiuseoʃm"), "ia": tuple("aiusyæxl")}
_SPEAKER_SPREAD, _LANGUAGE_SPREAD, _PHONE_SPREAD = 0.07, 0.01, 0.04


def _generator(*names):
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


@cache
def _resonances(speaker, language, phone):
    own = _generator(speaker, phone).normal(0, _SPEAKER_SPREAD, 3)
    shift = _generator(speaker, language, phone).normal(0, _LANGUAGE_SPREAD, 3)
    return np.exp(own + shift) * RESONANCES[phone]


@cache
def say(speaker, language, take, words=6):
    """The speech, the phones of each word, and the frame at which each phone starts."""
    rng = _generator(speaker, language, take)
    spoken = [rng.choice(PHONES[language], 4, replace=False).tolist() for _ in range(words)]
    sounds, active, starts = [np.zeros(20 * FRAME)], [False] * 20, []
    for word in spoken:
        for phone in word:
            frames = int(rng.integers(7, 14))
            hertz = np.fft.rfftfreq(frames * FRAME, 1 / RATE)[:, None]
            peaks = _resonances(speaker, language, phone) * np.exp(rng.normal(0, _PHONE_SPREAD, 3))
            gain = (1 / (1 + ((hertz - peaks) / (60 + peaks / 15)) ** 2)).sum(axis=1)
            sound = np.fft.irfft(gain * np.exp(2j * np.pi * rng.random(len(gain))))
            sounds.append(sound / sound.std())
            starts.append(len(active))
            active += [True] * frames
        sounds.append(np.zeros(20 * FRAME))
        active += [False] * 20
    samples = 0.1 * np.concatenate(sounds) + rng.normal(0, 3e-4, len(active) * FRAME)
    return Speech(to_pcm(samples), np.array(active), len(samples) / RATE), spoken, np.array(starts)


def write(path, pcm):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(pcm.tobytes())
    return path


@cache
def background(folder):
    """Twelve speakers of each language. The text of a recording is its phones."""
    recordings = []
    for language in PHONES:
        for number in range(24):
            speaker = f"{language}{number // 2}"
            speech, spoken, _ = say(speaker, language, number)
            path = write(folder / f"toy-{language}{number}.wav", speech.pcm)
            recordings.append(Recording(path, speaker, language, text=" ".join(map("".join, spoken))))
    return recordings


@cache
def recognisers(folder):
    """The first starts flat, and the second is bootstrapped from it."""
    trained = {}
    for language, phones in PHONES.items():
        inventory = Inventory.of(phones)
        own = [one for one in background(folder) if one.language == language]
        models = spell([one.text.split() for one in own], inventory)
        trained[language] = fit_recogniser(list(map(Utterance, own, models)), inventory, trained.get("eo"))
    return trained
