import json

import pysubs2
import pytest

from samevoice.conversation import Timeline, Turn, transcripts
from samevoice.conversation.transcripts import read_transcript
from samevoice.errors import ListError


def timeline_of(*turns):
    return Timeline("talk.wav", [Turn(*turn, True, None, 9.0) for turn in turns])


TALK = timeline_of((0, 4, "Ana"), (1.4, 2.2, "Cy"), (4.2, 8, "Bo"), (30, 32, "Ana"))
SRT = """\
1
00:00:00,200 --> 00:00:04,500
<i>Hola,</i>
¿qué tal?

2
00:00:04,600 --> 00:00:07,000 X1:10 X2:20
{\\an8}1984

3
00:00:15,000 --> 00:00:17,000
[music]

4
00:00:02,000 --> 00:00:06,000
- Ready?
- Ready!
"""
VTT = """\
WEBVTT - a talk

NOTE kept as it is

STYLE
::cue { color: red }

first
00:00.200 --> 00:03.000 line:0 align:start
<v Speaker 0>Tom &amp; Jerry</v>

00:03.000 --> 00:06.000
so<00:00:03.600><c> then</c><00:00:04.300><c> yes</c><00:00:05.000><c> indeed</c>
"""


@pytest.fixture
def named(tmp_path):
    def name(content, timeline=TALK):
        (path := tmp_path / "words.txt").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return read_transcript(path).named(timeline)

    return name


def test_srt_gains_names_and_nothing_else_changes(named):
    changes = {
        "<i>Hola": "Ana: <i>Hola",
        "}1984": "}Bo: 1984",
        "Ready?": "Ana: Ready?",
        "Ready!": "Bo: Ready!",
    }
    expected = SRT
    for old, new in changes.items():
        expected = expected.replace(old, new)
    assert named(SRT) == expected


def test_webvtt_gains_voice_spans_by_word(named):
    expected = VTT.replace("<v Speaker 0>Tom &amp; Jerry</v>", "<v Ana>Tom &amp; Jerry")
    expected = expected.replace("so<", "<v Ana>so<").replace("<00:00:04.300>", "</v><v Bo><00:00:04.300>")
    assert named(VTT) == expected
    assert named(expected) == expected


@pytest.mark.parametrize("text", [SRT, VTT])
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_a_file_as_other_systems_save_it(named, text, encoding, newline):
    assert named((text + "\n\n").replace("\n", newline).encode(encoding)) == named(text)


def test_whisper_json_is_named_by_segment_and_by_word(named):
    times = [(1.5, 2.0), (3.5, 4.0), (4.05, 4.05), (4.3, 4.6), (8.4, 8.8), (20, 21)]
    words = [{"word": "x", "start": start, "end": end} for start, end in times] + [{"word": "12"}]
    given = {"text": "李\ud83d", "segments": [{"start": 1, "end": 5, "tokens": [7], "words": words}]}
    found = json.loads(named(json.dumps(given)).encode())
    assert found["segments"][0].pop("speaker") == "Ana"
    speakers = [word.pop("speaker", "untimed") for word in found["segments"][0]["words"]]
    assert speakers == ["Ana", "Ana", "Ana", "Bo", "Bo", None, "untimed"]
    assert found == given


def test_the_json_of_whisper_cpp_counts_milliseconds(named):
    given = {"transcription": [{"offsets": {"from": 4500, "to": 7000}, "text": "x"}]}
    assert json.loads(named(json.dumps(given)))["transcription"][0]["speaker"] == "Bo"


def test_names_stay_text(named):
    name = "<b>{\\i1}A&amp;\n\n9\n00:00:01,000 --> 00:00:02,000"
    alone = timeline_of((0, 40, name))
    before, after = (pysubs2.SSAFile.from_string(text, "srt") for text in (SRT, named(SRT, alone)))
    assert "<b>" not in named(SRT, alone) and "\\i1" not in named(SRT, alone)
    assert [cue.start for cue in after] == [cue.start for cue in before]
    assert "<v &lt;b&gt;{\\i1}A&amp;amp; 9 00:00:01,000 --&gt; 00:00:02,000>Tom" in named(VTT, alone)
    assert json.loads(named('{"words": [{"start": 1, "end": 2}]}', alone))["words"][0]["speaker"] == name


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is not SRT, WebVTT or Whisper"),
        ("just some words", "is not SRT, WebVTT or Whisper"),
        (SRT.encode("latin-1"), "is not UTF-8"),
        ('{"segments": [', "is not Whisper's JSON"),
        ('{"segments": [{"start": "soon", "end": 2}]}', "is not Whisper's JSON.*soon"),
        ('{"segments": [{"start": NaN, "end": 2}]}', "is not a time"),
        ('{"text": "no times"}', "has no segments or words"),
        (SRT * 9, "is larger than the limit"),
    ],
)
def test_what_is_no_transcript_is_refused(named, monkeypatch, content, cause):
    monkeypatch.setattr(transcripts, "MAX_BYTES", 1000)
    with pytest.raises(ListError, match=rf"words\.txt: .*{cause}"):
        named(content)
