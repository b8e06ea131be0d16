"""Synthetic voices and a model for them that costs nothing, for tests of storage.

A voice is a pattern of samples that repeats under noise, and the model recovers it by averaging.
"""

import zlib
from dataclasses import dataclass

import numpy as np

from samevoice.audio import FRAME, RATE, Speech
from samevoice.errors import ModelError
from samevoice.learning.whitening import unit_length
from samevoice.models.model import Model
from samevoice.systems.base import System


def voice(person, take=0, seconds=2.0, *, like=None):
    """A recording of `person`; with `like`, of somebody halfway between them and that other."""
    pattern = sum(
        np.random.default_rng(zlib.crc32(who.encode())).normal(size=FRAME) for who in {person, like or person}
    )
    frames = round(seconds * RATE / FRAME)
    noise = np.random.default_rng([zlib.crc32(person.encode()), take]).normal(size=(frames, FRAME))
    pcm = (2000 * (pattern + noise)).astype(np.int16).ravel()
    return Speech(pcm, np.ones(frames, bool), seconds + 1, f"{person}-{take}.wav")


@dataclass(frozen=True)
class Averaging(System):
    name = "averaging"

    size: int

    def represent(self, speech):
        return {"embedding": speech.samples.reshape(-1, FRAME).mean(axis=0)[: self.size]}

    def represent_enrolment(self, speech):
        """Under another key, so that a voiceprint cannot be made from a test's representation."""
        arrays = self.represent(speech)
        return arrays | {"enrolled": arrays["embedding"]}

    def voiceprint(self, recordings):
        return {"vector": unit_length(sum(one.arrays["enrolled"] for one in recordings))}

    def stack(self, voiceprints):
        return np.array([one["vector"] for one in voiceprints])

    def score(self, tests, voiceprints):
        return unit_length(np.array([one["embedding"] for one in tests])) @ voiceprints.T

    def state(self):
        return {"size": self.size}, {}

    @classmethod
    def from_state(cls, settings, arrays):
        return cls(**settings)

    @classmethod
    def train(cls, background, options):
        return cls(FRAME)


class Linear:
    """About +10 for the same voice, -4 for one halfway to it, and -40 for another."""

    def apply(self, scores, tests, voiceprints, *, normalise):
        return 50 * scores - 40


class Shelf(dict):
    """The models that can be loaded by name. A test changes it to retrain one, or to lose it."""

    def __init__(self):
        super().__init__()
        self.put("tiny", 160)
        self.put("other", 120)
        self["bare"] = Model("bare", Averaging(100), None)

    def put(self, name, size):
        self[name] = Model(name, Averaging(size), Linear())

    def load(self, reference, **_):
        if isinstance(reference, Model):
            return reference
        if (reference or "tiny") not in self:
            raise ModelError(f"{reference}: no such model")
        return self[reference or "tiny"]
