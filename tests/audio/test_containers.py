"""All of a file's sound is found, and it is the right track."""

import io

import numpy as np
import pytest
import soundfile

from samevoice.audio import Audio
from samevoice.errors import AudioError


def wav(samples, rate=16000, subtype="PCM_16"):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format="WAV")
    return file.getvalue()


def sized(data, size):
    return data[:40] + size.to_bytes(4, "little") + data[44:]


@pytest.fixture(scope="module")
def pieces(clean):
    return np.array_split(soundfile.read(clean, dtype="int16")[0], 7)


WRITTEN = {
    "one header": lambda pieces: wav(pieces[0]) + b"".join(piece.tobytes() for piece in pieces[1:]),
    "a header each": lambda pieces: b"".join(map(wav, pieces)),
    "tiny pieces": lambda pieces: b"".join(map(wav, np.array_split(np.concatenate(pieces), 600))),
    "sizes of zero": lambda pieces: b"".join(sized(wav(piece), 0) for piece in pieces),
    "unknown sizes": lambda pieces: b"".join(sized(wav(piece), 2**32 - 1) for piece in pieces),
    "half a sample": lambda pieces: b"".join(sized(wav(piece), 2**32 - 1) + b"\1" for piece in pieces),
    "tags between": lambda pieces: b"".join(wav(piece) + b"LIST\4\0\0\0INFO" for piece in pieces),
    "a long last chunk": lambda pieces: wav(np.concatenate(pieces)) + b"iXML\0\x20\0\0" + b"x" * 0x2000,
    "an appended tag": lambda pieces: wav(np.concatenate(pieces)) + b"ID3\3\0\0\0\0\x40\0" + b"x" * 0x2000,
}


@pytest.mark.parametrize("how", WRITTEN)
def test_a_wav_written_in_pieces_gives_exactly_its_samples(how, pieces, clean, heard):
    np.testing.assert_array_equal(heard(WRITTEN[how](pieces)), heard(clean))


def test_joined_wavs_may_differ_in_format(voice, heard):
    files = [wav(voice), wav(np.c_[voice, voice], 48000, "FLOAT"), wav(voice[1:], 8000, "ULAW")]
    np.testing.assert_array_equal(heard(b"".join(files)), np.concatenate([heard(file) for file in files]))


def test_a_chained_ogg_may_change_rate_channels_and_coding(convert, heard):
    forms = ["-ar 44100 -ac 2", "-ar 22050", "-c:a libopus", "-c:a libopus"]
    links = [convert(f"{n}.ogg", f"ffmpeg -i IN {form} OUT").read_bytes() for n, form in enumerate(forms)]
    whole = heard(b"".join(links))
    np.testing.assert_allclose(whole, np.concatenate([heard(link) for link in links]), atol=0.02)
    np.testing.assert_array_equal(heard(b"".join(links) + links[0][:100]), whole)


def test_a_broadcast_may_change_its_layout(convert, heard):
    layouts = ["3.0", "3.0(back)", "stereo"]
    parts = [
        convert(f"{n}.ac3", f"ffmpeg -i IN -ar 48000 -af aformat=cl={one} OUT")
        for n, one in enumerate(layouts)
    ]
    assert len(heard(b"".join(part.read_bytes() for part in parts))) == 3 * len(heard(parts[0]))


def test_too_many_joined_files_are_refused(voice, heard, monkeypatch):
    monkeypatch.setattr("samevoice.audio.containers.MAX_PARTS", 3)
    with pytest.raises(AudioError, match="more than the limit of 3 files"):
        heard((wav(voice[:99]) + wav(voice[:99], 8000)) * 2)


def test_mxf_and_64_bit_samples(convert, clean, heard, starts):
    film = convert("camera.mxf", "ffmpeg -f lavfi -i color=s=32x32:r=25:d=6 -i IN -ar 48000 OUT")
    assert starts(film) == [0, 0]
    np.testing.assert_array_equal(heard(convert("wide.wav", "ffmpeg -i IN -c:a pcm_s64le OUT")), heard(clean))


def test_shortened_sphere_names_the_way_out(heard):
    fields = "channel_count -i 2\nsample_rate -i 8000\nsample_coding -s27 ulaw,embedded-shorten-v2.00\n"
    with pytest.raises(AudioError, match=r"ulaw,embedded-shorten.*sph2pipe"):
        heard(f"NIST_1A\n   1024\n{fields}end_head\n".encode().ljust(1024) + b"ajkg\2" + bytes(999))


def test_the_default_track_is_used_unless_another_is_chosen(convert, clean, heard, caplog, samevoice):
    tracks = "-f lavfi -i anullsrc=d=2 -i IN -map 0 -map 1 -c:a flac"
    path = convert("film.mkv", f"ffmpeg {tracks} -disposition:a:0 0 -disposition:a:1 default OUT")
    assert not heard(Audio(path, track=1)).any()
    assert not caplog.text
    np.testing.assert_array_equal(heard(path), heard(clean))
    assert "film.mkv' has 2 audio tracks; using track 2" in caplog.text
    assert "film.mkv: has no audio track 3: it has 2" in samevoice("compare", path, path, "--track", 3).err


def test_a_track_that_cannot_be_decoded_is_passed_over(convert, clean, heard):
    data = convert("film.mkv", "ffmpeg -i IN -map 0 -map 0 -c:a:0 ac3 -c:a:1 flac OUT").read_bytes()
    data = data.replace(b"A_AC3", b"A_XYZ")
    np.testing.assert_array_equal(heard(data), heard(clean))
    with pytest.raises(AudioError, match="track 1 is in a coding that FFmpeg cannot decode"):
        heard(Audio(data, track=1))


@pytest.mark.parametrize("coding", ["-f mp3", "-f ac3", "-c:a dca -strict -2 -b:a 1411200 -f dts"])
def test_compressed_sound_in_a_wav_that_is_labelled_pcm_is_found(convert, starts, coding):
    packed = convert("packed", f"ffmpeg -i IN -ar 44100 -ac 2 {coding} OUT").read_bytes()
    words = np.frombuffer(packed[: len(packed) // 4 * 4], ">i2" if "dts" in coding else "<i2")
    assert starts(wav(words.astype(np.int16).reshape(-1, 2), 44100)) == pytest.approx([0, 0], abs=0.06)
