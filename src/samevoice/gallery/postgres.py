"""A gallery in the current schema of a PostgreSQL database, which several machines can share."""

import time
from contextlib import suppress
from typing import Any

from sqlalchemy import URL, Connection, create_engine, make_url
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from samevoice.errors import GalleryError
from samevoice.gallery import schema
from samevoice.gallery.database import WAIT_SECONDS, Database
from samevoice.gallery.errors import StorageError

_LOCK_CLASS = 0x53564F43  # "SVOC": keeps our advisory locks apart from other programs'
_WAIT = f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'"
_BEGIN_READ = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_WAIT}"
# Under READ COMMITTED, the statements after the lock see all that its last holder wrote.
_BEGIN_WRITE = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED; {_WAIT};
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
    SELECT pg_advisory_xact_lock({_LOCK_CLASS}, oid::int) FROM pg_namespace WHERE nspname = current_schema()
"""
_OLDER_TRANSACTIONS = """
    SELECT count(*) FROM pg_stat_activity
    WHERE pid <> pg_backend_pid() AND usename IS NOT NULL AND (
        age(backend_xid) >= age('{now}'::xid)
        OR datname = current_database() AND age(backend_xmin) >= age('{now}'::xid)
    )
"""
_PATIENCE_SECONDS = 30
_PERSONAL_COLUMNS = {"name", "speaker", "digest", "speech", "data"}


class Postgres(Database):
    def __init__(self, location: str) -> None:
        url = _parse(location)
        self.label = str(URL.create("postgresql", url.username, None, url.host, url.port, url.database))
        defaults = {"connect_timeout": "10", "client_encoding": "utf8"}
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg", query={**defaults, **url.query}),
            isolation_level="AUTOCOMMIT",
            connect_args={"prepare_threshold": None},  # a pooler may send each transaction elsewhere
            pool_pre_ping=True,
            pool_timeout=WAIT_SECONDS,
            hide_parameters=True,
        )

    def present(self) -> bool:
        return True

    def provide(self) -> None:
        """The database is its administrator's to create."""

    def glance(self) -> object:
        with suppress(SQLAlchemyError), self.engine.connect() as connection:
            return connection.exec_driver_sql(schema.READ_HEADER).all()
        return None

    def begin(self, connection: Connection, *, write: bool) -> None:
        connection.exec_driver_sql(_BEGIN_WRITE if write else _BEGIN_READ)

    def holds_gallery(self, connection: Connection) -> bool:
        query = (
            f"SELECT 1 FROM pg_tables WHERE (schemaname, tablename) = (current_schema(), '{schema.header}')"
        )
        return connection.exec_driver_sql(query).first() is not None

    def create_tables(self, connection: Connection) -> None:
        schema.metadata.create_all(connection, checkfirst=False)
        # ANALYZE would copy sample values into the catalogue, where a removal does not reach.
        for table in schema.metadata.sorted_tables:
            for column in _PERSONAL_COLUMNS.intersection(table.columns.keys()):
                connection.exec_driver_sql(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")

    def compact(self, connection: Connection) -> None:
        def ask(query: str) -> Any:
            return connection.exec_driver_sql(query).scalar()

        # The rewrite keeps every row that an older transaction could still see.
        now, deadline = ask("SELECT pg_current_xact_id()::xid::text"), time.monotonic() + _PATIENCE_SECONDS
        while ask(_OLDER_TRANSACTIONS.format(now=int(now))):
            if time.monotonic() > deadline:
                raise StorageError(f"{self.label}: an older transaction is still open on the server")
            time.sleep(0.02)
        # Plain VACUUM only marks the space as free. Either kind passes over a table that is not ours.
        for table in schema.metadata.tables:
            before = ask(file := f"SELECT pg_relation_filenode('{table}')")
            connection.exec_driver_sql(f"VACUUM FULL {table}")
            if ask(file) == before:
                raise StorageError(f"{self.label}: only the owner of the tables can rewrite them")


def _parse(location: str) -> URL:
    # The message leaves the address out: where it cannot be parsed, the password cannot be found in it.
    refusal = GalleryError(
        "the gallery's address is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE; "
        "write @ as %40 and ? as %3F in a password"
    )
    before_host = location.rpartition("@")[0]
    if "@" in before_host or "?" in before_host:
        raise refusal
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        raise refusal from None
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise refusal
    return url
