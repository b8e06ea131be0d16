"""Samples with no header are read at their true rate, or refused."""

import json
import shutil

import numpy as np
import pytest

from samevoice.audio import Audio, decode
from samevoice.errors import AudioError


@pytest.mark.parametrize(
    ("suffix", "coding", "rate"),
    [
        ("ul", "mulaw", 8000),
        ("ULAW", "mulaw", 8000),
        ("al", "alaw", 8000),
        ("alaw", "alaw", 8000),
        ("sln", "s16le", 8000),
        ("sln16", "s16le", 16000),
        ("sln44", "s16le", 44100),
        ("g722", "g722", 16000),
    ],
)
def test_a_telephone_suffix_gives_the_coding_and_rate(suffix, coding, rate, convert, voice, starts):
    path = convert(f"call.{suffix}", f"ffmpeg -i IN -ar {rate} -f {coding} OUT")
    for audio in Audio(path), Audio(path.read_bytes(), label=path.name), Audio(path, label="Ana's call"):
        assert sum(map(len, decode(audio))) == len(voice)
        assert starts(audio) == pytest.approx([0, 0], abs=0.01)


def test_a_stated_coding_and_rate_are_used(convert, voice, heard):
    floats = voice.astype("<f4").tobytes()
    np.testing.assert_array_equal(heard(Audio(floats, rate=16000, coding="f32le")), voice)
    wide = convert("wide.ul", "ffmpeg -i IN -f mulaw OUT")
    assert len(heard(Audio(wide, rate=16000))) == len(voice)
    assert len(heard(Audio(wide.read_bytes(), coding="mulaw"))) == 2 * len(voice)


def test_a_header_outranks_a_suffix_and_a_stated_coding(convert, clean, heard, tmp_path):
    np.testing.assert_array_equal(heard(shutil.copy(clean, tmp_path / "really-wav.ul")), heard(clean))
    for path in clean, convert("bare.mp3", "ffmpeg -i IN -id3v2_version 0 OUT"):
        np.testing.assert_array_equal(heard(Audio(path, rate=8000, coding="alaw")), heard(path))


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ({}, "state their coding and rate"),
        ({"coding": "s16le"}, "need their rate"),
        ({"coding": "s16le", "rate": 16}, "16 Hz, is outside"),
        ({"coding": "concat", "rate": 16000}, "no coding is called 'concat'"),
    ],
)
def test_nothing_is_guessed(stated, cause, voice, heard, tmp_path):
    (voice * 32767).astype("<i2").tofile(tmp_path / "call.pcm")
    with pytest.raises(AudioError, match=f"call.pcm: .*{cause}"):
        heard(Audio(tmp_path / "call.pcm", **stated))


def test_the_command_takes_the_coding_and_rate(samevoice, convert, clean):
    raw = convert("call.raw", "ffmpeg -i IN -f s16be OUT")
    stated = samevoice("compare", raw, clean, "--coding", "s16be", "--rate", 16000, "--json")
    assert (
        json.loads(stated.out)["llr"] == json.loads(samevoice("compare", clean, clean, "--json").out)["llr"]
    )
