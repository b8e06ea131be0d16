"""Files as people really have them give the sound, and the speaker, of the clean file."""

import io
import shutil

import numpy as np
import pytest
import soundfile
from scipy import signal

from samevoice.audio import Audio, read_speech

PICTURE = "-f lavfi -i color=red:s=32x32:r=1:d=6"
FORMS = {
    "memo.m4a": "ffmpeg -i IN -ar 44100 OUT",
    "lossless.m4a": "ffmpeg -i IN -c:a alac OUT",
    "memo.amr-nb": "sox IN -r 8000 -C 7 OUT",
    "browser.webm": "ffmpeg -i IN -c:a libopus -live 1 OUT",
    "messenger.ogg": "ffmpeg -i IN -c:a libopus -b:a 16k OUT",
    "vorbis.ogg": "ffmpeg -i IN OUT",
    "cover.mp3": f"ffmpeg -i IN {PICTURE} -map 0 -map 1 -c:v png -disposition:v attached_pic OUT",
    "video.mp4": f"ffmpeg {PICTURE} -i IN -c:v mpeg4 OUT",
    "video.mkv": f"ffmpeg {PICTURE} -i IN -c:v mpeg4 -ac 6 -c:a ac3 -ar 48000 OUT",
    "old.wma": "ffmpeg -i IN OUT",
    "nist.sph": "sox IN OUT",
    "nist-call.sph": "sox IN -r 8000 -e mu-law OUT",
    "mulaw.wav": "sox IN -r 8000 -e mu-law OUT",
    "adpcm.wav": "sox IN -r 8000 -e ima-adpcm OUT",
    "gsm.wav": "sox IN -r 8000 -e gsm-full-rate OUT",
    "raw.gsm": "sox IN -r 8000 OUT",
    "latin-1-tags.wav": "ffmpeg -i IN -metadata title=caf\udce9 OUT",
    "mac.aiff": "sox IN OUT",
    "8-bit.wav": "sox IN -b 8 OUT",
    "11025.wav": "sox IN -r 11025 OUT",
    "192k-24-bit.flac": "sox IN -r 192000 -b 24 OUT",
    "double.wav": "sox IN -r 44100 -e float -b 64 OUT",
    "eight-channels.wav": "sox IN -c 8 OUT",
    "eight-planes.ogg": "sox IN -c 8 OUT",
    "one-silent.wav": "sox IN OUT remix 0 1",
    "cancelling.wav": "sox IN OUT remix 1 1v-1",
    "very-quiet.wav": "sox IN -e float OUT vol -80dB",
    "quiet.wav": "sox IN OUT vol -40dB",
    "clipped.wav": "sox IN OUT vol 18dB",
    "shifted.wav": "sox IN OUT vol 0.05 dcshift 0.5",
    "late.flac": "sox IN OUT pad 178 0",
    "really-mp3.WAV": "ffmpeg -i IN -f mp3 OUT",
    "really-wav.mp3": "ffmpeg -i IN -f wav OUT",
    "no-length.wav": "ffmpeg -i IN -seekable 0 OUT",
}


@pytest.fixture(scope="module")
def gallery(examples, tmp_path_factory, campplus_folder):
    from samevoice import Gallery, read_manifest

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SAMEVOICE_MODELS", str(campplus_folder))
        gallery = Gallery(tmp_path_factory.mktemp("gallery") / "voices.db", "campplus")
        for one in read_manifest(examples / "enrol.csv"):
            gallery.enroll(one.speaker, one.path)
    return gallery


def loudness_likeness(one, other):
    """The best correlation of two loudness contours, at any delay."""
    contours = [
        np.abs(x[: len(x) // 160 * 160].astype(float)).reshape(-1, 160).mean(axis=1) for x in (one, other)
    ]
    first, second = (
        (contour - contour.mean()) / np.linalg.norm(contour - contour.mean()) for contour in contours
    )
    return signal.correlate(first, second).max()


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_speech(name, convert, clean):
    expected, speech = read_speech(clean), read_speech(convert(name, FORMS[name]))
    assert speech.seconds == pytest.approx(expected.seconds, rel=0.12)
    assert loudness_likeness(speech.pcm, expected.pcm) > 0.8


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_speaker(name, convert, gallery):
    assert gallery.identify(convert(name, FORMS[name])).speaker == "June Wallack"


def test_every_kind_of_source_gives_the_same_samples(clean, tmp_path):
    samples, rate = soundfile.read(clean, dtype="int16")
    odd = shutil.copy(clean, tmp_path / "http: 录音 голос%d.WAV")
    sources = [
        str(odd),
        clean.read_bytes(),
        io.BytesIO(clean.read_bytes()),
        Audio(samples, rate),
        Audio(samples / 32768, rate),
        Audio(np.stack([samples, samples]), rate),
        Audio(np.stack([samples, samples], axis=1), rate),
    ]
    for source in sources:
        np.testing.assert_array_equal(read_speech(source).pcm, read_speech(clean).pcm)


def test_a_time_range_is_exact(clean):
    samples, rate = soundfile.read(clean, dtype="int16")
    part = read_speech(Audio(clean, start=1.5, end=4))
    assert part.duration == 2.5
    np.testing.assert_array_equal(part.pcm, read_speech(Audio(samples[24000:64000], rate)).pcm)


def test_a_channel_picks_one_side_of_a_call(voice, tmp_path):
    soundfile.write(tmp_path / "call.wav", np.stack([voice[::-1], voice], axis=1), 16000, "FLOAT")
    side = read_speech(Audio(tmp_path / "call.wav", channel=2))
    np.testing.assert_array_equal(side.pcm, read_speech(Audio(voice, 16000)).pcm)


@pytest.mark.parametrize("name", ["cut.flac", "cut.mp3", "cut.wav", "cut.ogg"])
def test_an_interrupted_recording_gives_what_it_holds(name, convert):
    data = convert(name, "ffmpeg -i IN OUT").read_bytes()
    assert 3.5 < read_speech(data[: len(data) * 4 // 5 + 1]).duration < 5.5


def test_bandwidth_tells_a_call_from_a_studio(convert, clean):
    assert read_speech(convert("call.wav", FORMS["mulaw.wav"])).bandwidth <= 4000
    assert read_speech(clean).bandwidth > 6500
