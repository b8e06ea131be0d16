"""From a labelled corpus to a calibrated model."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from samevoice.arrays import Arrays
from samevoice.cache import digest, remember
from samevoice.corpus.languages import language_code
from samevoice.corpus.manifests import Corpus, recordings_of
from samevoice.corpus.recording import Recording, corpus_digest
from samevoice.errors import ModelError
from samevoice.learning.calibration import Calibration
from samevoice.models.development import by_speaker, develop
from samevoice.models.model import Model
from samevoice.models.store import assemble, flatten
from samevoice.systems import system_class
from samevoice.systems.base import Options, System

_MAX_DEVELOPMENT_SPEAKERS = 120


def train(
    system: str,
    background: Corpus,
    *,
    features: str | None = None,
    components: int | None = None,
    languages: Sequence[str] = (),
    seed: int = 0,
) -> Model:
    """`train_model`, with the options of the command. `background` is a list of recordings, or its path."""
    options = Options(features, components, tuple(map(language_code, languages)), seed)
    return train_model(system, recordings_of(background), options)


def train_model(system: str, background: Sequence[Recording], options: Options | None = None) -> Model:
    """Train a system on most speakers, and calibrate it on the rest. The result is cached by content."""
    method, chosen = system_class(system), options or Options()

    def compute() -> Arrays:
        training, development = hold_out(background, chosen.seed)
        settings, arrays = flatten(
            calibrated(system, method.train(training, chosen), development, chosen.seed)
        )
        return arrays | {"settings": np.array(json.dumps(settings))}

    key = digest(system, chosen, corpus_digest(background), method.training_digest())
    arrays = remember("models", key, compute)
    return assemble(system, system, json.loads(str(arrays["settings"])), arrays)


def hold_out(recordings: Sequence[Recording], seed: int = 0) -> tuple[list[Recording], list[Recording]]:
    """Split a corpus by speaker into training and development.

    Development gets a third of the speakers at most: first the multilingual ones, who alone show what a
    change of language does to a score, and then those with several recordings.
    """
    speakers = by_speaker(recordings)
    if len(speakers) < 3:
        raise ModelError(f"training needs at least 3 speakers, and the list names {len(speakers)}")
    names = np.random.default_rng(seed).permutation(sorted(speakers)).tolist()
    names.sort(
        key=lambda name: (len({one.language for one in speakers[name]}) < 2, -min(len(speakers[name]), 4))
    )
    held = set(names[: min(max(2, len(names) // 3), _MAX_DEVELOPMENT_SPEAKERS)])
    return [one for one in recordings if one.speaker not in held], [
        one for one in recordings if one.speaker in held
    ]


def calibrated(name: str, system: System[Any], recordings: Sequence[Recording], seed: int = 0) -> Model:
    """Tune and calibrate a trained system on speakers that it has not seen."""
    development = develop(system, recordings, seed)
    if len(development.enrolments) < 2:
        raise ModelError("calibration needs two speakers who each have two recordings, or 12 s of speech")
    model = Model(name, system, None)
    voiceprints = [voiceprint.arrays for voiceprint in development.voiceprints(model)]
    tests = [test.representation.arrays for test in development.tests]
    model = replace(model, system=system.tuned(tests, voiceprints, development.labels()[0].argmax(axis=1)))
    return replace(model, calibration=Calibration.fit([development.trials(model)], seed))
