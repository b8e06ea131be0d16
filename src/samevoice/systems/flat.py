"""What the five systems of Akbacak and Hansen (2007) share: speaker mixtures trained from a flat start.

A speaker has one mixture for each language that they enrolled in, and one more for recordings with no
label.

The paper compares likelihoods within one test. Two further steps change no ranking, and let scores be
compared across tests, calibrated, and used on strangers: each likelihood is divided by that of a background
mixture, and the log ratio per frame, r, becomes (r + sqrt(r² + 1)) / 2. A flat mixture gives hugely negative
ratios to the right speaker on another channel too, so how far below zero a ratio lies says little.
"""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array, Arrays, nest, unnest
from samevoice.audio import Speech
from samevoice.background.sampling import sample_of
from samevoice.background.ubm import background_mixture, in_languages
from samevoice.corpus.recording import Recording
from samevoice.errors import ModelError
from samevoice.features import cepstra
from samevoice.learning.mixture import Bank, Mixture
from samevoice.learning.mixture_training import fit_mixture
from samevoice.systems.base import Enrolled, Options, Settings, System

_COMPONENTS = 32
_SMOOTHING, _MAX_SMOOTHING = 0.2, 100
_BACKGROUND_COMPONENTS = 256
_FRAMES_PER_COMPONENT = 20  # a short enrolment gets fewer components
_SPANS_AT_ONCE = 256
_SPAN_FRAMES = 100
_SETTINGS = ("features", "components", "smoothing", "seed")


class Speakers(NamedTuple):
    """The mixtures of many speakers, side by side."""

    bank: Bank
    firsts: Array  # (speakers,) the index of each one's first mixture
    traits: Arrays  # each (mixtures, ...): "language", and whatever the system's `traits` adds


@dataclass(frozen=True, eq=False)
class FlatSystem(System[Speakers]):
    features: str
    components: int
    smoothing: float  # the share of a speaker's overall variance that is added to every component's
    seed: int
    background: Mixture

    @classmethod
    def train(cls, background: Sequence[Recording], options: Options) -> Self:
        features = options.features or cepstra.DEFAULT
        smoothing = _SMOOTHING if options.smoothing is None else options.smoothing
        if not 0 <= smoothing <= _MAX_SMOOTHING:
            raise ModelError(f"smoothing must lie between 0 and {_MAX_SMOOTHING}, not {smoothing}")
        recordings = list(sample_of(in_languages(background, options.languages), options.seed))
        mixture = background_mixture(recordings, features, _BACKGROUND_COMPONENTS, options.seed)
        return cls(features, options.components or _COMPONENTS, smoothing, options.seed, mixture)

    def represent(self, speech: Speech) -> Arrays:
        frames = cepstra.extract(speech, self.features)
        return self._spanned(frames, np.diff([*range(0, len(frames), _SPAN_FRAMES), len(frames)]))

    def voiceprint(self, recordings: Sequence[Enrolled]) -> Arrays:
        groups = defaultdict(list)
        for arrays, language in recordings:
            groups[language or ""].append(arrays)
        mixtures = [self._mixture(group) for group in groups.values()]
        traits = [self._traits(language, group) for language, group in groups.items()]
        return (
            _joined([mixture.arrays() for mixture in mixtures])
            | {"sizes": np.array([len(mixture.weights) for mixture in mixtures])}
            | nest("traits", _joined(traits))
        )

    def stack(self, voiceprints: Sequence[Arrays]) -> Speakers:
        joined = _joined(voiceprints)
        edges = joined["sizes"].cumsum()[:-1]
        parts = (np.split(joined[name], edges) for name in ("weights", "means", "variances"))
        firsts = np.cumsum([0, *(len(one["sizes"]) for one in voiceprints[:-1])])
        return Speakers(Bank.of(list(map(Mixture, *parts))), firsts, unnest("traits", joined))

    def score(self, tests: Sequence[Arrays], voiceprints: Speakers) -> Array:
        rows = list(parallel.run(partial(self._score, voiceprints), tests))
        ratios = np.array(rows, np.float64).reshape(len(tests), len(voiceprints.firsts))
        return ((ratios + np.hypot(ratios, 1)) / 2).astype(np.float32)

    def for_enrolling(self) -> Self:
        """This system less the settings that only scoring reads, so that its variants share cached work."""
        return self

    def for_representing(self) -> Self:
        """Likewise, less those that only enrolling and scoring read."""
        return replace(self.for_enrolling(), components=0, smoothing=0)

    def state(self) -> tuple[Settings, Arrays]:
        settings = {name: getattr(self, name) for name in _SETTINGS}
        return settings, nest("background", self.background.arrays())

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> Self:
        background = Mixture(**unnest("background", arrays))
        return cls(**{name: settings[name] for name in _SETTINGS}, background=background)

    @abstractmethod
    def _score(self, speakers: Speakers, test: Arrays) -> Array:
        """(speakers,) the log-likelihood ratios of one test, per frame."""

    def _spanned(self, frames: Array, lengths: Array) -> Arrays:
        """A recording as consecutive spans of frames. The frames of a span share one weight."""
        # Left where it is, a channel new to the background would match anyone who enrolled through it.
        centred = frames - frames.mean(axis=0) + self.background.weights @ self.background.means
        background = np.add.reduceat(self.background.log_likelihoods(centred), lengths.cumsum() - lengths)
        return {"frames": frames, "lengths": lengths, "background": background}

    def _ratios(self, test: Arrays, speakers: Speakers) -> Array:
        """(spans, mixtures) log p(span | mixture) - log p(span | background)."""
        edges, sums = np.append(0, test["lengths"].cumsum()), []
        for first in range(0, len(edges) - 1, _SPANS_AT_ONCE):
            some = edges[first : first + _SPANS_AT_ONCE + 1]
            logs = speakers.bank.log_likelihoods(test["frames"][some[0] : some[-1]])
            sums.append(np.add.reduceat(logs, some[:-1] - some[0]))
        ratios: Array = np.concatenate(sums) - test["background"][:, None]
        return ratios

    def _traits(self, language: str, recordings: Sequence[Arrays]) -> Arrays:
        """What scoring needs to know of the speech behind one mixture; each array has one row."""
        return {"language": np.array([language])}

    def _mixture(self, recordings: Sequence[Arrays]) -> Mixture:
        frames = np.concatenate([one["frames"] for one in recordings])
        components = min(self.components, max(1, len(frames) // _FRAMES_PER_COMPONENT))
        mixture = fit_mixture(frames, components, seed=self.seed)
        # Fitted to a few seconds, components are so narrow that any sound not heard then swamps a score.
        return replace(mixture, variances=mixture.variances + self.smoothing * frames.var(axis=0))


def _joined(parts: Sequence[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
