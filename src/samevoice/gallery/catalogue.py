"""The queries on what is known of each recording besides its speech."""

import zlib
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Executable, FromClause, Text, bindparam, func, literal_column, null, select

from samevoice.gallery.blobs import Damaged
from samevoice.gallery.errors import UnknownRecording
from samevoice.gallery.results import StoredRecording
from samevoice.gallery.schema import catalogue, header, recordings, speakers

_MAX_ID = 2**63 - 1
_LISTED = select(
    catalogue.c.id,
    *(recordings.c[name] for name in ("speaker", "language", "seconds", "digest")),
    *(catalogue.c[name] for name in ("source", "added", "label", "checksum")),
).outerjoin_from(
    recordings,
    catalogue,
    (catalogue.c.speaker == recordings.c.speaker) & (catalogue.c.digest == recordings.c.digest),
)
# Built once, because a bulk enrolment runs them for every speaker.
_OF_SPEAKER = _LISTED.where(recordings.c.speaker == bindparam("of", type_=Text))
_DIGESTS: Any = bindparam("digests", expanding=True)
_HOLDERS = select(catalogue.c.speaker).where(
    catalogue.c.digest.in_(_DIGESTS) | catalogue.c.source.in_(_DIGESTS)
)
_LAST_ID = select(header.c.last_id)


class Catalogue:
    """Format 1 has none. Its recordings are read with the ids that its migration will give them."""

    def __init__(self, connection: Connection, format: int) -> None:
        self._run = connection.execute
        self._stored = format > 1
        self._dialect = connection.dialect.name

    def recordings(self, speaker: str | None = None) -> list[StoredRecording]:
        """Oldest first."""
        if not self._stored:
            return [one for one in self._read(_format_1(self._dialect)) if speaker in (None, one.speaker)]
        return self._read(_LISTED) if speaker is None else self._read(_OF_SPEAKER, of=speaker)

    def recording(self, id: int) -> StoredRecording:
        found = self.recordings(self.key(id)[0]) if self._stored else self.recordings()
        for one in found:
            if one.id == id:
                return one
        raise _unknown(id)

    def key(self, id: int) -> tuple[str, str]:
        """The speaker and digest of a recording, even of one whose other details are damaged."""
        query = select(catalogue.c.speaker, catalogue.c.digest).where(catalogue.c.id == id)
        if not 0 < id <= _MAX_ID or (row := self._run(query).first()) is None:
            raise _unknown(id)
        return row.speaker, row.digest

    def holders(self, digests: Collection[str]) -> set[str]:
        """The speakers who have a recording with one of these as its digest or its source."""
        return set(self._run(_HOLDERS, {"digests": list(digests)}).scalars())

    def last_id(self) -> int:
        query = _LAST_ID if self._stored else select(func.count()).select_from(recordings)
        if not isinstance(found := self._run(query).scalar(), int):
            raise Damaged
        return found

    def fill(self, listed: Sequence[StoredRecording], last_id: int) -> None:
        if listed:
            self._run(catalogue.insert(), [_row(one) for one in listed])
        self._run(header.update(), {"last_id": last_id})

    def rewrite(self, recording: StoredRecording) -> None:
        self._run(catalogue.update().where(catalogue.c.id == recording.id).values(_row(recording)))

    def _read(self, query: Executable, **parameters: str) -> list[StoredRecording]:
        found = []
        for row in self._run(query, parameters).all():
            id, speaker, language, seconds, digest, source, added, label, checksum = row
            if id is None or not isinstance(speaker, str):
                raise Damaged
            if self._stored and checksum != _checksum(id, language, seconds, digest, source, added, label):
                raise Damaged(f"remove recording {id}")
            date = None if added is None else datetime.fromtimestamp(added, UTC)
            found.append(StoredRecording(id, speaker, language, seconds, digest, source, date, label))
        return sorted(found, key=lambda one: one.id)


def _format_1(dialect: str) -> Executable:
    """SQLite remembers the order of enrolment. PostgreSQL knows only when each speaker last enrolled."""
    rows: FromClause = recordings
    order: list[Any] = [literal_column("rowid")]
    if dialect != "sqlite":
        rows, order = recordings.outerjoin(speakers), [speakers.c.revision, *recordings.primary_key]
    stored = (recordings.c[name] for name in ("speaker", "language", "seconds", "digest"))
    return select(func.row_number().over(order_by=order), *stored, *(null() for _ in range(4))).select_from(
        rows
    )


def _row(one: StoredRecording) -> dict[str, Any]:
    added = one.date and int(one.date.timestamp())
    checksum = _checksum(one.id, one.language, one.speech_seconds, one.digest, one.source, added, one.label)
    return {
        "id": one.id,
        "speaker": one.speaker,
        "digest": one.digest,
        "source": one.source,
        "added": added,
        "label": one.label,
        "checksum": checksum,
    }


def _checksum(*details: object) -> int:
    """CRC-32 of the details as text. The speaker is left out, since several tables hold that name."""
    texts = ("" if one is None else f"{one:.6f}" if isinstance(one, float) else f"={one}" for one in details)
    return zlib.crc32("\0".join(texts).encode())


def _unknown(id: int) -> UnknownRecording:
    return UnknownRecording(f"there is no recording {id}")
