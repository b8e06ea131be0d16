"""Every query on a gallery.

Names and digests carry no checksum, but each is stored in several tables. So a query raises `Damaged` if
the copies that bear on its answer disagree.
"""

import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, Text, bindparam, func, select

from samevoice.audio import Speech
from samevoice.gallery import blobs, schema
from samevoice.gallery.errors import StorageError
from samevoice.gallery.results import Speaker
from samevoice.gallery.schema import recordings, representations, speakers, voiceprints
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
_REVISE = speakers.update().where(speakers.c.name == _SPEAKER)
_DROP_VOICEPRINTS = voiceprints.delete().where(voiceprints.c.speaker == _SPEAKER)
_ORPHANS = [
    select(recordings.c.speaker).except_(select(speakers.c.name)),
    select(voiceprints.c.speaker).except_(select(speakers.c.name)),
    select(representations.c.speaker, representations.c.digest).except_(
        select(recordings.c.speaker, recordings.c.digest)
    ),
]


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

    @staticmethod
    def write_header(connection: Connection, header: Header) -> None:
        connection.execute(schema.header.insert(), {"format": schema.FORMAT, **header._asdict()})

    def revisions(self) -> dict[str, int]:
        """The revision of each speaker."""
        return _by_key(self._run(select(speakers)).all())

    def revision(self, speaker: str) -> int | None:
        revision: int | None = self._run(_REVISION, {"of": speaker}).scalar()
        if revision is None and self.languages(speaker):
            raise blobs.Damaged
        return revision

    def check_keys(self) -> None:
        """Make sure that every row has its speaker and its recording. This reads every key, but no speech."""
        if any(self._run(query.limit(1)).first() for query in _ORPHANS):
            raise blobs.Damaged

    def speakers(self) -> list[Speaker]:
        self.check_keys()
        owner, language = recordings.c.speaker, recordings.c.language
        query = select(owner, language, func.count(), func.sum(recordings.c.seconds)).group_by(
            owner, language
        )
        found = []
        for name, rows in groupby(sorted(self._run(query), key=lambda row: row[0]), lambda row: row[0]):
            _, languages, counts, seconds = zip(*rows, strict=True)
            found.append(Speaker(name, sum(counts), round(sum(seconds), 2), sorted(filter(None, languages))))
        return found

    def languages(self, speaker: str) -> dict[str, str | None]:
        """The language of each of a speaker's recordings, by digest."""
        languages: dict[str, str | None] = _by_key(self._run(_LANGUAGES, {"of": speaker}).all())
        if set(self._run(_DIGESTS_REPRESENTED, {"of": speaker}).scalars()) - languages.keys():
            raise blobs.Damaged
        return languages

    def speech(self, speaker: str, digest: str) -> Speech | None:
        blob = self._run(_SPEECH, {"of": speaker, "digest": digest}).scalar()
        if blob is None:
            self.check_keys()  # it should only be missing if it has just been removed
            return None
        return blobs.unpack_speech(blob, f"a recording of {speaker}", digest)

    def representations(self, speaker: str, fingerprint: str) -> dict[str, Representation]:
        rows = self._run(_REPRESENTATIONS, {"of": speaker, "made_by": fingerprint})
        return {digest: blobs.unpack_representation(data) for digest, data in rows}

    def voiceprints(self, fingerprint: str, since: int | None) -> dict[str, Voiceprint]:
        """Those that this model has made: all, or of the speakers whose revision is at least `since`."""
        owner = voiceprints.c.speaker
        query = select(owner, voiceprints.c.data).where(voiceprints.c.fingerprint == fingerprint)
        if since is not None:
            query = query.where(owner.in_(select(speakers.c.name).where(speakers.c.revision >= since)))
        return _by_key([(name, blobs.unpack_voiceprint(data)) for name, data in self._run(query).all()])

    def open_speaker(self, speaker: str) -> None:
        """Prepare to change the speaker's recordings, which puts every model's voiceprint out of date."""
        revision = self._revise()
        if self._run(_REVISE, {"of": speaker, "revision": revision}).rowcount:
            self._run(_DROP_VOICEPRINTS, {"of": speaker})
        elif self.languages(speaker):
            raise blobs.Damaged
        else:
            self._run(speakers.insert(), {"name": speaker, "revision": revision})

    def add_recording(self, speaker: str, digest: str, language: str | None, speech: Speech) -> None:
        row = {"speaker": speaker, "digest": digest, "language": language, "seconds": speech.seconds}
        self._run(recordings.insert(), {**row, "speech": blobs.pack_speech(speech)})

    def relabel(self, speaker: str, digest: str, language: str | None) -> None:
        chosen = (recordings.c.speaker == speaker) & (recordings.c.digest == digest)
        self._run(recordings.update().where(chosen).values(language=language))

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
        self.languages(speaker)  # raises if a recording has strayed, which would outlive its speaker
        self._run(speakers.delete().where(speakers.c.name == speaker))
        self._run(schema.header.update().values(residue=True))
        self._revise()

    def clear_residue(self) -> None:
        self._run(schema.header.update().values(residue=False))

    def switch_model(self, name: str, fingerprint: str) -> None:
        self.check_keys()  # before the rows that would show the damage are deleted
        self._run(schema.header.update().values(model=name, fingerprint=fingerprint))
        for table in (representations, voiceprints):
            self._run(table.delete().where(table.c.fingerprint != fingerprint))
        self._revise()

    def rows(self, names: list[str]) -> Iterator[tuple[Table, Row]]:
        """All that is kept of these speakers, fetched one recording at a time."""
        for found in self._run(select(speakers).where(speakers.c.name.in_(names))).mappings().all():
            yield speakers, dict(found)
        for table in (recordings, representations, voiceprints):
            key = table.primary_key.columns
            one_row = select(table).where(*(part == bindparam(part.name) for part in key))
            for found in self._run(select(*key).where(table.c.speaker.in_(names))).mappings().all():
                row = dict(self._run(one_row, dict(found)).mappings().one())
                blobs.check(row[table.columns.keys()[-1]])
                yield table, row

    def insert(self, table: Table, rows: list[Row]) -> None:
        self._run(table.insert(), rows)

    def _revise(self) -> int:
        """Raise the gallery's revision, once in a transaction."""
        if not self._revised:
            # Following the clock keeps a number from being used twice, even after a backup is restored.
            revision = max(self.header.revision + 1, time.time_ns() // 1000)
            self._run(schema.header.update().values(revision=revision))
            self.header, self._revised = self.header._replace(revision=revision), True
        return self.header.revision


def _by_key(rows: Sequence[Any]) -> dict[str, Any]:
    """Pairs of a primary key and a value. Only damage makes a key repeat, or be anything but text."""
    found = dict(rows)
    if len(found) < len(rows) or set(map(type, found)) - {str}:
        raise blobs.Damaged
    return found
