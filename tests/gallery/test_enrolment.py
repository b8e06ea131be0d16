import hashlib
import io
import os
import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from tiny_voices import Averaging, Linear, voice

from samevoice.audio import Audio, read_speech
from samevoice.audio.channels import degrade
from samevoice.errors import AudioError, GalleryError, ListError
from samevoice.gallery import (
    EnrolmentRefused,
    Entry,
    Failure,
    Gallery,
    NoGallery,
    Speaker,
    derivation,
    same_audio,
)

SILENCE = Audio(np.zeros(32_000), rate=16_000, label="silence.wav")


def test_recordings_and_languages_add_up(gallery, connect, location):
    assert connect(location).speakers() == [Speaker("Ana", 2, 5.0, ["en", "es"]), Speaker("Ben", 1, 2.0, [])]


def test_reports_the_speech_against_the_length(gallery):
    (enrolment,) = gallery.enroll("Cy", voice("cy", seconds=2.5), language="English")
    assert enrolment.to_json() == {
        "path": "cy-0.wav",
        "speaker": "Cy",
        "added": True,
        "recording": 4,
        "language": "en",
        "speech_seconds": 2.5,
        "duration": 3.5,
        "warning": None,
    }


def test_the_same_speech_again_changes_nothing(gallery, location, sql):
    before = sql(location, "SELECT * FROM samevoice_gallery"), gallery.speakers()
    for language in None, "Spanish":
        (again,) = gallery.enroll("Ana", replace(voice("ana", 1), name="renamed.wav"), language=language)
        assert (again.added, again.language, again.warning) == (False, "es", None)
    assert (sql(location, "SELECT * FROM samevoice_gallery"), gallery.speakers()) == before


def test_the_same_speech_again_takes_the_language_that_comes_with_it(gallery, connect, location):
    (labelled,) = gallery.enroll("Ben", voice("ben", 1), language="de")
    (corrected,) = gallery.enroll("Ana", voice("ana", 1), language="fr")
    gallery.enroll_many([Entry("Cy", voice("cy")), Entry("Cy", voice("cy"), "it")])
    assert (labelled.added, labelled.language, labelled.warning) == (False, "de", None)
    assert (corrected.language, corrected.warning) == ("fr", "was labelled es, and is now labelled fr")
    assert connect(location).speakers() == [
        Speaker("Ana", 2, 5.0, ["en", "fr"]),
        Speaker("Ben", 1, 2.0, ["de"]),
        Speaker("Cy", 1, 2.0, ["it"]),
    ]


def test_a_late_label_reaches_the_voiceprint_and_running_readers(gallery, connect, location, monkeypatch):
    def mute_in_german(self, recordings):
        return {"vector": voiceprint(self, recordings)["vector"] * (recordings[0].language != "de")}

    voiceprint = Averaging.voiceprint
    monkeypatch.setattr(Averaging, "voiceprint", mute_in_german)
    assert gallery.verify("Ben", voice("ben"))
    connect(location).enroll("Ben", voice("ben", 1), language="de")
    assert not gallery.verify("Ben", voice("ben"))


def test_the_same_speech_twice_in_one_call_counts_once(gallery):
    assert [one.added for one in gallery.enroll("Cy", voice("cy"), voice("cy"))] == [True, False]
    with pytest.raises(EnrolmentRefused, match="too little speech"):
        gallery.enroll("Di", voice("di", seconds=1), voice("di", seconds=1))


def test_short_recordings_count_together(gallery):
    with pytest.raises(EnrolmentRefused, match=r"cy-0.wav: too little speech: 1.50 s"):
        gallery.enroll("Cy", voice("cy", seconds=1.5))
    gallery.enroll("Cy", voice("cy", 0, seconds=1), voice("cy", 1, seconds=1))
    gallery.enroll("Cy", voice("cy", 2, seconds=0.6))
    assert gallery.speakers()[2] == Speaker("Cy", 3, 2.6, [])


