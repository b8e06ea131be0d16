"""The Python interface to a database of enrolled speakers."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Literal, Self

from samevoice.audio import AudioLike, expand
from samevoice.bulk import Failure, each
from samevoice.corpus.languages import language_code
from samevoice.errors import GalleryError, ModelError
from samevoice.gallery import checking, derivation, exporting, repairs
from samevoice.gallery.copying import copy_gallery
from samevoice.gallery.enrolment import enroll_all, enroll_each
from samevoice.gallery.errors import NoGallery, StorageError, TracesRemain, UnknownRecording, UnknownSpeaker
from samevoice.gallery.lineup import Lineup, Match
from samevoice.gallery.names import recording_label, speaker_name
from samevoice.gallery.preparation import Entry
from samevoice.gallery.results import Enrolment, Identification, Speaker, StoredRecording, Verification
from samevoice.gallery.snapshot_cache import SnapshotCache
from samevoice.gallery.store import Location, Store
from samevoice.gallery.transaction import Header, Transaction
from samevoice.models.decision import FALSE_ACCEPT, TOP
from samevoice.models.loading import ModelLike, load_model
from samevoice.models.model import Model, Representation
from samevoice.models.spoken_language import Languages, language_codes
from samevoice.runtime import check_device


class Gallery:
    """Enrolled speakers, in an SQLite file or at a PostgreSQL URL. Threads and processes may share one.

    The first enrolment creates the gallery and binds it to `model`: by default campplus if that is
    installed, otherwise builtin. After that `model` can be left out.
    """

    def __init__(
        self,
        location: Location,
        model: ModelLike = None,
        *,
        device: Literal["cpu", "cuda"] = "cpu",
        precision: Literal["int8", "float32"] = "int8",
        languages: Languages = None,
    ) -> None:
        check_device(device)  # now, or it would be reported as a fault of the gallery's model
        self._store = Store(location)
        self._load = partial(
            load_model, device=device, precision=precision, languages=language_codes(languages)
        )
        self._asked_for = model
        self._lock = threading.Lock()
        self._snapshots: SnapshotCache | None = None
        self._bound_to: tuple[str, str] | None = None  # the name and fingerprint last seen in the gallery

    @property
    def location(self) -> str:
        """The path, or the URL without its password."""
        return self._store.label

    @property
    def model(self) -> Model:
        """The gallery's model or, if there is no gallery yet, the one that it will have."""
        return self._current_snapshots().model

    @property
    def model_name(self) -> str:
        """The name that the gallery records, whether or not that model can still be loaded."""
        return self._store.header().model

    @property
    def was_found(self) -> bool:
        """Whether this object has ever answered from the gallery, even if that has gone since."""
        return self._bound_to is not None

    def exists(self) -> bool:
        return self._store.exists()

    def enroll(
        self,
        speaker: str,
        *recordings: AudioLike,
        language: str | None = None,
        label: str | None = None,
        force: bool = False,
    ) -> list[Enrolment]:
        """Add recordings to a speaker, new or not: all of them, or none if this raises.

        `force` takes a recording even if it holds several voices, is not the person under that name, or is
        enrolled under another.
        """
        if not recordings:
            raise GalleryError(f"no recordings of {speaker!r} were given")
        entries = [Entry(speaker, audio, language, label) for audio in expand(recordings)]
        return enroll_all(self._store, self._current_snapshots(), entries, force)

    def enroll_many(self, entries: Iterable[Entry], *, force: bool = False) -> list[Enrolment | Failure]:
        """Enrol each recording that can be, in parallel. The outcomes come grouped by speaker."""
        return list(self.enrolling(entries, force=force))

    def enrolling(self, entries: Iterable[Entry], *, force: bool = False) -> Iterator[Enrolment | Failure]:
        """`enroll_many` step by step: it works as it is iterated, and yields each outcome once stored."""
        expanded = (replace(entry, audio=audio) for entry in entries for audio in expand([entry.audio]))
        return enroll_each(self._store, self._current_snapshots(), expanded, force)

    def lineup(self) -> Lineup:
        """Everybody who is enrolled at this moment, with the model that scores them."""
        header = self._store.header()
        return self._snapshots_for(header).lineup(header.revision)

    def identify(
        self, audio: AudioLike, *, top: int | None = TOP, false_accept: float = FALSE_ACCEPT
    ) -> Identification:
        """Name the speaker, or nobody, and rank the `top` candidates (None for all)."""
        return self.lineup().identify(audio, top=top, false_accept=false_accept)

    def identify_many(
        self,
        recordings: AudioLike | Iterable[AudioLike],
        *,
        top: int | None = TOP,
        false_accept: float = FALSE_ACCEPT,
    ) -> Iterator[Identification | Failure]:
        """Yield what `identify` gives for each recording, in order, working in parallel."""
        identify = partial(self.lineup().identify, top=top, false_accept=false_accept)
        return each(identify, expand(recordings), "Identifying")

    def verify(self, speaker: str, audio: AudioLike, *, false_accept: float = FALSE_ACCEPT) -> Verification:
        """Decide whether a recording is of one named speaker."""
        return self.lineup().verify(speaker, audio, false_accept=false_accept)

    def verify_many(
        self, speaker: str, recordings: AudioLike | Iterable[AudioLike], *, false_accept: float = FALSE_ACCEPT
    ) -> Iterator[Verification | Failure]:
        """Yield what `verify` gives for each recording, in order, working in parallel."""
        verify = partial(self.lineup().verify, speaker, false_accept=false_accept)
        return each(verify, expand(recordings), "Verifying")

    def match(self, recordings: Sequence[Representation], *, false_accept: float = FALSE_ACCEPT) -> Match:
        """Score recordings that `model` has represented against every speaker."""
        return self.lineup().match(recordings, false_accept=false_accept)

    def speakers(self) -> list[Speaker]:
        with self._store.transaction() as transaction:
            return transaction.speakers()

    def remove(self, *speakers: str, compact: bool = True) -> None:
        """Erase speakers: all of them, or none if one is unknown.

        `compact` then rewrites the database's files, so that no trace stays in their unused space. That
        takes as long as copying the gallery; without it, the next removal that compacts does it for both.
        """
        names = sorted({speaker_name(speaker) for speaker in speakers})
        self._erase(lambda transaction: repairs.remove_speakers(transaction, names), compact)

    def recordings(self, speaker: str | None = None) -> list[StoredRecording]:
        """One speaker's recordings, or everybody's, oldest first."""
        with self._store.transaction() as transaction:
            return repairs.recordings_of(transaction, _optional_name(speaker))

    def wav(self, recording: int) -> bytes:
        """A recording's stored speech, as the contents of a WAV file."""
        with self._store.transaction() as transaction:
            return exporting.wav_of(transaction.stored_speech(transaction.catalogue.recording(recording)))

    def relabel(
        self,
        recording: int,
        *,
        label: str | None = None,
        language: str | None = None,
        speaker: str | None = None,
    ) -> StoredRecording:
        """Change what is given, and leave the rest. An empty `label` or `language` clears it.

        `speaker` moves the recording to that name, new or not, whoever it sounds like.
        """
        with self._store.transaction(write=True) as transaction:
            old = transaction.catalogue.recording(recording)
            new = replace(old, speaker=_optional_name(speaker) or old.speaker)
            if label is not None:
                new = replace(new, label=recording_label(label))
            if language is not None:
                new = replace(new, language=language_code(language) if language.strip() else None)
            return repairs.amend(transaction, old, new)

    def remove_recordings(self, *recordings: int, speaker: str | None = None, compact: bool = True) -> None:
        """Erase recordings as `remove` does speakers. With `speaker`, they must all be that person's.

        A speaker who is left with none is removed too.
        """
        ids, name = sorted(set(recordings)), _optional_name(speaker)
        self._erase(lambda transaction: repairs.remove_recordings(transaction, ids, name), compact)

    def rename(self, old: str, new: str) -> None:
        """Give a speaker a name that nobody has."""
        with self._store.transaction(write=True) as transaction:
            repairs.rename(transaction, speaker_name(old), speaker_name(new))

    def merge(self, keep: str, *others: str) -> None:
        """Move every recording of the `others` to `keep`, and drop their names."""
        with self._store.transaction(write=True) as transaction:
            repairs.merge(transaction, speaker_name(keep), sorted(set(map(speaker_name, others))))

    def export(
        self, output: str | os.PathLike[str] | IO[bytes], speaker: str | None = None
    ) -> list[StoredRecording]:
        """Write one speaker's speech, or everybody's, as WAV files with a manifest.csv.

        `output` is a new or empty folder, or a binary file that then gets a ZIP archive.
        """
        if isinstance(output, str | os.PathLike):
            return exporting.export_folder(self._store, _optional_name(speaker), Path(output))
        return exporting.export_archive(self._store, _optional_name(speaker), output)

    def check(self) -> list[checking.Finding]:
        """Find recordings that are unlike their speaker, and speakers who are probably one person."""
        return checking.check(self._store, self.lineup())

    def rebuild(self, model: ModelLike = None) -> None:
        """Make every voiceprint again from the stored speech, with another model or the same one.

        The gallery answers with its old model until all is ready, and then changes in one step.
        """
        with self._store.transaction() as transaction:
            speakers = sorted(transaction.revisions())
        chosen = self._load(model) if model else self.model
        for batch in derivation.derive(self._store, chosen, speakers):
            derivation.keep(self._store, chosen, batch)
        with self._lock:
            with self._store.transaction(write=True, any_format=True) as transaction:
                transaction.switch_model(chosen.name, chosen.fingerprint)
            self._snapshots, self._bound_to = (
                SnapshotCache(self._store, chosen),
                (chosen.name, chosen.fingerprint),
            )
            self._asked_for = model or self._asked_for

    def copy(self, destination: Location) -> None:
        """Copy the whole gallery, as it is at this moment, to a place that holds none."""
        with closing(Store(destination)) as target:
            copy_gallery(self._store, target)

    def close(self) -> None:
        """Give back the connections to the database."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Gallery({self.location!r})"

    def _erase(self, removal: Callable[[Transaction], None], compact: bool) -> None:
        unknown = None
        try:
            with self._store.transaction(write=True) as transaction:
                removal(transaction)
        except (UnknownSpeaker, UnknownRecording) as error:
            unknown = error  # this may be the repeat of a removal that was interrupted, so it goes on
        if compact:
            try:
                self._store.erase_residue()
            except StorageError as error:
                advice = "the removal is done, but traces stay in unused space until remove is run again"
                raise TracesRemain(f"{error}; {advice}") from None
        if unknown:
            raise unknown

    def _current_snapshots(self) -> SnapshotCache:
        try:
            return self._snapshots_for(self._store.header())
        except NoGallery:
            return self._snapshots_for(None)

    def _snapshots_for(self, header: Header | None) -> SnapshotCache:
        """Follows the gallery to another model when some other process rebuilds it."""
        with self._lock:
            if header is None:
                self._snapshots = self._snapshots or SnapshotCache(self._store, self._load(self._asked_for))
            elif self._snapshots is None or self._bound_to != (header.model, header.fingerprint):
                self._snapshots = SnapshotCache(self._store, self._model_for(header))
                self._bound_to = header.model, header.fingerprint
            return self._snapshots

    def _model_for(self, header: Header) -> Model:
        if self._snapshots and (self._snapshots.model.name, self._snapshots.model.fingerprint) == header[:2]:
            return self._snapshots.model
        # Once bound, a name has done its job. An object is still needed: it may not be loadable.
        if self._asked_for is not None and (self._bound_to is None or isinstance(self._asked_for, Model)):
            model = self._load(self._asked_for)
            if model.name == header.model or model.has_parameters_of(header.fingerprint):
                return model
            if self._bound_to is None:
                advice = "rebuild it to change that"
                raise GalleryError(
                    f"{self.location}: uses the model {header.model}, not {model.name}; {advice}"
                )
        self._asked_for = None
        try:
            return self._load(header.model)
        except ModelError as error:
            advice = "restore the model, or rebuild the gallery with another"
            raise ModelError(f"{self.location}: cannot load its model: {error}; {advice}") from None


def _optional_name(speaker: str | None) -> str | None:
    return None if speaker is None else speaker_name(speaker)
