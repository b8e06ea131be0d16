from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samevoice.corpus.recording import Recording
from samevoice.errors import SamevoiceError
from samevoice.evaluation.partition import by_role, by_session
from samevoice.evaluation.protocol import Protocol, Split
from samevoice.evaluation.tokens import Clip, total_seconds


def clip(name, seconds, language="en", **labels):
    """Speech with a short pause after every 80 ms."""
    active = np.arange(round(seconds * 125)) % 10 < 8
    return Clip(
        Recording(Path(name), "Ana", language, **labels),
        0,
        np.r_[0, active.cumsum()],
        np.arange(len(active)) / 100,
    )


def files(clips):
    return {one.recording.path.name for one in clips}


def clips_of(tokens):
    return [one for token in tokens for one in token.clips]


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(
    st.lists(st.tuples(st.integers(1, 40), st.sampled_from(["en", "es"]), st.sampled_from([None, "a", "b"])))
)
def test_no_frame_is_used_twice_and_lengths_are_as_asked(recordings):
    clips = [
        clip(str(n), seconds, language, session=session)
        for n, (seconds, language, session) in enumerate(recordings)
    ]
    part = by_session(clips, Protocol())
    used = [*(one for clips in part.enrolment.values() for one in clips), *clips_of(part.tests)]
    frames = [(one.recording.path, one.first + step) for one in used for step in range(len(one.active))]
    assert len(frames) == len(set(frames))
    assert all(total_seconds(clips) == 20 for clips in part.enrolment.values())
    assert all(token.seconds == 5 and len({one.language for one in token.clips}) == 1 for token in part.tests)


def test_sessions_stay_on_one_side_in_every_language():
    part = by_session(
        [
            clip("short", 10, session="mon"),
            clip("long", 60, session="tue"),
            clip("es-mon", 30, "es", session="mon"),
            clip("es-tue", 40, "es", session="tue"),
        ],
        Protocol(),
    )
    assert files(part.enrolment["en"] + part.enrolment["es"]) == {"long", "es-tue"}
    assert files(clips_of(part.tests)) == {"short", "es-mon"}
    assert not part.shares_session


def test_one_long_file_is_cut_and_that_is_known():
    part = by_session([clip("only", 37)], Protocol())
    assert len(part.tests) == 3
    assert part.enrolment["en"][0].as_recording().end <= part.tests[0].clips[0].as_recording().start
    assert part.shares_session


def test_a_language_that_no_split_enrols_is_all_tested():
    part = by_session([clip("en", 20), clip("es", 30, "es")], Protocol(splits=["en"]))
    assert (list(part.enrolment), len(part.tests)) == (["en"], 6)


def test_roles_are_honoured_and_short_tests_kept():
    lengths = {"enrol": [12, 12], "test": [4, 5, 11], "dev": [5]}
    clips = [
        clip(f"{role}{n}", one, role=role) for role, each in lengths.items() for n, one in enumerate(each)
    ]
    part = by_role(clips, Protocol())
    assert [one.seconds for one in part.enrolment["en"]] == [12, 8]
    assert [token.seconds for token in part.tests] == [4, 5, 5, 5]
    assert files(clips_of(part.development)) == {"dev0"}


def test_splits_are_read_and_written():
    assert Split.parse("Mandarin:70+EN:30").shares == (("zh", 0.7), ("en", 0.3))
    assert [str(Split.parse(text)) for text in ["zh", "zh:50+en:50", "zh:3+en:1", "first"]] == [
        "zh",
        "zh+en",
        "zh:75+en:25",
        "first",
    ]


@pytest.mark.parametrize(
    "choice",
    [
        *({"splits": [text]} for text in ["zh+zh", "zh:70+en", "zh:0", "zh:nan", "zh:999+en:1", "zz"]),
        {"token_seconds": 0},
        {"enrol_seconds": float("nan")},
        {"condition": "underwater"},
        {"detector": "energy"},
        {"prior": 1},
        {"resamples": 10**9},
    ],
)
def test_an_impossible_protocol_is_refused(choice):
    with pytest.raises(SamevoiceError):
        Protocol(**choice)