def test_somebody_else_is_refused_with_the_rest_of_the_call(gallery):
    before = gallery.speakers()
    with pytest.raises(EnrolmentRefused, match=r"cy-0.wav: does not sound like .* Ana .*--force"):
        gallery.enroll("Ana", voice("ana", 3), voice("cy"))
    assert gallery.speakers() == before
    (forced,) = gallery.enroll("Ana", voice("cy"), force=True)
    assert forced.added and "does not sound like" in forced.warning


@pytest.mark.parametrize("place", range(3))
def test_the_odd_one_of_a_first_enrolment_is_refused_wherever_it_stands(connect, tmp_path, place):
    gallery, given = connect(tmp_path / "g.db"), [voice("cy", 0), voice("cy", 1)]
    given.insert(place, voice("di", seconds=9))
    with pytest.raises(EnrolmentRefused, match=r"^di-0.wav: does not sound like the other recordings of Cy"):
        gallery.enroll("Cy", *given)
    assert not gallery.exists()
    outcomes = gallery.enroll_many(Entry("Cy", one) for one in given)
    assert [bool(one) for one in outcomes] == [index != place for index in range(3)]
    assert gallery.speakers() == [Speaker("Cy", 2, 4.0, [])]


@pytest.mark.parametrize("takes", [1, 2])
def test_a_first_enrolment_that_is_two_people_in_equal_parts_is_refused_whole(gallery, takes):
    given = [voice(who, take) for take in range(takes) for who in ("cy", "di")]
    outcomes = gallery.enroll_many(Entry("Cy", one) for one in given)
    assert all("are not of one voice" in one.error for one in outcomes)
    assert all("are not of one voice" in one.warning for one in gallery.enroll("Cy", *given, force=True))


def test_wrong_recordings_cannot_outvote_a_speaker_who_is_enrolled(gallery):
    assert not any(gallery.enroll_many(Entry("Ben", voice("cy", take)) for take in range(5)))


def test_a_recording_gets_in_by_way_of_another_whatever_their_order(gallery, monkeypatch):
    monkeypatch.setattr(Linear, "apply", lambda self, scores, *_, **__: 50 * scores - 12)
    far, between = voice("cy"), voice("ben", 2, like="cy")
    assert not any(gallery.enroll_many([Entry("Ben", far)]))
    assert all(gallery.enroll_many([Entry("Ben", far), Entry("Ben", between)]))


def test_a_doubtful_recording_gets_a_warning_unless_it_is_clearly_somebody_elses(gallery, monkeypatch):
    monkeypatch.setattr(Linear, "apply", lambda self, scores, *_, **__: np.maximum(50 * scores - 40, -2))
    (doubtful,) = gallery.enroll("Ana", voice("cy"))
    assert doubtful.added and "only a weak match" in doubtful.warning
    with pytest.raises(EnrolmentRefused, match=r"recordings of Ana \(LLR -2.0\); it sounds like Ben"):
        gallery.enroll("Ana", voice("ben", 2))


@pytest.mark.parametrize("kind", ["sqlite"])
def test_more_speech_has_to_give_more_evidence_with_a_neural_model(gallery, monkeypatch):
    gallery.enroll("Cy", voice("cy", seconds=8))
    monkeypatch.setattr(Linear, "apply", lambda self, scores, *_, **__: np.zeros_like(scores))
    assert gallery.enroll("Cy", voice("cy", 1, seconds=8))[0].added
    monkeypatch.setattr(Averaging, "identity", "an encoder")
    outcomes = gallery.enroll_many(Entry("Cy", voice("cy", 2, seconds)) for seconds in (2, 8))
    assert [bool(one) for one in outcomes] == [True, False]


