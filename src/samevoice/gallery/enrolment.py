"""Takes recordings from their sources into a gallery: represented in parallel, then checked and stored."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby

from samevoice import parallel
from samevoice.audio import RATE, AudioLike, Speech, as_audio, read_speech
from samevoice.audio.bandwidth import is_narrow
from samevoice.bulk import Failure, each
from samevoice.corpus.languages import language_code
from samevoice.errors import AudioError, SeveralVoices
from samevoice.gallery.blobs import Damaged, speech_digest
from samevoice.gallery.derivation import batches, representation_of, voiceprint_of
from samevoice.gallery.errors import EnrolmentRefused
from samevoice.gallery.names import speaker_name
from samevoice.gallery.results import Enrolment
from samevoice.gallery.store import Store
from samevoice.gallery.transaction import Header, Transaction
from samevoice.models.model import Model, Representation, VoiceprintBatch
from samevoice.models.voice_check import one_voice

MAX_RECORDING_SECONDS = 3600
MIN_SPEAKER_SECONDS = 2.0  # of speech, over all of a speaker's recordings
# Log-likelihood ratios of a new recording against the speaker's others.
DOUBTED_BELOW = 0.0
REFUSED_BELOW = -6.0
# Both are lower if only one side is a telephone call: with builtin, the same person can then score -6.
_TELEPHONE_ALLOWANCE = 3.0


@dataclass(frozen=True)
class Entry:
    """A recording to enrol."""

    speaker: str
    audio: AudioLike
    language: str | None = None


@dataclass(frozen=True)
class PreparedRecording:
    """A recording that is ready to be stored."""

    speaker: str
    language: str | None
    speech: Speech
    digest: str
    representation: Representation
    warning: str | None


Group = list[PreparedRecording | Failure]  # of one speaker


def speech_seconds(group: Group) -> float:
    return sum(
        {one.digest: one.speech.seconds for one in group if isinstance(one, PreparedRecording)}.values()
    )


class SpeakerUpdate:
    """One speaker as recordings are added. `load` and `save` belong in the same write transaction."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._languages: dict[str, str | None] = {}  # this and the next two are by digest
        self._representations: dict[str, Representation] = {}
        self._unsaved: dict[str, Representation] = {}
        self._added: list[PreparedRecording] = []
        self._relabelled: list[PreparedRecording] = []
        self._batch: VoiceprintBatch | None = None
        # Among the first recordings of a speaker, nobody knows which is the odd one: they get a warning.
        self._established = False

    def load(self, transaction: Transaction, name: str) -> None:
        self._languages = transaction.languages(name)
        self._established = bool(self._languages)
        if self._established:
            self._representations = transaction.representations(name, self._model.fingerprint)
        for digest in self._languages.keys() - self._representations.keys():
            if (speech := transaction.speech(name, digest)) is None:
                raise Damaged
            self._unsaved[digest] = representation_of(self._model, speech)
        self._representations |= self._unsaved

    def judge(self, group: Group, force: bool) -> list[Enrolment | Failure]:
        seconds = speech_seconds(group)
        if self._languages or seconds >= MIN_SPEAKER_SECONDS:
            return [one if isinstance(one, Failure) else self._offer(one, force) for one in group]
        cause = (
            f"too little speech: {seconds:.2f} s in all, and a new speaker needs {MIN_SPEAKER_SECONDS:g} s"
        )
        return [one if isinstance(one, Failure) else Failure(one.speech.name, cause) for one in group]

    def save(self, transaction: Transaction) -> None:
        if not (changed := self._added + self._relabelled):
            return
        name = changed[0].speaker
        transaction.open_speaker(name)
        for prepared in self._added:
            transaction.add_recording(name, prepared.digest, prepared.language, prepared.speech)
        for prepared in self._relabelled:
            transaction.relabel(name, prepared.digest, prepared.language)
        voiceprint = voiceprint_of(self._model, self._representations, self._languages)
        transaction.add_derived(name, self._model.fingerprint, self._unsaved, voiceprint)

    def _offer(self, prepared: PreparedRecording, force: bool) -> Enrolment | Failure:
        speech, new = prepared.speech, prepared.digest not in self._languages
        language = prepared.language or self._languages.get(prepared.digest)

        def outcome(warning: str | None) -> Enrolment:
            warnings = "; ".join(filter(None, [prepared.warning, warning])) or None
            return Enrolment(
                speech.name, prepared.speaker, new, language, speech.seconds, speech.duration, warnings
            )

        if not new:
            return outcome(self._relabel(prepared))
        llr = self._likeness(prepared.representation)
        unlike = f"does not sound like the other recordings of {prepared.speaker} (LLR {llr:.1f})"
        lenient = llr + self._allowance(prepared.representation)
        if lenient < REFUSED_BELOW and self._established and not force:
            return Failure(speech.name, f"{unlike}; if it is the same person, enrol it with --force")
        self._added.append(prepared)
        self._languages[prepared.digest] = prepared.language
        self._unsaved[prepared.digest] = self._representations[prepared.digest] = prepared.representation
        return outcome(unlike if lenient < DOUBTED_BELOW else None)

    def _relabel(self, prepared: PreparedRecording) -> str | None:
        """Take the language that comes with speech already stored. Gives a warning if it replaces another."""
        earlier = self._languages[prepared.digest]
        if prepared.language in (None, earlier):
            return None
        self._relabelled.append(prepared)
        self._languages[prepared.digest] = prepared.language
        return earlier and f"was labelled {earlier}, and is now labelled {prepared.language}"

    def _allowance(self, recording: Representation) -> float:
        bands = {is_narrow(one.bandwidth) for one in self._representations.values() if one.seconds}
        return 0.0 if is_narrow(recording.bandwidth) in bands else _TELEPHONE_ALLOWANCE

    def _likeness(self, recording: Representation) -> float:
        """The log-likelihood ratio that this is the speaker: 0 where there is no evidence."""
        enrolled_seconds = sum(one.seconds for one in self._representations.values())
        if self._model.calibration is None or enrolled_seconds < MIN_SPEAKER_SECONDS:
            return 0.0
        # A voiceprint can be slow to make, so an earlier one serves for as long as it raises no doubt.
        if self._batch is not None and (llr := self._score(recording, self._batch)) >= DOUBTED_BELOW:
            return llr
        self._batch = self._model.batch([voiceprint_of(self._model, self._representations, self._languages)])
        return self._score(recording, self._batch)

    def _score(self, recording: Representation, batch: VoiceprintBatch) -> float:
        return float(self._model.score([recording], batch, normalise=False)[0, 0])


