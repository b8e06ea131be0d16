import numpy as np
import pytest
import soundfile

from samevoice import Audio, AudioError, Gallery, Timeline, Turn, enroll_stranger
from samevoice.audio import RATE
from samevoice.conversation.strangers import clean_speech

TURNS = ("", "june/fr-enrol1", 8), ("", "carlo/it-test1", 5), ("", "ivrvoice/ru-enrol1", 8)


def strangers(*turns):
    return Timeline("talk", [Turn(start, end, f"Stranger {n}", False, None, None) for start, end, n in turns])


def test_only_speech_well_clear_of_the_others_is_taken(talk):
    audio = Audio(talk(*TURNS)[0], RATE, start=1)
    times = clean_speech(audio, strangers((1, 8, 1), (4, 5, 3), (7.5, 13, 2)), "Stranger 1").marks["time"]
    assert times.min() >= 1 and times.max() < 7.21
    assert not np.any((times > 3.71) & (times < 5.29))
    assert len(times) > 350


def test_who_cannot_be_enrolled(talk, tmp_path):
    audio, gallery = Audio(talk(*TURNS)[0], RATE), Gallery(tmp_path / "voices.db", "builtin")
    found = strangers((0, 8, 1), (4, 5, 2))
    with pytest.raises(AudioError, match=r"no stranger called 'Stranger 3'; .* Stranger 1, Stranger 2"):
        enroll_stranger(gallery, audio, found, "Stranger 3", "Ana")
    with pytest.raises(AudioError, match="Stranger 2 never speaks alone"):
        enroll_stranger(gallery, audio, found, "Stranger 2", "Ana")
    assert not gallery.exists()


def test_strangers_enrolled_one_by_one_keep_their_numbers(
    samevoice, carlo_enrolled, examples, talk, tmp_path
):
    carlo_enrolled.copy(location := tmp_path / "voices.db")
    soundfile.write(path := tmp_path / "talk.wav", talk(*TURNS)[0], RATE)
    assert samevoice("timeline", location, path, "--enroll", "1=June", "--enroll", "3=Nobody").status == 1
    assert len(Gallery(location).speakers()) == 1
    for enrolment in "Stranger 1=June", "Stranger 2=Ирина":
        printed = samevoice("timeline", location, path, "--enroll", enrolment)
        assert printed.status == 0 and enrolment.partition("=")[2] in printed.out
    found = Gallery(location).identify_many(
        [examples / "june/fr-test2.opus", examples / "ivrvoice/ru-test2.opus"]
    )
    assert [one.speaker for one in found] == ["June", "Ирина"]
