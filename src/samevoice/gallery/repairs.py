"""Corrects who said what. Nothing here needs the model: the next query makes the voiceprints it lacks."""

from collections.abc import Iterable
from dataclasses import replace

from samevoice.errors import GalleryError
from samevoice.gallery.errors import UnknownRecording, UnknownSpeaker
from samevoice.gallery.results import StoredRecording
from samevoice.gallery.transaction import Transaction


def require_speakers(transaction: Transaction, *names: str) -> None:
    for name in names:
        if transaction.revision(name) is None:
            raise UnknownSpeaker(f"nobody called {name!r} is enrolled")


def recordings_of(transaction: Transaction, speaker: str | None) -> list[StoredRecording]:
    """One speaker's, or everybody's."""
    if speaker is None:
        transaction.check_keys()
        return transaction.catalogue.recordings()
    require_speakers(transaction, speaker)
    return transaction.recordings(speaker)


def remove_speakers(transaction: Transaction, names: list[str]) -> None:
    require_speakers(transaction, *names)
    for name in names:
        transaction.remove(name)


def remove_recordings(transaction: Transaction, ids: Iterable[int], speaker: str | None) -> None:
    for id in ids:
        owner, digest = transaction.catalogue.key(id)
        if speaker not in (None, owner):
            raise UnknownRecording(f"recording {id} is of {owner!r}, not of {speaker!r}")
        transaction.remove_recording(owner, digest)


def rename(transaction: Transaction, old: str, new: str) -> None:
    require_speakers(transaction, old)
    if old == new:
        return
    if transaction.revision(new) is not None:
        raise GalleryError(f"{new!r} is already enrolled; if the two are one person, merge them")
    transaction.rename(old, new)


def merge(transaction: Transaction, keep: str, others: list[str]) -> None:
    require_speakers(transaction, keep, *others)
    if keep in others:
        raise GalleryError(f"{keep!r} cannot be merged with themselves")
    for other in others:
        for recording in transaction.recordings(other):
            amend(transaction, recording, replace(recording, speaker=keep))


def amend(transaction: Transaction, old: StoredRecording, new: StoredRecording) -> StoredRecording:
    """If the recording moves to a speaker who has that audio already, their copy alone stays."""
    digests = {new.digest, new.source or new.digest}
    if old.speaker != new.speaker and new.speaker in transaction.catalogue.holders(digests):
        transaction.remove_recording(old.speaker, old.digest)
        old = next(one for one in transaction.recordings(new.speaker) if digests & {one.digest, one.source})
        new = replace(old, language=old.language or new.language, label=old.label or new.label)
    if new != old:
        transaction.amend(old, new)
    return new
