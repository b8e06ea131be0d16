"""The embedded recordings from which a back end is fitted, cached by content."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recipes.material.speakers import is_kept_out, third_of
from samevoice import Speech, parallel
from samevoice.arrays import Arrays, nest, unnest
from samevoice.audio.channels import CONDITIONS, degrade
from samevoice.audio.speech import to_pcm
from samevoice.cache import digest, remember, source_digest
from samevoice.corpus.manifests import read_manifest
from samevoice.corpus.recording import Recording
from samevoice.encoders.pretrained import PRETRAINED
from samevoice.errors import AudioError
from samevoice.learning.whitening import Whitening
from samevoice.models.development import Sample, by_speaker
from samevoice.models.model import Representation
from samevoice.systems.neural import NeuralSystem

KINDS = ["telephone", "microphone", "room", "noise", "telephone", "codec", "short"]
ENROLMENTS = 3  # of a background speaker's recordings; the next two are tests
_RECORDINGS = ENROLMENTS + 2


class Utterance(NamedTuple):
    """One recording, clean and through some channels."""

    role: str  # "enrol" or "test"; a "spare" serves only for language identification
    domain: str  # recordings of one domain share a source and a language, as a gallery's do
    clean: Sample
    degraded: list[Sample]


class Plan(NamedTuple):
    recording: Recording
    role: str
    domain: str
    conditions: list[str]
    enrolling: bool
    equipment: int | None = None  # the number of a simulated microphone, room and codec


class Corpora(NamedTuple):
    bilingual: list[Utterance]
    background: list[Utterance]
    shared: list[Utterance]  # of both again, with all of a domain's speakers on the same equipment


def corpora(encoder: str, bilingual: Path, background: Path) -> Corpora:
    plans, others = bilingual_plans(bilingual), list(_background_plans(encoder, background))
    shared = []
    # CAM++ needs none of these. A smaller encoder partly takes a shared channel for a shared voice.
    if PRETRAINED[encoder].download is None:
        calibrating = [one for one in others if third_of(one.recording.speaker) == 1 and one.role != "spare"]
        for number, chosen in enumerate([plans, calibrating, calibrating, calibrating]):
            shared += [
                one._replace(conditions=[], enrolling=one.role == "enrol", equipment=number) for one in chosen
            ]
    return Corpora(*(utterances(encoder, part) for part in (plans, others, shared)))


def bilingual_plans(manifest: Path) -> list[Plan]:
    def plan(number: int, one: Recording) -> Plan:
        kinds = ["telephone"] if one.role == "enrol" else [KINDS[number % 7], KINDS[(number + 3) % 7]]
        return Plan(one, str(one.role), "bilingual", kinds, enrolling=one.role == "enrol")

    return [plan(*numbered) for numbered in enumerate(read_manifest(manifest))]


def utterances(encoder: str, plans: Sequence[Plan]) -> list[Utterance]:
    plain = NeuralSystem.plain(encoder)
    system = replace(plain, whitening=Whitening.identity(plain.dimensions))
    return [one for one in parallel.run(partial(_utterance, system), plans) if one]


def _background_plans(encoder: str, manifest: Path) -> Iterator[Plan]:
    with manifest.open(newline="", encoding="utf-8") as file:
        sources = {row["speaker"]: row["source"] for row in csv.DictReader(file)}
    number = 0
    for speaker, recordings in by_speaker(read_manifest(manifest)).items():
        # Our own encoders learnt the other voices, which would flatter a calibration or a test.
        if PRETRAINED[encoder].download is None and third_of(speaker) and not is_kept_out(recordings):
            continue
        language = recordings[0].language
        domain = f"{sources[speaker]} {language}"
        if len({one.language for one in recordings}) > 1:
            yield from (Plan(one, "test", "multilingual", [], enrolling=False) for one in recordings)
        elif len(recordings) > ENROLMENTS:
            for index, one in enumerate(recordings[:_RECORDINGS]):
                number += 1
                if index >= ENROLMENTS:
                    yield Plan(one, "test", domain, [KINDS[number % 7]], enrolling=False)
                else:
                    telephone = ["telephone"] * (index == 0 and number % 3 == 0)
                    yield Plan(one, "enrol", domain, telephone, enrolling=third_of(speaker) != 0)
        elif language != "en":
            yield Plan(recordings[0], "spare", domain, [], enrolling=False)


def on_equipment(speech: Speech, number: int) -> Speech:
    samples = speech.samples
    for kind in ("microphone", "room", "codec")[: 3 if number % 2 else 2]:
        same_draw = np.random.default_rng([number, len(kind)])
        samples = CONDITIONS[kind](samples / np.abs(samples).max(), same_draw)
    return replace(speech, pcm=to_pcm(np.resize(samples, len(speech.pcm))))


def _utterance(system: NeuralSystem, plan: Plan) -> Utterance | None:
    def compute():
        speech = plan.recording.speech()
        speech = speech if plan.equipment is None else on_equipment(speech, plan.equipment)
        arrays = nest("clean", (system.represent_enrolment if plan.enrolling else system.represent)(speech))
        for condition in plan.conditions:
            arrays |= nest(condition, system.represent(degrade(speech, condition)))
        return arrays

    key = digest(system.identity, *map(source_digest, system.modules()), plan.recording.digest, plan[3:])
    try:
        arrays = remember("utterances", key, compute)
    except AudioError:
        return None
    clean, *degraded = (
        sample(unnest(one, arrays), plan.recording, one) for one in ["clean", *plan.conditions]
    )
    domain = plan.domain if plan.equipment is None else f"{plan.domain} {plan.equipment}"
    return Utterance(plan.role, domain, clean, degraded)


def sample(arrays: Arrays, recording: Recording, condition: str) -> Sample:
    representation = Representation(arrays, float(arrays["seconds"]), float(arrays["bandwidth"]))
    return Sample(representation, str(recording.speaker), recording.language, condition)


def embeddings(samples: Sequence[Sample]) -> np.ndarray:
    return np.array([NeuralSystem.embedding(one.representation.arrays) for one in samples])
