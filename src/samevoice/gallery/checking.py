"""Looks through a gallery for recordings under the wrong name, and for one person under two."""

from itertools import chain

import numpy as np

from samevoice.errors import ModelError
from samevoice.gallery import derivation
from samevoice.gallery.likeness import Others, likenesses, same_people
from samevoice.gallery.lineup import Lineup
from samevoice.gallery.repairs import recordings_of
from samevoice.gallery.results import OddRecording, SamePerson
from samevoice.gallery.store import Store

Finding = OddRecording | SamePerson


def check(store: Store, lineup: Lineup) -> list[Finding]:
    """The odd recordings by id, and then the pairs of names, likeliest first."""
    model, others = lineup.model, Others(lineup)
    if model.calibration is None:
        raise ModelError(f"{model.name}: is not calibrated, so it cannot tell who is who; adapt it first")
    with store.transaction() as transaction:
        listed = {(one.speaker, one.digest): one for one in recordings_of(transaction, None)}
    odd: list[OddRecording] = []
    resemblance: dict[tuple[str, str], float] = {}
    names = sorted({speaker for speaker, _ in listed})
    for name, _, represented, _ in chain.from_iterable(derivation.derive(store, model, names, reuse=True)):
        own = [(listed[name, key], one) for key, one in sorted(represented.items()) if (name, key) in listed]
        odd += [OddRecording(recording, None, None) for recording, one in own if not one.seconds]
        spoken = [(recording, one) for recording, one in own if one.seconds]
        judged = likenesses(model, [], [(one, recording.language) for recording, one in spoken])
        rivals = others.rivals(name, [one for _, one in spoken])
        typical = []
        for (recording, one), likeness, rival in zip(spoken, judged, rivals, strict=True):
            if likeness.odd or (rival and rival.outweighs(likeness)):
                odd.append(
                    OddRecording(recording, likeness.llr, rival.speaker if rival and rival.matches else None)
                )
            else:
                typical.append(one)
        if typical:
            means = lineup.match(typical).scores.mean(axis=0)
            resemblance |= {(name, lineup.speakers[at]): float(means[at]) for at in np.flatnonzero(means > 0)}
    pairs = same_people(resemblance, model.threshold(len(lineup.speakers)))
    return [*sorted(odd, key=lambda one: one.recording.id), *pairs]
