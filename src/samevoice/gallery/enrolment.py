"""Takes recordings from their sources into a gallery: heard in parallel, then stored in batches."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby

from samevoice import parallel, progress
from samevoice.audio import RATE, AudioLike, Speech, as_audio, read_speech
from samevoice.corpus.languages import language_code
from samevoice.errors import AudioError
from samevoice.gallery.blobs import speech_digest
from samevoice.gallery.derivation import batches
from samevoice.gallery.enrollee import Enrollee, Group, Heard, speech_seconds
from samevoice.gallery.errors import EnrolmentRefused
from samevoice.gallery.names import speaker_name
from samevoice.gallery.results import Enrolment, Failure
from samevoice.gallery.store import Store
from samevoice.gallery.transaction import Header, Transaction
from samevoice.models.model import Model

MAX_RECORDING_SECONDS = 3600


@dataclass(frozen=True)
class Entry:
    """A recording to enrol."""

    speaker: str
    audio: AudioLike
    language: str | None = None


def enroll_all(store: Store, model: Model, entries: Iterable[Entry], force: bool) -> list[Enrolment]:
    """Enrol every recording of one speaker, or raise and enrol none."""
    group: Group = list(parallel.run(partial(_hear, model), [_checked(entry) for entry in entries]))
    if not store.exists():
        _all_or_raise(Enrollee(model).judge(group, force))
    with _writing(store, model) as transaction:
        return _all_or_raise(_enroll_group(transaction, model, group, force))


def enroll_each(
    store: Store, model: Model, entries: Iterable[Entry], force: bool
) -> Iterator[Enrolment | Failure]:
    """Yield the outcome of each entry once it is on disk, speaker by speaker."""
    by_speaker: dict[str, list[Entry]] = {}
    for entry in map(_checked, entries):
        by_speaker.setdefault(entry.speaker, []).append(entry)
    ordered = list(chain.from_iterable(by_speaker.values()))
    heard = progress.track(parallel.run(partial(_try_to_hear, model), ordered), "Enrolling", len(ordered))
    groups = (
        group
        for _, pairs in groupby(zip(ordered, heard, strict=True), lambda pair: pair[0].speaker)
        for group in batches((one, speech_seconds([one])) for _, one in pairs)
    )
    for batch in batches((group, speech_seconds(group)) for group in groups):
        # A gallery is not created for a batch of which nothing would go in.
        if store.exists() or any(any(Enrollee(model).judge(group, force)) for group in batch):
            with _writing(store, model) as transaction:
                outcomes = [_enroll_group(transaction, model, group, force) for group in batch]
        else:
            outcomes = [Enrollee(model).judge(group, force) for group in batch]
        yield from chain.from_iterable(outcomes)


def _checked(entry: Entry) -> Entry:
    language = language_code(entry.language) if entry.language else None
    return Entry(speaker_name(entry.speaker), entry.audio, language)


def _hear(model: Model, entry: Entry) -> Heard:
    audio = entry.audio
    if not isinstance(audio, Speech):
        audio = as_audio(audio)
        # The limit is on the part that is enrolled, wherever in the recording it starts.
        audio = replace(audio, max_seconds=min(audio.max_seconds, audio.start + MAX_RECORDING_SECONDS))
    speech = read_speech(audio)
    if len(speech.pcm) > MAX_RECORDING_SECONDS * RATE:
        raise AudioError(speech.name, f"is longer than the limit of {MAX_RECORDING_SECONDS // 60} minutes")
    representation = model.represent(speech, enrolling=True)
    return Heard(entry.speaker, entry.language, speech, speech_digest(speech), representation)


def _try_to_hear(model: Model, entry: Entry) -> Heard | Failure:
    try:
        return _hear(model, entry)
    except AudioError as error:
        return Failure(error.name, error.cause)


def _writing(store: Store, model: Model) -> AbstractContextManager[Transaction]:
    return store.transaction(write=True, create=Header(model.name, model.fingerprint))


def _enroll_group(
    transaction: Transaction, model: Model, group: Group, force: bool
) -> list[Enrolment | Failure]:
    enrollee = Enrollee(model)
    name = next((one.speaker for one in group if isinstance(one, Heard)), None)
    if name is not None:
        enrollee.load(transaction, name)
    outcomes = enrollee.judge(group, force)
    enrollee.save(transaction)
    return outcomes


def _all_or_raise(outcomes: list[Enrolment | Failure]) -> list[Enrolment]:
    if refusals := [str(one) for one in outcomes if isinstance(one, Failure)]:
        raise EnrolmentRefused(refusals[0])
    return [one for one in outcomes if isinstance(one, Enrolment)]
