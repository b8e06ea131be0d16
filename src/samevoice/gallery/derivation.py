"""Makes voiceprints again from the stored speech: for another model, or one that has been retrained.

The work is done outside any transaction and stored a little at a time, so other readers and writers carry
on, and an interruption leaves the gallery as it was but for rows that its model does not look at.
"""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, groupby, islice
from typing import NamedTuple, TypeVar

from samevoice import parallel, progress
from samevoice.audio import Speech
from samevoice.gallery.store import Store
from samevoice.models.model import Model, Representation, Voiceprint

Item = TypeVar("Item")

BATCH_SECONDS = 600  # of speech to hold in memory, and to store in one transaction
_SPEAKERS_AT_ONCE = 16  # to read in one transaction


class Derived(NamedTuple):
    speaker: str
    revision: int
    representations: dict[str, Representation]
    voiceprint: Voiceprint


class _Origin(NamedTuple):
    speaker: str
    revision: int
    digest: str
    language: str | None


def representation_of(model: Model, stored: Speech) -> Representation:
    """Of no seconds if no speech is left, as when an older detector took a room or music for a voice."""
    return model.represent(stored, enrolling=True) if stored.seconds else Representation({}, 0, 0)


def voiceprint_of(
    model: Model, representations: Mapping[str, Representation], languages: Mapping[str, str | None]
) -> Voiceprint:
    """Takes the recordings in the order of their digests, so that the order of enrolment does not matter."""
    spoken = [digest for digest in sorted(languages) if representations[digest].seconds]
    if not spoken:
        return Voiceprint({}, 0, 0)
    return model.voiceprint([(representations[digest], languages[digest]) for digest in spoken])


def batches(weighed: Iterable[tuple[Item, float]]) -> Iterator[list[Item]]:
    """Gather items, each with its seconds of speech, until they are worth a transaction."""
    batch: list[Item] = []
    total = 0.0
    for item, seconds in weighed:
        batch.append(item)
        total += max(seconds, 1)
        if total >= BATCH_SECONDS:
            yield batch
            batch, total = [], 0.0
    if batch:
        yield batch


def derive(
    store: Store, model: Model, speakers: Collection[str], *, reuse: bool = False
) -> Iterator[list[Derived]]:
    """Yield batches of voiceprints. A speaker who is removed meanwhile is left out.

    With `reuse`, the model runs only on the recordings of which it has stored no representation.
    """
    names = progress.track(speakers, "Making voiceprints", len(speakers))
    derived = (_gather(model, rows) for rows in _represented(store, model, names, reuse))
    return batches((one, one.voiceprint.seconds) for one in derived)


def representations(
    store: Store, model: Model, speakers: Iterable[str]
) -> Iterator[tuple[str, dict[str, Representation]]]:
    """Each speaker's, by digest. Those that are not stored are made."""
    for rows in _represented(store, model, speakers, reuse=True):
        yield rows[0][0].speaker, {origin.digest: one for origin, one in rows}


def keep(store: Store, model: Model, batch: list[Derived]) -> None:
    with store.transaction(write=True, any_format=True) as transaction:
        for one in batch:
            if transaction.revision(one.speaker) == one.revision:
                transaction.drop_derived(one.speaker, model.fingerprint)
                transaction.add_derived(one.speaker, model.fingerprint, one.representations, one.voiceprint)


def _represented(
    store: Store, model: Model, speakers: Iterable[str], reuse: bool
) -> Iterator[list[tuple[_Origin, Representation]]]:
    stored = _stored(store, speakers, model.fingerprint if reuse else None)
    # Only speech is worth handing to another thread.
    runs = groupby(stored, lambda row: isinstance(row[1], Speech))
    represented = chain.from_iterable(
        (parallel.run if is_speech else map)(partial(_represent, model), rows) for is_speech, rows in runs
    )
    return (list(rows) for _, rows in groupby(represented, lambda row: row[0].speaker))


def _stored(
    store: Store, speakers: Iterable[str], fingerprint: str | None
) -> Iterator[tuple[_Origin, Speech | Representation]]:
    rest = iter(speakers)
    while names := list(islice(rest, _SPEAKERS_AT_ONCE)):
        listed: list[tuple[_Origin, Representation | None]] = []
        with store.transaction() as transaction:
            for speaker in names:
                revision, languages = transaction.revision(speaker), transaction.languages(speaker)
                ready = transaction.representations(speaker, fingerprint) if fingerprint else {}
                if revision is not None:
                    listed += [
                        (_Origin(speaker, revision, digest, language), ready.get(digest))
                        for digest, language in languages.items()
                    ]
        for origin, representation in listed:
            found: Speech | Representation | None = representation
            if found is None:
                with store.transaction() as transaction:
                    found = transaction.speech(origin.speaker, origin.digest)
            if found is not None:
                yield origin, found


def _represent(
    model: Model, stored: tuple[_Origin, Speech | Representation]
) -> tuple[_Origin, Representation]:
    origin, found = stored
    return origin, representation_of(model, found) if isinstance(found, Speech) else found


def _gather(model: Model, rows: list[tuple[_Origin, Representation]]) -> Derived:
    representations = {origin.digest: one for origin, one in rows}
    voiceprint = voiceprint_of(model, representations, {origin.digest: origin.language for origin, _ in rows})
    first = rows[0][0]
    if silent := sum(not one.seconds for one in representations.values()):
        message = "%d of the %d recordings of %a hold no speech; they are kept, but not used"
        logging.getLogger(__name__).warning(message, silent, len(rows), first.speaker)
    return Derived(first.speaker, first.revision, representations, voiceprint)
