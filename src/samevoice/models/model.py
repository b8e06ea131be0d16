"""A trained system with its calibration: the only thing that galleries, evaluation and the service see."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from samevoice.arrays import Array, Arrays, nest
from samevoice.audio import AudioLike, Speech, detection, read_speech
from samevoice.cache import digest, foreign_digest, source_digest
from samevoice.errors import ModelError
from samevoice.learning.calibration import Calibration
from samevoice.learning.classifier import Classifier
from samevoice.learning.tail import decision_threshold
from samevoice.learning.trials import Quality
from samevoice.models.decision import FALSE_ACCEPT
from samevoice.plugins import is_ours
from samevoice.systems.base import Enrolled, System
from samevoice.systems.contract import checked_arrays, checked_scores, checked_state

OTHER_LANGUAGES = "mul"  # ISO 639's code for "several": the class of those with too little data
_SURE_OF_LANGUAGE = 0.7


@dataclass(frozen=True, eq=False, slots=True)
class Representation:
    """A recording as one model sees it."""

    arrays: Arrays
    seconds: float
    bandwidth: float
    languages: Array = field(default_factory=lambda: np.zeros(0, np.float32))  # posteriors
    clipping: float = 0.0


@dataclass(frozen=True, eq=False, slots=True)
class Voiceprint:
    """A speaker as one model sees them."""

    arrays: Arrays
    seconds: float
    bandwidth: float
    languages: Array = field(default_factory=lambda: np.zeros(0, np.float32))  # posteriors
    cohort: str = ""  # the languages enrolled: speakers who share them are normalised together
    clipping: float = 0.0


@dataclass(frozen=True, eq=False)
class VoiceprintBatch:
    """Voiceprints arranged for scoring."""

    stack: Any
    quality: Quality

    def __len__(self) -> int:
        return len(self.quality.seconds)


@dataclass(frozen=True, eq=False)
class Model:
    name: str  # what `load_model` takes to open it again
    system: System[Any]
    calibration: Calibration | None  # without one, scores are bare similarities
    identifier: Classifier | None = None  # of languages
    expected_languages: tuple[str, ...] | None = None  # the only ones to report; None for any

    @cached_property
    def fingerprint(self) -> str:
        """The same for two models only if their representations and voiceprints are interchangeable."""
        revisions = [detection.REVISION, *(one.revision for one in self.system.subsystems())]
        # No golden test reminds a plug-in's author to raise a revision, so any edit counts as one.
        edits = [foreign_digest(name)[:16] for name in self._foreign_modules]
        return f"{self._parameters}-{'.'.join(map(str, [*revisions, *edits]))}"

    @property
    def source_digest(self) -> str:
        """Names the code that computes this model's results, for caching them."""
        return digest(*map(source_digest, [__name__, *self._modules]))

    @property
    def _modules(self) -> list[str]:
        return [name for one in self.system.subsystems() for name in one.modules()]

    @cached_property
    def _foreign_modules(self) -> list[str]:
        return [name for name in self._modules if not is_ours(name)]

    def has_parameters_of(self, fingerprint: str) -> bool:
        """Whether a fingerprint is this model's, even if another release computed it."""
        return fingerprint.partition("-")[0] == self._parameters

    @cached_property
    def _parameters(self) -> str:
        settings, arrays = checked_state(self.system)
        arrays = nest("system", arrays) | (self.identifier.arrays() if self.identifier else {})
        named = (part for name in sorted(arrays) for part in (name, arrays[name]))
        return digest(self.system.name, json.dumps(settings, sort_keys=True), *named)

    def represent(self, audio: AudioLike, *, enrolling: bool = False) -> Representation:
        speech = read_speech(audio)
        arrays = self.system.represent_enrolment(speech) if enrolling else self.system.represent(speech)
        return self.completed(arrays, speech)

    def completed(self, arrays: Arrays, speech: Speech) -> Representation:
        """What the system made of some speech, with all that the calibration needs."""
        checked_arrays(self.system, "represent", arrays)
        return self.identified(
            Representation(arrays, speech.seconds, speech.bandwidth, clipping=speech.clipping)
        )

    def identified(self, recording: Representation) -> Representation:
        """The same recording with the posterior of each language."""
        if self.identifier is None:
            return recording
        return replace(
            recording, languages=self.identifier.posteriors(self.system.language_cues(recording.arrays))
        )

    def language(self, recording: Representation) -> str | None:
        """The language spoken, or None if unsure."""
        if self.identifier is None:
            return self.system.language(recording.arrays)
        best = str(self.identifier.classes[recording.languages.argmax()])
        return best if recording.languages.max() >= _SURE_OF_LANGUAGE and best != OTHER_LANGUAGES else None

    def voiceprint(self, recordings: Sequence[tuple[Representation, str | None]]) -> Voiceprint:
        """Model one speaker from recordings, each with its language if that is known."""
        arrays = self.system.voiceprint([Enrolled(one.arrays, language) for one, language in recordings])
        quality = quality_of([one for one, _ in recordings])
        shares = quality.seconds / quality.seconds.sum()
        spoken = {language or self.language(one) for one, language in recordings}
        return Voiceprint(
            checked_arrays(self.system, "voiceprint", arrays),
            float(quality.seconds.sum()),
            float(shares @ quality.bandwidth),
            (shares @ quality.languages).astype(np.float32),
            " ".join(sorted(language for language in spoken if language)),
            float(shares @ quality.clipping),
        )

    def batch(self, voiceprints: Sequence[Voiceprint]) -> VoiceprintBatch:
        quality = replace(quality_of(voiceprints), cohort=np.array([one.cohort for one in voiceprints]))
        return VoiceprintBatch(self.system.stack([one.arrays for one in voiceprints]), quality)

    def score(
        self, tests: Sequence[Representation], batch: VoiceprintBatch, *, normalise: bool = True
    ) -> Array:
        """(tests, speakers) natural-log likelihood ratios.

        With `normalise`, the batch's other speakers show what an impostor scores on each test. Without
        it, a score depends on its own pair alone, as the rules of trial lists demand.
        """
        scores = self.raw_scores(tests, batch)
        if self.calibration is None:
            return scores
        return self.calibration.apply(scores, quality_of(tests), batch.quality, normalise=normalise)

    def raw_scores(self, tests: Sequence[Representation], batch: VoiceprintBatch) -> Array:
        """(tests, speakers) scores as the system gives them, before any calibration."""
        scores = self.system.score([test.arrays for test in tests], batch.stack)
        if self._foreign_modules:
            return checked_scores(self.system, scores, (len(tests), len(batch)))
        return scores

    def pair_scores(self, recordings: Sequence[Representation]) -> Array:
        """(n, n) scores that two recordings have one speaker, averaged over which of them is enrolled."""
        batch = self.batch([self.voiceprint([(one, None)]) for one in recordings])
        scores = self.score(recordings, batch, normalise=False)
        symmetric: Array = (scores + scores.T) / 2
        return symmetric

    def threshold(self, speakers: int, false_accept: float = FALSE_ACCEPT) -> float:
        """The score to beat, so that a stranger matches any of `speakers` at most that often."""
        if not 1e-12 <= false_accept < 1:
            raise ModelError(f"the false-accept rate must lie between 1e-12 and 1, not {false_accept}")
        return math.inf if self.calibration is None else decision_threshold(false_accept / max(speakers, 1))


def quality_of(items: Sequence[Representation] | Sequence[Voiceprint]) -> Quality:
    return Quality(
        np.array([item.seconds for item in items]),
        np.array([item.bandwidth for item in items]),
        np.array([item.languages for item in items]),
        np.array([item.clipping for item in items], np.float32),
    )
