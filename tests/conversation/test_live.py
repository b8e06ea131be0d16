import json
import subprocess
import sys
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import soxr

from samevoice import AudioError, Gallery, LiveTimeline
from samevoice.audio import RATE
from samevoice.audio.speech import to_pcm
from samevoice.conversation import live_clustering

TURNS = (
    ("Carlo", "carlo/it-test1", 5),
    ("Stranger 1", "june/fr-test1", 6),
    ("Carlo", "carlo/it-test2", 4),
    ("Stranger 1", "june/fr-test2", 4),
)


def speaker_at(events, time):
    return [event.speaker for event in events if event.time <= time][-1]


def test_it_follows_the_turns_and_the_silence(with_campplus, examples, talk, tmp_path):
    gallery = Gallery(tmp_path / "voices.db", "campplus")
    gallery.enroll("Carlo", examples / "carlo/it-enrol1.opus")
    samples, truth = talk(*TURNS)
    followed = LiveTimeline(gallery, 48_000)
    events = followed.feed(soxr.resample(np.r_[samples, np.zeros(2 * RATE)], RATE, 48_000))
    for start, end, speaker in truth:
        assert speaker_at(events, start + (2 if speaker == "Carlo" else 3.2)) == speaker
        assert speaker_at(events, end - 0.2) == speaker
    assert all(event.enrolled == (event.llr is not None) == (event.speaker == "Carlo") for event in events)
    assert all(
        one.speaker != after.speaker or one.speaking != after.speaking for one, after in pairwise(events)
    )
    assert followed.now == events[-1] and not followed.now.speaking
    assert followed.now.start == pytest.approx(truth[-1][1], abs=0.3)
    assert followed.finish() == []


def test_two_members_who_sound_alike_keep_their_own_names(model, examples, talk, tmp_path):
    gallery = Gallery(tmp_path / "voices.db", model)
    for name in ("allison", "june", "carlo", "ivrvoice"):
        gallery.enroll(name, *sorted(examples.glob(f"{name}/*-enrol*.opus")))
    samples, truth = talk(("allison", "allison/en-test1", 7), ("june", "june/fr-test1", 6.5))
    events = LiveTimeline(gallery).feed(samples)
    for start, end, speaker in truth:
        assert {speaker_at(events, time) for time in np.arange(start + 2.5, end, 0.2)} == {speaker}


def test_chunks_and_channels_change_nothing(carlo_enrolled, talk):
    pcm = to_pcm(talk(*TURNS[:2])[0])
    whole, pieces = LiveTimeline(carlo_enrolled), LiveTimeline(carlo_enrolled)
    cuts = np.sort(np.random.default_rng(0).integers(len(pcm), size=60)).repeat(2)
    events = [event for piece in np.split(np.c_[pcm, pcm], cuts) for event in pieces.feed(piece)]
    assert events == whole.feed(pcm) != []


def test_memory_stays_flat_and_a_stranger_stays_unnamed(carlo_enrolled, talk, monkeypatch):
    monkeypatch.setattr(live_clustering, "_NAMING_SECONDS", 4)
    samples, followed = (
        talk(("", "june/fr-enrol1", 9), ("", "june/fr-enrol2", 9))[0],
        LiveTimeline(carlo_enrolled),
    )
    events = followed.feed(samples)
    tracemalloc.start()
    held = []
    for _ in range(3):
        events += followed.feed(samples)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[0] < 600e3  # the 36 s between them are 1.1 MB, even in 16 bits
    assert not any(event.enrolled for event in events)


@pytest.mark.parametrize("samples", [[np.nan], "words", np.zeros((2, 16000)), np.zeros((2, 2, 2))])
def test_what_is_no_sound_is_refused(samples):
    with pytest.raises(AudioError, match="<live>"):
        LiveTimeline(None).feed(samples)


@pytest.mark.parametrize("raw", [False, True])
def test_the_command_answers_while_the_pipe_is_open(carlo_enrolled, talk, tmp_path, raw):
    soundfile.write(
        path := tmp_path / "talk", talk(*TURNS[:2])[0], RATE, "PCM_16", format="RAW" if raw else "WAV"
    )
    command = [
        sys.executable,
        "-m",
        "samevoice",
        "timeline",
        carlo_enrolled.location,
        "-",
        "--live",
        "--json",
    ]
    command += ["--coding", "s16le", "--rate", "16000"] * raw
    with subprocess.Popen(
        ["timeout", "60", *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdin.write(path.read_bytes()[: 2 * RATE * 4])  # FFmpeg examines 64 KB of a WAV
        process.stdin.flush()
        assert any(json.loads(line)["speaker"] == "Carlo" for line in process.stdout)
        process.stdin.close()
        assert json.loads(process.stdout.readlines()[-1])["speaking"] is False
    assert process.returncode == 0
