"""Looks through a gallery for recordings under the wrong name, and for one person under two."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from samevoice import parallel, progress
from samevoice.arrays import Array
from samevoice.errors import ModelError
from samevoice.gallery import derivation
from samevoice.gallery.likeness import Others, likenesses, same_people
from samevoice.gallery.lineup import Lineup
from samevoice.gallery.repairs import recordings_of
from samevoice.gallery.results import OddRecording, SamePerson, StoredRecording
from samevoice.gallery.store import Store
from samevoice.models.model import Representation

Finding = OddRecording | SamePerson
_Own = list[tuple[StoredRecording, Representation]]  # the recordings of one speaker

_PAIRS_AT_ONCE = 50_000  # of speakers, so that their scores stay in the processor's cache
_MOST_AT_ONCE = 16  # speakers


def check(store: Store, lineup: Lineup) -> list[Finding]:
    """The odd recordings by id, and then the pairs of names, likeliest first."""
    model, others = lineup.model, Others(lineup)
    if model.calibration is None:
        raise ModelError(f"{model.name}: is not calibrated, so it cannot tell who is who; adapt it first")
    odd: list[OddRecording] = []
    resemblance: dict[tuple[str, str], float] = {}
    for own, scores in _scored(lineup, _speakers(store, lineup)):
        name, typical = own[0][0].speaker, []
        odd += [OddRecording(recording, None, None) for recording, one in own if not one.seconds]
        spoken = [(recording, one) for recording, one in own if one.seconds]
        judged = likenesses(model, [], [(one, recording.language) for recording, one in spoken])
        rivals = others.rivals_by(name, scores)
        for (recording, _), likeness, rival, row in zip(spoken, judged, rivals, scores, strict=True):
            if likeness.odd or (rival and rival.outweighs(likeness)):
                odd.append(
                    OddRecording(recording, likeness.llr, rival.speaker if rival and rival.matches else None)
                )
            else:
                typical.append(row)
        if typical:
            means = np.mean(typical, axis=0)
            resemblance |= {(name, lineup.speakers[at]): float(means[at]) for at in np.flatnonzero(means > 0)}
    pairs = same_people(resemblance, model.threshold(len(lineup.speakers)))
    return [*sorted(odd, key=lambda one: one.recording.id), *pairs]


def _speakers(store: Store, lineup: Lineup) -> Iterator[_Own]:
    with store.transaction() as transaction:
        listed = {(one.speaker, one.digest): one for one in recordings_of(transaction, None)}
    names = sorted({speaker for speaker, _ in listed})
    tracked = progress.track(names, "Checking", len(names))
    for name, represented in derivation.representations(store, lineup.model, tracked):
        own = [(listed[name, key], one) for key, one in sorted(represented.items()) if (name, key) in listed]
        if own:
            yield own


def _scored(lineup: Lineup, speakers: Iterator[_Own]) -> Iterable[tuple[_Own, Array]]:
    """Each speaker, with the (recordings, everybody) scores of their recordings that hold speech."""
    count = min(_MOST_AT_ONCE, 1 + _PAIRS_AT_ONCE // (1 + len(lineup.speakers)))
    while some := list(islice(speakers, count)):
        spoken = [[one for _, one in own if one.seconds] for own in some]
        with parallel.one_blas_thread:  # its threads would spin through the work that follows
            scores = lineup.match([one for own in spoken for one in own]).scores
        yield from zip(some, np.split(scores, np.cumsum(list(map(len, spoken)))[:-1]), strict=True)
