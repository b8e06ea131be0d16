"""What is not usable speech gets an error that names the file and the cause."""

import socket

import numpy as np
import pytest
import soundfile
from scipy import signal

from samevoice.audio import Audio, read_speech, stream_speech
from samevoice.errors import AudioError

TIME = np.arange(8 * 16000) / 16000
HISS = np.random.default_rng(0).standard_normal(len(TIME)) / 10


def tones(*hertz):
    return sum(np.sin(2 * np.pi * one * TIME) for one in hertz) / (2 * len(hertz))


def notes(hertz, seconds, harmonics):
    pitch = np.resize(np.repeat(hertz, int(seconds * 16000)), len(TIME))
    phase = 2 * np.pi * np.cumsum(pitch) / 16000
    return (
        sum(np.sin(n * phase) / n for n in range(1, harmonics + 1))
        * np.exp(-3 * (TIME % seconds) / seconds)
        / 4
    )


def keypad():
    return (notes([697, 852, 770, 941], 0.2, 1) + notes([1209, 1477, 1336], 0.2, 1)) * (TIME % 0.2 < 0.1)


NOT_SPEECH = {
    "silence": 0 * TIME,
    "offset": 0 * TIME + 0.3,
    "dither": np.rint(HISS * 5) / 32768,
    "hum": tones(50, 100, 150, 250) + HISS / 100,
    "buzz": signal.sawtooth(2 * np.pi * 120 * TIME) / 3,
    "buzz switched on": signal.sawtooth(2 * np.pi * 60 * TIME) / 3 * (TIME > 3),
    "tone": tones(1000),
    "ring": tones(440, 480) * (TIME % 4 < 2),
    "ring on a noisy line": tones(400, 450) * (TIME % 0.6 < 0.4) + HISS / 5,
    "keypad": keypad(),
    "melody": notes([659, 587, 370, 415, 554, 494, 294, 330], 0.25, 5),
    "quick melody": notes([659, 587, 370, 415, 554, 494, 294, 330], 0.12, 5) + HISS / 50,
    "sweep": signal.chirp(TIME, 100, 8, 3800) / 2,
    "siren": np.sin(2 * np.pi * 900 * TIME + 150 * np.sin(2 * np.pi * 2 * TIME)) / 2,
    "hiss": HISS,
    "hiss in bursts": HISS * (TIME % 1 < 0.5),
    "swelling hiss": HISS * (1.1 + np.sin(2 * np.pi * 3 * TIME)),
    "swelling hiss over hum": HISS * (1.1 + np.sin(2 * np.pi * 3 * TIME)) / 4 + tones(100, 200, 300),
    "rumble": signal.lfilter([0.05], [1, -0.995], HISS) * (TIME > 2),
    "clicks": (np.arange(len(TIME)) % 4000 == 0) * 0.9 + HISS / 1000,
    "blip": tones(800)[:800],
}


@pytest.mark.parametrize("name", NOT_SPEECH)
def test_sounds_without_a_voice_are_refused(name, tmp_path):
    soundfile.write(tmp_path / "sound.wav", NOT_SPEECH[name], 16000)
    with pytest.raises(AudioError, match=r"sound\.wav: (no speech found|only 0\.\d+ s of speech)"):
        read_speech(tmp_path / "sound.wav")


def test_a_moment_of_speech_is_too_little(voice):
    with pytest.raises(AudioError, match=r"only 0\.[34]\d s of speech"):
        read_speech(Audio(np.pad(voice[16000:20800], 16000), 16000))


def test_speech_is_found_in_noise_and_after_ringing(voice):
    clean = read_speech(Audio(voice, 16000)).seconds
    noisy = voice + HISS[: len(voice)] * 10 * voice.std() * 10 ** (-5 / 20)
    assert read_speech(Audio(noisy, 16000)).seconds > 0.6 * clean
    call = np.concatenate([NOT_SPEECH["ring"], voice])
    assert read_speech(Audio(call, 16000)).seconds == pytest.approx(clean, abs=0.4)
    assert next(stream_speech(Audio(call, 16000)))[0] == pytest.approx(8, abs=0.4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"not audio at all " * 99, "cannot be decoded"),
        (b"RIFF\0\0\0\0WAVE", "cannot be decoded"),
    ],
)
def test_broken_files(content, cause, tmp_path):
    (tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(AudioError, match=f"bad.wav: {cause}"):
        read_speech(tmp_path / "bad.wav")


def test_wrong_paths_and_arguments(tmp_path, clean, voice):
    soundfile.write(tmp_path / "nan.wav", np.r_[voice, np.nan], 16000, "FLOAT")
    for audio, cause in [
        (tmp_path, "is a directory"),
        (tmp_path / "gone.wav", "no such file"),
        (tmp_path / "nan.wav", "NaN"),
        (voice, "needs its sample rate"),
        (Audio(voice, 16), "sample rate"),
        (Audio(np.zeros((2, 2, 2)), 16000), "1 or 2 axes"),
        (Audio(clean, channel=2), "no channel 2"),
        (Audio(clean, start=7), "ends at 6.0 s"),
        (Audio(clean, start=3, end=2), "time range"),
        (Audio(clean, max_seconds=3), "longer than the limit"),
    ]:
        with pytest.raises(AudioError, match=cause):
            read_speech(audio)


def test_a_silent_film_is_refused(convert):
    with pytest.raises(AudioError, match="no audio track"):
        read_speech(convert("film.mp4", "ffmpeg -f lavfi -i color=red:s=32x32:d=1 -c:v mpeg4 OUT"))


def test_a_small_file_of_many_hours_is_refused(tmp_path):
    soundfile.write(tmp_path / "days.flac", np.zeros(40000), 4000)
    data = bytearray((tmp_path / "days.flac").read_bytes())
    data[22:26] = (4000 * 86400 * 3).to_bytes(4)  # the header's count of samples
    with pytest.raises(AudioError, match="longer than the limit of 360 minutes"):
        read_speech(bytes(data))


def test_a_media_file_cannot_open_another_file_or_an_address(clean, tmp_path, monkeypatch):
    monkeypatch.chdir(clean.parent)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/a.wav"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{}\n#EXT-X-ENDLIST\n"
        lists = {
            "concat.wav": f"ffconcat version 1.0\nfile {clean.name}\n",
            "local.m3u8": playlist.format(clean),
            "remote.m3u8": playlist.format(address),
        }
        for name, text in lists.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(AudioError, match="cannot be decoded"):
                read_speech(tmp_path / name)
        with pytest.raises(AudioError, match="no such file"):
            read_speech(address)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
