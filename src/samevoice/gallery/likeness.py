"""Whether recordings are of the speaker whose name they bear. Enrolment and `check` both go by this."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from samevoice.arrays import Array
from samevoice.gallery.lineup import Lineup
from samevoice.models.model import Model, Representation, Voiceprint

# Log-likelihood ratios of a recording against the speaker's others. benchmarks/door.py measures them.
REFUSED_BELOW = -1.0
DOUBTED_BELOW = 1.0
_CLUSTERED = 64  # of a new speaker's recordings; the rest are held against the voice that these agree on

Labelled = tuple[Representation, str | None]  # with its language


class Likeness(NamedTuple):
    llr: float | None  # None where there is nothing to compare with
    odd: bool = False
    disputed: bool = False  # odd only because no voice holds most of the recordings

    @property
    def doubtful(self) -> bool:
        return self.llr is not None and self.llr < DOUBTED_BELOW


class Rival(NamedTuple):
    """The other speaker whom a recording is most like."""

    speaker: str
    llr: float
    matches: bool  # as `identify` decides it

    def outweighs(self, own: Likeness) -> bool:
        """A recording that only just passes for its speaker, and clearly for another, is the other's."""
        return self.matches and own.doubtful


def likenesses(model: Model, known: Sequence[Labelled], offered: Sequence[Labelled]) -> list[Likeness]:
    """Judge the `offered` recordings by the `known` ones or, if there are none, by their own majority."""
    if model.calibration is None or not offered or len(known) + len(offered) < 2:
        return [Likeness(None)] * len(offered)
    ratios, accepted = np.zeros(len(offered)), np.zeros(len(offered), bool)
    if not known:
        sample = np.linspace(0, len(offered) - 1, min(len(offered), _CLUSTERED)).astype(int)
        pairs = model.pair_scores([offered[index][0] for index in sample])
        core = _largest_cluster(pairs)
        np.fill_diagonal(pairs, np.nan)
        # A recording that stands alone is known only by how it differs from the rest.
        ratios[sample[core]] = np.nanmax(pairs[np.ix_(core, core)] if len(core) > 1 else pairs[core], axis=1)
        accepted[sample[core]] = True
    # Each round may let in what the last could not: a call in Spanish, say, once Spanish itself is in.
    while len(waiting := np.flatnonzero(~accepted)):
        voice = model.voiceprint([*known, *(offered[index] for index in np.flatnonzero(accepted).tolist())])
        tests = [offered[index][0] for index in waiting.tolist()]
        ratios[waiting] = model.score(tests, model.batch([voice]), normalise=False)[:, 0]
        accepted[waiting] = ratios[waiting] >= REFUSED_BELOW
        if not accepted[waiting].any():
            break
    if not known and 2 * accepted.sum() <= len(offered):
        return [Likeness(float(ratios[~accepted].max()), True, True)] * len(offered)
    return [Likeness(float(llr), not taken) for llr, taken in zip(ratios, accepted, strict=True)]


def _largest_cluster(pairs: Array) -> list[int]:
    """Agglomerative clustering with average linkage, up to the limit for a refusal."""
    members = np.eye(len(pairs))
    while len(members) > 1:
        shares = members / members.sum(axis=1, keepdims=True)
        linkage = np.where(np.tri(len(members)), -np.inf, shares @ pairs @ shares.T)
        kept, gone = divmod(int(linkage.argmax()), len(members))
        if linkage[kept, gone] < REFUSED_BELOW:
            break
        members[kept] += members[gone]
        members = np.delete(members, gone, axis=0)
    return np.flatnonzero(members[members.sum(axis=1).argmax()]).tolist()


class Others:
    """Everybody who is enrolled: a lineup, and those whom the transaction under way has added to it."""

    def __init__(self, lineup: Lineup) -> None:
        self._lineup = lineup
        self._columns = {name: column for column, name in enumerate(lineup.speakers)}
        self._added: dict[str, Voiceprint] = {}
        self._spellings = {name.casefold(): name for name in (*lineup.speakers, *lineup.without_speech)}

    def add(self, name: str, voiceprint: Voiceprint) -> None:
        self._spellings.setdefault(name.casefold(), name)
        if voiceprint.seconds and name not in self._columns:
            self._columns.setdefault(name, len(self._columns))
            self._added[name] = voiceprint

    def namesake(self, name: str) -> str | None:
        """A name that differs from this one only in case."""
        found = self._spellings.get(name.casefold())
        return None if found == name else found

    def rivals(self, name: str, recordings: Sequence[Representation]) -> list[Rival | None]:
        model, count = self._lineup.model, len(self._columns) - (name in self._columns)
        if not count or not recordings:
            return [None] * len(recordings)
        scores = self._lineup.match(recordings).scores
        if self._added:
            scores = np.hstack([scores, model.score(recordings, model.batch(list(self._added.values())))])
        if name in self._columns:
            scores[:, self._columns[name]] = -np.inf
        threshold, names = model.threshold(count), [*self._lineup.speakers, *self._added]
        return [Rival(names[row.argmax()], float(row.max()), bool(row.max() > threshold)) for row in scores]
