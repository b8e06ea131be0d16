"""A gallery and its model: rebuilding, retraining and losing it."""

import tracemalloc

import pytest
from tiny_voices import Averaging, voice

from samevoice.errors import GalleryError, ModelError
from samevoice.gallery import Entry, StorageError, derivation, sqlite


def scores(gallery):
    return {one.speaker: one.score for one in gallery.identify(voice("ana", 9), top=None).candidates}


def fingerprints(sql, location):
    tables = ("samevoice_gallery", "samevoice_representations", "samevoice_voiceprints")
    return {row[0] for table in tables for row in sql(location, f"SELECT fingerprint FROM {table}")}


@pytest.fixture
def enrolled_afresh(connect, tmp_path):
    """The scores of the usual two speakers, enrolled straight into a model and in another order."""

    def enrol(model):
        fresh = connect(tmp_path / "fresh.db", model)
        fresh.enroll("Ben", voice("ben", 1))
        fresh.enroll("Ana", voice("ana", 2, seconds=3), voice("ana", 1))
        return scores(fresh)

    return enrol


def test_rebuilding_equals_enrolling_afresh(gallery, connect, location, enrolled_afresh, shelf, sql):
    running = connect(location, "tiny")
    before, kept = scores(running), running.lineup()
    gallery.rebuild("other")
    assert fingerprints(sql, location) == {shelf["other"].fingerprint}
    assert (
        scores(gallery) == scores(running) == scores(connect(location)) == enrolled_afresh("other") != before
    )
    assert running.model.name == "other" and scores(kept) == before


def test_another_model_is_not_mixed_in(gallery, connect, location):
    wrong = connect(location, "other")
    for use in (lambda: wrong.enroll("Cy", voice("cy")), lambda: wrong.identify(voice("ana"))):
        with pytest.raises(GalleryError, match="uses the model tiny, not other; rebuild"):
            use()


def test_a_failed_rebuild_leaves_the_old_model(gallery, connect, location, monkeypatch):
    before, represent = scores(gallery), Averaging.represent

    def failing(self, speech):
        if speech.name.endswith("Ben"):
            raise MemoryError
        return represent(self, speech)

    gallery.enroll("Al", voice("al"))
    monkeypatch.setattr(derivation, "BATCH_SECONDS", 1)
    monkeypatch.setattr(Averaging, "represent", failing)
    with pytest.raises(MemoryError):
        gallery.rebuild("other")
    gallery.remove("Al")
    assert gallery.model_name == "tiny" and scores(connect(location)) == before


def test_changes_during_a_rebuild_are_kept(gallery, connect, location, monkeypatch):
    gallery.enroll("Cy", voice("cy"))
    writer, keep = connect(location), derivation.keep

    def interrupted(*arguments):
        monkeypatch.setattr(derivation, "keep", keep)
        writer.enroll("Ana", voice("ana", 3))
        writer.enroll("Di", voice("di"))
        writer.remove("Cy")
        keep(*arguments)

    monkeypatch.setattr(derivation, "keep", interrupted)
    gallery.rebuild("other")
    meanwhile = scores(gallery)
    gallery.rebuild()
    assert set(meanwhile) == {"Ana", "Ben", "Di"} and meanwhile == scores(gallery)


def test_rebuilding_does_not_hold_the_speech(connect, tmp_path, monkeypatch):
    monkeypatch.setattr("samevoice.parallel.cores", lambda: 2)
    gallery = connect(tmp_path / "g.db")
    gallery.enroll_many(Entry(str(number % 20), voice(str(number % 20), number)) for number in range(200))
    tracemalloc.start()
    gallery.rebuild("other")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * voice("any").pcm.nbytes / 4


def test_a_retrained_model_catches_up_once(
    gallery, connect, location, shelf, enrolled_afresh, represented, sql
):
    shelf.put("tiny", 140)
    assert scores(connect(location)) == enrolled_afresh("tiny")
    assert fingerprints(sql, location) == {shelf["tiny"].fingerprint}
    represented.clear()
    scores(connect(location))
    assert represented == ["ana-9.wav"]


def test_enrolling_comes_first_after_retraining(gallery, connect, location, shelf):
    shelf.put("tiny", 140)
    upgraded = connect(location)
    upgraded.enroll("Ana", voice("ana", 3))
    patched = scores(upgraded)
    upgraded.rebuild()
    assert patched == scores(upgraded)


def test_two_releases_share_a_gallery(gallery, connect, location, shelf):
    old = shelf["tiny"]
    shelf.put("tiny", 140)
    new_release = connect(location)
    scores(new_release)
    old_release = connect(location, old)
    old_release.enroll("Cy", voice("cy"))
    new_release.enroll("Di", voice("di"))
    for release in (old_release, new_release):
        assert [release.identify(voice(who, 1)).speaker for who in ("cy", "di")] == ["Cy", "Di"]
    assert old_release.model is old


def test_a_read_only_gallery_answers_after_retraining(
    gallery, connect, location, kind, shelf, enrolled_afresh, sql, monkeypatch
):
    stored = fingerprints(sql, location)
    shelf.put("tiny", 140)
    expected = enrolled_afresh("tiny")
    # Permissions would not stop a test that runs as root.
    monkeypatch.setattr(sqlite, "_PRAGMAS", "PRAGMA query_only = ON")
    reader = connect(location if kind == "sqlite" else f"{location}+-cdefault_transaction_read_only%3Don")
    assert scores(reader) == expected
    with pytest.raises(StorageError, match=r"read-?only"):
        reader.enroll("Cy", voice("cy"))
    assert fingerprints(sql, location) == stored


def test_a_gallery_outlives_its_model(gallery, connect, location, shelf, tmp_path):
    del shelf["tiny"]
    orphan = connect(location)
    with pytest.raises(ModelError, match=r"cannot load its model: tiny.*rebuild"):
        orphan.identify(voice("ana"))
    orphan.copy(tmp_path / "copy.db")
    orphan.remove("Ben")
    assert [one.name for one in orphan.speakers()] == ["Ana"]
    orphan.rebuild("other")
    assert orphan.identify(voice("ana")).speaker == "Ana"
