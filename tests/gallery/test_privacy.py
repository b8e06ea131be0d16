"""Voices leave with their speaker, stay with their owner, and passwords are never shown."""

import os
import random
import socket
import stat
import traceback

import pytest
from sqlalchemy import make_url
from tiny_voices import voice

from samevoice.errors import GalleryError
from samevoice.gallery import Entry, Gallery, StorageError, UnknownSpeaker, blobs
from samevoice.gallery.sqlite import Sqlite
from samevoice.gallery.transaction import Transaction


def traces(model, name, speech):
    recording = model.represent(speech, enrolling=True)
    vector = model.voiceprint([(recording, None)]).arrays["vector"]
    pieces = [speech.pcm[start : start + 8] for start in (0, 100, 20_000)]
    pieces += [recording.arrays["embedding"][:8], vector[:8]]
    return [name[:16].encode(), blobs.speech_digest(speech).encode(), *(piece.tobytes() for piece in pieces)]


def test_removed_speakers_are_in_none_of_the_files(connect, location, on_disk):
    # Enough changes that pages are split and merged, which leaves copies of rows behind.
    rng, gallery = random.Random(0), connect(location)
    names = [f"<{rng.getrandbits(64):x}{'.' * rng.randrange(200)}>" for _ in range(60)]
    gallery.enroll_many(Entry(name, voice(name)) for name in names)
    removed = rng.sample(names, 40)
    marks = [mark for name in removed for mark in traces(gallery.model, name, voice(name))]
    before = on_disk()
    assert sum(mark in before for mark in marks) > 0.95 * len(marks)
    for name in removed:
        gallery.remove(name, compact=name == removed[-1])
    after = on_disk()
    assert not [mark for mark in marks if mark in after]
    assert [one.name for one in gallery.speakers()] == sorted(set(names) - set(removed))


def test_what_an_earlier_model_derived_goes_too(gallery, on_disk):
    marks = traces(gallery.model, "Ben", voice("ben", 1))[1:]
    gallery.rebuild("other")
    marks += traces(gallery.model, "Ben", voice("ben", 1))[1:]
    gallery.remove("Ben")
    after = on_disk()
    assert not [mark for mark in marks if mark in after]


def test_a_removed_recording_is_in_none_of_the_files_wherever_it_has_been(gallery, on_disk):
    speech, model = voice("ben", 2), gallery.model
    (enrolled,) = gallery.enroll("Ben", speech, label="a private note")
    both = model.voiceprint(
        [(model.represent(one, enrolling=True), None) for one in (speech, voice("ben", 1))]
    )
    marks = [b"a private note", both.arrays["vector"][:8].tobytes(), *traces(model, "", speech)[1:-1]]
    gallery.rename("Ben", "Benjamin")
    gallery.merge("Ana", "Benjamin")
    gallery.relabel(enrolled.recording, speaker="Ben")
    gallery.relabel(3, speaker="Ben")
    gallery.lineup()
    before = on_disk()
    assert all(mark in before for mark in marks)
    gallery.remove_recordings(enrolled.recording)
    after = on_disk()
    assert not [mark for mark in [*marks, b"Benjamin"] if mark in after]
    assert gallery.identify(voice("ben", 9)).speaker == "Ben"


def test_an_interrupted_erasure_is_finished_by_repeating_it(connect, tmp_path, monkeypatch):
    gallery = connect(path := tmp_path / "g.db")
    gallery.enroll("Ana", voice("ana", seconds=20))
    with monkeypatch.context() as patch:
        patch.setattr(Sqlite, "compact", lambda _, connection: connection.exec_driver_sql("VACUUM nowhere"))
        with pytest.raises(StorageError, match="until remove is run again"):
            gallery.remove("Ana")
    size = path.stat().st_size
    with pytest.raises(UnknownSpeaker):
        gallery.remove("Ana")
    assert path.stat().st_size < size / 5


def test_one_unknown_name_removes_nobody(gallery):
    with pytest.raises(UnknownSpeaker, match="Bem"):
        gallery.remove("Ana", "Bem")
    assert len(gallery.speakers()) == 2


@pytest.mark.parametrize("kind", ["postgres"])
def test_postgres_keeps_no_names_in_its_statistics(gallery, location, sql):
    sql(
        location,
        "ANALYZE samevoice_speakers, samevoice_recordings, samevoice_catalogue, samevoice_voiceprints",
    )
    sampled = sql(location, "SELECT pg_stats::text FROM pg_stats WHERE schemaname = current_schema()")
    assert sampled and "Ana" not in str(sampled)


@pytest.mark.parametrize("kind", ["postgres"])
def test_postgres_says_when_a_role_may_not_rewrite_the_tables(gallery, connect, location, sql):
    (schema,) = sql(location, "SELECT current_schema()")[0]
    sql(
        location,
        f"GRANT USAGE ON SCHEMA {schema} TO PUBLIC; GRANT ALL ON ALL TABLES IN SCHEMA {schema} TO PUBLIC",
    )
    with pytest.raises(StorageError, match="only the owner"):
        connect(f"{location}+-crole%3Dpg_monitor").remove("Ben")
    assert len(gallery.speakers()) == 1


@pytest.mark.parametrize("start", ["missing", "empty", "link"])
def test_only_the_owner_can_read_the_file_its_journal_and_its_copy(connect, tmp_path, monkeypatch, start):
    path, modes, add = tmp_path / "g 100%?#.db", {}, Transaction.add_derived

    def look(*arguments):
        add(*arguments)
        modes.update({file.name: stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()})

    monkeypatch.setattr(Transaction, "add_derived", look)
    umask = os.umask(0)
    try:
        if start == "empty":
            path.touch()
        elif start == "link":
            path.symlink_to("target.db")
        connect(path).enroll("Ana", voice("ana"))
        connect(path).copy(tmp_path / "copy.db")
        connect(path).enroll("Ben", voice("ben"))
    finally:
        os.umask(umask)
    assert "copy.db" in modes and any(name.endswith("-journal") for name in modes)
    assert set(modes.values()) == {0o600}


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://ana:hunter2@{server}/voices",
        "postgres://ana:hunter2@{server}/voices",
        "postgresql://ana:hunter2/x#y@{server}/voices",
        "postgresql://ana:x@hunter2@{server}/voices",
        "postgresql://{server}/voices?password=hunter2",
        "postgresql://{server}/voices?password=x@hunter2",
        "postgresql://ana:hunter2@{server}x/voices",
        "postgresql:/ana:hunter2@{server}/voices",
        "postgrsql://ana:hunter2@{server}/voices",
        "postgrsql:/ana:hunter2@{server}/voices",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_a_password_is_never_shown(form, shelf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = ""
    with socket.socket() as unanswered, pytest.raises(GalleryError) as raised:
        unanswered.bind(("127.0.0.1", 0))
        gallery = Gallery(form.format(server=f"127.0.0.1:{unanswered.getsockname()[1]}"))
        shown = repr(gallery)
        gallery.enroll("Ana", voice("ana"))
    assert "hunter2" not in shown + "".join(traceback.format_exception(raised.value))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["postgres"])
def test_a_wrong_password_is_reported_without_it(connect, location):
    wrong = make_url(location).set(password="hunter2").render_as_string(hide_password=False)
    with pytest.raises(StorageError, match="password authentication failed") as raised:
        connect(wrong).speakers()
    assert "hunter2" not in str(raised.value)
