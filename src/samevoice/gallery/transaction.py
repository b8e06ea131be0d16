"""The queries on a gallery, apart from those of its catalogue.

Names and digests carry no checksum, but each is stored in several tables. So a query raises `Damaged` if
the copies that bear on its answer disagree.
"""

import time
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Result, Table, Text, bindparam, select

from samevoice.audio import Speech
from samevoice.gallery import blobs, schema
from samevoice.gallery.catalogue import Catalogue
from samevoice.gallery.errors import StorageError
from samevoice.gallery.results import Speaker, StoredRecording
from samevoice.gallery.schema import catalogue, recordings, representations, speakers, voiceprints
from samevoice.models.model import Representation, Voiceprint

Row = dict[str, Any]

# Built once, because a bulk enrolment runs them for every speaker.
_SPEAKER = bindparam("of", type_=Text)
_DIGEST = bindparam("digest", type_=Text)
_FINGERPRINT = bindparam("made_by", type_=Text)
_REVISION = select(speakers.c.revision).where(speakers.c.name == _SPEAKER)
_LANGUAGES = select(recordings.c.digest, recordings.c.language).where(recordings.c.speaker == _SPEAKER)
_SPEECH = select(recordings.c.speech).where(recordings.c.speaker == _SPEAKER, recordings.c.digest == _DIGEST)
_REPRESENTED = (representations.c.speaker == _SPEAKER) & (representations.c.fingerprint == _FINGERPRINT)
_REPRESENTATIONS = select(representations.c.digest, representations.c.data).where(_REPRESENTED)
_DIGESTS_REPRESENTED = select(representations.c.digest).where(representations.c.speaker == _SPEAKER)
_DIGESTS_CATALOGUED = select(catalogue.c.digest).where(catalogue.c.speaker == _SPEAKER)
_REVISE = speakers.update().where(speakers.c.name == _SPEAKER)
_DROP_VOICEPRINTS = voiceprints.delete().where(voiceprints.c.speaker == _SPEAKER)
_ORPHANS = [
    select(recordings.c.speaker).except_(select(speakers.c.name)),
    select(voiceprints.c.speaker).except_(select(speakers.c.name)),
    select(representations.c.speaker, representations.c.digest).except_(
        select(recordings.c.speaker, recordings.c.digest)
    ),
]
_UNSTORED = select(catalogue.c.speaker, catalogue.c.digest).except_(
    select(recordings.c.speaker, recordings.c.digest)
)
_OF_A_RECORDING = (recordings, catalogue, representations)
_BLOB_COLUMNS = {recordings: "speech", representations: "data", voiceprints: "data"}


class Header(NamedTuple):
    model: str
    fingerprint: str
    revision: int = 0
    residue: bool = False


