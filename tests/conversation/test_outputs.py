import json
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile
from pyannote.database.util import load_rttm

from samevoice.audio import RATE, Audio
from samevoice.conversation import Timeline, Turn, timeline
from samevoice.conversation.picture import draw

NAMES = [
    "Ana María",
    "a b",
    "a_b",
    "a%20b",
    "李雷",
    "<NA>",
    "007",
    '"Q',
    "tab\tand\nline",
    "$\\frac$ <b>&",
    "\x1b[2J",
]
AWKWARD = Timeline(
    "calls/my talk.wav",
    [Turn(2 * n, 2 * n + 1.5, name, True, [None, "es"][n % 2], 5.0) for n, name in enumerate(NAMES)],
)


def test_rttm_reads_back_with_every_name_distinct(tmp_path):
    (tmp_path / "out.rttm").write_text(AWKWARD.rttm(), encoding="utf-8")
    tracks = list(load_rttm(tmp_path / "out.rttm")["my_talk"].itertracks(yield_label=True))
    assert [(span.start, span.end) for span, _, _ in tracks] == [
        (turn.start, turn.end) for turn in AWKWARD.turns
    ]
    labels = [label for _, _, label in tracks]
    assert labels[:7] == ["Ana_María", "a%20b", "a_b", "a%2520b", "李雷", "%3CNA>", "007"]
    assert len(set(labels)) == len(NAMES)
    assert {len(line.split()) for line in AWKWARD.rttm().splitlines()} == {10}


def test_rttm_names_the_channel_that_was_used(carlo_enrolled, talk):
    voice = talk(("", "carlo/it-test1", 5))[0]
    for channel, field in (None, "1"), (2, "2"):
        found = timeline(carlo_enrolled, Audio([0, 1] * voice[:, None], RATE, channel=channel))
        assert {line.split()[2] for line in found.rttm().splitlines()} == {field}


def test_names_stay_text_in_a_picture(tmp_path):
    draw(AWKWARD, tmp_path / "out.svg")
    texts = {element.text for element in ElementTree.parse(tmp_path / "out.svg").iter()}
    assert {"李雷", "$\\frac$ <b>&", "\ufffd[2J", "my talk.wav", "es", "unsure"} <= texts


def test_the_command_prints_each_form(samevoice, carlo_enrolled, talk, tmp_path):
    path = tmp_path / "talk.wav"
    soundfile.write(path, talk(("", "carlo/it-test1", 5), ("", "june/fr-test1", 5))[0], RATE)
    found, command = timeline(carlo_enrolled, path), ("timeline", carlo_enrolled.location, path)
    assert json.loads(samevoice(*command, "--json").out) == found.to_json()
    assert samevoice(*command, "--rttm").out == found.rttm()
    table = samevoice(*command, "--picture", tmp_path / "talk.PNG").out
    assert "Carlo" in table
    assert "Stranger 1" in table
    assert (tmp_path / "talk.PNG").read_bytes().startswith(b"\x89PNG")


def test_the_command_with_no_gallery_names_a_transcript_by_channel(samevoice, talk, tmp_path):
    samples = talk(("", "carlo/it-test1", 5), ("", "june/fr-test1", 5))[0]
    soundfile.write(tmp_path / "call.wav", np.eye(2).repeat(5 * RATE, axis=0) * samples[:, None], RATE)
    (tmp_path / "call.srt").write_text(cues := "1\n00:00:06,000 --> 00:00:08,000\nBonjour\n")
    command = "timeline", tmp_path / "call.wav", "--channel", "all", "--speakers", "-1"
    turns = json.loads(samevoice(*command, "--json").out)["turns"]
    assert {(turn["speaker"], turn["channel"]) for turn in turns} == {("Stranger 1", 1), ("Stranger 2", 2)}
    named = samevoice(*command, "--transcript", tmp_path / "call.srt").out
    assert named == cues.replace("Bonjour", "Stranger 2: Bonjour")


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ([], "typo.db"),
        (["--json", "--rttm"], "choose one"),
        (["--picture", "a.wav"], "must end in"),
        (["--speakers", "few"], "give a number"),
        (["--channel", "0"], "counted from 1"),
        (["--live", "--rttm"], "goes only with"),
        (["--enroll", "Ana"], "a label and a name"),
        (["--transcript", "gone.srt"], "gone.srt"),
    ],
)
def test_the_command_refuses_and_creates_nothing(samevoice, examples, tmp_path, more, words):
    printed = samevoice("timeline", tmp_path / "typo.db", examples / "june/fr-test1.opus", *more)
    assert printed.status != 0
    assert words in printed.err
    assert list(tmp_path.iterdir()) == []
