"""Trains a phone recogniser from transcripts, by Viterbi re-estimation, in flat memory.

The first recogniser starts flat: each utterance is shared out evenly among the states of its phones, and
the Gaussians are doubled as the alignments improve. Any other starts from a donor, as in Akbacak and Hansen
(2007): each phone copies the donor's nearest, which aligns the new language and stays on as a MAP prior.
"""

import operator
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.background.features import features_of
from samevoice.corpus.recording import Recording
from samevoice.errors import ModelError
from samevoice.language.coverage import frames_by_language, main_languages
from samevoice.language.inventory import Inventory, common_phones
from samevoice.language.recogniser import (
    FEATURES,
    STATIC,
    Recogniser,
    models_on,
    normalised,
    recognise,
    shipped,
    shipped_languages,
)
from samevoice.language.transcription import Words, can_transcribe, transcribe
from samevoice.learning import hmm
from samevoice.learning.hmm import STATES
from samevoice.learning.mixture import RELEVANCE, Bank, Mixture
from samevoice.progress import track

# Gaussians in a state, passes, and the most utterances that those passes use.
_FLAT_SCHEDULE = ((1, 6, 600), (2, 2, 600), (4, 2, 1000), (8, 3, 2000), (16, 4, 20_000))
_BOOTSTRAP_PASSES = 6
_DONOR = "en"
_FOREIGN_RECORDINGS = 100
_MIN_PHONES = 5
_MAX_FRAMES = 6000  # alignment takes time and memory as the square of an utterance's length
_BATCH_CELLS = 200_000  # the sum over a batch of its squared transcript lengths
_VARIANCE_FLOOR = 0.02


class Utterance(NamedTuple):
    recording: Recording
    models: Array  # its phones in order, with a pause, which may be left out, around each word


@dataclass(frozen=True)
class _Counts:
    moments: Array  # (components, states, 1 + 2 * dimensions) sums of [1, x, x²]
    pairs: Array  # (models, models)

    def __add__(self, other: "_Counts") -> "_Counts":
        return _Counts(self.moments + other.moments, self.pairs + other.pairs)


def recognisers_for(background: Sequence[Recording], languages: Sequence[str]) -> dict[str, Recogniser]:
    """A recogniser for each language: the shipped one, or else one bootstrapped from English.

    With no `languages`: the shipped ones, and the background's main languages whose text can be read.
    """
    ready = shipped_languages()
    if not languages:
        others = {str(one.language) for one in background if one.text}.difference(ready)
        main = others and others.intersection(main_languages(frames_by_language(background)))
        languages = [*ready, *filter(can_transcribe, main)]
    return {
        language: shipped(language)
        if language in ready
        else train_recogniser(background, language, shipped(_DONOR))
        for language in sorted(set(languages))
    }


def train_recogniser(recordings: Sequence[Recording], language: str, donor: Recogniser | None) -> Recogniser:
    """Learn from the recordings in `language` that have a transcript and last under a minute."""
    transcribed = [one for one in recordings if one.language == language and one.text]
    if not transcribed:
        raise ModelError(f"a phone recogniser for {language!r} needs transcripts, in a column headed text")
    spoken = transcribe([str(one.text) for one in transcribed], language)
    phones = common_phones(Counter(phone for words in spoken for word in words for phone in word))
    if len(phones) < _MIN_PHONES:
        raise ModelError(f"the transcripts in {language!r} are too few to train a phone recogniser")
    inventory = Inventory.of(phones)
    recogniser = fit_recogniser(list(map(Utterance, transcribed, spell(spoken, inventory))), inventory, donor)
    foreign = [one for one in recordings if one.language not in (None, language, _DONOR)]
    return _levelled(recogniser, donor, foreign) if donor else recogniser


def fit_recogniser(utterances: list[Utterance], inventory: Inventory, donor: Recogniser | None) -> Recogniser:
    recogniser = _bootstrapped(utterances, inventory, donor) if donor else _from_flat(utterances, inventory)
    return Recogniser.from_arrays(recogniser.arrays())  # at the precision in which it is stored


def spell(spoken: Sequence[Words], inventory: Inventory) -> list[Array]:
    """The models of each transcript, with a pause around each word."""
    models, pause = cache(inventory.spell), len(inventory.phones)
    return [
        np.array([pause, *(one for word in words for part in (*map(models, word), [pause]) for one in part)])
        for words in spoken
    ]


