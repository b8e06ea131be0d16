"""A monophone recogniser: a three-state HMM for each phone and for the pause, and a phone bigram."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.audio import Speech
from samevoice.features.cepstra import extract
from samevoice.files import PARAMETERS
from samevoice.language.inventory import Inventory
from samevoice.learning import hmm, mllr
from samevoice.learning.hmm import STATES
from samevoice.learning.mixture import Bank, Mixture

SHIPPED = PARAMETERS / "phones"
FEATURES = "mfcc+energy+double-deltas+cmn"
STATIC = 13  # twelve cepstra and the energy come first; their slopes follow

_BIGRAM_WEIGHT = 6
_MLLR_PRIOR = 2000


class Recognised(NamedTuple):
    path: Array  # (frames,) states; `path // STATES` gives the models
    scores: Array  # (frames,) comparable between recognisers


@dataclass(frozen=True, eq=False)
class Recogniser:
    """The models are numbered as the inventory's phones are, and the pause is the last."""

    inventory: Inventory
    weights: Array  # (components, states)
    means: Array  # (components, states, dimensions)
    variances: Array  # (components, states, dimensions)
    bigram: Array  # (models, models) log P(column follows row)
    head_start: float = 0  # its lead over its donor, per frame, on languages foreign to both

    @property
    def pause(self) -> int:
        return len(self.inventory.phones)

    @cached_property
    def bank(self) -> Bank:
        parts = (part.reshape(self.weights.size, -1) for part in (self.means, self.variances))
        return Bank(Mixture(self.weights.ravel(), *parts).coefficients.reshape(*self.weights.shape, -1))

    def emissions(self, frames: Array) -> Array:
        """(frames, models, STATES) log-likelihoods."""
        return self.bank.log_likelihoods(frames).reshape(len(frames), -1, STATES)

    def adapted(self, frames: Array, path: Array) -> Self:
        """The recogniser after single-class MLLR to one utterance, whose frames lie on a path of states."""
        powers = np.column_stack([np.ones(len(frames), np.float32), frames, frames**2])
        chosen = np.einsum("ctd,td->ct", self.bank.coefficients[:, path], powers).argmax(axis=0), path
        transform = mllr.estimate_transform(frames, self.means[chosen], self.variances[chosen], _MLLR_PRIOR)
        return replace(self, means=mllr.transform_means(transform, self.means))

    def arrays(self) -> Arrays:
        return {
            "phones": np.array(self.inventory.phones),
            "features": self.inventory.features,
            "weights": self.weights,
            "means": self.means.astype(np.float16),
            "variances": self.variances.astype(np.float16),
            "bigram": self.bigram,
            "head_start": np.array(self.head_start),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        inventory = Inventory(tuple(arrays["phones"].tolist()), arrays["features"])
        parts = {
            name: arrays[name].astype(np.float32) for name in ("weights", "means", "variances", "bigram")
        }
        return cls(inventory, **parts, head_start=float(arrays["head_start"]))


def decode(recognisers: Collection[Recogniser], frames: Array) -> list[Recognised]:
    """The best path of each recogniser. Its bigram score is spread evenly over the frames."""
    emissions = [one.emissions(frames) for one in recognisers]
    paths = hmm.decode(emissions, [_BIGRAM_WEIGHT * one.bigram for one in recognisers])
    found = []
    for recogniser, emission, path in zip(recognisers, emissions, paths, strict=True):
        models = models_on(path)
        bigram = _BIGRAM_WEIGHT * recogniser.bigram[models[:-1], models[1:]].sum() / len(frames)
        acoustic = emission.reshape(len(frames), -1)[np.arange(len(frames)), path]
        found.append(Recognised(path, acoustic + bigram - recogniser.head_start))
    return found


def recognise(recognisers: Collection[Recogniser], frames: Array) -> list[Recognised]:
    """Decode, adapt each recogniser to its own path, and decode again."""
    first = zip(recognisers, decode(recognisers, frames), strict=True)
    return decode([recogniser.adapted(frames, found.path) for recogniser, found in first], frames)


def shipped_languages() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.npz"))


@cache
def shipped(language: str) -> Recogniser:
    with np.load(SHIPPED / f"{language}.npz") as arrays:
        return Recogniser.from_arrays(dict(arrays))


def phone_frames(speech: Speech) -> Array:
    """(frames, dimensions): what a recogniser hears of each step of the speech, short pauses included."""
    return normalised(extract(speech, FEATURES, pauses=True))


def normalised(frames: Array) -> Array:
    """Drop the fine cepstra of `FEATURES`, which tell speakers apart and not phones, and scale the rest."""
    orders = frames.reshape(len(frames), 3, -1)
    kept = np.concatenate([orders[..., : STATIC - 1], orders[..., -1:]], axis=2).reshape(len(frames), -1)
    scaled: Array = kept / (kept.std(axis=0) + 1e-3)
    return scaled


def models_on(path: Array) -> Array:
    """The models that a path of states passes through, in order."""
    models: Array = path[(path % STATES == 0) & (np.diff(path, prepend=-1) != 0)] // STATES
    return models
