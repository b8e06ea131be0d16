"""Score-level fusion of any systems:  s = Σ αₖ·sₖ,  with shares α that sum to one.

Each sₖ is first measured in standard deviations of its own impostors, so that unlike systems can be added.
There are two sets of shares: a system that relies on the high frequencies may be the best one on wide-band
trials, and useless once either side came over a telephone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import is_
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from samevoice.arrays import Array, Arrays, nest, unnest
from samevoice.audio import Speech
from samevoice.audio.bandwidth import narrowness
from samevoice.cache import digest
from samevoice.corpus.recording import Recording
from samevoice.errors import ModelError
from samevoice.learning.fusion_weights import fitted_shares
from samevoice.systems import stored_class, system_class
from samevoice.systems.base import Enrolled, Options, Settings, System
from samevoice.systems.embedding import EmbeddingSystem

_LEAST_TRIALS = 10  # targets, and impostors, in a band


class FusionStack(NamedTuple):
    parts: list[Any]
    narrowness: Array  # (voiceprints,)


@dataclass(frozen=True, eq=False)
class ScoreFusion(System[FusionStack]):
    name = "fused"
    members: ClassVar[Sequence[str]] = ()  # the systems that `train` fuses

    parts: Sequence[System[Any]]
    shares: Array  # (2, parts): for wide-band trials, and for narrow-band ones
    impostors: Array | None = None  # (2, 2, parts): for each band, their means and standard deviations

    @classmethod
    def of(
        cls, parts: Sequence[System[Any]], shares: Array | None = None, impostors: Array | None = None
    ) -> Any:
        """Trained systems, by default in equal shares until `tuned` fits better ones."""
        embeds = all(isinstance(part, EmbeddingSystem) for part in parts)
        kind = cls if cls.name != ScoreFusion.name else EmbeddingFusion if embeds else ScoreFusion
        return kind(parts, np.full((2, len(parts)), 1 / len(parts)) if shares is None else shares, impostors)

    @classmethod
    def train(cls, background: Sequence[Recording], options: Options) -> Any:
        if not cls.members:
            raise ModelError("name the systems to fuse, joined by +, as in gmm-ubm+ivector")
        return cls.of([system_class(member).train(background, options) for member in cls.members])

    @classmethod
    def training_digest(cls) -> str:
        return digest(
            super().training_digest(), *(system_class(one).training_digest() for one in cls.members)
        )

    def represent(self, speech: Speech) -> Arrays:
        return self._merged([part.represent(speech) for part in self.parts], speech)

    def represent_enrolment(self, speech: Speech) -> Arrays:
        return self._merged([part.represent_enrolment(speech) for part in self.parts], speech)

    def voiceprint(self, recordings: Sequence[Enrolled]) -> Arrays:
        own = [self._voiceprint(index, recordings) for index in range(len(self.parts))]
        return _joined(own, self._bandwidth(recordings))

    def stack(self, voiceprints: Sequence[Arrays]) -> FusionStack:
        parts = [part.stack(_of_part(index, voiceprints)) for index, part in enumerate(self.parts)]
        return FusionStack(parts, narrowness_of(voiceprints))

    def score(self, tests: Sequence[Arrays], voiceprints: FusionStack) -> Array:
        scores, narrow = self._scores(tests, voiceprints)
        means, spreads = (0, 1) if self.impostors is None else self.impostors.swapaxes(0, 1)
        gains = (self.shares / spreads).astype(np.float32)
        by_band = np.tensordot(gains, scores, 1)
        by_band -= (gains * means).sum(axis=1)[:, None, None]
        fused: Array = by_band[0] + narrow * (by_band[1] - by_band[0])
        return fused

    def tuned(self, tests: Sequence[Arrays], voiceprints: Sequence[Arrays], truth: Array) -> Self:
        parts = [
            part.tuned(self._split(index, tests), _of_part(index, voiceprints), truth)
            for index, part in enumerate(self.parts)
        ]
        system = replace(self, parts=parts)
        scores, narrow = system._scores(tests, system.stack(voiceprints))
        target, shares, impostors = truth[:, None] == np.arange(len(voiceprints)), [], []
        for band, trials in enumerate([narrow <= 0.5, narrow > 0.5]):
            enough = min((trials & target).sum(), (trials & ~target).sum()) >= _LEAST_TRIALS
            targets, others = (scores[:, side & (trials | ~enough)].T for side in (target, ~target))
            # The first scale stays, because a calibration may have been fitted to it.
            fresh = others.mean(axis=0), others.std(axis=0) + 1e-6
            mean, spread = fresh if self.impostors is None else self.impostors[band]
            standard, earlier = ((targets - mean) / spread, (others - mean) / spread), self.shares[band]
            shares.append(fitted_shares(*standard, earlier) if enough else earlier)
            impostors.append((mean, spread))
        return replace(system, shares=np.array(shares), impostors=np.array(impostors))

    def adapted(self, recordings: Sequence[Arrays], speakers: Sequence[str]) -> Self:
        parts = [
            part.adapted(self._split(index, recordings), speakers) for index, part in enumerate(self.parts)
        ]
        return replace(self, parts=parts)

    def subsystems(self) -> list[System[Any]]:
        return [self, *(one for part in self.parts for one in part.subsystems())]

    def running_on(self, device: str | None, precision: str | None) -> Self:
        parts = [part.running_on(device, precision) for part in self.parts]
        return self if all(map(is_, parts, self.parts)) else replace(self, parts=parts)

    def language(self, test: Arrays) -> str | None:
        answers = (part.language(self._split(index, [test])[0]) for index, part in enumerate(self.parts))
        return next(filter(None, answers), None)

    def state(self) -> tuple[Settings, Arrays]:
        described, arrays = [], {} if self.impostors is None else {"impostors": self.impostors}
        for index, part in enumerate(self.parts):
            settings, own = part.state()
            described.append({"system": part.name, "settings": settings})
            arrays |= nest(str(index), own)
        return {"parts": described, "shares": self.shares.tolist()}, arrays

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> Any:
        parts = [
            stored_class(part["system"]).from_state(part["settings"], unnest(str(index), arrays))
            for index, part in enumerate(settings["parts"])
        ]
        return cls.of(parts, np.array(settings["shares"]), arrays.get("impostors"))

    def _merged(self, parts: Sequence[Arrays], speech: Speech) -> Arrays:
        return _joined(parts, speech.bandwidth)

    def _split(self, index: int, recordings: Sequence[Arrays]) -> list[Arrays]:
        """Represented recordings, as one of the parts represented them."""
        return _of_part(index, recordings)

    def _voiceprint(self, index: int, recordings: Sequence[Enrolled]) -> Arrays:
        own = self._split(index, [one.arrays for one in recordings])
        return self.parts[index].voiceprint(list(map(Enrolled, own, (one.language for one in recordings))))

    def _bandwidth(self, recordings: Sequence[Enrolled]) -> float:
        return float(np.mean([one.arrays["bandwidth"] for one in recordings]))

    def _scores(self, tests: Sequence[Arrays], voiceprints: FusionStack) -> tuple[Array, Array]:
        """(parts, tests, voiceprints) scores, and how narrow each trial's narrower side is."""
        scores = [
            part.score(self._split(index, tests), voiceprints.parts[index])
            for index, part in enumerate(self.parts)
        ]
        return np.array(scores, np.float32), np.maximum(narrowness_of(tests)[:, None], voiceprints.narrowness)