def _from_flat(utterances: list[Utterance], inventory: Inventory) -> Recogniser:
    models = len(inventory.phones) + 1
    ones = np.ones((1, STATES * models, 3 * STATIC), np.float32)
    recogniser = Recogniser(inventory, ones[..., 0], 0 * ones, ones, np.zeros((models, models), np.float32))
    passes = [(components, most) for components, count, most in _FLAT_SCHEDULE for _ in range(count)]
    for components, most in track(passes, "Phone recogniser", len(passes)):
        if components > len(recogniser.weights):
            recogniser = _doubled(recogniser)
        sample = utterances[:: -(-len(utterances) // most)]
        recogniser = _estimated(_count(recogniser, sample), recogniser)
    return recogniser


def _bootstrapped(utterances: list[Utterance], inventory: Inventory, donor: Recogniser) -> Recogniser:
    nearest = np.append(inventory.mapping(donor.inventory), donor.pause)
    states = _states(nearest)
    copied = donor.weights[:, states], donor.means[:, states], donor.variances[:, states]
    recogniser = prior = Recogniser(inventory, *copied, donor.bigram[np.ix_(nearest, nearest)])
    for _ in track(range(_BOOTSTRAP_PASSES), "Phone recogniser", _BOOTSTRAP_PASSES):
        recogniser = _estimated(_count(recogniser, utterances), prior)
    return recogniser


def _levelled(recogniser: Recogniser, donor: Recogniser, foreign: Sequence[Recording]) -> Recogniser:
    """A recogniser trained on little speech scores all speech low. Measure that, to remove it."""
    languages = defaultdict(list)
    for recording in foreign:
        languages[recording.language].append(recording)
    in_turn = (one for row in zip_longest(*languages.values()) for one in row if one)
    leads = parallel.run(partial(_lead, recogniser, donor), islice(in_turn, _FOREIGN_RECORDINGS))
    return replace(recogniser, head_start=float(np.median(np.array(list(leads) or [0]))))


def _lead(recogniser: Recogniser, donor: Recogniser, recording: Recording) -> float:
    frames = normalised(features_of(recording, FEATURES, pauses=True)[:_MAX_FRAMES])
    own, donors = recognise([recogniser, donor], frames)
    return float(np.mean(own.scores - donors.scores))


def _doubled(recogniser: Recogniser) -> Recogniser:
    signs = np.random.default_rng(0).choice(np.array([-0.2, 0.2], np.float32), recogniser.means.shape)
    step = signs * np.sqrt(recogniser.variances)
    return replace(
        recogniser,
        weights=np.concatenate([recogniser.weights / 2] * 2),
        means=np.concatenate([recogniser.means - step, recogniser.means + step]),
        variances=np.concatenate([recogniser.variances] * 2),
    )


def _estimated(counts: _Counts, prior: Recogniser) -> Recogniser:
    """MAP estimates: each Gaussian of the prior stands for `RELEVANCE` frames."""
    if not counts.pairs.any():
        raise ModelError("no recording fits its transcript: each must hold speech, and last under a minute")
    frames = counts.moments[..., :1] + RELEVANCE
    sums, squares = np.split(counts.moments[..., 1:], 2, axis=2)
    means = (sums + RELEVANCE * prior.means) / frames
    variances = (squares + RELEVANCE * (prior.variances + prior.means**2)) / frames - means**2
    pairs = counts.pairs + 0.5
    estimates = (
        frames[..., 0] / frames[..., 0].sum(axis=0),
        means,
        np.maximum(variances, _VARIANCE_FLOOR),
        np.log(pairs / pairs.sum(axis=1, keepdims=True)),
    )
    weights, means, variances, bigram = (part.astype(np.float32) for part in estimates)
    return Recogniser(prior.inventory, weights, means, variances, bigram)


def _count(recogniser: Recogniser, utterances: Sequence[Utterance]) -> _Counts:
    return reduce(operator.add, parallel.run(partial(_count_batch, recogniser), _batches(utterances)))


def _batches(utterances: Sequence[Utterance]) -> Iterator[Sequence[Utterance]]:
    """Utterances of like length, so that little of a search is padding."""
    rest = sorted(utterances, key=lambda one: -len(one.models))
    while rest:
        size = min(64, 1 + _BATCH_CELLS // len(rest[0].models) ** 2)
        yield rest[:size]
        rest = rest[size:]


def _count_batch(recogniser: Recogniser, batch: Sequence[Utterance]) -> _Counts:
    counts = _Counts(np.zeros(recogniser.bank.coefficients.shape), np.zeros(recogniser.bigram.shape))
    utterances = [(features_of(recording, FEATURES, pauses=True), models) for recording, models in batch]
    usable = [
        (normalised(frames), models)
        for frames, models in utterances
        if 0 < STATES * np.count_nonzero(models != recogniser.pause) <= len(frames) <= _MAX_FRAMES
    ]
    if not usable:
        return counts
    paths = _aligned(recogniser, usable) if recogniser.means.any() else _shared_out(recogniser.pause, usable)
    for models in map(models_on, paths):
        np.add.at(counts.pairs, (models[:-1], models[1:]), 1)
    frames, states = np.concatenate([frames for frames, _ in usable]), np.concatenate(paths)
    for state in np.unique(states):
        mixture = Mixture(
            *(part[:, state] for part in (recogniser.weights, recogniser.means, recogniser.variances))
        )
        found = mixture.statistics(frames[states == state])
        counts.moments[:, state] = np.column_stack([found.counts, found.sums, found.squares])
    return counts


def _aligned(recogniser: Recogniser, utterances: list[tuple[Array, Array]]) -> list[Array]:
    chains, emissions = [_states(models) for _, models in utterances], []
    for (frames, _), chain in zip(utterances, chains, strict=True):
        states, places = np.unique(chain, return_inverse=True)
        emissions.append(Bank(recogniser.bank.coefficients[:, states]).log_likelihoods(frames)[:, places])
    paths = hmm.align(emissions, [models == recogniser.pause for _, models in utterances])
    return [chain[path] for chain, path in zip(chains, paths, strict=True)]


def _shared_out(pause: int, utterances: list[tuple[Array, Array]]) -> list[Array]:
    """Paths for a flat start: the quietest fifth of the frames is pause, and the phones share the rest."""
    paths = []
    for frames, models in utterances:
        energy, chain = frames[:, STATIC - 1], _states(models[models != pause])
        loud = np.flatnonzero(energy >= np.quantile(energy, 0.2))
        path = STATES * pause + np.arange(len(frames)) % STATES
        path[loud] = chain[np.arange(len(loud)) * len(chain) // len(loud)]
        paths.append(path)
    return paths


def _states(models: Array) -> Array:
    states: Array = (STATES * models[:, None] + np.arange(STATES)).ravel()
    return states
