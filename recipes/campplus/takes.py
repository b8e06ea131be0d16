"""The embedded recordings from which the campplus back end is fitted, cached by content."""

import csv
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from samevoice import parallel
from samevoice.arrays import nest, unnest
from samevoice.audio.channels import degrade
from samevoice.cache import digest, remember
from samevoice.corpus.manifests import read_manifest
from samevoice.corpus.recording import Recording
from samevoice.errors import AudioError
from samevoice.learning.whitening import Whitening
from samevoice.models.development import Sample, by_speaker
from samevoice.models.model import Representation
from samevoice.systems.embedding import Embedding

KINDS = ["telephone", "microphone", "room", "noise", "telephone", "codec", "short"]
ENROLMENTS = 3  # of a background speaker's recordings; the next two are tests
_RECORDINGS = ENROLMENTS + 2


class Take(NamedTuple):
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


def third_of(speaker: str) -> int:
    """Background speakers fall in thirds: 0 and 1 fit and calibrate in turn, and 2 is kept for checks."""
    return zlib.crc32(speaker.encode()) % 3


def bilingual_takes(manifest: Path) -> list[Take]:
    def plan(number: int, one: Recording) -> Plan:
        kinds = ["telephone"] if one.role == "enrol" else [KINDS[number % 7], KINDS[(number + 3) % 7]]
        return Plan(one, str(one.role), "bilingual", kinds, enrolling=one.role == "enrol")

    return takes([plan(*numbered) for numbered in enumerate(read_manifest(manifest))])


def background_takes(manifest: Path) -> list[Take]:
    return takes(list(_background_plans(manifest)))


def takes(plans: Sequence[Plan]) -> list[Take]:
    system = Embedding(Embedding.plain("campplus").encoder, Whitening.identity(192))
    return [take for take in parallel.run(partial(_take, system), plans) if take]


def _background_plans(manifest: Path) -> Iterator[Plan]:
    with manifest.open(newline="", encoding="utf-8") as file:
        sources = {row["speaker"]: row["source"] for row in csv.DictReader(file)}
    number = 0
    for speaker, recordings in by_speaker(read_manifest(manifest)).items():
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
                    on_a_line = ["telephone"] * (index == 0 and number % 3 == 0)
                    yield Plan(one, "enrol", domain, on_a_line, enrolling=third_of(speaker) != 0)
        elif language != "en":
            yield Plan(recordings[0], "spare", domain, [], enrolling=False)


def _take(system: Embedding, plan: Plan) -> Take | None:
    def compute():
        speech = plan.recording.speech()
        arrays = nest("clean", (system.represent_enrolment if plan.enrolling else system.represent)(speech))
        for condition in plan.conditions:
            arrays |= nest(condition, system.represent(degrade(speech, condition)))
        return arrays

    def sample(condition: str) -> Sample:
        heard = unnest(condition, arrays)
        representation = Representation(heard, float(heard["seconds"]), float(heard["bandwidth"]))
        return Sample(representation, str(plan.recording.speaker), plan.recording.language, condition)

    key = digest(system.encoder.identity, plan.recording.digest, plan.conditions, plan.enrolling)
    try:
        arrays = remember("campplus-takes-1", key, compute)
    except AudioError:
        return None
    return Take(plan.role, plan.domain, sample("clean"), [sample(condition) for condition in plan.conditions])


def embeddings(samples: Sequence[Sample]) -> np.ndarray:
    return np.array([sample.representation.arrays["embedding"] for sample in samples])
