"""Rewrites a gallery's tables on PostgreSQL, so that deleted rows are in none of their files.

Plain VACUUM only marks the space as free. VACUUM FULL rewrites a table, but without an error it passes over
one that is not ours, and copies every deleted row that a transaction or a standby could still ask for. So the
outcome is checked: the rewrite gives the table a new file, and leaves in `relfrozenxid` the oldest
transaction whose deletions it had to keep.
"""

import time

from sqlalchemy import Connection, text

from samevoice.gallery import schema
from samevoice.gallery.errors import StorageError
from samevoice.gallery.postgres_driver import allow_longer

PATIENCE_SECONDS = 30.0  # for each table
_SLOWEST_BYTES_PER_SECOND = 2**20
_STATE = text("""
    SELECT pg_relation_filenode(pg_class.oid) AS file,
        pg_total_relation_size(pg_class.oid) AS size,
        age(relfrozenxid) <= age(CAST(:now AS xid)) AS clean,
        pg_has_role(relowner, 'USAGE') OR pg_has_role(datdba, 'USAGE') AS ours
    FROM pg_class, pg_database WHERE pg_class.oid = CAST(:name AS regclass) AND datname = current_database()
""")
_KEPT = "an older transaction, a standby or a replication slot still needs the deleted rows"


def rewrite_tables(connection: Connection, label: str) -> None:
    now = connection.exec_driver_sql("SELECT pg_current_xact_id()::xid::text").scalar_one()
    # The header comes first. It has one row, so it is the cheapest to rewrite until the server lets go.
    for table in schema.metadata.tables:
        if obstacle := _rewrite(connection, table, now):
            raise StorageError(f"{label}: {obstacle}")


def _rewrite(connection: Connection, table: str, now: str) -> str | None:
    """Rewrite a table without what was deleted before the transaction `now`, or say what prevents it."""
    deadline, key = time.monotonic() + PATIENCE_SECONDS, {"name": table, "now": now}
    while True:
        before = connection.execute(_STATE, key).one()
        allow_longer(connection, before.size / _SLOWEST_BYTES_PER_SECOND)
        # Every query would queue behind a wait for the lock. And lock_timeout, which cannot be set for this
        # statement alone, would pass through a pooler to other programs' sessions.
        connection.exec_driver_sql(f"VACUUM (FULL, SKIP_LOCKED) {table}")
        after = connection.execute(_STATE, key).one()
        rewritten = after.file != before.file
        if rewritten and after.clean:
            return None
        if not rewritten and not after.ours:
            return "only the owner of the tables can rewrite them"
        if time.monotonic() > deadline:
            return _KEPT if rewritten else f"another session keeps {table} locked"
        time.sleep(0.25 if rewritten else 0.02)
