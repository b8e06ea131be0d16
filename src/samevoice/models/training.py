"""From a labelled corpus to a calibrated model."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from samevoice import parallel
from samevoice.arrays import Arrays
from samevoice.cache import digest, recalled, remember
from samevoice.corpus.languages import language_code
from samevoice.corpus.manifests import Corpus, recordings_of
from samevoice.corpus.recording import Recording, corpus_digest
from samevoice.errors import ModelError
from samevoice.learning.calibration import Calibration
from samevoice.models.development import Development, by_speaker, develop, develop_each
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
    smoothing: float | None = None,
    reading: str | None = None,
    distances: Sequence[str] = (),
) -> Model:
    """`train_model`, with the options of the command. `background` is a list of recordings, or its path."""
    codes = tuple(map(language_code, languages))
    options = Options(features, components, codes, seed, smoothing, reading, tuple(distances))
    return train_model(system, recordings_of(background), options)


def train_model(system: str, background: Sequence[Recording], options: Options | None = None) -> Model:
    """Train a system on most speakers, and calibrate it on the rest. The result is cached by content."""
    return train_models([system], background, options)[system]


def train_models(
    systems: Sequence[str], background: Sequence[Recording], options: Options | None = None
) -> dict[str, Model]:
    """`train_model` for each system, in one pass over the development speakers."""
    chosen, corpus = options or Options(), corpus_digest(background)
    keys = {
        system: digest(system, chosen, corpus, system_class(system).training_digest()) for system in systems
    }
    stored = {system: recalled("models", key, _trained) for system, key in keys.items()}
    if missing := [system for system, arrays in stored.items() if arrays is None]:
        training, held_out = hold_out(background, chosen.seed)
        trained = [system_class(system).train(training, chosen) for system in missing]
        developments = develop_each(trained, held_out, chosen.seed)
        for name, system, development in zip(missing, trained, developments, strict=True):
            stored[name] = remember(
                "models", keys[name], partial(_trained, name, system, development, chosen.seed)
            )
    return {
        name: assemble(name, name, json.loads(str(arrays["settings"])), arrays)
        for name, arrays in stored.items()
        if arrays
    }


def _trained(name: str, system: System[Any], development: Development, seed: int) -> Arrays:
    settings, arrays = flatten(_calibrated(name, system, development, seed))
    return arrays | {"settings": np.array(json.dumps(settings))}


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
    return _calibrated(name, system, develop(system, recordings, seed), seed)


def _calibrated(name: str, system: System[Any], development: Development, seed: int) -> Model:
    if len(development.enrolments) < 2:
        raise ModelError("calibration needs two speakers who each have two recordings, or 12 s of speech")
    model = Model(name, system, None)
    voiceprints = development.voiceprints(model)
    tests = [test.representation.arrays for test in development.tests]
    truth = development.labels()[0].argmax(axis=1)
    model = replace(model, system=system.tuned(tests, [one.arrays for one in voiceprints], truth))
    trials = development.trials(model, voiceprints)
    with parallel.one_blas_thread:
        return replace(model, calibration=Calibration.fit([trials], seed))