class EmbeddingFusion(ScoreFusion, EmbeddingSystem[FusionStack]):
    """A fusion of systems that embed. Its embedding is theirs, end to end."""

    parts: Sequence[EmbeddingSystem[Any]]

    @property
    def dimensions(self) -> int:
        return sum(part.dimensions for part in self.parts)

    @property
    def identity(self) -> str | None:
        known = [part.identity for part in self.parts if part.identity]
        return "+".join(known) if len(known) == len(self.parts) else None

    def _merged(self, parts: Sequence[Arrays], speech: Speech) -> Arrays:
        embedding, summary = (np.concatenate([*map(get, parts)]) for get in (self.embedding, self.summary))
        shared = self.packed(embedding, speech.seconds, speech.bandwidth, summary)
        extras = [{name: one[name] for name in one if name not in shared} for one in parts]
        return _joined(extras, speech.bandwidth) | shared

    def _split(self, index: int, recordings: Sequence[Arrays]) -> list[Arrays]:
        first = sum(part.dimensions for part in self.parts[:index])
        own = slice(first, first + self.parts[index].dimensions)
        return [one | unnest(str(index), one) | {"embedding": one["embedding"][own]} for one in recordings]


def fusion_of(names: Sequence[str]) -> type[ScoreFusion]:
    """The system that users call "a+b"."""
    for name in names:
        system_class(name)
    # `of` makes only the classes of this module, so the result pickles.
    return type("Chosen", (ScoreFusion,), {"members": tuple(names), "__module__": __name__})


def narrowness_of(items: Sequence[Arrays]) -> Array:
    return narrowness(np.array([item["bandwidth"] for item in items], float))


def _joined(parts: Sequence[Arrays], bandwidth: float) -> Arrays:
    joined = {"bandwidth": np.array(bandwidth)}
    for index, part in enumerate(parts):
        joined |= nest(str(index), part)
    return joined


def _of_part(index: int, items: Sequence[Arrays]) -> list[Arrays]:
    return [unnest(str(index), item) for item in items]
