"""Development galleries: the trials on which a model's weights and calibration are fitted.

They mimic use: enrolments long and short, tests in every language that the speaker has, some cut short
and some through a simulated channel.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.audio import RATE, Speech
from samevoice.audio.channels import CONDITIONS, degrade
from samevoice.corpus.recording import Recording
from samevoice.errors import AudioError
from samevoice.learning.trials import Trials
from samevoice.models.model import Model, Representation, Voiceprint, quality_of
from samevoice.progress import track
from samevoice.systems.base import System

_MAX_ENROLMENT = 5  # recordings
_MAX_TESTS = 3  # recordings per language


class Sample(NamedTuple):
    """A represented recording with its labels."""

    representation: Representation
    speaker: str
    language: str | None
    condition: str


@dataclass(frozen=True)
class Development:
    enrolments: list[list[Sample]]  # each makes one voiceprint, and no speaker has two
    tests: list[Sample]

    @property
    def samples(self) -> list[Sample]:
        return [sample for enrolment in self.enrolments for sample in enrolment] + self.tests

    def folds(self, count: int) -> list["Development"]:
        """Smaller galleries that share no speaker."""
        parts = [self.enrolments[number::count] for number in range(count)]
        speakers = [{enrolment[0].speaker for enrolment in part} for part in parts]
        return [
            Development(part, [test for test in self.tests if test.speaker in names])
            for part, names in zip(parts, speakers, strict=True)
        ]

    def voiceprints(self, model: Model) -> list[Voiceprint]:
        return [
            model.voiceprint([(model.identified(one.representation), one.language) for one in enrolment])
            for enrolment in self.enrolments
        ]

    def trials(self, model: Model, voiceprints: Sequence[Voiceprint] = ()) -> Trials:
        """`voiceprints` saves making them again."""
        tests = [model.identified(test.representation) for test in self.tests]
        batch = model.batch(voiceprints or self.voiceprints(model))
        scores = model.raw_scores(tests, batch)
        target, cross = self.labels()
        conditions = np.unique([test.condition for test in self.tests], return_inverse=True)[1]
        return Trials(scores, quality_of(tests), batch.quality, target, 2 * conditions[:, None] + cross)

    def labels(self) -> tuple[Array, Array]:
        """Which trials are targets, and which cross languages: each (tests, enrolments)."""
        speakers = np.array([enrolment[0].speaker for enrolment in self.enrolments])
        spoken = [{one.language for one in enrolment} for enrolment in self.enrolments]
        cross = {test.language: [test.language not in known for known in spoken] for test in self.tests}
        target = np.array([test.speaker for test in self.tests])[:, None] == speakers
        return target, np.array([cross[test.language] for test in self.tests])


def by_speaker(recordings: Iterable[Recording]) -> dict[str, list[Recording]]:
    speakers = defaultdict(list)
    for recording in recordings:
        if recording.speaker is not None:
            speakers[recording.speaker].append(recording)
    return dict(speakers)


def develop(system: System[Any], recordings: Sequence[Recording], seed: int = 0) -> Development:
    """Enrol and test each speaker who has enough speech for both."""
    return develop_each([system], recordings, seed)[0]


def develop_each(
    systems: Sequence[System[Any]], recordings: Sequence[Recording], seed: int = 0
) -> list[Development]:
    """`develop` for several systems, which share the work of decoding and of simulating channels."""
    speakers = list(by_speaker(recordings).values())
    done = parallel.run(partial(_enrol_and_test, systems, seed), enumerate(speakers))
    usable = [one for one in track(done, "Calibrating", len(speakers)) if one[1]]
    return [
        Development(
            [[each[index] for each in enrolment] for enrolment, _ in usable],
            [each[index] for _, tests in usable for each in tests],
        )
        for index in range(len(systems))
    ]


def _enrol_and_test(
    systems: Sequence[System[Any]], seed: int, numbered: tuple[int, list[Recording]]
) -> tuple[list[list[Sample]], list[list[Sample]]]:
    """Each recording has a sample for each system."""
    rng = np.random.default_rng([seed, numbered[0]])
    speaker, models = str(numbered[1][0].speaker), [Model(one.name, one, None) for one in systems]

    def sample(speech: Speech, language: str | None, condition: str, enrolling: bool = False) -> list[Sample]:
        speech = degrade(speech, condition, seed)
        return [
            Sample(one.represent(speech, enrolling=enrolling), speaker, language, condition) for one in models
        ]

    languages = _speech_by_language(numbered[1], rng)
    if not languages:
        return [], []
    spoken = list(languages)
    # Now and then a speaker enrols in every language, so that weights between languages can be fitted.
    enrolled = spoken if rng.random() < 0.3 else [spoken[rng.integers(len(spoken))]]
    line = "telephone" if rng.random() < 0.15 else "clean"
    enrolment = []
    for language in enrolled:
        count = min(
            len(languages[language]) - (len(enrolled) == len(spoken)), int(rng.integers(_MAX_ENROLMENT)) + 1
        )
        enrolment += [sample(languages[language].pop(), language, line, True) for _ in range(count)]
    tests = [
        sample(speech, language, condition)
        for language, left in languages.items()
        for speech in left[:_MAX_TESTS]
        for condition in ("clean", str(rng.choice(["short", "telephone", *CONDITIONS])))
    ]
    return (enrolment, tests) if enrolment else ([], [])


def _speech_by_language(
    recordings: list[Recording], rng: np.random.Generator
) -> dict[str | None, list[Speech]]:
    """Enough pieces of each language to enrol and to test; long recordings give several."""
    languages: dict[str | None, list[Speech]] = {}
    for index in rng.permutation(len(recordings)):
        recording = recordings[index]
        if len(languages.get(recording.language, [])) < _MAX_ENROLMENT + _MAX_TESTS:
            try:
                speech = replace(recording, condition="clean").speech()
            except AudioError:
                continue
            languages.setdefault(recording.language, []).extend(pieces(speech))
    return languages


def pieces(speech: Speech, seconds: float = 6) -> list[Speech]:
    """Cut speech into equal pieces of at least `seconds`, or leave it whole."""
    length = len(speech.pcm) / RATE
    edges = np.linspace(0, length, 1 + max(1, int(length / seconds)))
    return [speech.cut(start, end) for start, end in pairwise(edges)]
