"""Copies a whole gallery, as it is at one moment, in one transaction of the destination."""

from collections.abc import Iterator

from sqlalchemy import Table

from samevoice import progress
from samevoice.errors import GalleryError
from samevoice.gallery.store import Store
from samevoice.gallery.transaction import Row, Transaction

_SPEAKERS_PER_QUERY = 50


def copy_gallery(source: Store, target: Store) -> None:
    taken = GalleryError(f"{target.label}: already holds a gallery")
    if target.exists():
        raise taken
    with source.transaction() as old, target.transaction(write=True, create=old.header) as new:
        if new.header != old.header or new.revisions():
            raise taken
        for table, row in _rows(source, old):
            new.insert(table, [row])
        with source.explained():
            listed, last_id = old.catalogue.recordings(), old.catalogue.last_id()
        new.catalogue.fill(listed, last_id)


def _rows(source: Store, transaction: Transaction) -> Iterator[tuple[Table, Row]]:
    # Without this, a fault in reading would be reported under the destination's name.
    with source.explained():
        transaction.check_keys()
        names = list(transaction.revisions())
        starts = range(0, len(names), _SPEAKERS_PER_QUERY)
        for start in progress.track(starts, "Copying", len(starts)):
            yield from transaction.rows(names[start : start + _SPEAKERS_PER_QUERY])