def test_a_telephone_is_given_more_room(gallery, monkeypatch):
    monkeypatch.setattr(Linear, "apply", lambda self, scores, *_, **__: np.full_like(scores, -3.5))
    with pytest.raises(EnrolmentRefused):
        gallery.enroll("Ana", voice("ana", 3))
    assert gallery.enroll("Ana", degrade(voice("ana", 3), "telephone"))[0].warning
    assert all(gallery.enroll("Cy", voice("cy"), degrade(voice("cy", 1), "telephone")))


def test_the_same_audio_under_a_second_name_needs_force(gallery):
    with pytest.raises(EnrolmentRefused, match=r"ben-1.wav: is already enrolled as Ben; .*--force"):
        gallery.enroll("Benny", voice("ben", 1))
    assert [bool(one) for one in gallery.enroll_many(Entry(name, voice("cy")) for name in ("Cy", "Di"))] == [
        True,
        False,
    ]
    assert gallery.enroll("Benny", voice("ben", 1), force=True)[0].warning == "is already enrolled as Ben"


def test_a_known_voice_or_a_name_in_another_case_gets_a_warning_that_says_whom(gallery):
    entries = [("Benny", "ben", 2), ("ANA", "cy", 0), ("Di", "di", 0), ("di", "di", 1), ("Ana", "ana", 3)]
    warnings = [
        one.warning for one in gallery.enroll_many(Entry(name, voice(*who)) for name, *who in entries)
    ]
    assert warnings[0].startswith("sounds like Ben (LLR ")
    assert warnings[1] == "went to the new name ANA, which differs only in case from Ana"
    assert "sounds like Di" in warnings[3] and "only in case from Di" in warnings[3]
    assert warnings[2] is warnings[4] is None


def test_a_file_is_known_by_its_source_whatever_a_new_detector_keeps(
    connect, tmp_path, examples, monkeypatch
):
    gallery, path = connect(tmp_path / "g.db", "tiny"), examples / "june/fr-test1.opus"
    (first,) = gallery.enroll("June", path)
    assert gallery.recordings()[0].source == hashlib.sha256(path.read_bytes()).hexdigest()
    monkeypatch.setattr(same_audio, "read_speech", lambda audio: read_speech(audio).cut(0.5, 4))
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[path.read_bytes()], daemon=True).start()
    for source in path, path.read_bytes(), pipe, SimpleNamespace(read=io.BytesIO(path.read_bytes()).read):
        (again,) = gallery.enroll("June", source)
        assert (again.added, again.recording) == (False, first.recording)
    with pytest.raises(EnrolmentRefused, match="already enrolled as June"):
        gallery.enroll("Other", path)
    parts = [Audio(path, start=1), Audio(path, start=1.0), Audio(path, start=2)]
    assert [one.added for one in gallery.enroll("June", *parts, force=True)] == [True, False, True]


def test_a_file_that_was_written_over_is_new_audio(connect, tmp_path, examples):
    gallery, path = connect(tmp_path / "g.db", "tiny"), tmp_path / "take.opus"
    for take in "fr-test1", "fr-test2":
        path.write_bytes((examples / f"june/{take}.opus").read_bytes())
        assert gallery.enroll("June", path, force=True)[0].added


def test_real_voices_at_the_door(model, examples, tmp_path):
    spanish = read_speech(examples / "allison/es-test1.opus")
    for number, speech in enumerate([spanish, degrade(spanish, "telephone")]):
        gallery = Gallery(tmp_path / f"{number}.db", model)
        gallery.enroll("Allison", examples / "allison/en-enrol1.opus")
        wrong = [examples / f"{one}-test1.opus" for one in ("june/fr", "carlo/it", "ivrvoice/ru")]
        outcomes = gallery.enroll_many(Entry("Allison", one) for one in [speech, *wrong])
        allison, june, carlo, irina = outcomes
        assert allison and not (carlo or irina)
        assert model == "builtin" or not june  # builtin scores these two women of one studio near the limit


