"""Joint factor analysis (Kenny et al., 2007), with the language factors of Lu et al. (2009).

    M = m + B·g + V·y + D·z + U·x

The speaker is V·y + D·z. The language B·g and the channel U·x belong to one recording, and are estimated
together as its nuisance. The subspaces are trained one after another, each on what the earlier ones leave.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array, Arrays
from samevoice.errors import ModelError
from samevoice.learning.factor_training import Batch, Labelled, trained
from samevoice.learning.factors import BaumWelchStats, Diagonal, Subspace
from samevoice.learning.mixture import RELEVANCE

_ITERATIONS = 5
_DIAGONAL_ITERATIONS = 2
_LANGUAGE_ITERATIONS = 20
_ENROLMENT_ROUNDS = 3
_SPEAKERS_PER_LANGUAGE = 5  # with fewer, the language factors would learn the voices, and remove them


class Ranks(NamedTuple):
    """The number of factors of each kind. Channels and languages may have none."""

    voices: int
    channels: int
    languages: int


@dataclass(frozen=True, eq=False)
class JointFactors:
    voices: Subspace  # V
    residual: Diagonal  # D
    channels: Subspace  # U
    languages: Subspace  # B

    @classmethod
    def train(cls, batches: Sequence[Batch], shape: tuple[int, ...], ranks: Ranks, seed: int = 0) -> Self:
        """`shape` is that of the UBM's means."""
        languages = none = Subspace.random(0, shape, seed)
        if ranks.languages:
            languages, shifts = _language_subspace(batches, shape, ranks.languages, seed)
            batches = [_WithoutLanguage(batch, shifts) for batch in batches]
        model = cls(none, Diagonal(np.full(shape, RELEVANCE**-0.5, np.float32)), none, none)

        start = Subspace.random(ranks.voices, shape, seed)
        model = replace(model, voices=trained(start, _of_speakers, batches, _ITERATIONS, "Eigenvoices"))
        if ranks.channels:
            start = Subspace.random(ranks.channels, shape, seed + 1)
            channels = trained(start, model._of_sessions, batches, _ITERATIONS, "Eigenchannels")
            model = replace(model, channels=channels)
        residual = trained(model.residual, model._of_residuals, batches, _DIAGONAL_ITERATIONS, "Residual")
        return replace(model, residual=residual, languages=languages)

    def speaker(self, recordings: BaumWelchStats) -> Array:
        """(C, D) V·y + D·z of one speaker, less the language and the channel of each recording.

        The factors are found by turns, each given the others (Vogt and Sridharan, 2008).
        """
        everyone = np.zeros(len(recordings.counts), int)
        pooled, residual = recordings.pooled(everyone, 1), np.zeros_like(recordings.sums[:1])
        for _ in range(_ENROLMENT_ROUNDS):
            voice = self.voices.offsets(pooled.without(residual))
            nuisance = self._nuisance.offsets(recordings.without(voice + residual))
            pooled = recordings.without(nuisance).pooled(everyone, 1)
            residual = self.residual.offsets(pooled.without(voice))
        offsets: Array = (voice + residual)[0]
        return offsets

    def scores(self, tests: BaumWelchStats, speakers: Array) -> Array:
        """(tests, speakers) log-likelihood ratios per frame, for (speakers, C, D) offsets.

        Both the speaker's model and the UBM are shifted by the test's own B·g + U·x. The ratio is taken to
        first order in the speaker's offsets (Glembek et al., 2009), which makes it one matrix product.
        """
        compensated = self._compensated(tests).sums.reshape(len(tests.sums), -1)
        frames = np.maximum(tests.counts.sum(axis=1, keepdims=True), 1)
        ratios: Array = compensated @ speakers.reshape(len(speakers), -1).T / frames
        return ratios

    def arrays(self) -> Arrays:
        subspaces = {"V": self.voices, "U": self.channels, "B": self.languages}
        return {name: one.loadings for name, one in subspaces.items()} | {"D": self.residual.loadings}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(Subspace(arrays["V"]), Diagonal(arrays["D"]), Subspace(arrays["U"]), Subspace(arrays["B"]))

    @cached_property
    def _nuisance(self) -> Subspace:
        return self.channels + self.languages

    def _compensated(self, stats: BaumWelchStats) -> BaumWelchStats:
        return stats.without(self._nuisance.offsets(stats))

    def _of_sessions(self, batch: Labelled) -> BaumWelchStats:
        """Each recording less its speaker. One that is a speaker's only recording would show nothing."""
        sessions, repeated = self._without_voices(batch), np.bincount(batch.speakers)[batch.speakers] > 1
        return BaumWelchStats(sessions.counts[repeated], sessions.sums[repeated])

    def _of_residuals(self, batch: Labelled) -> BaumWelchStats:
        return batch.by_speaker(self._compensated(self._without_voices(batch)))

    def _without_voices(self, batch: Labelled) -> BaumWelchStats:
        return batch.stats.without(self.voices.offsets(_of_speakers(batch))[batch.speakers])


@dataclass(frozen=True, eq=False)
class _WithoutLanguage:
    batch: Batch
    shifts: Arrays  # B·g of each language

    def load(self) -> Labelled:
        labelled = self.batch.load()
        unknown = np.zeros_like(labelled.stats.sums[0])
        shifts = np.array([self.shifts.get(language, unknown) for language in labelled.languages])
        return labelled._replace(stats=labelled.stats.without(shifts))


def _of_speakers(batch: Labelled) -> BaumWelchStats:
    return batch.by_speaker(batch.stats)


def _language_subspace(
    batches: Sequence[Batch], shape: tuple[int, ...], rank: int, seed: int
) -> tuple[Subspace, Arrays]:
    """B and each language's B·g, by EM on all its speech, in which speakers and channels average out."""
    totals: dict[str, Array] = {}
    speakers: Counter[str] = Counter()
    for languages, stats, spoken in parallel.run(_by_language, batches):
        speakers.update(filter(None, spoken))
        for language, counts, sums in zip(languages, stats.counts, stats.sums, strict=True):
            totals[language] = totals.get(language, 0) + np.column_stack([counts, sums])
    totals.pop("", None)
    if sum(count >= _SPEAKERS_PER_LANGUAGE for count in speakers.values()) < 2:
        raise ModelError(
            "language factors need a background labelled in two languages or more, "
            f"with {_SPEAKERS_PER_LANGUAGE} speakers of each"
        )
    stacked = np.array(list(totals.values()))
    stats = BaumWelchStats(stacked[:, :, 0], stacked[:, :, 1:])
    subspace = Subspace.random(min(rank, len(totals) - 1), shape, seed + 2)
    for _ in range(_LANGUAGE_ITERATIONS):
        subspace = subspace.maximised(subspace.moments(stats))
    return subspace, dict(zip(totals, subspace.offsets(stats), strict=True))


def _by_language(batch: Batch) -> tuple[list[str], BaumWelchStats, list[str]]:
    """The languages, their statistics, and each language again for every one of its speakers."""
    labelled = batch.load()
    languages, groups = np.unique(labelled.languages, return_inverse=True)
    pairs = set(zip(labelled.languages.tolist(), labelled.speakers.tolist(), strict=True))
    return languages.tolist(), labelled.stats.pooled(groups, len(languages)), [one for one, _ in pairs]
