"""Scores every test against every enrolled speaker, and takes the decisions that a gallery would."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array, Arrays
from samevoice.cache import digest, remember
from samevoice.evaluation.plan import Plan
from samevoice.evaluation.protocol import Protocol, Split
from samevoice.evaluation.representing import CachedModel, Represented, enrolment_digest
from samevoice.evaluation.tokens import Token
from samevoice.models.decision import NOBODY, named
from samevoice.models.model import quality_of
from samevoice.systems.base import System
from samevoice.systems.language_fusion import LanguageFusion

_TESTS_PER_TASK = 64


@dataclass(frozen=True, eq=False)
class Scored:
    """One system's answers under one split. Speakers are numbered as in `Plan.speakers`."""

    split: Split
    enrolled: Array  # (voiceprints,) speaker numbers
    speakers: Array  # (tests,) speaker numbers
    languages: Array  # (tests,)
    same_language: Array  # (tests, voiceprints) whether the voiceprint was enrolled in the test's languages
    scores: Array  # (tests, voiceprints)
    named: Array  # (2, tests) who is named, or NOBODY, when only the even or the odd voiceprints are enrolled
    identified: Array  # (tests,) the language identified, or ""

    @property
    def target(self) -> Array:
        same: Array = self.speakers[:, None] == self.enrolled
        return same

    @property
    def mixed(self) -> Array:
        """(tests,) whether each mixes languages."""
        return np.array(["+" in language for language in self.languages.tolist()], bool)

    def only(self, rows: Array) -> "Scored":
        by_test = ("speakers", "languages", "same_language", "scores", "identified")
        return replace(self, named=self.named[:, rows], **{one: getattr(self, one)[rows] for one in by_test})


def score_split(
    cached_model: CachedModel,
    represented: Callable[[], Represented],
    plan: Plan,
    split: Split,
    protocol: Protocol,
    *,
    tune: bool,
) -> Scored:
    """`represented` is called only if the answers are not in the cache."""
    enrolments = plan.enrolments[split]
    tests, development = (
        plan.tests_under(split),
        [one for one in plan.development if one.speaker in enrolments],
    )
    model = cached_model.model

    def compute() -> Arrays:
        tokens = represented().tokens
        voiceprints = list(represented().voiceprints[split].values())
        batch = model.batch(voiceprints)
        column = {name: index for index, name in enumerate(enrolments)}
        raw = np.empty((len(tests), len(voiceprints)), np.float32)

        def arrays_of(token: Token) -> Arrays:
            if not (protocol.true_languages and isinstance(model.system, LanguageFusion)):
                return tokens[token].arrays
            languages, seconds = zip(*((one.language, one.seconds) for one in token.clips), strict=True)
            return model.system.labelled(tokens[token].arrays, languages, seconds)

        for rows, tuning in _folds(tests, development, column) if tune else [(list(range(len(tests))), [])]:
            system, stack = model.system, batch.stack
            if tuning:
                arrays, truth = [one.arrays for one in voiceprints], [column[one.speaker] for one in tuning]
                system = system.tuned(list(map(arrays_of, tuning)), arrays, np.array(truth))
                stack = stack if system is model.system else system.stack(arrays)
            raw[rows] = _in_batches(system, stack, [arrays_of(tests[row]) for row in rows])
        quality = quality_of([tokens[one] for one in tests])

        def against(columns: Array) -> Array:
            if model.calibration is None:
                return raw[:, columns]
            chosen = batch.quality[columns]
            return model.calibration.apply(raw[:, columns], quality, chosen, normalise=protocol.normalise)

        def decide(columns: Array) -> Array:
            chosen = named(against(columns), model.threshold(len(columns), protocol.false_accept))
            return np.where(chosen == NOBODY, NOBODY, columns[chosen])

        everyone = np.arange(len(voiceprints))
        return {
            "scores": against(everyone),
            "named": np.stack([decide(everyone[0::2]), decide(everyone[1::2])]),
            "identified": np.array([model.language(tokens[one]) or "" for one in tests]),
        }

    if isinstance(protocol.condition, str):
        key = digest(
            (cached_model.scores, tune, protocol.condition, protocol.normalise, protocol.false_accept),
            protocol.true_languages,
            [(name, enrolment_digest(tokens)) for name, tokens in enrolments.items()],
            *([(one.speaker, one.language, one.digest) for one in kind] for kind in (tests, development)),
        )
        answers = remember("scores", key, compute)
    else:
        answers = compute()
    number = {name: index for index, name in enumerate(plan.speakers)}
    spoken = [{token.language for token in tokens} for tokens in enrolments.values()]
    tested = {one.language: one.languages for one in tests}
    knows = {name: [known.issuperset(languages) for known in spoken] for name, languages in tested.items()}
    return Scored(
        split,
        np.array([number[name] for name in enrolments]),
        np.array([number[one.speaker] for one in tests]),
        np.array([one.language for one in tests]),
        np.array([knows[one.language] for one in tests]),
        **answers,
    )


def _folds(
    tests: Sequence[Token], development: list[Token], column: dict[str, int]
) -> list[tuple[list[int], list[Token]]]:
    """Rows to score, each with the tokens to tune on.

    If the list names no development tokens, each half of the speakers is scored with weights from the
    other half's tokens. So every token is tested, and none by a system that was tuned on it.
    """
    if development:
        return [(list(range(len(tests))), development)]
    halves = [[row for row, one in enumerate(tests) if column[one.speaker] % 2 == half] for half in (0, 1)]
    # Mixed tokens tune nothing, so that they change no other result.
    tuning = [[tests[row] for row in rows if len(tests[row].languages) == 1] for rows in halves]
    return [(rows, others) for rows, others in zip(halves, tuning[::-1], strict=True) if rows]


def _in_batches(system: System[Any], stack: Any, tests: Sequence[Arrays]) -> Array:
    batches = (tests[first : first + _TESTS_PER_TASK] for first in range(0, len(tests), _TESTS_PER_TASK))
    return np.concatenate(list(parallel.run(partial(_score, system, stack), batches)))


def _score(system: System[Any], stack: Any, tests: Sequence[Arrays]) -> Array:
    return system.score(tests, stack)
