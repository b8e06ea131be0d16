"""Opens the database behind a gallery, and turns whatever goes wrong with it into one clear error."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from samevoice.errors import GalleryError
from samevoice.gallery import schema
from samevoice.gallery.blobs import Damaged
from samevoice.gallery.database import Database
from samevoice.gallery.errors import NoGallery, StorageError
from samevoice.gallery.migration import migrate
from samevoice.gallery.transaction import Header, Transaction

Location = str | os.PathLike[str]

# A mistyped address, taken for a path, would become a file that is named after the password.
_ADDRESS = re.compile(r"\s*(postgres(ql)?(\+\w+)?:|[\w+.-]{2,}://)|.*(\bpassword\s*=|:/[^/]*:[^/]*@)", re.I)


class Store:
    def __init__(self, location: Location) -> None:
        self._database = _open(os.fspath(location))
        self.label = self._database.label
        self._found = False
        self._last_header: tuple[object, Header] | None = None  # with the glance taken just before it
        # Threads queue here; in SQLite they would poll, and an unlucky one could wait for ever.
        self._writer = threading.Lock()

    def header(self) -> Header:
        with self.explained():
            glance = self._database.glance() if self._found else None
        last = self._last_header
        if glance is None or last is None or last[0] != glance:
            with self.transaction() as transaction:
                last = self._last_header = glance, transaction.header
        return last[1]

    def exists(self) -> bool:
        try:
            self.header()
        except NoGallery:
            return False
        return True

    @contextmanager
    def transaction(
        self, *, write: bool = False, create: Header | None = None, any_format: bool = False
    ) -> Iterator[Transaction]:
        """All of the block's changes last, or none. With `create`, a missing gallery is part of them.

        So is the migration of an older format, unless the changes suit `any_format`.
        """
        with self._writer if write else nullcontext(), self.explained():
            if create:
                self._database.provide()
            if not self._database.present():
                self._found = False
                raise self._missing()
            with self._database.engine.connect() as connection:
                self._database.begin(connection, write=write)
                self._find(connection, create)
                transaction = Transaction(connection, self.label)
                if write and transaction.format < schema.FORMAT and not any_format:
                    migrate(self._database, connection, transaction)
                    transaction = Transaction(connection, self.label)
                yield transaction
                # Closing the connection rolls back whatever has not come this far.
                connection.exec_driver_sql("COMMIT")

    def erase_residue(self) -> None:
        """Rewrite the files, if anything has been removed since that was last done."""
        before = self.header()
        if not before.residue:
            return
        with self.transaction(write=True):
            pass  # an older format is migrated, since the rewrite goes through the tables of today's
        with self._writer, self.explained(), self._database.engine.connect() as connection:
            self._database.compact(connection)
        with self.transaction(write=True) as transaction:
            # A later revision may be a removal that the rewrite came too early for.
            if transaction.header.revision == before.revision:
                transaction.clear_residue()

    def close(self) -> None:
        self._database.close()

    def _find(self, connection: Connection, create: Header | None) -> None:
        if self._found:
            return
        if self._database.holds_gallery(connection):
            self._found = True
        elif create:
            self._database.create_tables(connection)
            Transaction.write_header(connection, create)
        else:
            raise self._missing()

    def _missing(self) -> NoGallery:
        return NoGallery(f"{self.label}: there is no gallery here; enrolling a speaker creates one")

    @contextmanager
    def explained(self) -> Iterator[None]:
        # The errors are not chained: the driver's own can quote a row.
        try:
            yield
        except SQLAlchemyError as error:
            self._found = False
            cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
            raise StorageError(f"{self.label}: {cause}") from None
        except (Damaged, UnicodeDecodeError) as error:
            otherwise = f", or {error}" if isinstance(error, Damaged) and error.args else ""
            raise StorageError(f"{self.label}: is damaged; restore it from a copy{otherwise}") from None
        except OSError as error:
            raise StorageError(f"{self.label}: {str(error.strerror).lower()}") from None


def _open(location: str) -> Database:
    if not location:
        raise GalleryError("the gallery's path is empty")
    if _ADDRESS.match(location):
        from samevoice.gallery.postgres import Postgres

        return Postgres(location)
    from samevoice.gallery.sqlite import Sqlite

    return Sqlite(location)
