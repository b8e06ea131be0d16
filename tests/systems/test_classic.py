"""The systems of the survey, trained on the few example voices: as small a corpus as a user might bring."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from samevoice.audio.channels import degrade
from samevoice.corpus.manifests import read_manifest
from samevoice.errors import ModelError
from samevoice.models.loading import load_model
from samevoice.models.model import Model
from samevoice.models.store import save_model
from samevoice.systems import system_class
from samevoice.systems.base import Enrolled, Options

SYSTEMS = [
    "gmm-ubm",
    "jfa",
    "jfa-language",
    "jfa-language-only",
    "jfa-fused",
    "ivector",
    "ivector-fused",
    "gmm-ubm+ivector",
]
SMALL = Options(components=8)


@pytest.fixture(scope="module")
def corpus(examples):
    return read_manifest(examples / "manifest.csv")


@pytest.fixture(scope="module")
def background(corpus):
    return [one for one in corpus if one.role == "enrol"]


@pytest.fixture(scope="module")
def voices(corpus):
    """Two test clips of each speaker, in one language."""
    tests = [one for one in corpus if one.role == "test" and one.language != "es"]
    return [(first.speech(), second.speech()) for first, second in zip(tests[::2], tests[1::2], strict=True)]


def scores_of(system, voices):
    voiceprints = [system.voiceprint([Enrolled(system.represent_enrolment(one), None)]) for one, _ in voices]
    return system.score([system.represent(one) for _, one in voices], system.stack(voiceprints))


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_system_names_the_speakers_and_survives_storage(name, background, voices, tmp_path):
    if name.startswith("jfa-"):  # they need several speakers of each language
        background = [
            replace(one, speaker=str(n), language=("en", "fr")[n % 2]) for n, one in enumerate(background)
        ]
    system = system_class(name).train(background, SMALL)
    scores = scores_of(system, voices)
    assert scores.argmax(axis=1).tolist() == [0, 1, 2, 3]
    np.testing.assert_allclose(scores_of(system, voices[2:3]).item(), scores[2, 2], rtol=1e-4)

    save_model(Model(name, system, None), tmp_path)
    stored = load_model(tmp_path)
    assert stored.fingerprint == Model(name, system, None).fingerprint
    np.testing.assert_allclose(
        scores_of(pickle.loads(pickle.dumps(stored.system)), voices), scores, atol=1e-3
    )


@pytest.mark.parametrize("name", ["gmm-ubm", "jfa", "ivector"])
def test_features_are_a_choice_and_labels_are_not_needed(name, background, voices):
    unlabelled = [replace(one, speaker=None, language=None) for one in background]
    system = system_class(name).train(unlabelled, replace(SMALL, features="mfcc+lpcc+glfcc"))
    assert system.ubm.means.shape == (8, 57)
    assert scores_of(system, voices).argmax(axis=1).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("jfa-language", SMALL, "two languages or more, with 5 speakers of each"),
        ("ivector", Options(features="plp"), "no features called 'plp'"),
        ("fused", SMALL, "joined by"),
        ("jfa+hmm", SMALL, "no system called 'hmm'"),
    ],
)
def test_what_cannot_work_says_why(name, options, cause, background):
    with pytest.raises(ModelError, match=cause):
        system_class(name).train(background, options)


def test_bilingual_enrolment_pools_the_languages(corpus, background):
    system = system_class("gmm-ubm").train(background, SMALL)
    allison = [one for one in corpus if one.speaker == "Allison Smith" and one.role == "test"]
    english, _, spanish, test, _ = (Enrolled(system.represent(one.speech()), one.language) for one in allison)
    stack = system.stack([system.voiceprint([english]), system.voiceprint([english, spanish])])
    alone, pooled = system.score([test.arrays], stack)[0]
    assert pooled > alone + 0.2


def test_a_telephone_call_does_not_spoil_a_fused_voiceprint(background, voices):
    system, (enrolment, test) = system_class("ivector-fused").train(background, SMALL), voices[1]
    clean, call = (
        Enrolled(system.represent(one), None) for one in (enrolment, degrade(enrolment, "telephone"))
    )
    stack = system.stack([system.voiceprint(one) for one in ([clean], [clean, call], [call])])
    alone, both, telephone = system.score([system.represent(test)], stack)[0]
    assert abs(both - alone) < 0.2 * (alone - telephone)