def test_bulk_enrolment_says_what_went_in_and_can_be_repeated(gallery, monkeypatch):
    monkeypatch.setattr(derivation, "BATCH_SECONDS", 4)
    entries = [
        Entry("Cy", voice("cy", 0, seconds=1)),
        Entry("Ana", voice("eve")),
        Entry("Cy", SILENCE),
        Entry("Di", voice("di", seconds=1)),
        *(Entry("Cy", voice("cy", take), "zh") for take in (1, 2, 3)),
    ]
    for added in (True, False):
        outcomes = {one.path: one for one in gallery.enroll_many(entries)}
        assert len(outcomes) == len(entries)
        assert [outcomes[f"cy-{take}.wav"].added for take in range(4)] == [added] * 4
        assert outcomes["silence.wav"] == Failure("silence.wav", "no speech found")
        assert "too little speech" in outcomes["di-0.wav"].error
        assert "does not sound like" in outcomes["eve-0.wav"].error
        assert [(one.name, one.recordings) for one in gallery.speakers()] == [
            ("Ana", 2),
            ("Ben", 1),
            ("Cy", 4),
        ]


def test_an_outcome_is_yielded_only_once_stored(connect, location, monkeypatch):
    monkeypatch.setattr(derivation, "BATCH_SECONDS", 4)
    watcher = connect(location)
    for outcome in connect(location).enrolling(Entry(name, voice(name)) for name in "abcde"):
        assert outcome.speaker in [one.name for one in watcher.speakers()]
    assert len(watcher.speakers()) == 5


def test_nothing_is_created_until_an_enrolment_succeeds(connect, location, tmp_path):
    gallery = connect(location)
    with pytest.raises(AudioError):
        gallery.enroll("Ana", voice("ana"), SILENCE)
    with pytest.raises(EnrolmentRefused):
        gallery.enroll("Ana", voice("ana", seconds=1))
    with pytest.raises(ListError):
        gallery.enroll("Ana", voice("ana"), language="no such tongue")
    assert not any(gallery.enroll_many([Entry("Ana", SILENCE), Entry("Ben", voice("ben", seconds=1))]))
    for read in (
        gallery.speakers,
        gallery.rebuild,
        lambda: gallery.identify(voice("ana")),
        lambda: gallery.remove("Ana"),
    ):
        with pytest.raises(NoGallery):
            read()
    assert not gallery.exists() and not list(tmp_path.iterdir())


def test_names_stay_text(connect, location):
    names = [
        "007",
        "7",
        "NA",
        "Ana",
        "ana",
        "李雷",
        "x'); DROP TABLE samevoice_speakers;--",
        "%s :a ?",
        "\x1b[2J",
    ]
    gallery = connect(location)
    gallery.enroll_many(Entry(name, voice(name)) for name in names)
    assert [one.name for one in gallery.speakers()] == sorted(names)
    assert [gallery.identify(voice(name, 1)).speaker for name in names] == names


def test_spellings_that_look_alike_are_one_name(gallery):
    gallery.enroll("Jose\u0301 ", voice("jose", 0))
    gallery.enroll("Jos\u00e9", voice("jose", 1))
    assert gallery.speakers()[2] == Speaker("José", 2, 4.0, [])
    assert gallery.verify("Jose\u0301", voice("jose", 2))


@pytest.mark.parametrize("name", ["", "  ", "a\0b", "\udcff", "x" * 257], ids=ascii)
def test_a_name_that_cannot_be_stored_stops_a_bulk_enrolment_before_it_starts(connect, tmp_path, name):
    gallery = connect(tmp_path / "g.db")
    with pytest.raises(GalleryError, match="name"):
        gallery.enroll_many([Entry("Ana", voice("ana")), Entry(name, voice("ben"))])
    assert not gallery.exists()


def test_a_recording_past_the_limit_is_refused(connect, tmp_path):
    hours = Audio(np.broadcast_to(np.int16(0), 2 * 3600 * 16_000), rate=16_000)
    with pytest.raises(AudioError, match="limit of 60 minutes"):
        connect(tmp_path / "g.db").enroll("Ana", hours)
