"""The language that is reported to users. It is worked out only here, and no score depends on it."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.audio import Speech
from samevoice.corpus.languages import language_code
from samevoice.language.whisper import release
from samevoice.language.whisper.identifier import WhisperIdentifier
from samevoice.language.whisper.switches import frame_languages
from samevoice.models.model import OTHER_LANGUAGES, Model, Representation
from samevoice.systems.embedding import EmbeddingSystem

Languages = str | Iterable[str] | None  # "en,es" or ["en", "es"]; "off" or [] for none; None for any

# An identifier that we ship has heard hours of these, and only minutes of its other languages.
_WELL_HEARD = ("en", "zh")


def language_codes(languages: Languages) -> tuple[str, ...] | None:
    if isinstance(languages, str):
        languages = [] if languages.strip().lower() == "off" else languages.split(",")
    return None if languages is None else tuple(sorted(set(map(language_code, languages))))


def expecting(model: Model, languages: Languages) -> Model:
    """The same model, reporting only these languages."""
    if (codes := language_codes(languages)) is None:
        return model
    if codes and release.installed() and (unknown := set(codes) - set(WhisperIdentifier().languages)):
        logging.getLogger(__name__).warning("whisper-tiny cannot name %s", ", ".join(sorted(unknown)))
    return replace(model, expected_languages=codes)


def uses_whisper(model: Model) -> bool:
    return model.expected_languages != () and release.installed()


def spoken_language(model: Model, speech: Speech, recording: Representation) -> str | None:
    """The language of some speech and of its representation, or None if unsure."""
    own = own_language(model, recording)
    # A model that a user has trained may know a language that Whisper does not.
    if uses_whisper(model) and (own is None or _whisper(model).can_name(own)):
        return _whisper(model).language(speech)
    return own


def spoken_languages(model: Model, turns: Iterable[Speech]) -> Array:
    """(frames,) the language of each frame of the turns, or "", for a model that `uses_whisper`."""
    return np.concatenate(list(parallel.run(partial(frame_languages, _whisper(model)), turns)))


def own_language(model: Model, recording: Representation) -> str | None:
    """What the model itself can tell, at no cost, where that is dependable."""
    language, expected = model.language(recording), model.expected_languages
    shipped = model.identifier is not None and OTHER_LANGUAGES in model.identifier.classes
    # Without an encoder's inner layers to go by, one of ours is good enough for a calibration, and no more.
    if shipped and not (language in _WELL_HEARD and EmbeddingSystem.summary(recording.arrays).size):
        return None
    return language if expected is None or language in expected else None


def _whisper(model: Model) -> WhisperIdentifier:
    return WhisperIdentifier(model.expected_languages or ())
