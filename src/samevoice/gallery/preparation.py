"""Makes a recording ready for enrolment. This is the slow part, and it runs outside any transaction."""

from dataclasses import dataclass, replace

from samevoice.audio import RATE, AudioLike, Speech, as_audio
from samevoice.corpus.languages import language_code
from samevoice.errors import AudioError, SeveralVoices
from samevoice.gallery.blobs import speech_digest
from samevoice.gallery.names import recording_label, speaker_name
from samevoice.gallery.same_audio import Source, read_with_source
from samevoice.models.model import Model, Representation
from samevoice.models.spoken_language import spoken_language
from samevoice.models.voice_check import one_voice

MAX_RECORDING_SECONDS = 3600


@dataclass(frozen=True)
class Entry:
    """A recording to enrol."""

    speaker: str
    audio: AudioLike
    language: str | None = None
    label: str | None = None


@dataclass(frozen=True, eq=False)
class PreparedRecording:
    speaker: str
    language: str | None
    label: str | None
    speech: Speech
    digest: str
    source: Source
    representation: Representation
    warning: str | None
    heard: str | None = None  # the language, where none was given: reported, but never stored

    @property
    def digests(self) -> set[str]:
        """A stored recording is this audio if its digest or its source is among them."""
        return {self.digest, *filter(None, self.source)}


def checked(entry: Entry) -> Entry:
    language = language_code(entry.language) if entry.language else None
    return Entry(speaker_name(entry.speaker), entry.audio, language, recording_label(entry.label))


def prepare(model: Model, force: bool, entry: Entry) -> PreparedRecording:
    if isinstance(entry.audio, Speech):
        speech, source = entry.audio, Source(speech_digest(entry.audio))
    else:
        audio = as_audio(entry.audio)
        # The limit is on the part that is enrolled, wherever in the recording it starts.
        limit = min(audio.max_seconds, audio.start + MAX_RECORDING_SECONDS)
        speech, source = read_with_source(replace(audio, max_seconds=limit))
    if len(speech.pcm) > MAX_RECORDING_SECONDS * RATE:
        raise AudioError(speech.name, f"is longer than the limit of {MAX_RECORDING_SECONDS // 60} minutes")
    try:
        speech, representation, warning = one_voice(model, speech, enrolling=True, force=force)
    except SeveralVoices as error:
        advice = "if it is one person, enrol it with --force"
        raise SeveralVoices(error.name, f"{error.cause}; {advice}") from None
    digest = speech_digest(speech)
    heard = None if entry.language else spoken_language(model, speech, representation)
    return PreparedRecording(
        entry.speaker, entry.language, entry.label, speech, digest, source, representation, warning, heard
    )
