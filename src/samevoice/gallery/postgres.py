"""A gallery in the current schema of a PostgreSQL database, which several machines can share."""

import os
from contextlib import suppress

from sqlalchemy import URL, Connection, Engine, Table, make_url, text
from sqlalchemy.exc import ArgumentError, ProgrammingError

from samevoice.errors import GalleryError
from samevoice.gallery import schema
from samevoice.gallery.database import WAIT_SECONDS, Database
from samevoice.gallery.postgres_driver import open_engine
from samevoice.gallery.postgres_rewrite import rewrite_tables

_LOCK_CLASS = 0x53564F43  # "SVOC": keeps our advisory locks apart from other programs'
_WAIT = f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'"
_BEGIN_READ = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_WAIT}"
# Under READ COMMITTED, the statements after the lock see all that its last holder wrote.
_BEGIN_WRITE = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED; {_WAIT};
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
    SELECT pg_advisory_xact_lock({_LOCK_CLASS}, oid::int) FROM pg_namespace WHERE nspname = current_schema()
"""
_PERSONAL_COLUMNS = {"name", "speaker", "digest", "speech", "data", "source", "label"}
# The statements that give a new table the owner and the grants of an old one.
_SAME_RIGHTS = text(f"""
    SELECT format('GRANT %s ON %I TO %s', privilege_type, CAST(:new AS text),
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END)
    FROM pg_class, aclexplode(relacl) WHERE oid = CAST('{schema.recordings}' AS regclass)
    UNION ALL
    SELECT format('ALTER TABLE %I OWNER TO %s', CAST(:new AS text), CAST(relowner AS regrole))
    FROM pg_class WHERE oid = CAST('{schema.recordings}' AS regclass)
""")


class Postgres(Database):
    def __init__(self, location: str) -> None:
        url = _parse(location)
        self.label = str(URL.create("postgresql", url.username, None, url.host, url.port, url.database))
        self._engine, self._process = open_engine(url), os.getpid()

    @property
    def engine(self) -> Engine:
        # After a fork, the pool's sockets are still the parent's: they must be neither used nor closed.
        if self._process != os.getpid():
            self._engine.dispose(close=False)
            self._process = os.getpid()
        return self._engine

    def present(self) -> bool:
        return True

    def provide(self) -> None:
        """The database is its administrator's to create."""

    def glance(self) -> object:
        with suppress(ProgrammingError), self.engine.connect() as connection:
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
        for table in schema.metadata.sorted_tables:
            _keep_from_statistics(connection, table)

    def add_table(self, connection: Connection, table: Table) -> None:
        table.create(connection)
        _keep_from_statistics(connection, table)
        for statement in connection.execute(_SAME_RIGHTS, {"new": table.name}).scalars().all():
            connection.exec_driver_sql(statement, execution_options={"no_parameters": True})

    def compact(self, connection: Connection) -> None:
        rewrite_tables(connection, self.label)


def _keep_from_statistics(connection: Connection, table: Table) -> None:
    """ANALYZE would copy sample values into the server's own tables, where a removal does not reach."""
    for column in _PERSONAL_COLUMNS.intersection(table.columns.keys()):
        connection.exec_driver_sql(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")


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
