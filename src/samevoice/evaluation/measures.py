"""The figures of one system: for each enrolment split and test language, and pooled over them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from samevoice.arrays import Array
from samevoice.evaluation.bootstrap import Bootstrap, Figure, TrialSet
from samevoice.evaluation.plan import Plan
from samevoice.evaluation.protocol import UNLABELLED
from samevoice.evaluation.scoring import Scored
from samevoice.models.decision import NOBODY

# Whether the targets, and whether the impostors, have the test's language as the one that they enrolled in.
_PAIRINGS = {"same": (True, True), "cross": (False, False), "hard": (False, True), "easy": (True, False)}
_NEED_CALIBRATION = ("actual_dcf", "cllr", "members_named", "strangers_accepted")

Figures = dict[str, Figure]  # rates are in percent; one that cannot be measured is absent


@dataclass(frozen=True)
class Result:
    system: str
    split: str
    enrol: list[str]
    test: str
    condition: str  # monolingual, cross-lingual, multilingual, mixed-language; or mixed, under `first`
    speakers: int
    tokens: int
    enrol_seconds: float  # the mean over the speakers
    figures: Figures
    per_speaker: dict[str, float]  # accuracy


@dataclass(frozen=True)
class Measurer:
    plan: Plan
    bootstrap: Bootstrap
    prior: float
    calibrated: bool

    def results(self, system: str, scored: Scored) -> Iterator[Result]:
        enrolled = [one for tokens in self.plan.enrolments[scored.split].values() for one in tokens]
        enrol = list(dict.fromkeys(one.language for one in enrolled))
        correct = _correct(scored)
        for language in dict.fromkeys(scored.languages.tolist()):
            rows = scored.languages == language
            speakers = scored.speakers[rows]
            yield Result(
                system,
                str(scored.split),
                enrol,
                language,
                _condition(scored, rows),
                len(scored.enrolled),
                len(speakers),
                round(sum(one.seconds for one in enrolled) / len(scored.enrolled), 2),
                self._figures([(scored, rows)]),
                {
                    self.plan.speakers[number]: 100 * float(correct[rows][speakers == number].mean())
                    for number in np.unique(speakers)
                },
            )

    def summary(self, every: Sequence[Scored]) -> Figures:
        """Pooled over the splits: one threshold must serve all kinds of trial."""
        single, multilingual, mixed = _pools(every)
        figures = self._figures([(one, np.ones(len(one.speakers), bool)) for one in single + multilingual])
        for name, chosen in {
            "same": [(one, _own_language(one)) for one in single],
            "cross": [(one, ~_own_language(one)) for one in single],
            "multi": [(one, _own_language(one)) for one in multilingual],
            "mixed": [(one, one.mixed) for one in mixed],
        }.items():
            if any(rows.any() for _, rows in chosen):
                figures[f"accuracy_{name}"] = self._accuracy(chosen)
        for name, sides in trials_by_kind(every).items():
            figures[f"eer_{name}"] = self.bootstrap.verification(*sides, self.prior)["eer"]
        return figures

    def _figures(self, chosen: Sequence[tuple[Scored, Array]]) -> Figures:
        targets, impostors = (
            _trials([(one, rows[:, None] & (one.target == side)) for one, rows in chosen])
            for side in (True, False)
        )
        figures = {"accuracy": self._accuracy(chosen)} | self.bootstrap.verification(
            targets, impostors, self.prior
        )
        speakers = np.concatenate([one.speakers[rows] for one, rows in chosen])
        named, accepted = np.concatenate([_open_set(one)[:, rows] for one, rows in chosen], axis=1)
        figures["members_named"] = self.bootstrap.percentage(named, speakers)
        figures["strangers_accepted"] = self.bootstrap.percentage(accepted, speakers)
        spoken = np.concatenate([one.languages[rows] for one, rows in chosen])
        identified = np.concatenate([one.identified[rows] for one, rows in chosen])
        known = (spoken != UNLABELLED) & ~np.concatenate([one.mixed[rows] for one, rows in chosen])
        if known.any() and any((one.identified != "").any() for one, _ in chosen):
            figures["language_accuracy"] = self.bootstrap.percentage(
                (identified == spoken)[known], speakers[known]
            )
        return {
            name: one for name, one in figures.items() if self.calibrated or name not in _NEED_CALIBRATION
        }

    def _accuracy(self, chosen: Sequence[tuple[Scored, Array]]) -> Figure:
        return self.bootstrap.percentage(
            np.concatenate([_correct(one)[rows] for one, rows in chosen]),
            np.concatenate([one.speakers[rows] for one, rows in chosen]),
        )


def trials_by_kind(every: Sequence[Scored]) -> dict[str, tuple[TrialSet, TrialSet]]:
    """The targets and the impostors of each kind of trial that has both."""
    single, multilingual, mixed = _pools(every)
    pools = {
        name: [[(one, one.same_language == same) for one in single] for same in pairing]
        for name, pairing in _PAIRINGS.items()
    }
    pools["multi"] = 2 * [[(one, _own_language(one)[:, None]) for one in multilingual]]
    pools["mixed"] = 2 * [[(one, one.mixed[:, None]) for one in mixed]]
    kinds = {}
    for name, (for_targets, for_impostors) in pools.items():
        if for_targets:
            targets = _trials([(one, mask & one.target) for one, mask in for_targets])
            impostors = _trials([(one, mask & ~one.target) for one, mask in for_impostors])
            if len(targets.scores) and len(impostors.scores):
                kinds[name] = targets, impostors
    return kinds


def _pools(every: Sequence[Scored]) -> tuple[list[Scored], list[Scored], list[Scored]]:
    """Tests in one language, against enrolments in one and in several; and mixed tests, against either.

    The first are the splits of a named language, or `first` if it has more trials: it repeats theirs.
    """
    named, first = ([one for one in every if len(one.split.shares) == count] for count in (1, 0))
    single = max(named, first, key=lambda splits: sum(one.scores[~one.mixed].size for one in splits))
    multilingual = [one for one in every if one.split.multilingual]
    return (
        [one.only(~one.mixed) for one in single],
        [one.only(~one.mixed) for one in multilingual],
        [one.only(one.mixed) for one in single + multilingual],
    )


def _trials(chosen: Sequence[tuple[Scored, Array]]) -> TrialSet:
    parts = []
    for one, mask in chosen:
        rows, columns = np.nonzero(mask)
        parts.append((one.scores[mask], one.speakers[rows], one.enrolled[columns]))
    return TrialSet(*map(np.concatenate, zip(*parts, strict=True)))


def _correct(scored: Scored) -> Array:
    correct: Array = scored.enrolled[scored.scores.argmax(axis=1)] == scored.speakers
    return correct


def _own_language(scored: Scored) -> Array:
    """(tests,) whether the speaker of each is enrolled in its language."""
    own: Array = scored.same_language[scored.target]
    return own


def _open_set(scored: Scored) -> Array:
    """(2, tests): rightly named by the half that holds its speaker; given any name by the other half."""
    column, tests = scored.target.argmax(axis=1), np.arange(len(scored.speakers))
    return np.stack(
        [scored.named[column % 2, tests] == column, scored.named[1 - column % 2, tests] != NOBODY]
    )


def _condition(scored: Scored, rows: Array) -> str:
    if scored.mixed[rows].any():
        return "mixed-language"
    own = _own_language(scored)[rows]
    if not own.any():
        return "cross-lingual"
    return "multilingual" if scored.split.multilingual else "monolingual" if own.all() else "mixed"
