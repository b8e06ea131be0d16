"""Sound comes at the times that a player shows."""

import av
import numpy as np
import pytest

from samevoice.audio import Audio, decode
from samevoice.errors import AudioError

PICTURE = "-f lavfi -i color=s=32x32:r=25:d=10"


def retimed(path, shift):
    """Copy a file's packets, each moved by `shift(its number, its time)` seconds."""
    copy = path.with_stem("retimed")
    with av.open(path) as source, av.open(copy, "w", options={"live": "1"}) as target:
        stream = target.add_stream_from_template(source.streams.audio[0])
        for number, packet in enumerate(one for one in source.demux() if one.size):
            packet.pts += round(shift(number, packet.pts * packet.time_base) / packet.time_base)
            packet.dts, packet.stream = packet.pts, stream
            target.mux(packet)
    return copy


@pytest.mark.parametrize("name", ["late.mp4", "late.mkv", "late.ts"])
def test_a_track_that_starts_after_the_picture(name, convert, starts):
    path = convert(name, f"ffmpeg {PICTURE} -itsoffset 4 -i IN -c:v mpeg4 -c:a aac OUT")
    assert starts(path) == pytest.approx([4, 4], abs=0.07)
    assert starts(Audio(path, start=3, channel=1)) == pytest.approx([1, 1], abs=0.07)


def test_time_counts_from_the_first_sound_of_a_captured_stream(convert, starts):
    path = convert("radio.ts", "ffmpeg -i IN -c:a aac -output_ts_offset 50000 OUT")
    assert starts(path) == pytest.approx([0, 0], abs=0.07)


@pytest.mark.parametrize("name", ["gap.webm", "gap.opus", "gap.m4a"])
@pytest.mark.parametrize("gap", [2, 20])
def test_a_gap_is_silence(name, gap, convert, starts):
    path = convert(name, f"ffmpeg -i IN -af asetpts=PTS+gte(T\\,2.5)*{gap}/TB OUT")
    assert starts(path) == pytest.approx([0, gap], abs=0.03)


def test_jitter_puts_no_silence_into_speech(convert, heard):
    path = convert("steady.webm", "ffmpeg -i IN OUT")
    steady = heard(retimed(path, lambda *_: 0))
    np.testing.assert_array_equal(heard(retimed(path, lambda number, _: number % 4 * 0.005)), steady)


def test_a_clock_that_runs_slow_is_followed(convert, starts):
    path = retimed(
        convert("steady.webm", "ffmpeg -i IN OUT"), lambda _, time: -0.5 * np.clip(time - 2, 0, 2) / 2
    )
    assert starts(path) == pytest.approx([0, -0.5], abs=0.11)


def test_one_wild_timestamp_moves_nothing(convert, starts):
    path = convert("steady.webm", "ffmpeg -i IN OUT")
    data = bytearray(path.read_bytes())
    with av.open(path) as file:
        packet = bytes(list(file.demux())[130])
    at = data.index(packet) - 3  # a block's time, in milliseconds, and then its flags
    data[at : at + 2] = (30000).to_bytes(2)
    assert starts(data) == pytest.approx([0, 0], abs=0.01)


@pytest.mark.parametrize("offset", [0, 25000])
def test_a_spliced_stream_plays_on(offset, convert, heard):
    first = convert("first.ts", "ffmpeg -i IN OUT").read_bytes()
    second = convert("second.ts", f"ffmpeg -i IN -output_ts_offset {offset} OUT").read_bytes()
    assert len(heard(first + second)) / 16000 == pytest.approx(12, abs=0.2)


def test_a_gap_past_the_limit_is_refused_before_it_is_filled(convert, heard):
    path = retimed(convert("short.webm", "ffmpeg -i IN OUT"), lambda _, time: 10**7 * (time > 3))
    samples = 0
    with pytest.raises(AudioError, match="longer than the limit"):
        for block in decode(Audio(path)):
            samples += len(block)
    assert samples < 4 * 16000
    assert len(heard(Audio(path, end=10))) == pytest.approx(10 * 16000, abs=1)


@pytest.mark.parametrize("suffix", ["aac", "ac3", "eac3", "mp3", "flac", "opus", "ts"])
@pytest.mark.parametrize("junk", [bytes(6000), np.random.default_rng(2).bytes(6000)], ids=["zeros", "noise"])
def test_a_damaged_stretch_keeps_its_length(suffix, junk, convert, starts):
    data = convert(f"whole.{suffix}", "ffmpeg -i IN -ar 48000 OUT").read_bytes()
    at = len(data) * 2 // 5
    assert starts(data[:at] + junk + data[at + len(junk) :]) == pytest.approx(starts(data), abs=0.11)


def test_a_tag_between_joined_files_is_not_damage(convert, heard):
    data = convert("tagged.mp3", f"ffmpeg -i IN -metadata title={'x' * 20000} OUT").read_bytes()
    assert len(heard(data + data)) / 16000 == pytest.approx(12, abs=0.4)
