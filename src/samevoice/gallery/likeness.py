"""Whether recordings are of the speaker whose name they bear. Enrolment and `check` both go by this."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from samevoice.arrays import Array
from samevoice.audio.bandwidth import is_narrow
from samevoice.gallery.lineup import Lineup
from samevoice.gallery.results import SamePerson
from samevoice.models.model import Model, Representation, Voiceprint

# A recording is odd if its log-likelihood ratio against the speaker's others is below a limit. A true speaker
# often scores low on a few words, and hardly ever on a few sentences, while strangers in one studio score
# about 0. So the limit rises with the seconds of speech on the shorter side. benchmarks/door.py measures it.
_SECONDS, _LIMITS = (2.5, 7.0), (-2.5, 1.5)
_CLASSIC_LIMIT = -1.0  # the most, for a system without a neural encoder: its evidence is never that sure
_TELEPHONE_ALLOWANCE = 1.5  # off the limit, where only one side is a call
_DOUBT = 1.0  # above the limit
_CLUSTERED = 64  # of a new speaker's recordings; the rest are held against the voice that these agree on

Labelled = tuple[Representation, str | None]  # with its language


class Likeness(NamedTuple):
    llr: float | None  # None where there is nothing to compare with
    doubtful: bool = False  # near the limit, or below it
    odd: bool = False
    disputed: bool = False  # odd only because no voice holds most of the recordings


class Rival(NamedTuple):
    """The other speaker whom a recording is most like."""

    speaker: str
    llr: float
    matches: bool  # as `identify` decides it

    def outweighs(self, own: Likeness) -> bool:
        """A recording that only just passes for its speaker, and clearly for another, is the other's."""
        return self.matches and (own.doubtful or (own.llr or 0) < 0)


def likenesses(model: Model, known: Sequence[Labelled], offered: Sequence[Labelled]) -> list[Likeness]:
    """Judge the `offered` recordings by the `known` ones or, if there are none, by their own majority."""
    if model.calibration is None or not offered or len(known) + len(offered) < 2:
        return [Likeness(None)] * len(offered)
    ratios, margins = np.zeros((2, len(offered)))
    recordings, accepted = [one for one, _ in offered], np.zeros(len(offered), bool)
    if not known:
        sample = np.linspace(0, len(offered) - 1, min(len(offered), _CLUSTERED)).astype(int)
        sampled = [recordings[index] for index in sample]
        pairs = model.pair_scores(sampled)
        above = pairs - np.array([_limits(model, sampled, [one]) for one in sampled])
        core = _largest_cluster(above - _DOUBT)  # a doubtful one is better judged by all of these together
        np.fill_diagonal(above, -np.inf)
        closest = above[core].argmax(axis=1)
        ratios[sample[core]], margins[sample[core]] = pairs[core, closest], above[core, closest]
        accepted[sample[core]] = True
    # Each round may let in what the last could not: a call in Spanish, say, once Spanish itself is in.
    while (waiting := ~accepted).any():
        taken, tests = [*known, *compress(offered, accepted)], list(compress(recordings, waiting))
        ratios[waiting] = model.score(tests, model.batch([model.voiceprint(taken)]), normalise=False)[:, 0]
        margins[waiting] = ratios[waiting] - _limits(model, tests, [one for one, _ in taken])
        accepted[waiting] = margins[waiting] >= 0
        if not accepted[waiting].any():
            break
    if not known and 2 * accepted.sum() <= len(offered):
        return [Likeness(float(ratios[~accepted].max()), doubtful=True, odd=True, disputed=True)] * len(
            offered
        )
    return list(map(Likeness, ratios.tolist(), (margins < _DOUBT).tolist(), (~accepted).tolist()))


def same_people(resemblance: Mapping[tuple[str, str], float], threshold: float) -> list[SamePerson]:
    """Likeliest first. `resemblance[a, b]` is the mean score of a's recordings against b, where positive."""
    # Each must resemble the other, or one stray recording would be enough to join two people.
    mutual = [
        SamePerson((first, second), (llr + resemblance[second, first]) / 2)
        for (first, second), llr in resemblance.items()
        if first < second and (second, first) in resemblance
    ]
    return sorted((one for one in mutual if one.llr > threshold), key=lambda one: -one.llr)


def _limits(model: Model, tests: Sequence[Representation], voice: Sequence[Representation]) -> Array:
    shorter = np.minimum([one.seconds for one in tests], sum(one.seconds for one in voice))
    limits = np.interp(shorter, _SECONDS, _LIMITS).clip(
        max=np.inf if model.system.identity else _CLASSIC_LIMIT
    )
    bands = {is_narrow(one.bandwidth) for one in voice}
    lowered: Array = limits - [
        _TELEPHONE_ALLOWANCE * (is_narrow(one.bandwidth) not in bands) for one in tests
    ]
    return lowered


def _largest_cluster(pairs: Array) -> list[int]:
    """Agglomerative clustering with average linkage, for as long as that is not negative."""
    members = np.eye(len(pairs))
    while len(members) > 1:
        shares = members / members.sum(axis=1, keepdims=True)
        linkage = np.where(np.tri(len(members)), -np.inf, shares @ pairs @ shares.T)
        kept, gone = divmod(int(linkage.argmax()), len(members))
        if linkage[kept, gone] < 0:
            break
        members[kept] += members[gone]
        members = np.delete(members, gone, axis=0)
    others = (pairs.sum(axis=1) - pairs.diagonal()) @ members.T  # of equal sizes, the one most like the rest
    return np.flatnonzero(members[np.lexsort([others, members.sum(axis=1)])[-1]]).tolist()


class Others:
    """Everybody who is enrolled: a lineup, and those whom the transaction under way has added to it."""

    def __init__(self, lineup: Lineup) -> None:
        self._lineup = lineup
        self._columns = {name: column for column, name in enumerate(lineup.speakers)}
        self._names = list(lineup.speakers)
        self._added: dict[str, Voiceprint] = {}
        self._spellings = {name.casefold(): name for name in (*lineup.speakers, *lineup.without_speech)}

    def add(self, name: str, voiceprint: Voiceprint) -> None:
        self._spellings.setdefault(name.casefold(), name)
        if voiceprint.seconds and name not in self._columns:
            self._columns[name] = len(self._columns)
            self._names.append(name)
            self._added[name] = voiceprint

    def namesake(self, name: str) -> str | None:
        """A name that differs from this one only in case."""
        found = self._spellings.get(name.casefold())
        return None if found == name else found

    def rivals(self, name: str, recordings: Sequence[Representation]) -> list[Rival | None]:
        if not recordings or not self._count_besides(name):
            return [None] * len(recordings)
        model, scores = self._lineup.model, self._lineup.match(recordings).scores
        if self._added:
            scores = np.hstack([scores, model.score(recordings, model.batch(list(self._added.values())))])
        return self.rivals_by(name, scores)

    def rivals_by(self, name: str, scores: Array) -> list[Rival | None]:
        """From the (recordings, everybody) scores of one speaker's recordings."""
        if not (count := self._count_besides(name)):
            return [None] * len(scores)
        if name in self._columns:
            scores = scores.copy()
            scores[:, self._columns[name]] = -np.inf
        threshold = self._lineup.model.threshold(count)
        best = zip(scores.argmax(axis=1).tolist(), scores.max(axis=1).tolist(), strict=True)
        return [Rival(self._names[column], llr, llr > threshold) for column, llr in best]

    def _count_besides(self, name: str) -> int:
        return len(self._columns) - (name in self._columns)
