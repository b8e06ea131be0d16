"""Representations and voiceprints of all that a plan names, cached by content."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from samevoice import parallel
from samevoice.arrays import Arrays, nest, unnest
from samevoice.audio import Speech
from samevoice.audio.channels import degrade
from samevoice.cache import digest, remember
from samevoice.corpus.recording import Recording
from samevoice.evaluation.partition import grouped
from samevoice.evaluation.plan import Plan
from samevoice.evaluation.protocol import UNLABELLED, Condition, Split
from samevoice.evaluation.tokens import Token
from samevoice.models.model import Model, Representation, Voiceprint
from samevoice.progress import track
from samevoice.systems.flat import FlatSystem

Stored = TypeVar("Stored", Representation, Voiceprint)
_RECORDINGS_HELD = 24  # of one speaker, since a mixed token returns to two of them


class CachedModel(NamedTuple):
    """A model in an experiment, with the names under which its work is cached."""

    model: Model
    represents: str
    enrols: str
    scores: str


@dataclass
class Represented:
    """A plan as one model sees it."""

    voiceprints: dict[Split, dict[str, Voiceprint]] = field(default_factory=dict)
    tokens: dict[Token, Representation] = field(default_factory=dict)


class _Speaker(NamedTuple):
    name: str
    enrolments: dict[Split, list[Token]]
    tokens: list[Token]


def cached_model(model: Model, sample: Speech, language: str) -> CachedModel:
    """Name a model by its parameters, its source, and a sample of its output, which shows its precision."""
    representations = model.represent(sample, enrolling=True)
    voiceprint = model.voiceprint([(representations, _label(language))])
    representing = enrolling = model
    if isinstance(model.system, FlatSystem):
        representing = replace(model, system=model.system.for_representing())
        enrolling = replace(model, system=model.system.for_enrolling())
    represents = digest(representing.fingerprint, model.source_digest, *_flat(representations).values())
    enrols = digest(represents, enrolling.fingerprint, *_flat(voiceprint).values())
    calibration = model.calibration.arrays().values() if model.calibration else ()
    own_score = model.score([representations], model.batch([voiceprint]))
    return CachedModel(model, represents, enrols, digest(enrols, model.fingerprint, own_score, *calibration))


def represent_plan(
    cached_models: Sequence[CachedModel], plan: Plan, condition: Condition
) -> list[Represented]:
    """Work speaker by speaker, so that each recording is decoded once for all the models."""
    tokens = grouped(plan.tests + plan.mixed + plan.development, lambda token: token.speaker)
    speakers = [
        _Speaker(
            name,
            {split: by[name] for split, by in plan.enrolments.items() if name in by},
            tokens.get(name, []),
        )
        for name in plan.speakers
    ]
    everything = [Represented({split: {} for split in plan.enrolments}) for _ in cached_models]
    done = parallel.run(partial(_represent_speaker, cached_models, condition), speakers)
    for speaker, results in zip(speakers, track(done, "Representing speakers", len(speakers)), strict=True):
        for represented, (voiceprints, representations) in zip(everything, results, strict=True):
            represented.tokens.update(zip(speaker.tokens, representations, strict=True))
            for split, voiceprint in voiceprints.items():
                represented.voiceprints[split][speaker.name] = voiceprint
    return everything


def enrolment_digest(tokens: Sequence[Token]) -> str:
    return digest(*((token.digest, token.language) for token in tokens))


def _represent_speaker(
    cached_models: Sequence[CachedModel], condition: Condition, speaker: _Speaker
) -> list[tuple[dict[Split, Voiceprint], list[Representation]]]:
    read = lru_cache(maxsize=_RECORDINGS_HELD)(Recording.speech)
    known: dict[str, Any] = {}  # variants of one system share what they can

    def once(kind: type[Stored], key: str, compute: Callable[[], Stored]) -> Stored:
        if key not in known:
            known[key] = _remembered(kind, key, compute)
        found: Stored = known[key]
        return found

    def by_each(token: Token, condition: Condition, enrolling: bool = False) -> list[Representation]:
        @cache
        def degraded() -> Speech:
            speech = token.speech(read)
            return degrade(speech, condition) if isinstance(condition, str) else condition(speech)

        # A function has no lasting name, so its output stands for it.
        sound = (
            (token.digest, condition) if isinstance(condition, str) else (degraded().pcm, degraded().active)
        )

        def by(one: CachedModel) -> Representation:
            key = digest(one.represents, enrolling, *sound)
            return once(Representation, key, lambda: one.model.represent(degraded(), enrolling=enrolling))

        return [by(one) for one in cached_models]

    enrolled = cache(partial(by_each, condition="clean", enrolling=True))

    def voiceprint(index: int, tokens: list[Token]) -> Voiceprint:
        def compute() -> Voiceprint:
            labelled = [(enrolled(token)[index], _label(token.language)) for token in tokens]
            return cached_models[index].model.voiceprint(labelled)

        return once(Voiceprint, digest(cached_models[index].enrols, enrolment_digest(tokens)), compute)

    representations = [by_each(token, condition) for token in speaker.tokens]
    return [
        (
            {split: voiceprint(index, tokens) for split, tokens in speaker.enrolments.items()},
            [each[index] for each in representations],
        )
        for index in range(len(cached_models))
    ]


def _label(language: str) -> str | None:
    return None if language == UNLABELLED else language


def _remembered(kind: type[Stored], key: str, compute: Callable[[], Stored]) -> Stored:
    stored = remember(f"{kind.__name__.lower()}s", key, lambda: _flat(compute()))
    fields: dict[str, Any] = {
        name: value if value.ndim else value.item() for name, value in unnest("field", stored).items()
    }
    return kind(unnest("arrays", stored), **fields)


def _flat(item: Representation | Voiceprint) -> Arrays:
    fields = {name: np.asarray(getattr(item, name)) for name in item.__dataclass_fields__ if name != "arrays"}
    return nest("arrays", item.arrays) | nest("field", fields)
