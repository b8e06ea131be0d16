"""Single recordings, renaming, merging, exporting and checking."""

import csv
import io
import resource
import stat
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import soundfile
from tiny_voices import voice

from samevoice.corpus.manifests import read_manifest
from samevoice.errors import GalleryError, ListError, ModelError
from samevoice.gallery import Entry, Speaker, UnknownRecording, UnknownSpeaker, derivation

on_sqlite = pytest.mark.parametrize("kind", ["sqlite"])


def owners(gallery):
    return {one.id: one.speaker for one in gallery.recordings()}


def test_an_id_lasts_and_is_never_given_again(gallery, connect, kind, new_location):
    assert owners(gallery) == {1: "Ana", 2: "Ana", 3: "Ben"}
    assert abs(datetime.now(UTC) - gallery.recordings("Ben")[0].date) < timedelta(minutes=10)
    gallery.remove_recordings(1, 3)
    gallery.rebuild("other")
    gallery.copy(destination := new_location(kind))
    for one in gallery, connect(destination):
        assert one.enroll("Ben", voice("ben", 1))[0].recording == 4
        assert owners(one) == {2: "Ana", 4: "Ben"}


def test_removing_a_wrong_recording_restores_the_scores_without_running_the_model(
    gallery, connect, location, represented
):
    running = connect(location)
    before = running.identify(voice("cy"))
    (wrong,) = gallery.enroll("Ben", voice("cy", 1, seconds=9), force=True)
    assert running.identify(voice("cy")) != before
    represented.clear()
    gallery.remove_recordings(wrong.recording, speaker="Ben")
    assert running.identify(voice("cy")) == before and represented == ["cy-0.wav"]


def test_a_refused_repair_changes_nothing(gallery):
    before = gallery.recordings()
    for error, repair in [
        (UnknownRecording, lambda: gallery.remove_recordings(1, 99)),
        (UnknownRecording, lambda: gallery.remove_recordings(1, 3, speaker="Ana")),
        (UnknownRecording, lambda: gallery.wav(2**70)),
        (UnknownRecording, lambda: gallery.relabel(-1, label="x")),
        (UnknownSpeaker, lambda: gallery.recordings("ana")),
        (UnknownSpeaker, lambda: gallery.rename("Cy", "Di")),
        (UnknownSpeaker, lambda: gallery.merge("Ana", "Ben", "Cy")),
        (UnknownSpeaker, lambda: gallery.merge("Cy", "Ben")),
        (GalleryError, lambda: gallery.merge("Ana", "Ben", "Ana ")),
        (GalleryError, lambda: gallery.rename("Ana", "Ben")),
        (GalleryError, lambda: gallery.rename("Ana", " ")),
        (GalleryError, lambda: gallery.relabel(1, label="x" * 257)),
        (ListError, lambda: gallery.relabel(1, label="x", language="no such tongue")),
    ]:
        with pytest.raises(error):
            repair()
    assert gallery.recordings() == before


def test_relabelling_changes_only_what_is_given(gallery):
    first = gallery.recordings()[0]
    assert gallery.relabel(1, label=" 'call' ") == replace(first, label="'call'")
    assert gallery.relabel(1, language="German") == replace(first, label="'call'", language="de")
    (again,) = gallery.enroll("Ana", voice("ana", 1), label="desk")
    assert again.warning == "was labelled 'call', and is now labelled desk"
    gallery.relabel(1, label="", language="", speaker="Cy")
    assert gallery.recordings("Cy") == [replace(first, speaker="Cy", language=None)]


def test_repairs_need_no_model_and_reach_running_readers(gallery, connect, location, shelf):
    gallery.enroll("Twin", voice("ben", 1), voice("ben", 2), language="de", label="kept", force=True)
    gallery.lineup()
    del shelf["tiny"]
    connect(location).merge("Ben", "Twin")
    connect(location).rename("Ana", "ana")
    assert gallery.speakers() == [Speaker("Ben", 2, 4.0, ["de"]), Speaker("ana", 2, 5.0, ["en", "es"])]
    assert [(one.id, one.label) for one in gallery.recordings("Ben")] == [(3, "kept"), (5, "kept")]
    assert [gallery.identify(voice(who)).speaker for who in ("ana", "ben")] == ["ana", "Ben"]


def test_the_stored_speech_comes_back_exactly(gallery):
    samples, rate = soundfile.read(io.BytesIO(gallery.wav(2)), dtype="int16")
    assert rate == 16_000 and np.array_equal(samples, voice("ana", 2, seconds=3).pcm)


def test_an_export_keeps_every_name_as_text_and_stays_in_its_folder(gallery, tmp_path):
    names = ["../up", "=1+1", "-", 'a,"b"\nc', "李雷", "ana"]
    gallery.enroll_many(Entry(name, voice(name, 7), label="@label") for name in names)
    exported = gallery.export(folder := tmp_path / "deep" / "out")
    listed = read_manifest(folder / "manifest.csv")
    assert [(one.speaker, one.language) for one in listed] == [
        (one.speaker, one.language) for one in exported
    ]
    assert [one.path.read_bytes() for one in listed] == [gallery.wav(id) for id in range(1, 10)]
    assert {stat.S_IMODE(one.stat().st_mode) for one in (folder, *folder.iterdir())} == {0o700, 0o600}
    assert len(list(folder.iterdir())) == 10 and list(folder.parent.iterdir()) == [folder]
    with (folder / "manifest.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(tuple("=+-@"))]
    assert [one.id for one in gallery.export(tmp_path / "one", "Ana")] == [1, 2]


@on_sqlite
def test_an_export_overwrites_nothing_and_a_failed_one_leaves_nothing(gallery, location, tmp_path):
    for taken in tmp_path, location:
        with pytest.raises(GalleryError, match="is not an empty folder"):
            gallery.export(taken)
    with pytest.raises(UnknownSpeaker):
        gallery.export(tmp_path / "out", "Cy")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, limits[1]))  # the second recording is larger
    try:
        with pytest.raises(GalleryError, match="out: file too large"):
            gallery.export(tmp_path / "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not (tmp_path / "out").exists()


def test_check_finds_wrong_recordings_and_one_person_under_two_names(gallery):
    assert gallery.check() == []
    gallery.enroll("Ana", voice("ben", 2), force=True)
    gallery.enroll("Benny", voice("ben", 3))
    gallery.enroll("Pair", voice("cy"), voice("di"), force=True)
    *odd, twins = gallery.check()
    assert [(one.recording.id, one.sounds_like and one.sounds_like[:3]) for one in odd] == [
        (4, "Ben"),
        (6, None),
        (7, None),
    ]
    assert twins.speakers == ("Ben", "Benny") and twins.llr > 5 > 0 > max(one.llr for one in odd)


@on_sqlite
def test_check_reports_a_recording_with_no_speech_and_needs_a_calibration(gallery, monkeypatch):
    represent = derivation.representation_of
    with monkeypatch.context() as patch:
        patch.setattr(
            derivation,
            "representation_of",
            lambda model, one: represent(model, one.cut(0, 3 * (one.seconds < 3))),
        )
        gallery.rebuild("other")
    assert list(map(str, gallery.check())) == ["recording 2 of Ana holds no speech"]
    gallery.rebuild("bare")
    with pytest.raises(ModelError, match="not calibrated"):
        gallery.check()
