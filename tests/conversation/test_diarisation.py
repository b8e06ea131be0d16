import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from awkward import clip, joined, silence
from pyannote.core import Annotation, Segment
from pyannote.core import Timeline as Extent
from pyannote.metrics.identification import IdentificationErrorRate

from samevoice import parallel
from samevoice.audio import RATE, Audio, stream_speech
from samevoice.conversation import embedding, timeline
from samevoice.conversation.passages import passages
from samevoice.conversation.settings import settings_for
from samevoice.encoders.builtin import Builtin
from samevoice.errors import AudioError, ModelError, SamevoiceError
from samevoice.gallery import Gallery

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


def speakers_at(found, time):
    return {turn.speaker for turn in found.turns if turn.start < time <= turn.end}


@pytest.fixture
def short_passages(monkeypatch):
    """Gives the changes to the settings, for a test to add to."""
    changes = {"passage_seconds": 12}
    monkeypatch.setattr(embedding, "settings_for", lambda encoder: replace(settings_for(encoder), **changes))
    return changes


def test_members_are_named_and_strangers_keep_their_labels(with_campplus, examples, talk, tmp_path):
    gallery = Gallery(tmp_path / "gallery.db", "campplus")
    gallery.enroll("Carlo", examples / "carlo/it-enrol1.opus")
    samples, truth = talk(*FOUR)
    found = timeline(gallery, Audio(samples, RATE))
    assert found.speakers() == ["Stranger 1", "Stranger 2", "Carlo", "Stranger 3"]
    assert named_correctly(truth, found) > 0.9
    assert all(one.start < min(one.end, after.start) for one, after in pairwise(found.turns))
    assert all(
        turn.enrolled == (turn.llr is not None) == ("Stranger" not in turn.speaker) for turn in found.turns
    )


def test_the_gallery_keeps_like_members_apart(examples, talk, tmp_path):
    gallery = Gallery(tmp_path / "gallery.db", "builtin")
    for name, folder in ("Allison", "allison"), ("June", "june"):
        gallery.enroll(name, *examples.glob(f"{folder}/*enrol[23].opus"))
    samples, truth = talk(
        *[(name, *turn[1:]) for name, turn in zip(["Allison", "June"] * 2, FOUR[:2] + FOUR[4:6], strict=True)]
    )
    assert named_correctly(truth, timeline(gallery, Audio(samples, RATE))) > 0.9


def test_labels_last_from_passage_to_passage(carlo_enrolled, talk, short_passages):
    samples, truth = talk(*TWO)
    assert len(list(passages((part for _, part in stream_speech(Audio(samples, RATE))), 12))) > 1
    found = timeline(carlo_enrolled, Audio(samples, RATE))
    assert found.speakers() == ["Carlo", "Stranger 1"]
    assert named_correctly(truth, found) > 0.9


def test_a_voice_that_had_to_make_room_keeps_its_name(carlo_enrolled, talk, short_passages):
    short_passages["most_voices"] = 0
    samples, truth = talk(*TWO)
    found = timeline(carlo_enrolled, Audio(samples, RATE))
    assert len(found.speakers()) > 2
    for start, end, speaker in truth[::2]:
        assert speakers_at(found, (start + end) / 2) == {speaker}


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


def test_a_bilingual_stranger_stays_one_voice(with_campplus):
    clips = "allison/en-test1", "allison/es-test1", "allison/en-test2", "allison/es-test2"
    assert timeline(None, joined(*clips)).speakers() == ["Stranger 1"]


def test_a_remark_does_not_take_the_neighbours_name(model, tmp_path):
    gallery = Gallery(tmp_path / "gallery.db", model)
    gallery.enroll("Allison", joined("allison/en-enrol1"))
    remark = silence(2), clip("carlo/it-test1")[4000:16800], silence(2)
    found = timeline(gallery, joined("allison/en-test1", *remark, "allison/en-test2"))
    assert [speakers_at(found, time) for time in (3, 10.1, 15)] == [{"Allison"}, {"Stranger 1"}, {"Allison"}]


def test_two_people_at_once_both_get_the_time(with_campplus):
    june, carlo = clip("june/fr-enrol1")[: 9 * RATE], clip("carlo/it-enrol1")[: 9 * RATE]
    found = timeline(None, joined(np.r_[june, silence(6)] + np.r_[silence(6), carlo]))
    assert [len(speakers_at(found, time)) for time in (3, 12)] == [1, 1]
    assert np.mean([len(speakers_at(found, time)) == 2 for time in np.arange(6, 9, 0.1)]) > 0.5


@pytest.mark.parametrize(("given", "count"), [(2, 2), (5, 5), ((None, 3), 3), ("2-8", 4), ("6-", 6)])
def test_the_number_of_speakers_may_be_given(with_campplus, talk, given, count):
    assert len(timeline(None, Audio(talk(*FOUR)[0], RATE), speakers=given).speakers()) == count


@pytest.mark.parametrize("given", [0, -1, 49, (3, 2), (0, 2)])
def test_an_impossible_number_of_speakers_is_refused(given):
    with pytest.raises(SamevoiceError, match="from 1 to 48"):
        timeline(None, "unread.wav", speakers=given)


@pytest.mark.parametrize("leak", [0, 0.08])
def test_each_party_of_a_call_keeps_to_their_channel(carlo_enrolled, leak):
    june, carlo = clip("june/fr-enrol1")[: 9 * RATE], clip("carlo/it-test1")[: 7 * RATE]
    sides = np.stack([np.r_[june, silence(4)], np.r_[silence(6), carlo]], axis=1)
    call = sides + leak * np.roll(sides[:, ::-1], RATE // 20, axis=0)
    found = timeline(carlo_enrolled, Audio(call, RATE), by_channel=True)
    assert {(turn.speaker, turn.channel) for turn in found.turns} == {("Stranger 1", 1), ("Carlo", 2)}
    heard = [speakers_at(found, time) for time in (3, 7.5, 11)]
    assert heard == [{"Stranger 1"}, {"Stranger 1", "Carlo"}, {"Carlo"}]
    assert {tuple(line.split()[2:8:5]) for line in found.rttm().splitlines()} == {
        ("1", "Stranger_1"),
        ("2", "Carlo"),
    }


def test_channels_that_carry_the_same_talk_are_mixed(carlo_enrolled, talk):
    samples, _ = talk(*FOUR[1:3])
    mixed = timeline(carlo_enrolled, Audio(samples, RATE))
    assert timeline(carlo_enrolled, Audio(np.c_[samples, samples], RATE), by_channel=True) == mixed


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
    short_passages |= {"naming_seconds": 5, "fresh_seconds": 2}  # so that the shorter run fills them too
    monkeypatch.setattr(parallel, "cores", lambda: 1)  # or the peak depends on which tasks coincide
    heard, encode = [], Builtin.encode_batch

    def counted(self, windows, hops=1):
        heard.append(windows.size / RATE)
        return encode(self, windows, hops)

    monkeypatch.setattr(Builtin, "encode_batch", counted)

    def peak(repeats):
        heard.clear()
        tracemalloc.start()
        timeline(carlo_enrolled, Audio(tmp_path / "long.wav", end=repeats * truth[-1][1]))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    # Keeping the other 180 s, even as 16-bit samples, would take 6 MB.
    shorter = peak(4)
    assert peak(8) - shorter < 4e6
    assert 0.9 < sum(heard) / (8 * truth[-1][1]) < 1.6
