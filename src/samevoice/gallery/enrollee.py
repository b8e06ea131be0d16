"""Decides which recordings a speaker takes."""

from dataclasses import dataclass, replace

from samevoice.audio import Speech
from samevoice.gallery.blobs import Damaged
from samevoice.gallery.derivation import voiceprint_of
from samevoice.gallery.results import Enrolment, Failure
from samevoice.gallery.transaction import Transaction
from samevoice.models.model import Model, Representation, Roster

MIN_SPEAKER_SECONDS = 2.0  # of speech, over all of a speaker's recordings
# Log-likelihood ratios of a new recording against the speaker's others.
DOUBTED_BELOW = 0.0
REFUSED_BELOW = -6.0
# Both are lower if only one side is a telephone call: with builtin, the same person can then score -6.
_TELEPHONE_ALLOWANCE = 3.0
_TELEPHONE_GAP_HERTZ = 2_500


@dataclass(frozen=True)
class Heard:
    """A recording that is ready to be stored."""

    speaker: str
    language: str | None
    speech: Speech
    digest: str
    representation: Representation


Group = list[Heard | Failure]  # of one speaker


def speech_seconds(group: Group) -> float:
    return sum({one.digest: one.speech.seconds for one in group if isinstance(one, Heard)}.values())


class Enrollee:
    """One speaker as recordings are added. `load` and `save` belong in the same write transaction."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._languages: dict[str, str | None] = {}  # this and the next two are by digest
        self._representations: dict[str, Representation] = {}
        self._unsaved: dict[str, Representation] = {}
        self._added: list[Heard] = []
        self._relabelled: list[Heard] = []
        self._roster: Roster | None = None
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
            self._unsaved[digest] = self._model.represent(speech, enrolling=True)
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
        for heard in self._added:
            transaction.add_recording(name, heard.digest, heard.language, heard.speech)
        for heard in self._relabelled:
            transaction.relabel(name, heard.digest, heard.language)
        voiceprint = voiceprint_of(self._model, self._representations, self._languages)
        transaction.add_derived(name, self._model.fingerprint, self._unsaved, voiceprint)

    def _offer(self, heard: Heard, force: bool) -> Enrolment | Failure:
        speech, new = heard.speech, heard.digest not in self._languages
        language = heard.language or self._languages.get(heard.digest)
        enrolment = Enrolment(speech.name, heard.speaker, new, language, speech.seconds, speech.duration)
        if not new:
            return replace(enrolment, warning=self._relabel(heard))
        llr = self._likeness(heard.representation)
        unlike = f"does not sound like the other recordings of {heard.speaker} (LLR {llr:.1f})"
        lenient = llr + self._allowance(heard.representation)
        if lenient < REFUSED_BELOW and self._established and not force:
            return Failure(speech.name, f"{unlike}; if it is the same person, enrol it with --force")
        self._added.append(heard)
        self._languages[heard.digest] = heard.language
        self._unsaved[heard.digest] = self._representations[heard.digest] = heard.representation
        return replace(enrolment, warning=unlike) if lenient < DOUBTED_BELOW else enrolment

    def _relabel(self, heard: Heard) -> str | None:
        """Take the language that comes with speech already stored. Gives a warning if it replaces another."""
        earlier = self._languages[heard.digest]
        if heard.language in (None, earlier):
            return None
        self._relabelled.append(heard)
        self._languages[heard.digest] = heard.language
        return earlier and f"was labelled {earlier}, and is now labelled {heard.language}"

    def _allowance(self, recording: Representation) -> float:
        gaps = (abs(one.bandwidth - recording.bandwidth) for one in self._representations.values())
        return _TELEPHONE_ALLOWANCE if all(gap > _TELEPHONE_GAP_HERTZ for gap in gaps) else 0.0

    def _likeness(self, recording: Representation) -> float:
        """The log-likelihood ratio that this is the speaker: 0 where there is no evidence."""
        enrolled_seconds = sum(one.seconds for one in self._representations.values())
        if self._model.calibration is None or enrolled_seconds < MIN_SPEAKER_SECONDS:
            return 0.0
        # A voiceprint can be slow to make, so an earlier one serves for as long as it raises no doubt.
        if self._roster is not None and (llr := self._score(recording, self._roster)) >= DOUBTED_BELOW:
            return llr
        self._roster = self._model.roster(
            [voiceprint_of(self._model, self._representations, self._languages)]
        )
        return self._score(recording, self._roster)

    def _score(self, recording: Representation, roster: Roster) -> float:
        return float(self._model.score([recording], roster, normalise=False)[0, 0])
