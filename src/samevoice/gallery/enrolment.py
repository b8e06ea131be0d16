"""Takes recordings from their sources into a gallery: prepared in parallel, then judged and stored."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import chain, groupby

from samevoice import parallel
from samevoice.bulk import Failure, each
from samevoice.gallery.blobs import Damaged
from samevoice.gallery.derivation import batches, representation_of, voiceprint_of
from samevoice.gallery.door import Decision, Door
from samevoice.gallery.errors import EnrolmentRefused
from samevoice.gallery.likeness import Others
from samevoice.gallery.lineup import Lineup
from samevoice.gallery.preparation import Entry, PreparedRecording, checked, prepare
from samevoice.gallery.results import Enrolment, StoredRecording
from samevoice.gallery.snapshot_cache import SnapshotCache
from samevoice.gallery.store import Store
from samevoice.gallery.transaction import Header, Transaction
from samevoice.models.model import Model

Group = list[PreparedRecording | Failure]  # of one speaker
Outcome = Enrolment | Failure


def enroll_all(
    store: Store, snapshots: SnapshotCache, entries: Iterable[Entry], force: bool
) -> list[Enrolment]:
    """Enrol every recording of one speaker, or raise and enrol none."""
    group: Group = list(parallel.run(partial(prepare, snapshots.model, force), list(map(checked, entries))))
    outcomes = _enroll_batch(store, snapshots, [group], force, all_or_none=True)
    return [one for one in outcomes if isinstance(one, Enrolment)]


def enroll_each(
    store: Store, snapshots: SnapshotCache, entries: Iterable[Entry], force: bool
) -> Iterator[Outcome]:
    """Yield the outcome of each entry once it is on disk, speaker by speaker."""
    by_speaker: dict[str, list[Entry]] = {}
    for entry in map(checked, entries):
        by_speaker.setdefault(entry.speaker, []).append(entry)
    ordered = list(chain.from_iterable(by_speaker.values()))
    prepared = each(partial(prepare, snapshots.model, force), ordered, "Enrolling")
    groups = (
        group
        for _, pairs in groupby(zip(ordered, prepared, strict=True), lambda pair: pair[0].speaker)
        for group in batches((one, _speech_seconds([one])) for _, one in pairs)
    )
    for batch in batches((group, _speech_seconds(group)) for group in groups):
        yield from _enroll_batch(store, snapshots, batch, force)


def _enroll_batch(
    store: Store, snapshots: SnapshotCache, batch: list[Group], force: bool, *, all_or_none: bool = False
) -> list[Outcome]:
    model = snapshots.model

    def vetted(outcomes: Iterable[Outcome]) -> list[Outcome]:
        outcomes = list(outcomes)
        if all_or_none and (refusals := [one for one in outcomes if isinstance(one, Failure)]):
            raise EnrolmentRefused("; ".join(map(str, _by_cause(refusals))))
        return outcomes

    if store.exists():
        others = Others(snapshots.lineup(store.header().revision))
    else:
        # A gallery is not created for a batch of which nothing would go in.
        others, refused = Others(Lineup(model, [], None)), []
        for group in batch:
            offered = _usable(group)
            decisions = Door(model, others, force, None).decide(offered, [], []) if offered else []
            refusals = vetted(_failure(one) for one in decisions if one.refusal)
            if len(refusals) < len(decisions):
                break
            refused += _in_order(group, refusals)
        else:
            return refused
    with store.transaction(write=True, create=Header(model.name, model.fingerprint)) as transaction:
        door = Door(model, others, force, transaction)
        return vetted(
            one for group in batch for one in _in_order(group, _enroll(transaction, door, _usable(group)))
        )


def _enroll(transaction: Transaction, door: Door, offered: list[PreparedRecording]) -> list[Outcome]:
    if not offered:
        return []
    update = _SpeakerUpdate(transaction, door.model, offered[0].speaker)
    stored = list(update.recordings.values())
    known = [(update.represented[one.digest], one.language) for one in stored]
    decisions = door.decide(offered, stored, [one for one in known if one[0].seconds])
    outcomes = [_failure(one) if one.refusal else update.apply(one) for one in decisions]
    update.finish(door.others)
    return outcomes


class _SpeakerUpdate:
    """One speaker, as a transaction adds to their recordings."""

    def __init__(self, transaction: Transaction, model: Model, name: str) -> None:
        self._transaction, self._model, self._name = transaction, model, name
        self.recordings = {one.digest: one for one in transaction.recordings(name)}
        self.represented = transaction.representations(name, model.fingerprint) if self.recordings else {}
        self._saved = set(self.represented)
        self._voice_changed = False
        for digest in self.recordings.keys() - self._saved:
            if (speech := transaction.speech(name, digest)) is None:
                raise Damaged
            self.represented[digest] = representation_of(model, speech)

    def apply(self, decision: Decision) -> Enrolment:
        offered, speech = decision.offered, decision.offered.speech
        warnings = [offered.warning, *decision.warnings]
        if decision.adds:
            recording = self._add(offered)
        else:
            old = self.recordings[(decision.stored or (decision.repeats or decision).offered).digest]
            recording = self._amend(old, offered)
            for before, after in (old.language, recording.language), (old.label, recording.label):
                if before not in (None, after):
                    warnings.append(f"was labelled {before}, and is now labelled {after}")
        warning = "; ".join(filter(None, warnings)) or None
        return Enrolment(
            speech.name,
            self._name,
            decision.adds,
            recording.language or offered.heard,
            speech.seconds,
            speech.duration,
            warning,
            recording.id,
        )

    def finish(self, others: Others) -> None:
        if self._voice_changed:
            languages = {digest: one.language for digest, one in self.recordings.items()}
            voiceprint = voiceprint_of(self._model, self.represented, languages)
            unsaved = {digest: one for digest, one in self.represented.items() if digest not in self._saved}
            self._transaction.add_derived(self._name, self._model.fingerprint, unsaved, voiceprint)
            others.add(self._name, voiceprint)

    def _add(self, offered: PreparedRecording) -> StoredRecording:
        if not self._voice_changed:
            self._transaction.open_speaker(self._name)
        recording = StoredRecording(
            self._transaction.catalogue.last_id() + 1,
            self._name,
            offered.language,
            offered.speech.seconds,
            offered.digest,
            offered.source.digest,
            datetime.now(UTC).replace(microsecond=0),
            offered.label,
        )
        self._transaction.add_recording(recording, offered.speech)
        self.recordings[offered.digest], self.represented[offered.digest] = recording, offered.representation
        self._voice_changed = True
        return recording

    def _amend(self, old: StoredRecording, offered: PreparedRecording) -> StoredRecording:
        """Audio that is stored already takes the labels that come with it, and a source if it had none."""
        is_export = offered.source.samples == old.digest
        new = replace(
            old,
            language=offered.language or old.language,
            label=offered.label or old.label,
            source=old.source or (None if is_export else offered.source.digest),
        )
        if new != old:
            self._transaction.amend(old, new)
            self.recordings[old.digest] = new
            self._voice_changed |= new.language != old.language
        return new


def _usable(group: Group) -> list[PreparedRecording]:
    return [one for one in group if isinstance(one, PreparedRecording)]


def _speech_seconds(group: Group) -> float:
    return sum(one.speech.seconds for one in _usable(group))


def _in_order(group: Group, outcomes: list[Outcome]) -> list[Outcome]:
    """Put the outcomes of a group's usable recordings back among its failures."""
    rest = iter(outcomes)
    return [one if isinstance(one, Failure) else next(rest) for one in group]


def _failure(decision: Decision) -> Failure:
    return Failure(decision.offered.speech.name, decision.refusal or "")


def _by_cause(refusals: list[Failure]) -> list[Failure]:
    paths: dict[str, dict[str, None]] = {}
    for one in refusals:
        paths.setdefault(one.error, {})[one.path] = None
    return [Failure(", ".join(names), cause) for cause, names in paths.items()]