def enroll_all(store: Store, model: Model, entries: Iterable[Entry], force: bool) -> list[Enrolment]:
    """Enrol every recording of one speaker, or raise and enrol none."""
    group: Group = list(parallel.run(partial(_prepare, model, force), [_checked(entry) for entry in entries]))
    if not store.exists():
        _all_or_raise(SpeakerUpdate(model).judge(group, force))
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
    prepared = each(partial(_prepare, model, force), ordered, "Enrolling")
    groups = (
        group
        for _, pairs in groupby(zip(ordered, prepared, strict=True), lambda pair: pair[0].speaker)
        for group in batches((one, speech_seconds([one])) for _, one in pairs)
    )
    for batch in batches((group, speech_seconds(group)) for group in groups):
        # A gallery is not created for a batch of which nothing would go in.
        if store.exists() or any(any(SpeakerUpdate(model).judge(group, force)) for group in batch):
            with _writing(store, model) as transaction:
                outcomes = [_enroll_group(transaction, model, group, force) for group in batch]
        else:
            outcomes = [SpeakerUpdate(model).judge(group, force) for group in batch]
        yield from chain.from_iterable(outcomes)


def _checked(entry: Entry) -> Entry:
    language = language_code(entry.language) if entry.language else None
    return Entry(speaker_name(entry.speaker), entry.audio, language)


def _prepare(model: Model, force: bool, entry: Entry) -> PreparedRecording:
    audio = entry.audio
    if not isinstance(audio, Speech):
        audio = as_audio(audio)
        # The limit is on the part that is enrolled, wherever in the recording it starts.
        audio = replace(audio, max_seconds=min(audio.max_seconds, audio.start + MAX_RECORDING_SECONDS))
    speech = read_speech(audio)
    if len(speech.pcm) > MAX_RECORDING_SECONDS * RATE:
        raise AudioError(speech.name, f"is longer than the limit of {MAX_RECORDING_SECONDS // 60} minutes")
    try:
        speech, representation, warning = one_voice(model, speech, enrolling=True, force=force)
    except SeveralVoices as error:
        raise SeveralVoices(
            error.name, f"{error.cause}; if it is one person, enrol it with --force"
        ) from None
    return PreparedRecording(
        entry.speaker, entry.language, speech, speech_digest(speech), representation, warning
    )


def _writing(store: Store, model: Model) -> AbstractContextManager[Transaction]:
    return store.transaction(write=True, create=Header(model.name, model.fingerprint))


def _enroll_group(
    transaction: Transaction, model: Model, group: Group, force: bool
) -> list[Enrolment | Failure]:
    update = SpeakerUpdate(model)
    name = next((one.speaker for one in group if isinstance(one, PreparedRecording)), None)
    if name is not None:
        update.load(transaction, name)
    outcomes = update.judge(group, force)
    update.save(transaction)
    return outcomes


def _all_or_raise(outcomes: list[Enrolment | Failure]) -> list[Enrolment]:
    if refusals := [str(one) for one in outcomes if isinstance(one, Failure)]:
        raise EnrolmentRefused(refusals[0])
    return [one for one in outcomes if isinstance(one, Enrolment)]
