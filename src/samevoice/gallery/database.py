"""What a gallery needs of a database, beyond what SQLAlchemy makes the same."""

from abc import ABC, abstractmethod

from sqlalchemy import Connection, Engine, Table

WAIT_SECONDS = 120  # for another process's lock


class Database(ABC):
    label: str  # for messages: never holds a password

    @property
    @abstractmethod
    def engine(self) -> Engine:
        """In autocommit mode: `begin` opens each transaction."""

    @abstractmethod
    def present(self) -> bool:
        """Whether there is anything to connect to."""

    @abstractmethod
    def provide(self) -> None:
        """Make `present` true, ahead of the first enrolment."""

    @abstractmethod
    def glance(self) -> object:
        """A value that differs once the header does, or None. Every query asks, so it has to be cheap.

        Raises if the database does not answer in time, since a transaction would only wait as long again.
        """

    @abstractmethod
    def begin(self, connection: Connection, *, write: bool) -> None:
        """A reader sees one moment throughout. A writer waits until it is the only one."""

    @abstractmethod
    def holds_gallery(self, connection: Connection) -> bool:
        """False if a gallery could be made here; raises `StorageError` if one must not be."""

    @abstractmethod
    def create_tables(self, connection: Connection) -> None: ...

    @abstractmethod
    def add_table(self, connection: Connection, table: Table) -> None:
        """Create a table of a later format, open to whoever may use the gallery."""

    @abstractmethod
    def compact(self, connection: Connection) -> None:
        """Rewrite the files without what has been deleted. Runs outside any transaction."""

    def close(self) -> None:
        self.engine.dispose()
