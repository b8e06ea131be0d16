"""Whatever a Python program or a shell holds a recording in, and however it gives several."""

import io
import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from samevoice import Gallery, embed
from samevoice.audio import Audio, as_audio, expand
from samevoice.errors import AudioError, ListError
from samevoice.gallery import Entry


class Tensor:
    def __init__(self, samples):
        self.samples = samples

    def __array__(self, dtype=None, copy=None):
        return self.samples


class Stream:
    """Has only `read`, and gives less than it is asked for, as a socket does."""

    def __init__(self, data):
        self.data = io.BytesIO(data)

    def read(self, size):
        return self.data.read(min(size, 1000))


class Slow(io.BytesIO):
    def read(self, size=-1):
        time.sleep(0.001)  # lets another thread in between a seek and its read
        return super().read(size)


def test_buffers_streams_and_tensors(clean, voice, heard):
    data = clean.read_bytes()
    for source in (
        bytearray(data),
        memoryview(data),
        Stream(data),
        SimpleNamespace(read=io.BytesIO(data).read),
    ):
        np.testing.assert_array_equal(heard(source), heard(clean))
    for samples in Tensor(voice[None]), memoryview(voice):
        np.testing.assert_array_equal(heard(Audio(samples, 16000)), voice)


def test_sources_that_cannot_be_read(heard):
    (closed := io.BytesIO(b"x")).close()
    for source, cause in [
        (closed, "is closed"),
        ("", "name is empty"),
        (42, "is not a path"),
        (SimpleNamespace(read=io.StringIO("text").read), "gives str"),
        (Stream(b""), "is empty"),
    ]:
        with pytest.raises(AudioError, match=cause):
            heard(source)


def test_an_endless_stream_is_refused(heard, monkeypatch):
    monkeypatch.setattr("samevoice.audio.opening.MAX_BYTES", 2**22)
    with pytest.raises(AudioError, match="larger than the limit"):
        heard(SimpleNamespace(read=bytes))


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")  # noqa: PTH112
def test_m4a_through_a_pipe_and_a_process_substitution(convert, heard):
    path = convert("memo.m4a", "ffmpeg -i IN -ar 44100 -ac 2 -b:a 256k OUT")
    for source in (lambda pipe: pipe), (lambda pipe: f"/dev/fd/{pipe.fileno()}"):
        with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
            np.testing.assert_array_equal(heard(source(cat.stdout)), heard(path))


@pytest.mark.parametrize("kind", [Slow, Stream])
def test_ranges_of_one_open_file_do_not_race(kind, clean, heard):
    file, whole = kind(clean.read_bytes()), heard(clean)
    with ThreadPoolExecutor(6) as threads:
        parts = list(threads.map(heard, [Audio(file, start=n, end=n + 1) for n in range(6)]))
    np.testing.assert_array_equal(np.concatenate(parts), whole)


@pytest.fixture
def folder(examples, tmp_path):
    (tmp_path / "calls/old").mkdir(parents=True)
    for name, example in ("b.opus", "fr-test1"), ("old/a.OPUS", "fr-test2"):
        shutil.copy(examples / f"june/{example}.opus", tmp_path / "calls" / name)
    for name in "notes.txt", "._b.opus", "c.raw":
        (tmp_path / "calls" / name).write_text("not sound")
    return tmp_path / "calls"


def test_what_counts_as_one_recording(voice):
    for one in "a.wav", b"RIFF", bytearray(4), io.BytesIO(b"a\nb"), voice, Tensor(voice), Audio("a.wav"):
        assert [found is one for found in expand(one)] == [True]
    assert expand(np.array(["a.wav", "b.wav"])) == ["a.wav", "b.wav"]
    assert expand("") == [""]
    assert next(iter(expand(iter(lambda: "endless.wav", None)))) == "endless.wav"


def test_a_folder_passes_its_options_to_its_recordings(folder):
    found = expand(Audio(folder, channel=2, coding="alaw"))
    assert [(one.source, one.channel) for one in found] == [
        (folder / name, 2) for name in ("b.opus", "c.raw", "old/a.OPUS")
    ]


def test_bulk_calls_take_a_folder_or_a_lone_path(folder, tmp_path):
    names = [str(folder / "b.opus"), str(folder / "old/a.OPUS")]
    assert [as_audio(one).name for one in expand(folder)] == names
    with Gallery(tmp_path / "voices.db") as gallery:
        assert [one.path for one in gallery.enroll("June", folder)] == names
        assert [one.path for one in gallery.enroll_many([Entry("June", folder)])] == names
        assert [one.path for one in gallery.identify_many(names[0])] == names[:1]
        assert [one.path for one in gallery.verify_many("June", [folder, names[0]])] == [*names, names[0]]
    with pytest.raises(ListError, match="1 ids were given for 2 recordings"):
        embed([folder], ids=["calls"])


def test_commands_take_a_folder_and_report_an_empty_one(samevoice, folder, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "2 added" in samevoice("enroll", tmp_path / "voices.db", "--speaker", "June", folder).err
    printed = samevoice("identify", tmp_path / "voices.db", folder, tmp_path / "empty", "--json")
    lines = [json.loads(line) for line in printed.out.splitlines()]
    assert [line.get("speaker") for line in lines] == ["June", "June", None]
    assert "holds no recordings" in lines[2]["error"]
    assert printed.status == 1