class Transaction:
    def __init__(self, connection: Connection, label: str) -> None:
        self._run = connection.execute
        self._revised = False
        rows = connection.exec_driver_sql(schema.READ_HEADER).mappings().all()
        if len(rows) != 1 or not isinstance(found := rows[0].get("format"), int):
            raise blobs.Damaged
        if found > schema.FORMAT:
            raise StorageError(
                f"{label}: has format {found}, from a newer samevoice; this one reads up to {schema.FORMAT}"
            )
        if found < 1 or any(rows[0].get(field) is None for field in Header._fields):
            raise blobs.Damaged
        self.header = Header(*(rows[0][field] for field in Header._fields))
        self.format = found
        self.catalogue = Catalogue(connection, found)

    @staticmethod
    def write_header(connection: Connection, header: Header) -> None:
        connection.execute(schema.header.insert(), {"format": schema.FORMAT, **header._asdict()})

    def revisions(self) -> dict[str, int]:
        """The revision of each speaker."""
        return _by_key(self._run(select(speakers)))

    def revision(self, speaker: str) -> int | None:
        revision: int | None = self._run(_REVISION, {"of": speaker}).scalar()
        if revision is None and self.digests(speaker):
            raise blobs.Damaged
        return revision

    def check_keys(self) -> None:
        """Make sure that every row has its speaker and its recording. This reads every key, but no speech."""
        queries = [*_ORPHANS, _UNSTORED] if self.format > 1 else _ORPHANS
        if any(self._run(query.limit(1)).first() for query in queries):
            raise blobs.Damaged

    def speakers(self) -> list[Speaker]:
        self.check_keys()
        owner, found = attrgetter("speaker"), []
        for name, group in groupby(sorted(self.catalogue.recordings(), key=owner), owner):
            own = list(group)
            languages = sorted({one.language for one in own if one.language})
            found.append(Speaker(name, len(own), round(sum(one.speech_seconds for one in own), 2), languages))
        return found

    def digests(self, speaker: str) -> set[str]:
        """Those of a speaker's recordings. Damage to their details is no obstacle, so they can be removed."""
        return set(self._unchecked_languages(speaker))

    def languages(self, speaker: str) -> dict[str, str | None]:
        """The language of each of a speaker's recordings, by digest."""
        if self.format == 1:
            return self._unchecked_languages(speaker)
        return {one.digest: one.language for one in self.recordings(speaker)}

    def recordings(self, speaker: str) -> list[StoredRecording]:
        return self.catalogue.recordings(speaker) if self.digests(speaker) else []

    def _unchecked_languages(self, speaker: str) -> dict[str, str | None]:
        key = {"of": speaker}
        languages: dict[str, str | None] = _by_key(self._run(_LANGUAGES, key))
        if set(self._run(_DIGESTS_REPRESENTED, key).scalars()) - languages.keys():
            raise blobs.Damaged
        if self.format > 1 and set(self._run(_DIGESTS_CATALOGUED, key).scalars()) != languages.keys():
            raise blobs.Damaged
        return languages

    def speech(self, speaker: str, digest: str, *, as_stored: bool = False) -> Speech | None:
        blob = self._run(_SPEECH, {"of": speaker, "digest": digest}).scalar()
        if blob is None:
            self.check_keys()  # it should only be missing if it has just been removed
            return None
        return blobs.unpack_speech(blob, f"a recording of {speaker}", digest, as_stored=as_stored)

    def stored_speech(self, recording: StoredRecording) -> Speech:
        """Of a recording that this transaction has listed, exactly as it was enrolled."""
        if (speech := self.speech(recording.speaker, recording.digest, as_stored=True)) is None:
            raise blobs.Damaged
        return speech

    def representations(self, speaker: str, fingerprint: str) -> dict[str, Representation]:
        rows = self._run(_REPRESENTATIONS, {"of": speaker, "made_by": fingerprint})
        return {digest: blobs.unpack_representation(data) for digest, data in rows}

    def voiceprints(self, fingerprint: str, since: int | None) -> dict[str, Voiceprint]:
        """Those that this model has made: all, or of the speakers whose revision is at least `since`."""
        owner = voiceprints.c.speaker
        query = select(owner, voiceprints.c.data).where(voiceprints.c.fingerprint == fingerprint)
        if since is not None:
            query = query.where(owner.in_(select(speakers.c.name).where(speakers.c.revision >= since)))
        return {name: blobs.unpack_voiceprint(data) for name, data in _by_key(self._run(query)).items()}

    def open_speaker(self, speaker: str) -> None:
        """Prepare to change the speaker's recordings, which puts every model's voiceprint out of date."""
        revision = self.revise()
        if self._run(_REVISE, {"of": speaker, "revision": revision}).rowcount:
            self._run(_DROP_VOICEPRINTS, {"of": speaker})
        elif self.digests(speaker):
            raise blobs.Damaged
        else:
            self._run(speakers.insert(), {"name": speaker, "revision": revision})

    def add_recording(self, recording: StoredRecording, speech: Speech) -> None:
        row = {"speaker": recording.speaker, "digest": recording.digest, "language": recording.language}
        self._run(
            recordings.insert(), {**row, "seconds": speech.seconds, "speech": blobs.pack_speech(speech)}
        )
        self.catalogue.fill([recording], recording.id)

    def amend(self, old: StoredRecording, new: StoredRecording) -> None:
        """Change a recording's speaker, language, label or source. A speaker left with no recording goes."""
        self.revise()
        if (old.speaker, old.language) != (new.speaker, new.language):
            self.open_speaker(new.speaker)
            for table in _OF_A_RECORDING:
                language = {"language": new.language} if table is recordings else {}
                chosen = (table.c.speaker == old.speaker) & (table.c.digest == old.digest)
                self._run(table.update().where(chosen).values(speaker=new.speaker, **language))
        self.catalogue.rewrite(new)
        if old.speaker != new.speaker:
            self._after_loss(old.speaker)

    def remove_recording(self, speaker: str, digest: str) -> None:
        """A speaker left with no recording goes too."""
        self.digests(speaker)  # raises if a part of it has strayed, which would outlive the rest
        for table in _OF_A_RECORDING:
            self._run(table.delete().where(table.c.speaker == speaker, table.c.digest == digest))
        self._run(schema.header.update().values(residue=True))
        self._after_loss(speaker)

    def _after_loss(self, speaker: str) -> None:
        if self.digests(speaker):
            self.open_speaker(speaker)
        else:
            self.remove(speaker)

    def rename(self, old: str, new: str) -> None:
        self.digests(old)
        self.open_speaker(new)
        for table in (*_OF_A_RECORDING, voiceprints):
            self._run(table.update().where(table.c.speaker == old).values(speaker=new))
        self.remove(old)

    def add_derived(
        self, speaker: str, fingerprint: str, by_digest: dict[str, Representation], voiceprint: Voiceprint
    ) -> None:
        key = {"speaker": speaker, "fingerprint": fingerprint}
        rows = [
            {**key, "digest": digest, "data": blobs.pack_representation(one)}
            for digest, one in by_digest.items()
        ]
        if rows:
            self._run(representations.insert(), rows)
        self._run(voiceprints.insert(), {**key, "data": blobs.pack_voiceprint(voiceprint)})

    def drop_derived(self, speaker: str, fingerprint: str) -> None:
        key = {"of": speaker, "made_by": fingerprint}
        self._run(representations.delete().where(_REPRESENTED), key)
        self._run(_DROP_VOICEPRINTS.where(voiceprints.c.fingerprint == _FINGERPRINT), key)

    def remove(self, speaker: str) -> None:
        self.digests(speaker)  # raises if a recording has strayed, which would outlive its speaker
        self._run(speakers.delete().where(speakers.c.name == speaker))
        self._run(schema.header.update().values(residue=True))
        self.revise()

    def clear_residue(self) -> None:
        self._run(schema.header.update().values(residue=False))

    def switch_model(self, name: str, fingerprint: str) -> None:
        self.check_keys()  # before the rows that would show the damage are deleted
        self._run(schema.header.update().values(model=name, fingerprint=fingerprint))
        for table in (representations, voiceprints):
            self._run(table.delete().where(table.c.fingerprint != fingerprint))
        self.revise()

    def rows(self, names: list[str]) -> Iterator[tuple[Table, Row]]:
        """All that is kept of these speakers outside the catalogue, fetched one recording at a time."""
        for found in self._run(select(speakers).where(speakers.c.name.in_(names))).mappings().all():
            yield speakers, dict(found)
        for table, blob in _BLOB_COLUMNS.items():
            key = table.primary_key.columns
            one_row = select(table).where(*(part == bindparam(part.name) for part in key))
            for found in self._run(select(*key).where(table.c.speaker.in_(names))).mappings().all():
                row = dict(self._run(one_row, dict(found)).mappings().one())
                blobs.check(row[blob])
                yield table, row

    def insert(self, table: Table, rows: list[Row]) -> None:
        self._run(table.insert(), rows)

    def revise(self) -> int:
        """Raise the gallery's revision, once in a transaction."""
        if not self._revised:
            # Following the clock keeps a number from being used twice, even after a backup is restored.
            revision = max(self.header.revision + 1, time.time_ns() // 1000)
            self._run(schema.header.update().values(revision=revision))
            self.header, self._revised = self.header._replace(revision=revision), True
        return self.header.revision


def _by_key(rows: Result[Any]) -> dict[str, Any]:
    """Pairs of a primary key and a value. Only damage makes a key repeat, or be anything but text."""
    found: dict[str, Any] = {}
    count = 0
    # A few at a time: the garbage collector would go through 100,000 rows again and again.
    for some in rows.partitions(256):
        found.update(map(tuple, some))
        count += len(some)
    if len(found) < count or set(map(type, found)) - {str}:
        raise blobs.Damaged
    return found
