"""A gallery in one file.

It uses the rollback journal, not a write-ahead log: between transactions the gallery is then a single
file, which opens on read-only media and has no second place in which a removed voice could stay.
"""

import os
import sqlite3
import threading
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, Table, create_engine

from samevoice.gallery import schema
from samevoice.gallery.blobs import Damaged
from samevoice.gallery.database import WAIT_SECONDS, Database
from samevoice.gallery.errors import StorageError

_OWNER_ONLY = 0o600  # SQLite gives a journal the permissions of its database
# Checking reads the whole file. In a larger one, only the names are checked ahead of the queries.
_CHECKED_BYTES = 128 * 2**20
# EXTRA also syncs the folder once the journal is gone, without which a power cut can undo a commit.
# So it can on macOS without fullfsync, since a plain sync there leaves the data in the drive's cache.
_PRAGMAS = (
    "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON"
)


class Sqlite(Database):
    def __init__(self, location: str) -> None:
        self.label = location
        self._path = Path(location).expanduser().absolute()
        # A connection for each transaction costs little, and follows a file that has been replaced.
        self._engine = create_engine(
            "sqlite://", creator=self._connect, poolclass=NullPool, isolation_level="AUTOCOMMIT"
        )
        self._watcher: sqlite3.Connection | None = None
        self._watched: tuple[int, int, int] | None = None
        self._watcher_lock = threading.Lock()

    @property
    def engine(self) -> Engine:
        return self._engine

    def _connect(self) -> sqlite3.Connection:
        # mode=rw never creates the file, and still opens one that is write-protected.
        uri = f"{self._path.as_uri()}?mode=rw"
        connection = sqlite3.connect(uri, WAIT_SECONDS, uri=True, check_same_thread=False)
        try:
            connection.executescript(_PRAGMAS)
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def present(self) -> bool:
        if self._path.is_dir():
            raise StorageError(f"{self.label}: is a folder, not a gallery")
        if not self._path.exists():
            return False
        if not os.access(self._path, os.R_OK):
            raise StorageError(f"{self.label}: permission denied; a gallery is readable by its owner only")
        return True

    def provide(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        # Closing a file that is already there would drop this process's locks on it.
        with suppress(FileExistsError):
            self._path.resolve().touch(_OWNER_ONLY, exist_ok=False)

    def glance(self) -> object:
        # If another thread is stuck in here, this one waits for the database beside it, and not after it.
        if not self._watcher_lock.acquire(timeout=1):
            return None
        try:
            status = self._path.stat()
            # An open connection would go on reading a file that has been replaced, and must not cross a fork.
            watched = status.st_ino, status.st_mtime_ns, os.getpid()
            if self._watcher is None or self._watched != watched:
                self._stop_watching()
                self._watcher, self._watched = self._connect(), watched
            return self._watcher.execute(schema.READ_HEADER).fetchall()
        except (OSError, sqlite3.Error) as error:
            self._stop_watching()
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise StorageError(f"{self.label}: {error}") from None
            return None
        finally:
            self._watcher_lock.release()

    def begin(self, connection: Connection, *, write: bool) -> None:
        if write and self._path.stat().st_size == 0:
            self._path.chmod(_OWNER_ONLY)
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")

    def holds_gallery(self, connection: Connection) -> bool:
        names = connection.exec_driver_sql("SELECT name FROM sqlite_master").scalars().all()
        size = self._path.stat().st_size
        # Not "if there are no tables": SQLite takes any file of one byte for an empty database.
        if size == 0:
            return False
        if schema.header.name not in names:
            raise StorageError(f"{self.label}: is another program's file, not a gallery")
        # Unlike quick_check, this compares each key with its copy in the index.
        scope = "1" if size <= _CHECKED_BYTES else schema.speakers.name
        if connection.exec_driver_sql(f"PRAGMA integrity_check({scope})").scalar() != "ok":
            raise Damaged
        return True

    def create_tables(self, connection: Connection) -> None:
        schema.metadata.create_all(connection, checkfirst=False)

    def add_table(self, connection: Connection, table: Table) -> None:
        table.create(connection)

    def compact(self, connection: Connection) -> None:
        # secure_delete clears a row where it lies now, but not the copies left when pages were split.
        connection.exec_driver_sql("VACUUM")

    def close(self) -> None:
        with self._watcher_lock:
            self._stop_watching()

    def _stop_watching(self) -> None:
        if self._watcher is not None:
            self._watcher.close()
        self._watcher = None
