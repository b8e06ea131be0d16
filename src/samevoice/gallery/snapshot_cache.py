"""Keeps a gallery's voiceprints in memory between queries, and in step with what other processes write."""

import threading
from contextlib import suppress

from samevoice.gallery import derivation
from samevoice.gallery.errors import StorageError
from samevoice.gallery.lineup import Lineup
from samevoice.gallery.store import Store
from samevoice.models.model import Model, Voiceprint


class SnapshotCache:
    """The gallery as one model sees it. Only speakers whose revision has changed are read again."""

    def __init__(self, store: Store, model: Model) -> None:
        self.model = model
        self._store = store
        self._lock = threading.Lock()
        self._revisions: dict[str, int] = {}
        self._voiceprints: dict[str, Voiceprint] = {}
        self._revision: int | None = None
        self._lineup = Lineup(model, [], None)

    def lineup(self, revision: int) -> Lineup:
        """The speakers as of `revision`, which the caller has just read, or later."""
        with self._lock:
            if revision != self._revision:
                self._refresh()
            return self._lineup

    def _refresh(self) -> None:
        with self._store.transaction() as transaction:
            header = transaction.header
            if header.revision == self._revision:
                return
            revisions = transaction.revisions()
            changed = {
                name: number for name, number in revisions.items() if self._revisions.get(name) != number
            }
            since = min(changed.values(), default=header.revision + 1) if self._revisions else None
            fresh = transaction.voiceprints(self.model.fingerprint, since)
            # Otherwise a speaker whose name is damaged would pass for one who has just been removed.
            if missing := sorted(changed.keys() - fresh.keys()):
                transaction.check_keys()
        if missing:
            fresh |= self._derive(missing)
        if self._revision is None and header.fingerprint != self.model.fingerprint:
            self._record_retraining()

        for name in changed.keys() - fresh.keys():  # removed while their voiceprints were being made
            del revisions[name]
        known = self._voiceprints | fresh
        voiceprints = {name: known[name] for name in sorted(revisions)}
        spoken = {name: one for name, one in voiceprints.items() if one.seconds}
        batch = self.model.batch(list(spoken.values())) if spoken else None
        self._lineup = Lineup(self.model, list(spoken), batch, voiceprints.keys() - spoken.keys())
        self._revisions = revisions
        self._voiceprints, self._revision = voiceprints, header.revision

    def _derive(self, speakers: list[str]) -> dict[str, Voiceprint]:
        """Storing the results only spares the next reader the work, so a read-only gallery answers too."""
        made, writable = {}, True
        for batch in derivation.derive(self._store, self.model, speakers, reuse=True):
            made.update({one.speaker: one.voiceprint for one in batch})
            if writable:
                try:
                    derivation.keep(self._store, self.model, batch)
                except StorageError:
                    writable = False
        return made

    def _record_retraining(self) -> None:
        with suppress(StorageError), self._store.transaction(write=True, any_format=True) as transaction:
            if transaction.header.model == self.model.name:
                transaction.switch_model(self.model.name, self.model.fingerprint)
