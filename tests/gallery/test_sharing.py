"""Several threads and processes on one gallery, and copies of it."""

import multiprocessing
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from tiny_voices import voice

from samevoice.errors import GalleryError
from samevoice.gallery import NoGallery, StorageError, blobs, schema

WRITER = """
import sys
from tiny_voices import Shelf, voice
from samevoice.gallery import Gallery
location, me = sys.argv[1:]
gallery = Gallery(location, Shelf()["tiny"])
print(flush=True)
input()
for take in range(15):
    gallery.enroll("both", voice("both", 100 * int(me) + take))
    gallery.enroll(f"{me}-{take}", voice(me, take))
"""


def test_changes_by_another_process_are_seen_at_once(gallery, connect, location):
    other = connect(location)
    assert gallery.identify(voice("cy")).speaker is None
    other.enroll("Cy", voice("cy", 1))
    assert gallery.identify(voice("cy")).speaker == "Cy"
    other.remove("Cy")
    other.enroll("Cy", voice("di", 1))
    assert [gallery.identify(voice(who)).speaker for who in ("cy", "di")] == [None, "Cy"]


def test_only_what_changed_is_read_again(gallery, monkeypatch):
    first, read, unpack = gallery.lineup(), [], blobs.unpack_voiceprint
    monkeypatch.setattr(blobs, "unpack_voiceprint", lambda blob: read.append(blob) or unpack(blob))
    assert gallery.lineup() is first
    gallery.enroll("Cy", voice("cy"))
    gallery.remove("Ben")
    assert gallery.lineup().speakers == ["Ana", "Cy"] and len(read) == 1


def test_a_restored_backup_is_noticed(connect, tmp_path):
    path, backup = tmp_path / "g.db", tmp_path / "backup.db"
    gallery = connect(path)
    gallery.enroll("Ana", voice("ana"))
    gallery.copy(backup)
    gallery.enroll("Ben", voice("ben"))
    gallery.lineup()
    shutil.move(backup, path)
    connect(path).enroll("Ben", voice("cy"))
    assert [gallery.identify(voice(who, 1)).speaker for who in ("ben", "cy")] == [None, "Ben"]
    path.unlink()
    with pytest.raises(NoGallery):
        gallery.identify(voice("ana"))


def test_two_processes_create_and_fill_one_gallery(connect, location):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": Path(__file__).parent.parent}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, location, me], **pipes) for me in "12"]
    for writer in writers:
        writer.stdout.readline()
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda writer: writer.communicate(b"\n"), writers))
    assert [writer.returncode for writer in writers] == [0, 0]
    gallery = connect(location)
    assert len(gallery.speakers()) == 31 and gallery.speakers()[-1].recordings == 30
    together = gallery.identify(voice("both", 999))
    gallery.rebuild()
    assert together == gallery.identify(voice("both", 999))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_gallery_that_was_used_before_a_fork_serves_parent_and_children(gallery):
    def visit(name):
        with gallery:
            for take in range(5):
                gallery.enroll(name, voice(name, take))
                assert [gallery.identify(voice(who)).speaker for who in ("ana", name)] == ["Ana", name]

    gallery.lineup()
    children = [multiprocessing.get_context("fork").Process(target=visit, args=(name,)) for name in "abc"]
    for child in children:
        child.start()
    for child in children:
        child.join(20)
        child.kill()
    assert [child.exitcode for child in children] == [0, 0, 0]
    assert [one.recordings for one in gallery.speakers()] == [2, 1, 5, 5, 5]


def test_threads_share_one_object(connect, location):
    gallery = connect(location)

    def visit(number):
        name = f"guest {number}"
        gallery.enroll(name, voice(name))
        if number % 8 == 3:
            gallery.rebuild("tiny")
        found = gallery.identify(voice(name, 1)).speaker
        if number % 4 == 0:
            gallery.remove(name)
        return found

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(visit, range(24))) == [f"guest {number}" for number in range(24)]
    assert len(gallery.speakers()) == len(gallery.lineup().speakers) == 18


@pytest.mark.parametrize("other_kind", ["sqlite", "postgres"])
def test_a_copy_is_whole(gallery, location, other_kind, new_location, connect, sql):
    destination = new_location(other_kind)
    gallery.copy(destination)
    for table in schema.metadata.tables:
        assert set(sql(destination, f"SELECT * FROM {table}")) == set(sql(location, f"SELECT * FROM {table}"))
    copy = connect(destination)
    assert copy.identify(voice("ana")) == gallery.identify(voice("ana"))
    copy.enroll("Cy", voice("cy"))
    assert len(gallery.speakers()) == 2


def test_a_copy_never_overwrites(gallery, location, kind, new_location, connect):
    taken = new_location(kind)
    connect(taken).enroll("Cy", voice("cy"))
    for destination in (taken, location):
        with pytest.raises(GalleryError, match="already holds a gallery"):
            gallery.copy(destination)
    assert [one.name for one in connect(taken).speakers()] == ["Cy"]


def test_a_failed_copy_blames_the_right_side_and_makes_no_gallery(
    gallery, location, kind, new_location, connect, sql
):
    destination = new_location(kind)
    sql(location, "UPDATE samevoice_recordings SET speech = ? WHERE speaker = 'Ben'", b"x" * 99)
    with pytest.raises(StorageError) as raised:
        gallery.copy(destination)
    assert str(raised.value).startswith(f"{gallery.location}: is damaged")
    assert not connect(destination).exists()
