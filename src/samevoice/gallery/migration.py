"""Brings a gallery of format 1 to format 2, within the transaction of the first change to it."""

from sqlalchemy import Connection
from sqlalchemy.schema import CreateColumn

from samevoice.gallery import schema
from samevoice.gallery.catalogue import Catalogue
from samevoice.gallery.database import Database
from samevoice.gallery.transaction import Transaction


def migrate(database: Database, connection: Connection, old: Transaction) -> None:
    """No speech is read or moved, so it takes little time and space."""
    old.check_keys()
    listed = old.catalogue.recordings()
    database.add_table(connection, schema.catalogue)
    last_id = CreateColumn(schema.header.c.last_id).compile(connection)
    connection.exec_driver_sql(f"ALTER TABLE {schema.header} ADD COLUMN {last_id}")
    Catalogue(connection, schema.FORMAT).fill(listed, len(listed))
    connection.execute(schema.header.update().values(format=schema.FORMAT))
    old.revise()
