"""Language identification with one background mixture (UBM) for each language.

Frames are far from independent, so the product of their likelihoods gives posteriors of 0 and 1. Instead
each UBM's mean log-likelihood goes to a linear classifier, fitted on speakers that the UBMs did not hear.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from typing import Self

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array, Arrays, nest, unnest
from samevoice.audio import Speech
from samevoice.background.features import features_of
from samevoice.background.sampling import sample_of
from samevoice.background.ubm import background_mixture, in_languages
from samevoice.corpus.recording import Recording
from samevoice.errors import ModelError
from samevoice.features.cepstra import extract
from samevoice.language.coverage import frames_by_language, main_languages
from samevoice.learning.classifier import Classifier
from samevoice.learning.mixture import Bank, Mixture

OTHER = "mul"  # the ISO 639 code for several languages: those with no UBM of their own share one

_FEATURES = "mfcc+deltas+cmn"
_COMPONENTS = 1024
_FRAMES_PER_COMPONENT = 100
_HELD_OUT_SHARE = 0.1
_MIN_SPEAKERS = 6  # with fewer, recordings are held out instead
_MAX_HELD_OUT = 300  # recordings of a language
_TOKEN_FRAMES = 500
_DOUBT = 0.05  # the share of each posterior that is spread evenly, for speech unlike the background
_SURE = 0.9
_DRAWS = 20_000


@dataclass(frozen=True, eq=False)
class LanguageIdentifier:
    mixtures: dict[str, Mixture]  # by language, in the order of the classifier's classes
    classifier: Classifier

    @classmethod
    def train(cls, background: Sequence[Recording], languages: Sequence[str], seed: int) -> Self:
        """With no `languages`: the main ones of the background, and `OTHER` if the rest add up to as much."""
        frames = frames_by_language(in_languages(background, languages), seed)
        chosen = sorted(languages) or main_languages(frames)
        if not chosen:
            raise ModelError("language identification needs recordings with language labels")
        for language in set(frames) - set(chosen):
            frames[OTHER] += frames.pop(language)
        groups = {language: in_languages(background, [language]) for language in chosen}
        if OTHER in main_languages(frames):
            groups[OTHER] = [one for one in background if one.language not in {None, *chosen} - {OTHER}]
        samples, held_out = {}, []
        for language in sorted(groups):
            training, held = _hold_out(groups[language], language, seed)
            samples[language] = sample_of(training, seed)
            held_out += [(recording, language, group) for recording, group in held]
        # The same size for all, or the largest mixture would fit any language best.
        least = min(sum(sample.values()) for sample in samples.values())
        components = min(_COMPONENTS, 1 + least // _FRAMES_PER_COMPONENT)
        mixtures = {
            language: background_mixture(list(sample), _FEATURES, components, seed)
            for language, sample in samples.items()
        }
        tokens = parallel.run(
            partial(_token_fits, Bank.of(list(mixtures.values()))), (one[0] for one in held_out)
        )
        rows = [(fit, *one[1:]) for fits, one in zip(tokens, held_out, strict=True) for fit in fits]
        for language in mixtures:
            if len({source for _, label, source in rows if label == language}) < 2:
                raise ModelError(f"too few of the recordings in {language!r} hold usable speech")
        vectors, labels, sources = zip(*rows, strict=True)
        return cls(mixtures, Classifier.fit(np.array(vectors), labels, sources))

    @property
    def languages(self) -> list[str]:
        return list(self.mixtures)

    @cached_property
    def _bank(self) -> Bank:
        return Bank.of(list(self.mixtures.values()))

    def posteriors(self, speech: Speech) -> Array:
        """(languages,) P(language | speech), with equal priors."""
        posteriors = self.classifier.posteriors(_fits(self._bank, extract(speech, _FEATURES)))
        return ((1 - _DOUBT) * posteriors + _DOUBT / len(posteriors)).astype(np.float32)

    def decide(self, posteriors: Array) -> str | None:
        """The language, if one stands out among several."""
        language = self.languages[posteriors.argmax()]
        return language if len(posteriors) > 1 and posteriors.max() >= _SURE and language != OTHER else None

    def distances(self) -> dict[tuple[str, str], float]:
        """The symmetric Kullback-Leibler divergence between each two UBMs, per frame, by Monte Carlo."""
        rng = np.random.default_rng(0)
        fits = [self._bank.log_likelihoods(_draw(one, rng)).mean(axis=0) for one in self.mixtures.values()]
        return {
            (first, second): float(fits[a][a] - fits[a][b] + fits[b][b] - fits[b][a])
            for (a, first), (b, second) in combinations(enumerate(self.languages), 2)
        }

    def arrays(self) -> Arrays:
        arrays = nest("classifier", self.classifier.arrays())
        for language, mixture in self.mixtures.items():
            arrays |= nest(f"ubm.{language}", mixture.arrays())
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        classifier = Classifier(**unnest("classifier", arrays))
        return cls(
            {one: Mixture(**unnest(f"ubm.{one}", arrays)) for one in classifier.classes.tolist()}, classifier
        )


def _hold_out(
    recordings: Sequence[Recording], language: str, seed: int
) -> tuple[list[Recording], list[tuple[Recording, str]]]:
    """Recordings for the UBM; and others for the classifier, each with the name of its group."""
    groups = [str(one.speaker) for one in recordings]
    if len(set(groups)) < _MIN_SPEAKERS:
        groups = [one.digest for one in recordings]
    rng = np.random.default_rng(seed)
    names = rng.permutation(sorted(set(groups))).tolist()
    if len(names) < 3:
        raise ModelError(f"language identification needs at least 3 recordings in {language!r}")
    held = set(names[: max(2, min(4, len(names) // 3), int(_HELD_OUT_SHARE * len(names)))])
    pairs = [(one, group) for one, group in zip(recordings, groups, strict=True) if group in held]
    training = [one for one, group in zip(recordings, groups, strict=True) if group not in held]
    return training, [pairs[index] for index in rng.permutation(len(pairs))[:_MAX_HELD_OUT]]


def _token_fits(bank: Bank, recording: Recording) -> list[Array]:
    frames = features_of(recording, _FEATURES)
    tokens = np.array_split(frames, max(1, len(frames) // _TOKEN_FRAMES))
    return [_fits(bank, token) for token in tokens if len(token)]


def _fits(bank: Bank, frames: Array) -> Array:
    """How much better than the average each UBM fits, per frame."""
    means = bank.log_likelihoods(frames).mean(axis=0, dtype=np.float64)
    centred: Array = means - means.mean()
    return centred


def _draw(mixture: Mixture, rng: np.random.Generator) -> Array:
    weights = mixture.weights.astype(np.float64)
    chosen = rng.choice(len(weights), _DRAWS, p=weights / weights.sum())
    return rng.normal(mixture.means[chosen], np.sqrt(mixture.variances[chosen]))
