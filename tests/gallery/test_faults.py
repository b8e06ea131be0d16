"""Nothing is lost to a crash or a full disk, and what cannot be read is left as it is."""

import resource
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
from tiny_voices import voice

from samevoice.gallery import StorageError, sqlite
from samevoice.gallery.store import Store

CRASHES = Path(__file__).parents[2] / "benchmarks" / "crashes.py"
on_sqlite = pytest.mark.parametrize("kind", ["sqlite"])


def assert_refused(gallery, cause):
    for use in (
        gallery.speakers,
        gallery.rebuild,
        lambda: gallery.identify(voice("ana")),
        lambda: gallery.enroll("Cy", voice("cy")),
        lambda: gallery.remove("Ana"),
    ):
        with pytest.raises(StorageError, match=cause):
            use()


@contextmanager
def untouched(path):
    before = Path(path).read_bytes(), sorted(Path(path).parent.iterdir())
    yield
    assert (Path(path).read_bytes(), sorted(Path(path).parent.iterdir())) == before


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_kills_lose_nothing(location):
    command = [sys.executable, CRASHES, "--kills", "10", "--gallery", location]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert finished.returncode == 0, finished.stderr


def test_a_newer_format_is_refused(gallery, connect, location, sql):
    sql(location, "UPDATE samevoice_gallery SET format = 3")
    sql(location, "ALTER TABLE samevoice_gallery RENAME COLUMN model TO models")
    before = sql(location, "SELECT * FROM samevoice_gallery")
    assert_refused(gallery, "format 3, from a newer samevoice")
    assert_refused(connect(location), "format 3, from a newer samevoice")
    assert sql(location, "SELECT * FROM samevoice_gallery") == before


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_another_programs_database_is_left_alone(connect, tmp_path, journal):
    with closing(sqlite3.connect(path := tmp_path / "notes.db")) as foreign:
        foreign.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE speakers (name)")
    with untouched(path):
        assert_refused(connect(path), "another program's file")


@pytest.mark.parametrize("content", [b"\n", b"RIFF" + bytes(5000), b"path,speaker\n"], ids=len)
def test_another_kind_of_file_is_left_alone(connect, tmp_path, content):
    (path := tmp_path / "ana.wav").write_bytes(content)
    with untouched(path):
        assert_refused(connect(path), r"ana\.wav: .*not a (database|gallery)")


def test_a_folder_is_not_a_gallery(connect, tmp_path):
    assert_refused(connect(tmp_path), "is a folder")


@on_sqlite
@pytest.mark.parametrize("damage", ["cut short", "header", "middle"])
def test_a_damaged_file_is_refused_and_left_alone(gallery, connect, location, damage):
    data = bytearray(Path(location).read_bytes())
    if damage == "cut short":
        del data[len(data) // 2 :]
    else:
        start = 0 if damage == "header" else len(data) // 2
        data[start : start + 8192] = np.random.default_rng(0).bytes(8192)
    Path(location).write_bytes(data)
    with untouched(location):
        assert_refused(connect(location), "damaged|malformed|not a database")


def test_a_flipped_bit_gives_an_error_and_never_a_score(gallery, connect, location, sql):
    def flip(table, column):
        (blob,) = sql(location, f"SELECT {column} FROM {table} WHERE speaker = 'Ben'")[0]
        flipped = blob[:-200] + bytes([blob[-200] ^ 1]) + blob[-199:]
        sql(location, f"UPDATE {table} SET {column} = ? WHERE speaker = 'Ben'", flipped)

    before = gallery.identify(voice("ben"))
    flip("samevoice_voiceprints", "data")
    with pytest.raises(StorageError, match="damaged"):
        connect(location).identify(voice("ben"))
    gallery.rebuild()
    assert connect(location).identify(voice("ben")) == before
    flip("samevoice_recordings", "speech")
    with pytest.raises(StorageError, match="damaged"):
        gallery.rebuild("other")


@on_sqlite
def test_a_full_disk_loses_nothing(gallery, connect, location, monkeypatch):
    pages = Path(location).stat().st_size // 4096
    with monkeypatch.context() as patch, untouched(location):
        patch.setattr(sqlite, "_PRAGMAS", f"{sqlite._PRAGMAS}; PRAGMA max_page_count = {pages + 3}")
        with pytest.raises(StorageError, match="disk is full"):
            gallery.enroll("Ana", voice("ana", 3))
    assert gallery.enroll("Ana", voice("ana", 3))[0].added


@on_sqlite
@pytest.mark.parametrize("share", [0.001, 0.1, 0.5, 1.05])
def test_writes_that_fail_anywhere_lose_nothing(gallery, connect, location, share):
    before = gallery.identify(voice("ana"))
    with files_limited_to(int(share * Path(location).stat().st_size)), pytest.raises(StorageError):
        gallery.enroll("Ana", voice("ana", 3))
    assert connect(location).identify(voice("ana")) == before


@on_sqlite
def test_a_writer_that_never_finishes_gives_an_error(gallery, location, monkeypatch):
    monkeypatch.setattr(sqlite, "WAIT_SECONDS", 0.01)
    with closing(sqlite3.connect(location)) as stuck:
        stuck.execute("BEGIN IMMEDIATE")
        assert gallery.identify(voice("ana")).speaker == "Ana"
        with pytest.raises(StorageError, match="locked"):
            gallery.enroll("Cy", voice("cy"))


@on_sqlite
def test_a_reader_waits_only_once_for_a_lock_that_is_never_released(gallery, connect, location, monkeypatch):
    monkeypatch.setattr(sqlite, "WAIT_SECONDS", 0.01)
    (reader := connect(location)).lineup()
    reader.lineup()
    monkeypatch.setattr(Store, "transaction", lambda *_: pytest.fail("a second wait"))
    with closing(sqlite3.connect(location)) as stuck, pytest.raises(StorageError, match="locked"):
        stuck.execute("BEGIN EXCLUSIVE")
        reader.identify(voice("ana"))


@on_sqlite
def test_commits_are_flushed_past_the_drives_cache_on_macos(gallery, location):
    with sqlite.Sqlite(location).engine.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA fullfsync").scalar() == 1


@pytest.mark.parametrize("kind", ["postgres"])
def test_a_dropped_connection_is_replaced(gallery, connect, location, sql):
    named = connect(f"{location}&application_name=dropped")
    named.speakers()
    query = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'dropped'"
    assert sql(location, query) == [(True,)]
    assert named.enroll("Cy", voice("cy"))[0].added


def test_an_absent_server_gives_an_error(connect):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        assert_refused(connect(f"postgresql://127.0.0.1:{unanswered.getsockname()[1]}/voices"), "refused")
