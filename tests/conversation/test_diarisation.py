import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from pyannote.core import Annotation, Segment
from pyannote.core import Timeline as Extent
from pyannote.metrics.identification import IdentificationErrorRate

from samevoice import parallel
from samevoice.audio import RATE, Audio
from samevoice.conversation import clustering, passages, timeline
from samevoice.errors import AudioError, ModelError
from samevoice.gallery import Gallery
from samevoice.models.model import Model

FOUR = [
    ("Stranger 1", "allison/en-test1", 6),
    ("Stranger 2", "june/fr-test1", 6),
    ("Carlo", "carlo/it-test1", 5),
    ("Stranger 3", "ivrvoice/ru-test1", 6),
    ("Stranger 1", "allison/en-test2", 5),
    ("Stranger 2", "june/fr-enrol1", 7),
    ("Carlo", "carlo/it-test2", 3),
    ("Stranger 3", "ivrvoice/ru-enrol1", 7),
]
TWO = [
    ("Carlo", "carlo/it-test1", 7),
    ("Stranger 1", "june/fr-enrol1", 9),
    ("Carlo", "carlo/it-test2", 6),
    ("Stranger 1", "june/fr-enrol2", 9),
    ("Carlo", "carlo/it-enrol1", 7),
    ("Stranger 1", "june/fr-enrol3", 8),
]


def named_correctly(truth, found):
    true, said = Annotation(), Annotation()
    for start, end, speaker in truth:
        true[Segment(start, end)] = speaker
    for turn in found.turns:
        said[Segment(turn.start, turn.end)] = turn.speaker
    return 1 - IdentificationErrorRate()(true, said, uem=Extent([Segment(0, truth[-1][1])]))


@pytest.fixture
def short_passages(monkeypatch):
    monkeypatch.setattr(passages, "_PASSAGE_SECONDS", 12)
    monkeypatch.setattr(passages, "_LEAST_SECONDS", 4)


def test_members_are_named_and_strangers_keep_their_labels(carlo_enrolled, talk):
    samples, truth = talk(*FOUR)
    found = timeline(carlo_enrolled, Audio(samples, RATE))
    assert found.speakers() == ["Stranger 1", "Stranger 2", "Carlo", "Stranger 3"]
    assert named_correctly(truth, found) > 0.9
    assert all(one.start < one.end <= after.start for one, after in pairwise(found.turns))
    assert all(
        turn.enrolled == (turn.llr is not None) == ("Stranger" not in turn.speaker) for turn in found.turns
    )


def test_labels_last_from_passage_to_passage(carlo_enrolled, talk, short_passages):
    samples, truth = talk(*TWO)
    assert len(list(passages.passages(Audio(samples, RATE)))) > 1
    found = timeline(carlo_enrolled, Audio(samples, RATE))
    assert found.speakers() == ["Carlo", "Stranger 1"]
    assert named_correctly(truth, found) > 0.9


def test_a_voice_that_had_to_make_room_keeps_its_name(carlo_enrolled, talk, short_passages, monkeypatch):
    monkeypatch.setattr(clustering, "_MAX_VOICES", 0)
    samples, truth = talk(*TWO)
    found = timeline(carlo_enrolled, Audio(samples, RATE))
    assert len(found.speakers()) > 2
    for start, end, speaker in truth[::2]:
        assert [turn.speaker for turn in found.turns if turn.start < (start + end) / 2 <= turn.end] == [
            speaker
        ]


def test_one_name_across_a_change_of_language(with_campplus, examples, talk, tmp_path):
    gallery = Gallery(tmp_path / "gallery.db", "campplus")
    gallery.enroll("Allison", examples / "allison/en-enrol1.opus", language="en")
    samples, truth = talk(
        ("Allison", "allison/en-test1", 7),
        ("Allison", "allison/es-test1", 7),
        ("Stranger 1", "june/fr-test1", 6),
        ("Allison", "allison/es-test2", 4),
        ("Stranger 2", "ivrvoice/ru-test1", 5),
    )
    found = timeline(gallery, Audio(samples, RATE))
    assert found.speakers() == ["Allison", "Stranger 1", "Stranger 2"]
    assert named_correctly(truth, found) > 0.95
    assert found.turns[0].language == "en"
    assert found.turns[0].end == pytest.approx(7, abs=1.5)


def test_times_count_the_silence_and_the_part_left_out(carlo_enrolled, talk):
    samples, _ = talk(("Carlo", "carlo/it-test1", 5))
    sound = np.concatenate([np.zeros(70 * RATE), samples, np.zeros(3 * RATE), samples])
    found = timeline(carlo_enrolled, Audio(sound, RATE, start=30))
    assert found.speakers() == ["Carlo"]
    spoken = [time for turn in found.turns for time in (turn.start, turn.end)]
    assert (spoken[0], spoken[-1]) == pytest.approx((70, 83), abs=0.3)
    assert not any(turn.start < 77.5 and turn.end > 75.5 for turn in found.turns)


def test_a_single_word_is_one_turn(carlo_enrolled, talk):
    samples, _ = talk(("Carlo", "carlo/it-test1", 0.7))
    assert len(timeline(carlo_enrolled, Audio(samples, RATE)).turns) == 1


def test_a_stranger_never_takes_the_label_of_a_member(examples, talk, tmp_path):
    gallery = Gallery(tmp_path / "gallery.db", "builtin")
    gallery.enroll("Stranger 1", *examples.glob("carlo/it-enrol*"))
    audio = Audio(talk(*FOUR[1:3])[0], RATE)
    assert timeline(gallery, audio).speakers() == ["Stranger 2", "Stranger 1"]
    gallery.remove("Stranger 1")
    assert timeline(gallery, audio).speakers() == ["Stranger 1", "Stranger 2"]


def test_silence_and_an_uncalibrated_model_are_errors(carlo_enrolled, examples, tmp_path):
    with pytest.raises(AudioError, match="quiet: no speech found"):
        timeline(carlo_enrolled, Audio(np.zeros(RATE), RATE, label="quiet"))
    gallery = Gallery(tmp_path / "gallery.db", replace(carlo_enrolled.model, calibration=None))
    gallery.enroll("Carlo", examples / "carlo/it-test1.opus")
    with pytest.raises(ModelError, match="run samevoice adapt"):
        timeline(gallery, examples / "carlo/it-test1.opus")


def test_work_and_memory_do_not_outgrow_the_recording(
    carlo_enrolled, talk, tmp_path, short_passages, monkeypatch
):
    samples, truth = talk(*FOUR)
    soundfile.write(tmp_path / "long.wav", np.tile(samples, 8), RATE)
    monkeypatch.setattr(clustering, "_SAMPLES", 1)  # so that the shorter run fills them too
    monkeypatch.setattr(parallel, "cores", lambda: 1)  # or the peak depends on which tasks coincide
    heard, represent = [], Model.represent
    monkeypatch.setattr(
        Model, "represent", lambda self, speech: heard.append(speech.seconds) or represent(self, speech)
    )

    def peak(repeats):
        heard.clear()
        tracemalloc.start()
        timeline(carlo_enrolled, Audio(tmp_path / "long.wav", end=repeats * truth[-1][1]))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    # Keeping the other 225 s, even as 16-bit samples, would take 7 MB.
    shorter = peak(3)
    assert peak(8) - shorter < 4e6
    assert sum(heard) < 2.3 * 8 * truth[-1][1]
