"""Decides which recordings go into a gallery, and puts them there."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby

from samevoice import parallel, progress
from samevoice.audio import RATE, AudioLike, Speech, as_audio, read_speech
from samevoice.errors import AudioError
from samevoice.gallery.blobs import Damaged, speech_digest
from samevoice.gallery.derivation import batches, voiceprint_of
from samevoice.gallery.errors import EnrolmentRefused
from samevoice.gallery.names import speaker_name
from samevoice.gallery.results import Enrolment, Failure
from samevoice.gallery.store import Store
from samevoice.gallery.transaction import Header, Transaction
from samevoice.models.model import Model, Representation, Roster

MIN_SPEAKER_SECONDS = 2.0  # of speech, over all of a speaker's recordings
MAX_RECORDING_SECONDS = 3600
# Log-likelihood ratios of a new recording against the speaker's others.
DOUBTED_BELOW = -2.0
REFUSED_BELOW = -8.0


@dataclass(frozen=True)
class Entry:
    """A recording to enrol."""

    speaker: str
    audio: AudioLike
    language: str | None = None


@dataclass(frozen=True)
class _Heard:
    speaker: str
    language: str | None
    speech: Speech
    digest: str
    representation: Representation


_Group = list[_Heard | Failure]  # of one speaker


def enroll_all(store: Store, model: Model, entries: Iterable[Entry], force: bool) -> list[Enrolment]:
    """Enrol every recording of one speaker, or raise and enrol none."""
    group: _Group = list(parallel.run(partial(_hear, model), [_checked(entry) for entry in entries]))
    enrolments = []
    if not store.exists() and (refused := _if_too_short(group)):
        raise EnrolmentRefused(str(refused[0]))
    with store.transaction(write=True, create=Header(model.name, model.fingerprint)) as transaction:
        for outcome in _enroll_group(transaction, model, group, force):
            if isinstance(outcome, Failure):
                raise EnrolmentRefused(str(outcome))
            enrolments.append(outcome)
    return enrolments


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
        for group in batches((one, _seconds([one])) for _, one in pairs)
    )
    for batch in batches((group, _seconds(group)) for group in groups):
        if not store.exists() and all(refusals := [_if_too_short(group) for group in batch]):
            yield from chain.from_iterable(refusals)
            continue
        with store.transaction(write=True, create=Header(model.name, model.fingerprint)) as transaction:
            outcomes = [_enroll_group(transaction, model, group, force) for group in batch]
        yield from chain.from_iterable(outcomes)


def _checked(entry: Entry) -> Entry:
    language = None
    if entry.language:
        from samevoice.corpus.languages import language_code

        language = language_code(entry.language)
    return Entry(speaker_name(entry.speaker), entry.audio, language)


def _hear(model: Model, entry: Entry) -> _Heard:
    audio = entry.audio
    if not isinstance(audio, Speech):
        audio = as_audio(audio)
        # The limit is on the part that is enrolled, wherever in the recording it starts.
        audio = replace(audio, max_seconds=min(audio.max_seconds, audio.start + MAX_RECORDING_SECONDS))
    speech = read_speech(audio)
    if len(speech.pcm) > MAX_RECORDING_SECONDS * RATE:
        raise AudioError(speech.name, f"is longer than the limit of {MAX_RECORDING_SECONDS // 60} minutes")
    return _Heard(entry.speaker, entry.language, speech, speech_digest(speech), model.represent(speech))


def _try_to_hear(model: Model, entry: Entry) -> _Heard | Failure:
    try:
        return _hear(model, entry)
    except AudioError as error:
        return Failure(error.name, error.cause)


def _seconds(group: _Group) -> float:
    return sum({one.digest: one.speech.seconds for one in group if isinstance(one, _Heard)}.values())


def _if_too_short(group: _Group) -> list[Failure]:
    """A refusal for each recording, unless together they are enough for a new speaker."""
    seconds = _seconds(group)
    if seconds >= MIN_SPEAKER_SECONDS:
        return []
    cause = f"too little speech: {seconds:.2f} s in all, and a new speaker needs {MIN_SPEAKER_SECONDS:g} s"
    return [one if isinstance(one, Failure) else Failure(one.speech.name, cause) for one in group]


def _enroll_group(
    transaction: Transaction, model: Model, group: _Group, force: bool
) -> Sequence[Enrolment | Failure]:
    name = next((one.speaker for one in group if isinstance(one, _Heard)), None)
    if name is None:
        return _if_too_short(group)
    speaker = _Enrollee(transaction, model, name)
    if not speaker.languages and (refusals := _if_too_short(group)):
        return refusals
    outcomes = [one if isinstance(one, Failure) else speaker.offer(one, force) for one in group]
    speaker.save()
    return outcomes


class _Enrollee:
    """One speaker, within a write transaction, as recordings are added."""

    def __init__(self, transaction: Transaction, model: Model, name: str) -> None:
        self._transaction, self._model, self._name = transaction, model, name
        self.languages = transaction.languages(name)
        self._representations = transaction.representations(name, model.fingerprint) if self.languages else {}
        self._unsaved: dict[str, Representation] = {}
        for digest in self.languages.keys() - self._representations.keys():
            if (speech := transaction.speech(name, digest)) is None:
                raise Damaged
            self._unsaved[digest] = self._representations[digest] = model.represent(speech)
        self._added: list[_Heard] = []
        self._roster: Roster | None = None

    def offer(self, heard: _Heard, force: bool) -> Enrolment | Failure:
        speech = heard.speech
        language = self.languages.get(heard.digest, heard.language)
        new = heard.digest not in self.languages
        enrolment = Enrolment(speech.name, self._name, new, language, speech.seconds, speech.duration)
        if not new:
            return enrolment
        llr = self._likeness(heard.representation)
        unlike = f"does not sound like the other recordings of {self._name} (log-likelihood ratio {llr:.1f})"
        if llr < REFUSED_BELOW and not force:
            return Failure(speech.name, f"{unlike}; if it is the same person, enrol it with --force")
        self._added.append(heard)
        self.languages[heard.digest] = heard.language
        self._unsaved[heard.digest] = self._representations[heard.digest] = heard.representation
        return replace(enrolment, warning=unlike) if llr < DOUBTED_BELOW else enrolment

    def save(self) -> None:
        if not self._added:
            return
        self._transaction.open_speaker(self._name)
        for heard in self._added:
            self._transaction.add_recording(self._name, heard.digest, heard.language, heard.speech)
        voiceprint = voiceprint_of(self._model, self._representations, self.languages)
        self._transaction.add_derived(self._name, self._model.fingerprint, self._unsaved, voiceprint)

    def _likeness(self, recording: Representation) -> float:
        """The log-likelihood ratio that this is the speaker: 0 where there is no evidence."""
        enrolled_seconds = sum(one.seconds for one in self._representations.values())
        if self._model.calibration is None or enrolled_seconds < MIN_SPEAKER_SECONDS:
            return 0.0
        # A voiceprint can be slow to make, so an earlier one serves for as long as it raises no doubt.
        if self._roster is not None and (llr := self._score(recording, self._roster)) >= DOUBTED_BELOW:
            return llr
        self._roster = self._model.roster([voiceprint_of(self._model, self._representations, self.languages)])
        return self._score(recording, self._roster)

    def _score(self, recording: Representation, roster: Roster) -> float:
        return float(self._model.score([recording], roster, normalise=False)[0, 0])
